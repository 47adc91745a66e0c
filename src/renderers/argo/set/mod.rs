//! An ApplicationSet: each row of its generators fills its template, and gives one Application.

mod fill;
mod functions;
mod generators;
mod git;
mod rows;
mod unknown;
mod variables;

use std::sync::Arc;

use fill::Filler;
use generators::{Generators, KINDS};
use rustc_hash::FxHashMap;
pub use variables::parameters_of;

use super::catalog::Catalog;
use super::member::{APPLICATION, GROUP, Member};
use super::merge::{Blank, merged};
use crate::objects::Object;
use crate::render::{Job, Output, Rows};
use crate::trace::{Action, Cause, Code, Problem, Result};
use crate::yaml::fields::{invalid, is_true, items, list, scalar, section};
use crate::yaml::{Key, Node, Pen, walk_leaves};

const FINALIZER: &str = "resources-finalizer.argocd.argoproj.io";

pub fn render(job: &Job, catalog: &Catalog, set: &Member) -> Result<Output> {
    let spec = set.spec();
    let filler = Filler::new(job, set)?;
    let mut generators = Generators::new(job, catalog, set, &filler);
    let mut made: Vec<(Object, Node)> = Vec::new();
    for generator in list(spec, "generators")? {
        let rows = generators.rows(generator)?;
        let template = template_for(set, generator);
        for row in rows {
            job.cancel.check()?;
            made.push((application(set, &filler, &template, &row)?, row));
        }
    }
    let Generators { unknown, mut findings, settings_used, selections, .. } = generators;
    if made.is_empty()
        && let Some(problem) = unknown.first()
    {
        return Err(problem.clone());
    }
    findings.extend(unknown);
    drop_repeated_names(&mut made, &mut findings);
    for (application, _) in &made {
        for finding in unfilled(application, filler.is_go()) {
            if !findings.contains(&finding) {
                findings.push(finding);
            }
        }
    }
    let variables = variables::of_rows(&made);
    let by_object = made.iter().map(|(application, row)| (application.id().clone(), row.clone())).collect();
    let rows = Some(Arc::new(Rows { by_object, selections }));
    let objects: Vec<_> = made.into_iter().map(|(application, _)| application).collect();
    Ok(Output { findings, variables, settings_used, rows, ..objects.into() })
}

/// Such as `matrix` and `clusters`, for the tree.
pub fn generator_names(set: &Member) -> Vec<&'static str> {
    let has = |kind: &&str| items(set.spec(), "generators").iter().any(|generator| generator.get(kind).is_some());
    KINDS.into_iter().filter(has).collect()
}

/// The set's template, under whatever the generator's own template says.
fn template_for(set: &Member, generator: &Node) -> Node {
    let base = section(set.spec(), "template");
    let own = KINDS.iter().find_map(|kind| generator.get(kind)?.get("template")).filter(|own| own.is_map());
    own.map_or_else(
        || base.clone(),
        |own| {
            merged(
                base,
                own,
                Blank::IsSkipped,
                &Pen::new(Cause::detailed(Action::MergePatch, set.layer(), own.at, "template")),
            )
        },
    )
}

fn application(set: &Member, filler: &Filler, template: &Node, row: &Node) -> Result<Object> {
    if !template.is_map() {
        return Err(invalid(set.spec(), "this ApplicationSet has no template")
            .hint("add spec.template, with metadata and spec"));
    }
    let at = template.at;
    let mut row_filler = filler.with(row);
    let mut filled = row_filler.tree(template)?;
    if !row.is_empty() {
        drop_null_values(&mut filled, false);
    }
    let written = section(&filled, "metadata");
    let kept =
        ["name", "labels", "annotations", "finalizers"].into_iter().filter_map(|key| written.entry(key)).cloned();
    let mut metadata = Node::map(kept.collect(), written.at.or(at));
    if items(&metadata, "finalizers").is_empty()
        && !is_true(section(set.spec(), "syncPolicy"), "preserveResourcesOnDeletion")
    {
        let pen =
            Pen::new(Cause::detailed(Action::Normalized, set.layer(), at, "unless preserveResourcesOnDeletion is set"));
        metadata.graft(
            Key::new("finalizers", at),
            Node::list(vec![pen.record(None, Node::string(FINALIZER, at), &[])], at),
        );
    }
    let mut root = Node::map_of(
        [
            ("apiVersion", Node::string(format!("{GROUP}/v1alpha1"), at)),
            ("kind", Node::string(APPLICATION, at)),
            ("metadata", metadata),
            ("spec", section(&filled, "spec").clone()),
        ],
        at,
    );
    if let Some(patch) = scalar(set.spec(), "templatePatch")? {
        let pen = Pen::new(Cause::detailed(Action::MergePatch, set.layer(), patch.at, "templatePatch"));
        if let Some(mut patch) = row_filler.documents(patch)?.into_iter().find(|patch| !patch.is_null()) {
            if !patch.is_map() {
                return Err(invalid(&patch, format!("templatePatch gives {}, and a map is needed", patch.kind_name())));
            }
            // A patch may not choose the project.
            patch.get_mut("spec").and_then(|spec| spec.discard("project"));
            root = merged(&root, &patch, Blank::NullDeletes, &pen);
        }
    }
    if let Some(metadata) = root.get_mut("metadata") {
        metadata.discard("namespace");
        if let Some(own) = section(set.object.root(), "metadata").entry("namespace") {
            metadata.graft(own.key.clone(), own.value.clone());
        }
    }
    let application = Object::new(root, set.layer());
    if application.name().is_empty() {
        return Err(invalid(section(template, "metadata"), "the template gives an Application no name")
            .at(at)
            .related(row.at, "for this row"));
    }
    Ok(application)
}

