//! `overlens diff --engine`: what another kustomize prints, against what overlens prints.

use std::path::Path;

use rayon::prelude::*;

use super::report::{Compared, Report, Status, skip_reason};
use crate::cli::flags::RenderFlags;
use crate::diff::{Diff, Sides, compare};
use crate::files::{Cached, Disk, Entry, Files};
use crate::objects::Object;
use crate::render::{Output, Render, Target, Via};
use crate::trace::{Code, Problem, Result};
use crate::workspace::{discover, render_all};
use crate::yaml::emit_all;

pub fn report(flags: &RenderFlags, program: &Path, dir: &str) -> Result<Report> {
    let (mut session, scope) = flags.open(dir)?;
    let files = Cached::new(Disk);
    if scope.via != Via::Itself || files.entry(&scope.path) != Entry::Dir {
        return Err(Problem::error(Code::UnknownTarget, format!("{scope} is not a folder"))
            .hint("--engine compares the kustomizations in a folder"));
    }
    let graph = discover(&session, &files);
    let kustomizations = graph.under(&scope.path).filter(|outline| outline.is_kustomization() && !outline.is_part);
    let targets: Vec<Target> = kustomizations.map(|outline| outline.target.clone()).collect();

    let engine = session.flags.engine.take();
    let mut skipped = Vec::new();
    let mut ours = Vec::new();
    for render in render_all(&session, &files, &targets) {
        match skip_reason(&render) {
            Some(reason) => skipped.push((render.target, reason)),
            None => ours.push(render),
        }
    }
    session.flags.engine = engine;
    let targets: Vec<_> = ours.iter().map(|render| render.target.clone()).collect();
    let theirs = render_all(&session, &files, &targets);
    let mut problems = theirs.iter().filter_map(|render| render.outcome.as_ref().err());
    if let Some(missing) = problems.find(|problem| problem.code == Code::ProgramMissing) {
        return Err(missing.clone());
    }
    skipped.extend(theirs.iter().filter_map(|render| Some((render.target.clone(), skip_reason(render)?))));

    let name = program.display().to_string();
    let both = theirs.par_iter().zip(&ours).filter(|(theirs, _)| skip_reason(theirs).is_none());
    let mut compared: Vec<_> = both.map(|(theirs, ours)| judge(theirs, ours, &name)).collect();
    let count = compared.len();
    compared.retain(Compared::has_news);
    let report = Report::new(format!("{name} → overlens"), Some(count + skipped.len()), compared);
    Ok(Report { skipped, ..report })
}

fn judge(theirs: &Render, ours: &Render, name: &str) -> Compared {
    let refusal = |who: &str, problem: &Problem| {
        let words = std::iter::once(problem.to_string()).chain(problem.hints.first().cloned());
        (Diff::default(), Some(format!("only {who} refuses it: {}", words.collect::<Vec<_>>().join(": "))))
    };
    let (diff, remark) = match (&theirs.outcome, &ours.outcome) {
        (Ok(before), Ok(after)) => {
            let diff = compare(before, after, Sides::Targets);
            let order = diff.first_moved.as_ref().map(|id| format!("the order differs: overlens prints {id} earlier"));
            let remark = order.or_else(|| diff.is_empty().then(|| spelling(before, after))?);
            (diff, remark)
        }
        (Err(problem), Ok(_)) => refusal(name, problem),
        (Ok(_), Err(problem)) => refusal("overlens", problem),
        (Err(_), Err(_)) => (Diff::default(), None),
    };
    Compared { diff, remark, ..Compared::new(&ours.target, Status::Compared) }
}

/// Where equal objects are printed in different bytes.
fn spelling(theirs: &Output, ours: &Output) -> Option<String> {
    let printed = String::from_utf8_lossy(theirs.verbatim.as_deref()?);
    let documents = emit_all(ours.objects.par_iter().map(Object::root));
    let own = documents.join("---\n");
    let same = own.split_inclusive('\n').zip(printed.split_inclusive('\n')).take_while(|(a, b)| a == b).count();
    (own != printed).then(|| format!("the values are equal, but the text differs from line {} on", same + 1))
}
