//! Naming, choosing and stepping through baselines.

use crate::files::Revision;
use crate::trace::{count, display_path};
use crate::tui::pane::{Choice, Request};
use crate::workspace::{Baseline, Save, Workspace};

pub(super) fn title(workspace: &Workspace) -> String {
    match workspace.baseline() {
        Baseline::LastSave => "last save".into(),
        Baseline::Save(number) => {
            let saves = workspace.saves();
            let files = saves.iter().find(|save| save.number == number).map(saved_files).unwrap_or_default();
            format!("save {number} of {}: {files}", saves.last().map_or(number, |last| last.number))
        }
        Baseline::Opened => "since the start".into(),
        Baseline::Git(reference) => format!("since {reference}"),
        Baseline::Base => {
            let graph = workspace.graph();
            let selected = workspace.selected();
            match selected.iter().flat_map(|target| graph.bases(target)).collect::<Vec<_>>().as_slice() {
                [] => "against its base".into(),
                [only] => format!("against its base, {only}"),
                several => format!("against its {} bases", several.len()),
            }
        }
        Baseline::Target(target) => format!("against {target}"),
    }
}

fn saved_files(save: &Save) -> String {
    match save.files.as_slice() {
        [only] => display_path(only),
        files => count(files.len(), "file"),
    }
}

/// Moves on to the next baseline, among which is the one that the user last chose. One that cannot work here is
/// passed over.
pub(super) fn next(workspace: &Workspace, chosen: Option<&Baseline>) -> Request {
    let has_base = workspace.selected().is_some_and(|target| workspace.graph().base_of(&target).is_some());
    let mut round = vec![Baseline::LastSave, Baseline::Opened];
    round.extend(workspace.session().root.join(".git").exists().then(|| Baseline::Git("HEAD".into())));
    round.extend(chosen.filter(|own| !round.contains(own) && **own != Baseline::Base).cloned());
    round.extend(has_base.then_some(Baseline::Base));
    let position = match workspace.baseline() {
        Baseline::Save(_) => Some(0),
        now => round.iter().position(|baseline| *baseline == now),
    };
    workspace.set_baseline(round[position.map_or(0, |position| (position + 1) % round.len())].clone());
    announce(workspace)
}

pub(super) fn step(workspace: &Workspace, by: isize) -> Request {
    let before = workspace.baseline();
    workspace.step_save(by);
    match () {
        _ if workspace.saves().is_empty() => Request::Say("nothing has been saved yet".into()),
        _ if workspace.baseline() == before => {
            Request::Say(format!("no {} save", if by < 0 { "older" } else { "newer" }))
        }
        _ => announce(workspace),
    }
}

/// The pane may be behind a tab, so the footer says it too.
fn announce(workspace: &Workspace) -> Request {
    Request::Say(format!("diff: {}", title(workspace)))
}

/// The picker, and the baseline of each of its options.
pub(super) fn choice(workspace: &Workspace) -> (Choice, Vec<Baseline>) {
    let graph = workspace.graph();
    let selected = workspace.selected();
    let option = |name: &str, note: &str, baseline| ((name.to_owned(), note.to_owned()), baseline);
    let mut options = vec![
        option("last save", "what the latest save changed", Baseline::LastSave),
        option("start", "every edit since overlens opened", Baseline::Opened),
        option("HEAD", "every edit since the last commit", Baseline::Git("HEAD".into())),
    ];
    let base = selected.as_ref().and_then(|target| graph.base_of(target));
    options.extend(base.map(|_| option("its base", "what this overlay adds", Baseline::Base)));
    let others =
        graph.outlines().iter().filter(|outline| !outline.is_part && Some(&outline.target) != selected.as_ref());
    options.extend(
        others.map(|other| option(&other.target.to_string(), "target", Baseline::Target(other.target.clone()))),
    );
    let references = Revision::references(&workspace.session().root);
    options.extend(references.iter().map(|name| option(name, "git ref", Baseline::Git(name.clone()))));
    let (options, baselines) = options.into_iter().unzip();
    (Choice { title: "Compare with".into(), options, typed: Some("git ref") }, baselines)
}
