//! Building with the emitted sections and no automatic vars, to see what they really give.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde_json::json;

use super::{Form, LeftOut, Plan};
use crate::files::{Files, Memory, Mounts, Reader};
use crate::kustomize::{Build, Facts, Kustomization, Options};
use crate::objects::{Id, Object};
use crate::render::{Job, Output, Session, Target};
use crate::trace::{Action, Cancel, Code, Problem, Result};
use crate::vars::auto::{Resolution, unhashed_name};
use crate::yaml::{FieldPath, Key, Node, Source, emit, from_json, walk};

/// It exists only in memory.
const CONFIGURATION: &str = ".overlens-var-references.yaml";

pub(super) struct Trial<'a> {
    pub session: &'a Session,
    pub files: &'a dyn Files,
    pub target: &'a Target,
    pub output: &'a Output,
    pub facts: &'a Facts,
    pub resolution: &'a Resolution,
    pub form: Form,
}

impl Trial<'_> {
    /// Leaves out the mentions whose fields come out wrong, and warns of the differences that no mention explains.
    pub fn differences(&self, plan: &Plan, left_out: &mut LeftOut) -> Vec<Problem> {
        let build = match self.build(plan) {
            Ok(build) => build,
            Err(problem) => {
                let message = format!("kustomize would refuse the result: {}", problem.message);
                return vec![
                    Problem::warning(Code::NotExpressible, message).at(problem.place).hints(problem.hints.clone()),
                ];
            }
        };
        let mut mentions: FxHashMap<(&Id, FieldPath), Vec<usize>> = FxHashMap::default();
        for (index, mention) in self.resolution.mentions.iter().enumerate() {
            let field = (self.resolution.after[mention.object].id(), self.resolution.field_of(mention));
            mentions.entry(field).or_default().push(index);
        }
        let built: FxHashMap<_, _> = build.objects.iter().map(|object| (identity(object), object)).collect();
        let mut warnings = Vec::new();
        for wanted in &self.output.objects {
            // An object that a reference names has another name while that reference is left out.
            let counterpart = || build.objects.iter().find(|object| object.place() == wanted.place());
            let Some(built) = built.get(&identity(wanted)).copied().or_else(counterpart) else { continue };
            let mut pending = vec![(FieldPath::default(), wanted.root(), Some(built.root()))];
            while let Some((field, node, got)) = pending.pop() {
                if got.is_some_and(|got| got.same_value(node)) {
                    continue;
                }
                match mentions.get(&(wanted.id(), field.clone())) {
                    Some(here) if here.iter().any(|index| left_out[*index].is_some()) => {}
                    Some(here) => here.iter().for_each(|index| left_out[*index] = Some(self.reason(node))),
                    None if node.is_leaf() || got.is_none() => warnings.push(side_effect(wanted, &field, node)),
                    None => pending.extend(children(node).into_iter().enumerate().map(|(at, (step, child))| {
                        let counterpart = got.and_then(|got| got.items().get(at).or_else(|| step.find(got)));
                        (FieldPath([&field.0[..], &step.0].concat()), child, counterpart)
                    })),
                }
            }
        }
        warnings
    }

    fn reason(&self, wanted: &Node) -> &'static str {
        let hashed = |source: &Source| source.node.last_step().action() == Action::NameHash;
        match self.form {
            Form::Replacements if wanted.last_step().sources.iter().any(hashed) => {
                "replacements run before names get their content hashes"
            }
            _ => "kustomize would give its field another value",
        }
    }

    fn build(&self, plan: &Plan) -> Result<Build> {
        let dir = &self.target.path;
        let kustomization = &self.facts.top.kustomization;
        let mut top = kustomization.root.clone();
        let mut append = |key: &str, more: Node| {
            let items = [top.get(key).map_or(&[][..], Node::items), more.items()].concat();
            top.graft(Key::new(key, None), Node::list(items, None));
        };
        append(self.form.key(), from_json(&json!(plan.entries), None));
        append("configurations", from_json(&json!([CONFIGURATION]), None));

        let mut extra = Memory::default();
        let path = dir.join(CONFIGURATION);
        extra.write(&path, emit(&from_json(&json!({"varReference": plan.var_references}), None)));
        let mut files = Mounts::default();
        let everything = dir.ancestors().last().unwrap_or(dir);
        files.mount(everything, Arc::new(self.files), everything);
        files.mount(&path, Arc::new(extra), &path);

        let files = &Reader::new(&files);
        let settings = &self.session.settings(self.files)?;
        let job = Job {
            session: self.session,
            target: self.target,
            files,
            settings,
            cancel: &Cancel::default(),
            handoff: None,
        };
        let options = Options { auto_vars: false, ..job.kustomize_options().0 };
        let top = Kustomization::new(top, kustomization.file)?;
        self.session.kustomize.build_with(files, dir, top, &options, job.host())
    }
}

/// What stays the same about an object when its content hash does not.
fn identity(object: &Object) -> (&str, &str, &str, &str) {
    let id = object.id();
    (&id.gvk.group, &id.gvk.kind, &id.namespace, unhashed_name(object))
}

fn children(node: &Node) -> Vec<(FieldPath, &Node)> {
    let mut children = Vec::new();
    walk(node, &mut |path, child| {
        children.extend((!path.0.is_empty()).then(|| (path.clone(), child)));
        path.0.is_empty()
    });
    children
}

fn side_effect(object: &Object, field: &FieldPath, wanted: &Node) -> Problem {
    let warning = Problem::warning(
        Code::NotExpressible,
        format!("kustomize would give {field} of {} another value", object.id()),
    );
    let hint = match wanted.last_step().action() {
        Action::NameHash | Action::NameReference => {
            "replacements run before content hashes are taken, so only the hash differs"
        }
        _ if wanted.text().contains("$$") => "in a build with vars, kustomize turns $$ into $ here: write $$$$",
        _ => "compare `overlens build --auto-vars` with the result",
    };
    warning.at(wanted.at).hint(hint)
}
