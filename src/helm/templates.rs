//! Running a release's templates. One whose inputs are as they were last time is not run again.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::capabilities::Capabilities;
use super::coalesce::{Nulls, coalesce};
use super::dependencies::{Installed, Switches};
use super::functions::{LANGUAGE, NO_VALUE, VALUES};
use super::reuse::{Basis, Changes, Inputs, LastRender};
use super::scope::Scopes;
use super::{Chart, HelmContext, Manifest, Release, Rendered, Usage, Values, manifest, merged_values, schema, usage};
use crate::secrets;
use crate::template::{Chance, GoValue, Reading, Run, Skipped, Template, Trace, TracedText, text_of_bytes};
use crate::trace::{FileId, Result};
use crate::yaml::{FieldPath, Node};

/// A template under the name that it has in a release.
pub(super) struct Named {
    pub name: String,
    /// Its chart's position among all, parents first.
    chart: usize,
    pub template: Arc<Template>,
}

/// What one template printed, and what it left out.
pub(super) struct Printed {
    pub manifests: Vec<Manifest>,
    pub skipped: Vec<Skipped>,
    /// What it made from secrets.
    pub secrets: Vec<String>,
}

pub(super) struct Execution {
    pub printed: Arc<Printed>,
    pub reading: Reading,
}

enum Outcome {
    Partial,
    Kept(Execution),
    Fresh { text: TracedText, reading: Reading, marks: Range<usize>, layer: FileId },
}

pub(super) fn render(context: HelmContext, chart: &Arc<Chart>, release: &Release) -> Result<Rendered> {
    let given = merged_values(context, &release.values)?;
    let mut switches = Switches::default();
    let top = Installed::of(chart, &given, &mut switches)?;
    let values = coalesce(&top, given.clone(), Nulls::Delete)?;
    let capabilities = Capabilities::new(release, context.options)?;
    capabilities.check(&chart.about)?;
    // Compiling a schema takes about as long as running the templates, so the two go side by side.
    let mut checked = Ok(());
    let rendered = rayon::in_place_scope(|scope| {
        if !release.skip_schema_validation {
            scope.spawn(|_| checked = schema::check(context, &top, &values, &FieldPath::default()));
        }
        run_templates(
            context,
            chart,
            release,
            Prepared { top: &top, given, values: values.clone(), switches, capabilities },
        )
    });
    checked.and(rendered)
}

/// What a release's templates are run on.
struct Prepared<'a> {
    top: &'a Installed,
    /// The user's values alone.
    given: Node,
    values: Node,
    switches: Switches,
    capabilities: Capabilities,
}

fn run_templates(context: HelmContext, chart: &Chart, release: &Release, prepared: Prepared) -> Result<Rendered> {
    let Prepared { top, given, values, switches, capabilities } = prepared;
    let charts = top.all();
    let templates = parse(context, &charts)?;
    let mut run = Run::new(&LANGUAGE, context.options.chance, context.cancel);
    let scopes = Scopes::new(&mut run, top, &values, release, capabilities.value())?;
    let files = charts.iter().map(|(_, installed)| installed.chart.files.clone()).zip(scopes.files.iter().copied());
    let basis = Basis { templates, capabilities, inputs: Inputs::of(run.trace()), files: files.collect() };
    let key = (chart.file, release.at, release.values.iter().map(Values::file).collect());
    let last = context.cache.renders.find(&key, |last| last.basis.is_comparable(&basis));
    let outcomes = execute(&mut run, &basis, last.as_deref(), &scopes, &charts)?;
    let trace = run.trace();
    let has_secrets = !secrets::mask(&given).shares(&given);
    let loaded: Vec<_> = outcomes
        .into_par_iter()
        .zip(&basis.templates)
        .map(|(outcome, named)| load(trace, outcome, &named.name, has_secrets))
        .collect();
    let executions: Vec<_> = loaded.into_iter().collect::<Result<_>>()?;

    let printed: Vec<Arc<Printed>> = executions.iter().flatten().map(|execution| execution.printed.clone()).collect();
    let mut manifests = if release.include_crds { manifest::definitions(context, &charts)? } else { Vec::new() };
    manifests.extend(manifest::in_install_order(printed.iter().flat_map(|printed| &printed.manifests), release));
    let usage = Usage {
        release: release.checked_name()?.text().into(),
        defaults: coalesce(top, Node::map(Vec::new(), None), Nulls::Keep).unwrap_or_else(|_| top.defaults.clone()),
        charts: usage::charts_of(top),
        read: usage::places_read(executions.iter().flatten().map(|execution| &execution.reading), &switches, trace),
        values,
        given,
        switches,
        printed,
    };
    if context.options.chance == Chance::Stable {
        context.cache.renders.add(key, Arc::new(LastRender { basis, executions }));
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
    now: &Basis,
    last: Option<&LastRender>,
    scopes: &Scopes,
    charts: &[(String, &Installed)],
) -> Result<Vec<Outcome>> {
    now.templates.iter().for_each(|named| run.define(&named.name, &named.template));
    let mut last = last.map(|last| (&last.executions, Changes::between(&last.basis, now)));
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

        let before = last.as_ref().and_then(|(executions, _)| executions[index].as_ref());
        let kept = before.zip(last.as_ref()).and_then(|(before, (_, changes))| {
            Some(Execution { reading: changes.carry(&before.reading)?, printed: before.printed.clone() })
        });
        let kept = match kept {
            Some(kept) if !kept.reading.has_effects => {
                outcomes.push(Outcome::Kept(kept));
                continue;
            }
            // It runs again for what it does to the values.
            other => other,
        };
        let start = run.trace().mark();
        let text = run.execute(&named.name, data)?.without(NO_VALUE);
        let reading = run.take_reading();
        // What it does to the values may differ from last time, and so may all that follows.
        if kept.is_none() && (reading.has_effects || before.is_some_and(|before| before.reading.has_effects)) {
            last = None;
        }
        outcomes.push(match kept {
            Some(kept) => Outcome::Kept(kept),
            None => Outcome::Fresh { text, reading, marks: start..run.trace().mark(), layer: installed.chart.file },
        });
    }
    Ok(outcomes)
}

fn load(trace: &Trace, outcome: Outcome, name: &str, has_secrets: bool) -> Result<Option<Execution>> {
    match outcome {
        Outcome::Partial => Ok(None),
        Outcome::Kept(execution) => Ok(Some(execution)),
        Outcome::Fresh { text, reading, marks, layer } => {
            let manifests =
                if name.ends_with("NOTES.txt") { Vec::new() } else { manifest::split(trace, &text, name, layer)? };
            let secrets = if has_secrets { trace.secrets_in(&text) } else { Vec::new() };
            let printed = Arc::new(Printed { manifests, skipped: trace.skipped_between(marks), secrets });
            Ok(Some(Execution { printed, reading }))
        }
    }
}
