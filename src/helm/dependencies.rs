//! Which subcharts a release has, under which names, and the values that they hand up.

use std::sync::Arc;

use smol_str::SmolStr;

use super::Chart;
use super::about::{Dependency, text_of};
use super::coalesce::{Nulls, coalesce, fill};
use crate::trace::{Code, Condition, Observation, Place, Problem, Result};
use crate::yaml::{Node, Typed};

/// Aliases multiply a chart, and those of its subcharts multiply again.
const MAX_CHARTS: usize = 1_000;

/// A chart under the name that it has in a release.
pub(super) struct Installed {
    pub chart: Arc<Chart>,
    pub name: SmolStr,
    /// The alias, if it has one.
    pub alias: Option<Node>,
    pub defaults: Node,
    pub subcharts: Vec<Installed>,
    /// Its entries, without those that are switched off.
    pub dependencies: Vec<Dependency>,
    /// Helm gives aliases and reads switches only as far down as every chart on the way lists dependencies.
    pub is_switched: bool,
}

/// What the switches of the dependencies came to.
#[derive(Clone, Default)]
pub(super) struct Switches {
    /// The values that they read.
    pub read: Vec<Place>,
    pub off: Vec<SwitchedOff>,
}

#[derive(Clone)]
pub(super) struct SwitchedOff {
    /// The path of its values, with dots.
    pub path: String,
    pub chart: Option<Arc<Chart>>,
    pub condition: Arc<Condition>,
}

impl Installed {
    pub fn of(chart: &Arc<Chart>, values: &Node, switches: &mut Switches) -> Result<Self> {
        let mut installed = Self::as_stored(chart);
        installed.switch(values, "", switches, &mut 0)?;
        installed.import_values()?;
        Ok(installed)
    }

    fn as_stored(chart: &Arc<Chart>) -> Self {
        Self {
            chart: chart.clone(),
            name: chart.about.name.clone(),
            alias: None,
            defaults: chart.defaults.clone(),
            subcharts: chart.subcharts.iter().map(Self::as_stored).collect(),
            dependencies: chart.about.dependencies.clone().unwrap_or_default(),
            is_switched: false,
        }
    }

    /// Gives subcharts their aliases, and drops those that are switched off. `prefix` leads to this chart's values.
    fn switch(&mut self, values: &Node, prefix: &str, switches: &mut Switches, count: &mut usize) -> Result<()> {
        let chart = self.chart.clone();
        let Some(listed) = &chart.about.dependencies else { return Ok(()) };
        self.dependencies.clear();
        self.is_switched = true;
        *count += listed.len();
        if *count > MAX_CHARTS {
            return Err(Problem::error(Code::Limit, format!("this release has over {MAX_CHARTS} subcharts"))
                .at(chart.about.root.at));
        }
        self.subcharts.retain(|subchart| !listed.iter().any(|dependency| subchart.chart.satisfies(dependency)));
        for dependency in listed {
            if let Some(subchart) = chart.subcharts.iter().find(|subchart| subchart.satisfies(dependency)) {
                let alias = dependency.node.get("alias").filter(|_| !dependency.alias.is_empty()).cloned();
                self.subcharts.push(Self { name: dependency.label().clone(), alias, ..Self::as_stored(subchart) });
            }
        }
        let values = coalesce(self, values.clone(), Nulls::Delete)?;
        for dependency in listed {
            let label = dependency.label();
            let Some(condition) = switched_off(dependency, &values, prefix, &mut switches.read) else {
                self.dependencies.push(dependency.clone());
                match chart.unfetched.iter().find(|(name, _)| name == label) {
                    Some((_, problem)) => return Err(problem.clone()),
                    None => continue,
                }
            };
            let stored =
                self.subcharts.iter().find(|subchart| subchart.name == *label).map(|subchart| subchart.chart.clone());
            switches.off.push(SwitchedOff {
                path: format!("{prefix}{label}"),
                chart: stored,
                condition: Arc::new(condition),
            });
            self.subcharts.retain(|subchart| subchart.name != *label);
        }
        for subchart in &mut self.subcharts {
            subchart.switch(&values, &format!("{prefix}{}.", subchart.name), switches, count)?;
        }
        Ok(())
    }

    /// A chart's own defaults win over what it imports.
    fn import_values(&mut self) -> Result<()> {
        self.subcharts.iter_mut().try_for_each(Self::import_values)?;
        if self.dependencies.is_empty() {
            return Ok(());
        }
        let mut defaults = coalesce(self, Node::map(Vec::new(), self.defaults.at), Nulls::Keep)?;
        let mut imported = Node::map(Vec::new(), None);
        for dependency in &self.dependencies {
            for (child, parent) in dependency.list("import-values").iter().filter_map(import_paths) {
                let path = format!("{}.{child}", self.name_of(dependency));
                let Some(table) = at_path(&defaults, &path).filter(|table| table.is_map()) else { continue };
                let keys = parent.rsplit('.').filter(|_| parent != ".");
                fill(
                    &mut imported,
                    &keys.fold(table.clone(), |inner, key| Node::map_of([(key, inner)], table.at)),
                    Nulls::Keep,
                );
            }
        }
        fill(&mut defaults, &imported, Nulls::Keep);
        self.defaults = defaults;
        Ok(())
    }

    pub fn name_of<'a>(&self, dependency: &'a Dependency) -> &'a SmolStr {
        if self.is_switched { dependency.label() } else { &dependency.name }
    }

    /// This chart and all below it, parents first, each with the path of its files in helm's output.
    pub fn all(&self) -> Vec<(String, &Self)> {
        let mut all = vec![(self.name.to_string(), self)];
        let below = self.subcharts.iter().flat_map(Self::all);
        all.extend(below.map(|(path, chart)| (format!("{}/charts/{path}", self.name), chart)));
        all
    }
}

/// The path in the subchart's values and the one in its parent's.
pub(super) fn import_paths(entry: &Node) -> Option<(String, String)> {
    if entry.is_map() {
        return Some((text_of(entry.get("child")).into(), text_of(entry.get("parent")).into()));
    }
    Some((format!("exports.{}", entry.as_str()?), ".".into()))
}

fn at_path<'a>(values: &'a Node, path: &str) -> Option<&'a Node> {
    path.split('.').try_fold(values, |node, key| node.get(key))
}

/// The first condition that is a boolean decides. Failing that, tags that are all false switch it off.
fn switched_off(dependency: &Dependency, values: &Node, prefix: &str, read: &mut Vec<Place>) -> Option<Condition> {
    let mut observe = |path: String| {
        let node = at_path(values, &path)?;
        let Typed::Bool(is_on) = node.as_scalar()?.typed_as_setting() else { return None };
        read.extend(node.at);
        Some((
            is_on,
            Observation {
                name: path,
                state: format!("= {is_on}").into(),
                at: node.at,
                is_setting: true,
                expected: None,
            },
        ))
    };
    let tags: Vec<_> =
        dependency.list("tags").iter().filter_map(|tag| observe(format!("tags.{}", tag.text()))).collect();
    let paths = dependency.node.text_at(&["condition"]).trim().split(',');
    let (key, found) = match paths.filter(|path| !path.is_empty()).find_map(|path| observe(format!("{prefix}{path}"))) {
        Some(condition) => ("condition", vec![condition]),
        None => ("tags", tags),
    };
    if found.is_empty() || found.iter().any(|(is_on, _)| *is_on) {
        return None;
    }
    let found = found.into_iter().map(|(_, observation)| observation).collect();
    Some(Condition { at: dependency.node.get(key)?.at, found, is_loop: false, outer: None })
}
