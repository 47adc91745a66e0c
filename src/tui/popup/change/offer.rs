//! Working out the edits that are offered, each with its preview.

use std::path::Path;

use crate::diff::view::shown;
use crate::diff::{Diff, RiskCode, Sides, compare, new_faults};
use crate::edit::{Edit, Planner, Proposal, Wish, typed};
use crate::explain::Excerpts;
use crate::explain::across::counterpart_of;
use crate::explain::short_field;
use crate::files::{Cached, Disk};
use crate::objects::Object;
use crate::render::{Render, Session, Target};
use crate::trace::{Code, Problem, Result, count, display_path};
use crate::tui::row::fit;
use crate::tui::snapshot::Snapshot;
use crate::yaml::{FieldPath, Node, inline};

/// Of the first target, and of each other one.
const MOST_FIELDS: (usize, usize) = (40, 3);

/// A field of an object in a target. The whole object, if the field is empty.
#[derive(Clone)]
pub struct Spot {
    pub target: Target,
    pub object: Object,
    pub field: FieldPath,
}

#[derive(Clone)]
pub enum Aim {
    Set(String),
    PromoteTo(Target),
}

#[derive(Clone)]
pub enum Line {
    Blank,
    Title(String),
    File(String),
    /// A line of the patch, with its sign.
    Patch(char, String),
    Target(String),
    /// A field, its old value and its new one.
    Field(String, String, String),
    Note(String),
    Warning(String),
}

#[derive(Clone)]
pub struct Offer {
    /// Where the edit goes.
    pub label: String,
    pub reach: String,
    pub edit: Edit,
    /// Masked, unless secrets were revealed.
    pub patch: Vec<Line>,
    pub effect: Vec<Line>,
    pub shows_secrets: bool,
}

impl Offer {
    /// The offer to take this one back. Its patch is left out if it could show a secret that is masked by now.
    pub fn reversed(&self, reveal: bool) -> Self {
        let mut patch = self.patch.clone();
        patch.retain(|line| reveal || !self.shows_secrets || matches!(line, Line::File(_)));
        for line in &mut patch {
            if let Line::Patch(sign @ ('+' | '-'), _) = line {
                *sign = if *sign == '+' { '-' } else { '+' };
            }
        }
        for run in patch.chunk_by_mut(|a, b| [a, b].iter().all(|line| matches!(line, Line::Patch('+' | '-', _)))) {
            run.sort_by_key(|line| matches!(line, Line::Patch('+', _)));
        }
        Self { edit: self.edit.reversed(), patch, effect: Vec::new(), ..self.clone() }
    }
}

pub fn offers(spot: &Spot, aim: &Aim, session: &Session, snapshot: &Snapshot) -> Result<Vec<Offer>> {
    let files = Cached::new(Disk);
    let mut renders = snapshot.whole();
    if renders.iter().all(|render| render.target != spot.target) {
        renders.extend(snapshot.render(&spot.target));
    }
    let planner = Planner { session, files: &files, graph: &snapshot.graph, renders: &renders };
    let object = current(spot, snapshot)?;
    let previews = Previews { root: &session.root, snapshot };
    let nothing_to_do = |message: String| Problem::error(Code::NoEdit, message);
    match aim {
        Aim::Set(text) => {
            let value = Some(typed(text, &object, &spot.field));
            let wish =
                Wish { target: spot.target.clone(), object, field: spot.field.clone(), value, is_as_written: false };
            if wish.is_met() {
                return Err(nothing_to_do("the field has this value already".into()));
            }
            let offer = |own: Proposal| {
                let label = label(&own, &spot.target, snapshot);
                previews.offer(label, &own.summary, own.edit, &own.renders, &own.unproved)
            };
            Ok(planner.all(&wish)?.into_iter().map(offer).collect())
        }
        Aim::PromoteTo(to) => {
            let mut promotion = planner.promote(&object, to, &spot.field)?;
            if promotion.fields.is_empty() {
                return Err(nothing_to_do(format!("there is nothing to promote to {to}")));
            }
            promotion.renders.sort_by_key(|render| render.target != *to);
            let summary = format!("promotes {}", count(promotion.fields.len(), "field"));
            let mut offer =
                previews.offer(to.to_string(), &summary, promotion.edit, &promotion.renders, &promotion.unproved);
            offer.effect.extend(promotion.left.iter().map(|field| Line::Note(format!("{to} keeps its own {field}"))));
            Ok(vec![offer])
        }
    }
}

/// The object as it renders now: a save may have come since the user asked.
fn current(spot: &Spot, snapshot: &Snapshot) -> Result<Object> {
    let gone = || Problem::error(Code::NoSuchObject, format!("{} is not in the output", spot.object.id().label()));
    let output = snapshot.render(&spot.target).ok_or_else(gone)?.outcome.as_ref().map_err(Clone::clone)?;
    let same = output.objects.iter().find(|object| object.id() == spot.object.id());
    let is_renamed = |counterpart: &&Object| counterpart.original_id() == spot.object.original_id();
    same.or_else(|| counterpart_of(&spot.object, &output.objects).filter(is_renamed)).cloned().ok_or_else(gone)
}

