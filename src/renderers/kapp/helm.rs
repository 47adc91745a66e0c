//! The `helmTemplate` step.

use std::sync::Arc;

use super::chain::{StepRun, Stream};
use super::data::{data_files, downward_value, reference};
use super::root::Root;
use crate::files::File;
use crate::helm::{self, Chart, ChartPath, Release, Values};
use crate::render::Output;
use crate::trace::{Action, Cause, Result};
use crate::yaml::fields::{invalid, list, scalar};
use crate::yaml::{Dialect, FieldPath, Node, Pen, Source, load, load_embedded};

pub fn template(run: &StepRun) -> Result<Stream> {
    let StepRun { job, root, step, pipeline, .. } = run;
    let named = |key: &str| scalar(step.body, key).map(|own| own.or(pipeline.node.dig(&["metadata", key])).cloned());
    let path = root.find(scalar(step.body, "path")?)?.1.path;
    let chart = Chart::load(job.helm(), ChartPath { files: &*root.files, path: &path, within: &root.path })?;

    // The controller passes its cluster's values here. The flags stand for the cluster, and failing them the literals.
    let asked_version = step.body.dig(&["kubernetesVersion", "version"]).and_then(Node::as_str).map(String::from);
    let asked_apis = step.body.get("kubernetesAPIs").filter(|_| job.helm().options.api_versions.is_empty());
    let asked_apis = asked_apis.map(|asked| list(asked, "groupVersions")).transpose()?.unwrap_or_default();
    let mut reads_stream = false;
    let release = Release {
        at: step.at,
        name: named("name")?.or(Some(Node::string(pipeline.name.as_str(), None))),
        namespace: named("namespace")?,
        values: values(run, &mut reads_stream)?,
        kube_version: job.kube_version().or(asked_version),
        api_versions: asked_apis.iter().map(|version| version.text().into()).collect(),
        include_crds: true,
        ..Release::default()
    };
    let rendered = helm::render(job.helm(), &chart, &release)?;
    let (objects, mut findings) = rendered.objects();
    if !reads_stream {
        findings.extend(run.discarded().findings);
    }
    let output = Output { findings, releases: Vec::from_iter(rendered.usage.clone()), ..objects.into() };
    Ok(Stream { output, text: Some(rendered.bytes()), others: Vec::new() })
}

/// The layers of `valuesFrom`, in order.
fn values(run: &StepRun, reads_stream: &mut bool) -> Result<Vec<Values>> {
    let StepRun { job, pipeline, root, step, .. } = run;
    let mut layers = Vec::new();
    for entry in list(step.body, "valuesFrom")? {
        if let Some((kind, reference)) = reference(entry) {
            for (key, file) in data_files(job, pipeline, kind, reference, &root.path)? {
                let name = reference.text_at(&["name"]);
                if kind == "Secret" {
                    run.secrets.borrow_mut().note_file(name, &key, &file);
                }
                layers.extend(linked(&file, &format!("{kind}/{name}"), &key)?);
            }
        } else if let Some(downward) = entry.get("downwardAPI") {
            for item in list(downward, "items")? {
                let text = Node::string(downward_value(job, pipeline, item)?, item.at);
                layers.extend(load_embedded(&text, Dialect::Standard)?.into_iter().map(Values::Tree));
            }
        } else {
            let unnamed = || {
                invalid(entry, "this names no values").hint("give it a path, secretRef, configMapRef or downwardAPI")
            };
            match scalar(entry, "path")?.ok_or_else(unnamed)? {
                path if path.text() == "-" => {
                    let stream = run.stream(path)?;
                    let objects = stream.output.objects.iter().map(|object| object.root());
                    layers.extend(objects.chain(&stream.others).cloned().map(Values::Tree));
                    *reads_stream = true;
                }
                // The controller skips it without a word.
                path if Root::relative(path.text()).is_none() => {}
                path => {
                    let found = root.find(Some(path))?.1.path;
                    layers.push(Values::File(root.files.read(&found).map_err(|error| error.problem(&found))?));
                }
            }
        }
    }
    Ok(layers)
}

/// The values under one key of a ConfigMap or Secret, each of which leads back to that key.
fn linked(file: &File, object: &str, key: &str) -> Result<Vec<Values>> {
    let pen = Pen::new(Arc::new(Cause::of(Action::Value)));
    let mut link = |leaf: &Node| {
        let source = Source { object: object.into(), field: FieldPath::of_keys(&["data", key]), node: leaf.clone() };
        Some(pen.record(None, leaf.clone(), &[source]))
    };
    let documents = load(file, Dialect::Standard)?.into_iter();
    Ok(documents.map(|tree| Values::Tree(tree.map_scalars(&mut link).unwrap_or(tree))).collect())
}
