//! Rendering through a helm program, on a temporary copy of the chart. It names each document's template, but no line.

use std::path::Path;
use std::sync::Arc;

use super::manifest::{purpose_of, sourced_documents};
use super::{CHART_FILE, Chart, HelmContext, Manifest, Purpose, Release, Rendered, merged_values, values};
use crate::exec::{Command, TempTree};
use crate::files::File;
use crate::secrets::Tracker;
use crate::trace::{Action, Cause, Code, FileId, Place, Result};
use crate::yaml::{self, Dialect, Node, Pen, Segment, Tag};

pub(super) fn render(context: HelmContext, program: &Path, chart: &Arc<Chart>, release: &Release) -> Result<Rendered> {
    if let Some((_, problem)) = chart.unfetched.first() {
        return Err(problem.clone());
    }
    let values = merged_values(context, &release.values)?;
    let folder = TempTree::new()?;
    write_chart(&folder, Path::new("chart"), chart)?;
    let command = command(context, program, release, &folder)?
        .args(integer_flags(&values))
        .stdin(values::to_json(&values).to_string());
    let printed = command.run_until(&|| context.cancel.is_cancelled()).map_err(|problem| match problem.code {
        Code::ProgramMissing => problem.hint("install helm 3 or 4, or leave out --helm-command"),
        _ => problem,
    })?;

    let mut secrets = Tracker::default();
    secrets.note_copies(&values);
    let pen = Pen::new(Cause::detailed(Action::Program, chart.file, release.at, "helm template"));
    let whole = String::from_utf8_lossy(&printed.stdout);
    let mut manifests = Vec::new();
    let mut source = "";
    for (number, (named, text)) in sourced_documents(&whole).enumerate() {
        // Of a file in crds/, only the first document has that line.
        source = named.unwrap_or(source);
        let file = File::new(FileId::new(format!("<document {} of helm's output>", number + 1)), format!("{text}\n"));
        context.files.keep_text(file.clone());
        let template = template_at(chart, source).map(Place::whole_file);
        let credit = |document: &Node| credited(document, template, &pen, &secrets);
        let documents: Arc<[Node]> = yaml::load(&file, Dialect::Standard)?.iter().map(credit).collect();
        let is_definition = source.contains("/crds/") && !source.contains("/templates/");
        let purpose = if is_definition { Purpose::Definition } else { purpose_of(&documents).unwrap_or(Purpose::Hook) };
        manifests.push(Manifest { source: source.into(), purpose, chart: chart.file, documents, text: text.into() });
    }
    Ok(Rendered { manifests, usage: None, verbatim: Some(printed.stdout) })
}

/// The chart as it was loaded, with its dependencies in `charts/`.
fn write_chart(folder: &TempTree, dir: &Path, chart: &Chart) -> Result<()> {
    for own in chart.papers.iter().chain(&chart.files).chain(&chart.templates).filter(|own| own.name != ".helmignore") {
        folder.write(dir.join(own.name.as_str()), &own.file.bytes)?;
    }
    // A caller may have given it another version or other defaults.
    folder.write(dir.join(CHART_FILE), values::to_json(&chart.about.root).to_string().as_bytes())?;
    folder.write(dir.join("values.yaml"), values::to_json(&chart.defaults).to_string().as_bytes())?;
    let mut subcharts = chart.subcharts.iter().enumerate();
    subcharts.try_for_each(|(index, subchart)| write_chart(folder, &dir.join(format!("charts/{index}")), subchart))
}

fn command(context: HelmContext, program: &Path, release: &Release, folder: &TempTree) -> Result<Command> {
    let switches = [
        ("--include-crds", release.include_crds),
        ("--no-hooks", release.no_hooks),
        ("--skip-tests", release.skip_tests),
        ("--is-upgrade", release.is_upgrade),
        ("--skip-schema-validation", release.skip_schema_validation),
        ("--debug", context.options.debug),
    ];
    let home = folder.path().join("helm");
    Ok(Command::new(program)
        .unlisted_env("HELM_CACHE_HOME", home.join(".cache"))
        .unlisted_env("HELM_DATA_HOME", home.join(".data"))
        .unlisted_env("HELM_CONFIG_HOME", home)
        .showing(folder.path(), "$TMP")
        .args(["template", release.checked_name()?.text()])
        .arg(folder.path().join("chart"))
        .args(["--values=-", &format!("--namespace={}", release.namespace_or_default().text())])
        .args(switches.into_iter().filter(|(_, is_on)| *is_on).map(|(switch, _)| switch))
        .args(release.kube_version(context.options).map(|version| format!("--kube-version={version}")))
        .args(release.api_versions(context.options).map(|version| format!("--api-versions={version}"))))
}

/// A values file makes every number a float, so the integers of `--set` are set again.
fn integer_flags(values: &Node) -> Vec<String> {
    let mut flags = Vec::new();
    yaml::walk_leaves(values, |path, leaf| {
        let is_integer =
            leaf.as_scalar().is_some_and(|scalar| scalar.tag == Tag::Int) && leaf.last_step().action() == Action::Set;
        let keys = path.0.iter().map(|segment| match segment {
            Segment::Key(key) => Some(key.chars().flat_map(|c| ['\\', c]).collect::<String>()),
            _ => None,
        });
        if is_integer && crate::secrets::mask(leaf).text() == leaf.text() {
            flags.extend(
                keys.collect::<Option<Vec<_>>>().map(|keys| format!("--set={}={}", keys.join("."), leaf.text())),
            );
        }
    });
    flags
}

/// The file that a `# Source:` line names.
fn template_at(chart: &Chart, source: &str) -> Option<FileId> {
    let (_, path) = source.split_once('/')?;
    let Some(below) = path.strip_prefix("charts/") else { return Some(chart.own_file(path)?.id) };
    let (label, _) = below.split_once('/')?;
    let aliased = chart.about.dependencies.iter().flatten().find(|dependency| dependency.alias == label);
    let name = aliased.map_or(label, |dependency| &dependency.name);
    template_at(chart.subcharts.iter().find(|subchart| subchart.about.name == name)?, below)
}

fn credited(node: &Node, template: Option<Place>, pen: &Pen, secrets: &Tracker) -> Node {
    let mut copy = Node { at: template.or(node.at), ..node.clone() };
    if let yaml::Value::Scalar(scalar) = &mut copy.value {
        scalar.indent = 0;
    }
    for item in copy.items_mut() {
        *item = credited(item, template, pen, secrets);
    }
    for (key_at, value) in copy.places_and_values_mut() {
        *key_at = template.or(*key_at);
        *value = credited(value, template, pen, secrets);
    }
    pen.record(None, copy, &secrets.sources_of(node.text()))
}