fn label(proposal: &Proposal, target: &Target, snapshot: &Snapshot) -> String {
    let graph = &snapshot.graph;
    let owner = Target::at(proposal.layer.dir());
    match graph.get(&owner) {
        _ if proposal.is_local && proposal.is_own && graph.is_base(target) => "this base, and what builds on it".into(),
        _ if proposal.is_local && proposal.is_own => "this target alone".into(),
        Some(outline) if outline.is_part => format!("the component in {owner}/"),
        Some(_) => format!("the base in {owner}/"),
        None => format!(
            "the shared file {}",
            proposal.edit.files.last().map_or_else(String::new, |own| display_path(&own.path))
        ),
    }
}

struct Previews<'a> {
    root: &'a Path,
    snapshot: &'a Snapshot,
}

impl Previews<'_> {
    /// `renders` are those with the edit, that of its own target first.
    fn offer(&self, label: String, summary: &str, edit: Edit, renders: &[Render], unproved: &[Target]) -> Offer {
        let mut patch = vec![Line::Title(format!("The edit {summary}"))];
        patch.extend(self.patch(&edit, &renders[0]));
        let mut effect = vec![Line::Blank, Line::Title("What changes".into())];
        let mut reach = 0;
        for after in renders {
            let Some(diff) = self.diff(after).filter(|diff| diff.counts().differs()) else { continue };
            effect.push(Line::Target(after.target.to_string()));
            effect.extend(self.fields(&diff, if reach == 0 { MOST_FIELDS.0 } else { MOST_FIELDS.1 }));
            effect.extend(if reach == 0 { dangers(&diff) } else { Vec::new() });
            reach += 1;
        }
        if let Some(first) = unproved.first() {
            let targets = count(unproved.len(), "target");
            effect
                .push(Line::Warning(format!("{targets} that may read an edited file did not render, such as {first}")));
        }
        let reach = format!("reaches {}", count(reach, "target"));
        Offer { label, reach, edit, patch, effect, shows_secrets: self.snapshot.reveal }
    }

    fn diff(&self, after: &Render) -> Option<Diff> {
        let before = self.snapshot.render(&after.target)?.outcome.as_ref().ok()?;
        Some(compare(before, after.outcome.as_ref().ok()?, Sides::Versions))
    }

    fn patch(&self, edit: &Edit, after: &Render) -> Vec<Line> {
        let before = self.snapshot.render(&after.target).unwrap_or(after);
        let [before, after] = [before, after].map(|render| Excerpts::new(render, false));
        let masks = (!self.snapshot.reveal).then_some([&before, &after]);
        let mut lines = Vec::new();
        for file in &edit.files {
            let is_new = if file.before.is_none() { " (a new file)" } else { "" };
            lines.push(Line::File(format!("{}{is_new}", display_path(&file.path))));
            let text = Edit { files: vec![file.clone()] }.patch(self.root, masks);
            for line in text.lines().skip_while(|line| !line.starts_with("@@")).skip(1) {
                let mut characters = line.chars();
                match characters.next() {
                    Some(sign @ ('+' | '-' | ' ')) => lines.push(Line::Patch(sign, characters.collect())),
                    Some('@') => lines.push(Line::Note("…".into())),
                    _ => {}
                }
            }
        }
        lines
    }

    fn fields(&self, diff: &Diff, most: usize) -> Vec<Line> {
        let text = |value: Option<Node>| value.map_or("(none)".into(), |value| fit(&inline(&value), 200));
        let all = diff.objects.iter().flat_map(|change| change.fields.iter().map(move |field| (change, field)));
        let mut lines = Vec::new();
        for (change, field) in all.clone().take(most) {
            let [old, new] = shown(change, field, self.snapshot.reveal).map(text);
            lines.push(Line::Field(format!("{} {}", change.object.id().label(), short_field(&field.path)), old, new));
        }
        let more = all.count() - lines.len();
        lines.extend((more > 0).then(|| Line::Note(format!("and {}", count(more, "other field")))));
        lines
    }
}

/// What applying the change would do to a cluster, and what the API server would newly refuse in it.
fn dangers(diff: &Diff) -> Vec<Line> {
    let mut lines = Vec::new();
    for change in &diff.objects {
        let new = new_faults(change).into_iter();
        lines.extend(new.map(|fault| Line::Warning(format!("the cluster would refuse it: {}", fault.problem.message))));
        for risk in &change.risks {
            let text = risk.message.clone();
            lines.push(if risk.code == RiskCode::RestartsPods { Line::Note(text) } else { Line::Warning(text) });
        }
    }
    lines
}
