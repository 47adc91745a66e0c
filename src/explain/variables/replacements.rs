//! Replacements, which each layer logs under the names that its objects had then.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::objects::{Id, Object};
use crate::render::Output;
use crate::vars::{Use, Variable};

pub fn variables(output: &Output) -> Vec<Variable> {
    let logs = output.facts.iter().flat_map(|facts| facts.logs());
    let mut variables: Vec<Variable> = logs.flat_map(|log| log.replacements.iter().cloned()).collect();
    if variables.is_empty() {
        return variables;
    }
    // Two branches may each have built the base that they share.
    let mut seen = FxHashSet::default();
    variables.retain(|variable| {
        let objects: Vec<_> = variable.uses.iter().map(|usage| usage.object.clone()).collect();
        seen.insert((variable.declared, variable.value.as_ref().map(|value| value.at), objects))
    });
    let mut bearers: FxHashMap<&Id, Vec<&Object>> = FxHashMap::default();
    for object in &output.objects {
        object
            .all_ids()
            .collect::<FxHashSet<_>>()
            .into_iter()
            .for_each(|id| bearers.entry(id).or_default().push(object));
    }
    for variable in &mut variables {
        variable.uses = variable.uses.iter().flat_map(|usage| renamed(usage, bearers.get(&usage.object))).collect();
    }
    variables
}

/// The use in each rendered object that it reached; as it was logged, if that is none.
fn renamed(usage: &Use, bearers: Option<&Vec<&Object>>) -> Vec<Use> {
    let reached = |object: &&&Object| {
        let mut causes = object.stages().iter().flat_map(|stage| &stage.causes);
        causes.any(|cause| cause.entry == usage.at)
    };
    let objects = bearers.into_iter().flatten().filter(reached);
    let uses: Vec<_> = objects.map(|object| Use { object: object.id().clone(), ..usage.clone() }).collect();
    if uses.is_empty() { vec![usage.clone()] } else { uses }
}
