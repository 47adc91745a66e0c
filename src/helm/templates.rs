//! Running a release's templates. One whose inputs are as they were last time is not run again.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::capabilities::Capabilities;
use super::coalesce::{Nulls, coalesce};
use super::dependencies::{Installed, Switches};
use super::folder::ChartFile;
use super::functions::{LANGUAGE, NO_VALUE, VALUES};
use super::scope::Scopes;
use super::{Chart, HelmContext, Manifest, Release, Rendered, Usage, Values, manifest, merged_values, schema, usage};
use crate::template::{Chance, GoValue, InputId, Reading, Run, Skipped, Template, Trace, TracedText, text_of_bytes};
use crate::trace::{FileId, Result};
use crate::yaml::{FieldPath, Node};

/// A template under the name that it has in a release.
struct Named {
    name: String,
    /// Its chart's position among all, parents first.
    chart: usize,
    template: Arc<Template>,
}

/// What one template printed, and what that rests on.
pub(super) struct Printed {
    pub manifests: Vec<Manifest>,
    pub reading: Reading,
    pub skipped: Vec<Skipped>,
}

/// A release as it was last rendered.
pub(super) struct LastRender {
    templates: Vec<Named>,
    capabilities: Capabilities,
    inputs: Vec<Node>,
    files: Vec<Vec<ChartFile>>,
    /// For each template; `None` for a partial.
    printed: Vec<Option<Arc<Printed>>>,
}

enum Outcome {
    Partial,
    Kept(Arc<Printed>),
    Fresh { text: TracedText, reading: Reading, marks: Range<usize>, layer: FileId },
}

pub(super) fn render(context: HelmContext, chart: &Arc<Chart>, release: &Release) -> Result<Rendered> {
    let given = merged_values(context, &release.values)?;
    let mut switches = Switches::default();
    let top = Installed::of(chart, &given, &mut switches)?;
    let values = coalesce(&top, given.clone(), Nulls::Delete)?;
    let capabilities = Capabilities::new(release, context.options)?;
    capabilities.check(&chart.about)?;
    let charts = top.all();
    let check = || {
        if release.skip_schema_validation {
            Ok(())
        } else {
            schema::check(context, &top, &values, &FieldPath::default())
        }
    };
    let (checked, templates) = rayon::join(check, || parse(context, &charts));
    let templates = checked.and(templates)?;

    let mut run = Run::new(&LANGUAGE, context.options.chance, context.cancel);
    let scopes = Scopes::new(&mut run, &top, &values, release, capabilities.value())?;
    let mut now = LastRender {
        templates,
        capabilities,
        inputs: (0..run.trace().input_count()).map(|id| run.trace().node(id).clone()).collect(),
        files: charts.iter().map(|(_, installed)| installed.chart.files.clone()).collect(),
        printed: Vec::new(),
    };
    let key = (chart.file, release.at, release.values.iter().map(Values::file).collect());
    let last = context.cache.renders.find(&key, |last| last.has_shape_of(&now));
    let outcomes = execute(&mut run, &now, last.as_deref(), &scopes, &charts)?;
    let trace = run.trace();
    let loaded: Vec<_> = outcomes
        .into_par_iter()
        .zip(&now.templates)
        .map(|(outcome, named)| load(trace, outcome, &named.name))
        .collect();
    now.printed = loaded.into_iter().collect::<Result<_>>()?;

    let printed: Vec<Arc<Printed>> = now.printed.iter().flatten().cloned().collect();
    let mut manifests = if release.include_crds { manifest::definitions(context, &charts)? } else { Vec::new() };
    manifests.extend(manifest::in_install_order(printed.iter().flat_map(|printed| &printed.manifests), release));
    let usage = Usage {
        release: release.checked_name()?.text().into(),
        defaults: coalesce(&top, Node::map(Vec::new(), None), Nulls::Keep).unwrap_or_else(|_| top.defaults.clone()),
        charts: usage::charts_of(&top),
        read: usage::places_read(&printed, &switches, trace),
        values,
        given,
        switches,
        printed,
    };
    if context.options.chance == Chance::Stable {
        context.cache.renders.add(key, Arc::new(now));
    }
    Ok(Rendered { manifests, usage: Some(Arc::new(usage)), verbatim: None })
}

/// In Helm's order, in which a parent's definitions replace those of its subcharts.
fn parse(context: HelmContext, charts: &[(String, &Installed)]) -> Result<Vec<Named>> {
    let mut files = Vec::new();
    for (index, (path, installed)) in charts.iter().enumerate() {
        let wanted =
            installed.chart.templates.iter().filter(|own| !installed.chart.about.is_library() || is_partial(&own.name));
        files.extend(wanted.map(|own| (format!("{path}/{}", own.name), index, &own.file)));
    }
    files.sort_by_cached_key(|(name, ..)| std::cmp::Reverse((name.matches('/').count(), name.clone())));
    files.dedup_by(|a, b| a.0 == b.0);
    let parsed = files.into_par_iter().map(|(name, chart, file)| {
        let parse = || Template::parse(&LANGUAGE, file.id, &text_of_bytes(&file.bytes));
        Ok(Named { name, chart, template: context.cache.templates.parsed(file.id, file, parse)? })
    });
    parsed.collect::<Vec<_>>().into_iter().collect()
}

