//! The `vars` of kustomizations.

use std::sync::Arc;

use indexmap::IndexMap;

use super::automatic;
use super::scan::{Scan, Spot};
use crate::kustomize::Facts;
use crate::kustomize::vars::covers;
use crate::objects::Object;
use crate::trace::{Code, Place, Problem};
use crate::vars::auto::Outcome;
use crate::vars::{Cover, KeyPath, Kind, Status, Use, Variable};

pub struct Declarations<'a> {
    variables: IndexMap<&'a str, Variable>,
    covers: Vec<Cover>,
    findings: Vec<Problem>,
}

impl<'a> Declarations<'a> {
    pub fn new(builds: &'a [Arc<Facts>]) -> Self {
        let mut all = Self { variables: IndexMap::new(), covers: Vec::new(), findings: Vec::new() };
        for facts in builds.iter().filter(|facts| !facts.vars.bound.is_empty()) {
            all.covers.extend(covers(&facts.specs));
            for var in &facts.vars.bound {
                all.variables.entry(&var.declaration.name).or_insert_with(|| Variable {
                    value: Some(var.source.node.clone()),
                    declared: var.declaration.at,
                    source: Some(var.source.clone()),
                    ..Variable::new(var.declaration.name.as_str(), Kind::Var, Status::Unused)
                });
            }
            let Some(resolution) = &facts.vars.automatic else { continue };
            for mention in resolution.mentions.iter().filter(|it| matches!(it.outcome, Outcome::Declared(_))) {
                let via = all.via(&resolution.before[mention.object], &mention.positions);
                all.add(&mention.name, Use { via, ..automatic::use_of(resolution, mention) });
            }
        }
        all
    }

    pub fn has(&self, name: &str) -> bool {
        self.variables.contains_key(name)
    }

    pub fn names(&self) -> Vec<&'a str> {
        self.variables.keys().copied().collect()
    }

    /// Notes a name in a text that vars have changed.
    pub fn substituted(&mut self, spot: &Spot, name: &str) {
        if self.variables.get(name).is_some_and(is_scalar) {
            let via = self.via(spot.object, &spot.positions);
            self.add(name, Use { via, ..spot.use_of(name) });
        }
    }

    /// Notes a declared name that is still in the output.
    pub fn left_literal(&mut self, spot: &Spot, name: &str) {
        let variable = &self.variables[name];
        let usage = spot.use_of(name);
        let keys = KeyPath::new(spot.object.root(), &spot.positions);
        let entry = format!("- {{kind: {}, path: {}}}", spot.object.kind(), keys.spelled());
        let (why, hint) = match keys.cover(&spot.object.id().gvk, &self.covers) {
            None => (
                "no varReference covers the field",
                format!("add `{entry}` under varReference, in a file that `configurations` lists"),
            ),
            Some(_) if !is_scalar(variable) => {
                ("its value is a map or a list", "--auto-vars inlines maps and lists; kustomize does not".into())
            }
            Some(_) => (
                "the text came into the field after vars had expanded there",
                "vars expand only once; --auto-vars follows chains".into(),
            ),
        };
        let warning = Problem::warning(Code::UncoveredVar, format!("$({name}) stays as written: {why}"));
        self.findings.push(warning.at(usage.at).related(variable.declared, "the var").hint(&hint));
        self.add(name, Use { left_literal: Some(format!("{why}; {hint}")), ..usage });
    }

    pub fn finish(self, scan: &mut Scan) {
        scan.findings.extend(self.findings);
        for variable in self.variables.into_values() {
            if variable.status == Status::Unused {
                let warning = Problem::warning(Code::UnusedVar, format!("nothing uses the var {}", variable.name));
                let hint = format!("remove it, or write $({}) where its value belongs", variable.name);
                scan.findings.push(warning.at(variable.declared).hint(hint));
            }
            scan.variables.push(variable);
        }
    }

    fn via(&self, object: &Object, positions: &[usize]) -> Option<Place> {
        KeyPath::new(object.root(), positions).cover(&object.id().gvk, &self.covers)?.at
    }

    fn add(&mut self, name: &str, usage: Use) {
        let Some(variable) = self.variables.get_mut(name) else { return };
        let uncovered = usage.left_literal.is_some() || variable.status == Status::Uncovered;
        variable.status = if uncovered { Status::Uncovered } else { Status::Resolved };
        variable.uses.push(usage);
    }
}

fn is_scalar(variable: &Variable) -> bool {
    variable.value.as_ref().is_some_and(|value| value.as_scalar().is_some())
}
