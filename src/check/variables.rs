//! Variables that are defined for one deployment, and that nothing in it uses.

use indexmap::IndexMap;

use crate::render::{Render, Target};
use crate::trace::{Code, Place, Problem, nearest};
use crate::vars::{Kind, Status, Variable};
use crate::yaml::Segment;

/// One that a patch gives to many deployments is unused only if all of them leave it so.
pub(super) fn unused<'a>(renders: &[&'a Render]) -> Vec<(Problem, Option<&'a Target>)> {
    let mut by_line: IndexMap<(Place, &str), Vec<(&Render, &Variable)>> = IndexMap::new();
    for render in renders {
        for variable in render.outcome.iter().flat_map(|output| &output.variables).filter(|it| is_written_inline(it)) {
            if let Some(place) = variable.declared {
                by_line.entry((place, &variable.name)).or_default().push((render, variable));
            }
        }
    }
    let mut found = Vec::new();
    for ((place, name), users) in by_line {
        let is_shared = users.len() > 1 || users[0].1.source.as_ref().is_some_and(|source| source.node.write.is_some());
        let may_have_unseen_users = is_shared && renders.iter().any(|render| is_sibling_failure(render, users[0].0));
        if may_have_unseen_users || users.iter().any(|(_, variable)| variable.status != Status::Unused) {
            continue;
        }
        let variables = users[0].0.outcome.iter().flat_map(|output| &output.variables);
        let lacking: Vec<_> = variables.filter(|other| other.source.is_none() && !other.uses.is_empty()).collect();
        let mut problem = Problem::warning(Code::UnusedVariable, format!("nothing uses ${{{name}}}")).at(place);
        problem = match nearest(name, lacking.iter().map(|other| other.name.as_str())).first() {
            Some(near) => {
                let usage = lacking.iter().find(|other| other.name == *near).and_then(|other| other.uses[0].at);
                problem
                    .related(usage, format!("this uses ${{{near}}}, which nothing defines"))
                    .hint(format!("did you mean {near}?"))
            }
            None => problem.hint("remove it, or correct its name"),
        };
        found.extend(users.iter().map(|(render, _)| (problem.clone(), Some(&render.target))));
    }
    found
}

/// As opposed to one of a ConfigMap or Secret, which serves many deployments that each use a few.
fn is_written_inline(variable: &Variable) -> bool {
    let first = variable.source.as_ref().and_then(|source| source.field.0.first());
    variable.kind == Kind::Flux && first == Some(&Segment::Key("spec".into()))
}

fn is_sibling_failure(render: &Render, user: &Render) -> bool {
    render.outcome.is_err() && render.target.path == user.target.path
}
