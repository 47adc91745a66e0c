//! One Application: the objects of each of its sources, as the controller would apply them.

use super::catalog::Catalog;
use super::environment::Environment;
use super::hierarchy::{Deployed, Link};
use super::member::Member;
use super::source::{self, Location, SourceTree, sources_of};
use super::{destination, project, set, tools};
use crate::objects::Object;
use crate::render::{Job, Output};
use crate::trace::{Action, FileId, OrAt, Place, Result};
use crate::yaml::fields::{invalid, text};
use crate::yaml::{Node, Source, walk_leaves};

pub fn render(job: &Job, catalog: &Catalog, application: &Member) -> Result<Deployed> {
    let sources = sources_of(application.spec());
    if sources.is_empty() {
        return Err(invalid(application.object.root(), format!("{} has no source", application.object.id().label()))
            .hint("add spec.source, with a repoURL and a path or a chart"));
    }
    let open = |source| Location::of(job, catalog, source)?.open(job, source);
    let trees: Vec<SourceTree> = sources.iter().map(open).collect::<Result<_>>()?;
    let named: Vec<_> =
        sources.iter().zip(&trees).filter_map(|(source, tree)| Some((text(source, "ref")?, tree))).collect();

    let mut output = Output::default();
    let mut renders = Vec::new();
    for (source, tree) in sources.iter().zip(&trees) {
        output.settings_used.extend(tree.setting.clone());
        // Among several sources, one with neither is there only to lend its files.
        if sources.len() > 1 && text(source, "path").is_none() && text(source, "chart").is_none() {
            continue;
        }
        let environment = Environment { application, source, tree };
        source::reading(job, &trees, |job| {
            let render = tools::render(job, catalog, &environment, &named)?;
            output.append(
                render
                    .used_by(job)
                    .through(source.get("path").or(source.get("chart")).and_then(|node| node.at))?
                    .clone(),
            );
            renders.push(render);
            Result::<()>::Ok(())
        })?;
    }
    link_overrides(&mut output.objects, application);
    destination::apply(job, application, &mut output)?;
    Ok(Deployed::new(output, renders))
}

/// Adds what only the way to an Application tells: the parameters that filled it, and what its project forbids.
pub fn check(job: &Job, catalog: &Catalog, chain: &[Link], output: &mut Output) {
    let Some(Link { parent, member }) = chain.last() else { return };
    if let Ok(parent) = &parent.value {
        output.variables.extend(set::parameters_of(&parent.output, &member.object));
    }
    output.findings.extend(project::findings(job, catalog, chain, &output.objects));
}

/// A tool knows only the line of an override. Where a template made that line, this leads the fields that the
/// override wrote back to the Application's own field, whose history has the template and the parameters.
fn link_overrides(objects: &mut [Object], application: &Member) {
    let mut templated: Vec<(FileId, u32, Source)> = Vec::new();
    walk_leaves(application.object.root(), |field, leaf| {
        let is_option =
            field.0.iter().any(|segment| tools::KEYS.contains(&segment.to_string().trim_start_matches('.')));
        let is_filled = || leaf.versions().any(|version| !version.last_step().sources.is_empty());
        if let Some(at) = leaf.at.filter(|_| is_option && is_filled()) {
            let source = Source { object: application.object.id().label(), field: field.clone(), node: leaf.clone() };
            templated.extend(filled_lines(leaf, at).into_iter().map(|line| (at.file, line, source.clone())));
        }
    });
    if templated.is_empty() {
        return;
    }
    let is_own_action = |version: &Node| {
        version.last_step().action() == Action::Template && version.at.is_some_and(|at| at.file == application.layer())
    };
    for object in objects {
        object.annotate(|leaf| {
            // A value of a chart brings its whole history along.
            if leaf.versions().any(is_own_action) {
                return None;
            }
            let step = leaf.last_step();
            let at = leaf.at.filter(|_| step.sources.is_empty() && step.action() != Action::Defined)?;
            let on_line = templated.iter().filter(|(file, line, _)| at.file == *file && at.line == *line);
            // One value can fill several fields of the Application.
            let (_, _, source) = on_line.min_by_key(|(.., source)| source.node.text() != leaf.text())?;
            Some(leaf.with_history(step.before.cloned(), vec![source.clone()]))
        });
    }
}

/// The lines of a string that a template filled. In a block, those are the ones that had an action.
fn filled_lines(leaf: &Node, at: Place) -> Vec<u32> {
    let template = leaf.versions().find(|version| version.at == leaf.at && version.text().contains("{{"));
    match template.filter(|_| leaf.as_scalar().is_some_and(|scalar| scalar.indent > 0)) {
        Some(block) => {
            let numbered = block.text().lines().zip(at.line + 1..);
            numbered.filter(|(line, _)| line.contains("{{")).map(|(_, number)| number).collect()
        }
        None => vec![at.line],
    }
}
