//! Automatic vars: those that a build resolved, or that it would with `--auto-vars`.

use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::scan::Scan;
use crate::objects::Object;
use crate::trace::{Code, Problem};
use crate::vars::auto::{Mention, Outcome, Resolution, Scope, resolve};
use crate::vars::{Kind, Status, Use, Variable};

const FLAG_IS_OFF: &str =
    "it expands only with --auto-vars; `overlens vars --emit` prints what kustomize needs instead";

pub fn use_of(resolution: &Resolution, mention: &Mention) -> Use {
    let object = resolution.after[mention.object].id().clone();
    Use::new(object, resolution.field_of(mention), resolution.place_of(mention))
}

/// One for each name and what it came to mean, which may differ from referrer to referrer.
pub fn variables(resolution: &Resolution) -> Vec<Variable> {
    let mut found: IndexMap<_, Variable> = IndexMap::new();
    for mention in &resolution.mentions {
        let name = mention.name.as_str();
        let variable = match &mention.outcome {
            Outcome::Found { object, source } => found.entry((name, Ok(*object))).or_insert_with(|| Variable {
                value: Some(source.node.clone()),
                source: Some(source.clone()),
                ..Variable::new(name, Kind::Auto, Status::Resolved)
            }),
            Outcome::Missed(miss) => found.entry((name, Err(&miss.reason))).or_insert_with(|| Variable {
                note: Some(format!("{}; {}", miss.reason, miss.hint)),
                ..Variable::new(name, Kind::Auto, Status::Undefined)
            }),
            Outcome::Declared(_) | Outcome::Escaped => continue,
        };
        variable.uses.push(use_of(resolution, mention));
    }
    found.into_values().collect()
}

/// What `uses`, each with the name that it refers to, would come to. `objects` are all that they may read.
pub fn preview(objects: &[Object], uses: Vec<(&str, Use)>, scan: &mut Scan) {
    let Some(layer) = objects.first().map(|object| object.birth().layer) else { return };
    let mut variables = match resolve(&Scope { objects, declared: &FxHashMap::default(), covers: &[], layer }) {
        Ok(mut resolution) => {
            let names: FxHashSet<_> = uses.iter().map(|(name, _)| *name).collect();
            resolution.mentions.retain(|mention| names.contains(mention.name.as_str()));
            // The render holds the texts as they are written.
            resolution.after = resolution.before.clone();
            variables(&resolution)
        }
        Err(problem) => return unresolvable(problem, uses, scan),
    };
    for variable in &mut variables {
        let resolves = variable.status == Status::Resolved;
        let (code, outcome) = match &variable.note {
            Some(why) => (Code::UnresolvedAutoVar, why.as_str()),
            None => (Code::UncoveredVar, FLAG_IS_OFF),
        };
        for usage in &mut variable.uses {
            let warning = Problem::warning(code, format!("$({}) stays as written", variable.name));
            scan.findings.push(warning.at(usage.at).hint(outcome));
            usage.left_literal = resolves.then(|| FLAG_IS_OFF.into());
        }
        if resolves {
            variable.status = Status::Uncovered;
        }
    }
    scan.variables.extend(variables);
}

/// One fault, such as a cycle, leaves every value unknown, and is the only finding.
fn unresolvable(problem: Problem, uses: Vec<(&str, Use)>, scan: &mut Scan) {
    let why = format!("with --auto-vars the build would fail: {}", problem.message);
    let mut found: IndexMap<_, Variable> = IndexMap::new();
    for (name, usage) in uses {
        let unknown = || Variable { note: Some(why.clone()), ..Variable::new(name, Kind::Auto, Status::Unknown) };
        found.entry(name).or_insert_with(unknown).uses.push(usage);
    }
    scan.variables.extend(found.into_values());
    scan.findings.push(Problem::warning(Code::UnresolvedAutoVar, why).at(problem.place).hints(problem.hints.clone()));
}