fn is_partial(name: &str) -> bool {
    name.rsplit('/').next().is_some_and(|base| base.starts_with('_'))
}

fn execute(
    run: &mut Run,
    now: &LastRender,
    mut last: Option<&LastRender>,
    scopes: &Scopes,
    charts: &[(String, &Installed)],
) -> Result<Vec<Outcome>> {
    now.templates.iter().for_each(|named| run.define(&named.name, &named.template));
    let changed = last.map(|last| last.changed_inputs(now, scopes)).unwrap_or_default();
    let reads_change = |reading: &Reading| reading.used.iter().chain(&reading.compared).any(|id| changed[*id as usize]);
    let mut outcomes = Vec::with_capacity(now.templates.len());
    for (index, named) in now.templates.iter().enumerate() {
        if is_partial(&named.name) {
            outcomes.push(Outcome::Partial);
            continue;
        }
        let (path, installed) = &charts[named.chart];
        let data = &scopes.data[named.chart];
        let about = [("Name", named.name.clone()), ("BasePath", format!("{path}/templates"))];
        let about = GoValue::map(about.map(|(key, text)| (key, GoValue::from(text).with_origin(data.origin))), VALUES);
        data.as_map().into_iter().for_each(|map| map.put("Template", about.clone().with_origin(data.origin)));

        let before = last.and_then(|last| last.printed[index].as_ref());
        let kept = before.filter(|before| !reads_change(&before.reading));
        if let Some(kept) = kept.filter(|kept| !kept.reading.has_effects) {
            outcomes.push(Outcome::Kept(kept.clone()));
            continue;
        }
        let start = run.trace().mark();
        let text = run.execute(&named.name, data)?.without(NO_VALUE);
        let reading = run.take_reading();
        // What it does to the values may differ from last time, and so may all that follows.
        if kept.is_none() && (reading.has_effects || before.is_some_and(|before| before.reading.has_effects)) {
            last = None;
        }
        outcomes.push(match kept {
            Some(kept) => Outcome::Kept(kept.clone()),
            None => Outcome::Fresh { text, reading, marks: start..run.trace().mark(), layer: installed.chart.file },
        });
    }
    Ok(outcomes)
}

fn load(trace: &Trace, outcome: Outcome, name: &str) -> Result<Option<Arc<Printed>>> {
    match outcome {
        Outcome::Partial => Ok(None),
        Outcome::Kept(printed) => Ok(Some(printed)),
        Outcome::Fresh { text, reading, marks, layer } => {
            let manifests =
                if name.ends_with("NOTES.txt") { Vec::new() } else { manifest::split(trace, &text, name, layer)? };
            Ok(Some(Arc::new(Printed { manifests, reading, skipped: trace.skipped_between(marks) })))
        }
    }
}

impl LastRender {
    /// Whether only the values of leaves, their places and the chart's files can differ, so that inputs keep their ids.
    fn has_shape_of(&self, other: &Self) -> bool {
        let same_template = |(a, b): (&Named, &Named)| a.name == b.name && Arc::ptr_eq(&a.template, &b.template);
        let same_shape = |(a, b): (&Node, &Node)| {
            let same_keys =
                || a.entries().iter().map(|entry| &entry.key.text).eq(b.entries().iter().map(|entry| &entry.key.text));
            a.shares(b)
                || (a.is_map() == b.is_map()
                    && a.is_list() == b.is_list()
                    && a.items().len() == b.items().len()
                    && same_keys())
        };
        self.capabilities == other.capabilities
            && self.templates.len() == other.templates.len()
            && self.inputs.len() == other.inputs.len()
            && self.files.len() == other.files.len()
            && self.templates.iter().zip(&other.templates).all(same_template)
            && self.inputs.iter().zip(&other.inputs).all(same_shape)
    }

    fn changed_inputs(&self, now: &Self, scopes: &Scopes) -> Vec<bool> {
        let mut changed: Vec<bool> =
            self.inputs.iter().zip(&now.inputs).map(|(old, new)| !same_input(old, new)).collect();
        for ((old, new), id) in self.files.iter().zip(&now.files).zip(&scopes.files) {
            id.iter().for_each(|id: &InputId| changed[*id as usize] = old != new);
        }
        changed
    }
}

/// Whether both would give a field the same value and the same history.
fn same_input(old: &Node, new: &Node) -> bool {
    let key_places = |node: &Node| node.entries().iter().map(|entry| entry.key.at).collect::<Vec<_>>();
    let removals =
        |node: &Node| node.removals().iter().map(|removal| (removal.segment.clone(), removal.at)).collect::<Vec<_>>();
    let same_content = old.shares(new)
        || (old.as_scalar() == new.as_scalar() && key_places(old) == key_places(new) && removals(old) == removals(new));
    if old.at != new.at || !same_content {
        return false;
    }
    let (was, is) = (old.last_step(), new.last_step());
    old.shares_write(new)
        || (was.cause == is.cause
            && was.sources.len() == is.sources.len()
            && was
                .sources
                .iter()
                .zip(is.sources)
                .all(|(a, b)| a.object == b.object && a.field == b.field && same_input(&a.node, &b.node))
            && match (was.before, is.before) {
                (Some(a), Some(b)) => a.same_value(b) && same_input(a, b),
                (a, b) => a.is_none() && b.is_none(),
            })
}