/// The controller's copy of a template skips each null in a map, so one in `valuesObject` deletes no default of a chart.
fn drop_null_values(node: &mut Node, is_in_values: bool) {
    if is_in_values {
        let nulls = node.entries().iter().filter(|entry| entry.value.is_null());
        for key in Vec::from_iter(nulls.map(|entry| entry.key.text.clone())) {
            node.discard(&key);
        }
    }
    for index in 0..node.children().count() {
        let is_in_values =
            is_in_values || node.entries().get(index).is_some_and(|entry| entry.key.text == "valuesObject");
        if node.at_positions(&[index]).is_some_and(has_null)
            && let Some(child) = node.child_mut(index)
        {
            drop_null_values(child, is_in_values);
        }
    }
}

fn has_null(node: &Node) -> bool {
    node.is_null() || node.children().any(has_null)
}

/// The controller takes the first Application of a name, and reports the others.
fn drop_repeated_names(made: &mut Vec<(Object, Node)>, findings: &mut Vec<Problem>) {
    let mut first_rows = FxHashMap::default();
    made.retain(|(application, row)| {
        let Some(first) = first_rows.get(application.name()) else {
            first_rows.insert(application.name().to_owned(), row.at);
            return true;
        };
        let name = section(section(application.root(), "metadata"), "name");
        let template = name.versions().find(|version| version.text().contains("{{")).unwrap_or(name);
        let message = format!("this gives the name {} to two Applications", application.name());
        let warning = Problem::warning(Code::DuplicateApplication, message).at(template.at);
        findings.push(
            warning
                .related(*first, "the first row")
                .related(row.at, "the row that is dropped")
                .hint("put a parameter into the name that tells the rows apart"),
        );
        false
    });
}

/// Helm's values and patches may hold templates that are meant for a later step, so only what is spelled like one of
/// our parameters counts there.
fn unfilled(application: &Object, is_go: bool) -> Vec<Problem> {
    let mut found = Vec::new();
    walk_leaves(application.root(), |field, leaf| {
        let at = leaf.versions().find(|version| version.text().contains("{{")).unwrap_or(leaf).at;
        if is_go && leaf.text().contains("<no value>") {
            let warning =
                Problem::warning(Code::UnfilledParameter, "this gives <no value>, since a row lacks its parameter");
            found.push(warning.at(at).hint("`goTemplateOptions: [missingkey=error]` makes Argo CD refuse it"));
        }
        for (_, name) in fill::tags(leaf.text()).filter(|_| !is_go) {
            let is_passed_on = || ["helm", "patches"].iter().any(|key| field.to_string().contains(key));
            let is_name = name.chars().all(|c| c.is_alphanumeric() || "._-/[]".contains(c))
                && !["end", "else", ""].contains(&name);
            if is_name && !(name.starts_with('.') && is_passed_on()) {
                let hint = match name.starts_with('.') {
                    true => "a name with a dot needs `goTemplate: true`",
                    false => "`overlens vars` on the ApplicationSet lists its parameters",
                };
                found.push(
                    Problem::warning(Code::UnfilledParameter, format!("no parameter fills {{{{{name}}}}}"))
                        .at(at)
                        .hint(hint),
                );
            }
        }
    });
    found
}
