//! Running steps one after the other, as kapp-controller does.

use std::cell::RefCell;
use std::sync::Arc;

use rayon::prelude::*;

use super::root::Root;
use super::step::{PipelineStep, Tool};
use super::{Pipeline, fetch, native, programs, sops};
use crate::files::Entry;
use crate::objects::{Object, Transform, duplicates, not_an_object};
use crate::render::{Job, Output};
use crate::secrets::Tracker;
use crate::settings;
use crate::trace::{Action, Cause, Code, OrAt, Problem, Result, Severity};
use crate::yaml::fields::{invalid, list, scalar};
use crate::yaml::{Node, emit_all};

/// What one step hands to the next.
#[derive(Default)]
pub struct Stream {
    pub output: Output,
    /// A program's own text, which the next program gets as it is, comments included.
    pub text: Option<Vec<u8>>,
    /// Documents that are no objects, such as values for the next step.
    pub others: Vec<Node>,
}

impl Stream {
    pub fn bytes(&self) -> Vec<u8> {
        let emitted = || emit_all(self.output.objects.par_iter().map(Object::root)).join("---\n").into_bytes();
        self.text.clone().unwrap_or_else(emitted)
    }
}

impl From<Output> for Stream {
    fn from(output: Output) -> Self {
        Self { output, ..Self::default() }
    }
}

/// One step under way.
pub struct StepRun<'a> {
    pub job: &'a Job<'a>,
    pub pipeline: &'a Pipeline,
    pub root: &'a Root<'a>,
    pub step: &'a PipelineStep<'a>,
    pub secrets: &'a RefCell<Tracker>,
    /// `None` until a step has printed something: the controller's directory mode.
    pub input: Option<&'a Stream>,
}

impl StepRun<'_> {
    /// `part` is what of the step's input is at work, where that is known.
    pub fn cause(&self, part: &str) -> Arc<Cause> {
        Cause::detailed(
            Action::Program,
            self.pipeline.layer,
            self.step.at,
            format!("{} {part}", self.step.name).trim_end(),
        )
    }

    /// The stream, for the key `asking` that names it.
    pub fn stream(&self, asking: &Node) -> Result<&Stream> {
        self.input.ok_or_else(|| invalid(asking, "this asks for the output of the step before, and there is none"))
    }

    pub fn refuse_stream(&self) -> Result<()> {
        match self.input {
            Some(_) => Err(invalid(self.step.body, format!("{} cannot follow a step that prints", self.step.name))
                .hint("it reads only files, so put it first")),
            None => Ok(()),
        }
    }

    /// What is left of the stream where a step reads none of it, with a warning to that effect.
    pub fn discarded(&self) -> Output {
        let how = match self.step.tool {
            Tool::Kustomize => "set `input` to a file name, and list that name under resources",
            Tool::Jsonnet => "read it with std.extVar('stdin')",
            Tool::Helm => "add `path: \"-\"` to valuesFrom, or put this step first",
            _ => "add \"-\" to paths",
        };
        let warning = || {
            Problem::warning(Code::InputDiscarded, format!("{} drops the output of the step before", self.step.name))
        };
        Output {
            findings: Vec::from_iter(self.input.map(|_| warning().at(self.step.at).hint(how))),
            ..Output::default()
        }
    }
}

/// The output after the first `count` steps.
pub fn run(job: &Job, pipeline: &Pipeline, count: usize) -> Result<Output> {
    let steps =
        pipeline.steps()?.iter().map(|node| PipelineStep::read(node, !pipeline.is_app)).collect::<Result<Vec<_>>>()?;
    let mut notes = Output::default();
    let secrets = RefCell::default();
    let mut root = match pipeline.is_app {
        true => fetch::root(job, pipeline, &secrets, &mut notes.settings_used)?,
        false => folder(job, pipeline, &mut notes.settings_used)?,
    };
    let mut stream = match pipeline.input(job)? {
        Some((target, from)) => {
            Some(take_notes(&mut notes, Job { target: &target, ..*job }.render().through(from.at)?.into()))
        }
        None => None,
    };
    let mut decrypted = Vec::new();
    for step in &steps[..count] {
        job.cancel.check()?;
        let run = StepRun { job, pipeline, root: &root, step, secrets: &secrets, input: stream.as_ref() };
        let next = match &step.tool {
            Tool::Sops => {
                (root, decrypted) = sops::decrypt(&run, root.clone()).through(step.at)?;
                continue;
            }
            Tool::Ytt => programs::ytt(&run),
            Tool::Kbld => programs::kbld(&run),
            Tool::Helm => super::helm::template(&run),
            Tool::Cue => programs::cue(&run),
            Tool::Kustomize => native::kustomize(&run),
            Tool::Jsonnet => native::jsonnet(&run),
            Tool::Transform(transform) => native::transform(&run, transform),
        };
        secrets.borrow().tell(&job.session.redactor);
        let mut next = next.through(step.at)?;
        secrets.borrow().follow(&mut next.output.objects);
        stream = Some(take_notes(&mut notes, next));
    }

    let is_last = count == steps.len();
    let Stream { mut output, text, others } =
        stream.unwrap_or_else(|| Output::from(if is_last { Vec::new() } else { decrypted }).into());
    output.verbatim = text.filter(|_| !is_last && !others.is_empty()).map(Into::into);
    if is_last {
        notes.findings.extend(others.first().map(|other| {
            let mut problem = not_an_object(other).through(steps[count - 1].at);
            problem.severity = Severity::Warning;
            problem
        }));
        for transform in deployment_moves(pipeline)? {
            transform.apply(&mut output.objects, pipeline.layer)?;
        }
        notes.findings.extend(duplicates(&output.objects));
    }
    notes.findings.extend(steps.iter().filter(|step| pipeline.is_app && step.is_extension()).map(|step| {
        Problem::warning(Code::KappExtension, format!("the {} step is an extension of overlens", step.name))
            .at(step.at)
            .hint("kapp-controller refuses it with \"Unsupported way to template\"")
    }));
    let Output { findings, variables, settings_used, .. } = notes;
    Ok(Output { findings, variables, settings_used, outlines: Vec::new(), ..output })
}

/// Moves what holds for the whole chain out of one stage's output.
fn take_notes(notes: &mut Output, mut stream: Stream) -> Stream {
    notes.findings.append(&mut stream.output.findings);
    notes.releases.append(&mut stream.output.releases);
    notes.variables.append(&mut stream.output.variables);
    notes.settings_used.append(&mut stream.output.settings_used);
    stream
}

fn folder<'a>(job: &Job<'a>, pipeline: &Pipeline, settings_used: &mut Vec<String>) -> Result<Root<'a>> {
    settings_used.push(format!("pipelines.{} in {}", pipeline.name, settings::FILE_NAME));
    let top = Root { files: Arc::new(job.files), path: job.session.root.clone() };
    let dir = scalar(&pipeline.node, "dir")?;
    match (top.find(dir)?.1, dir) {
        (found, Some(dir)) if found.entry != Entry::Dir => Err(invalid(dir, format!("{} is not a folder", dir.text()))),
        (found, _) => Ok(Root { path: found.path, ..top }),
    }
}

/// The changes of namespace that an App asks of `kapp deploy`.
fn deployment_moves(pipeline: &Pipeline) -> Result<Vec<Transform>> {
    let mut moves = Vec::new();
    for kapp in list(pipeline.spec(), "deploy")?.iter().filter_map(|deploy| deploy.get("kapp")) {
        moves.extend(
            scalar(kapp, "intoNs")?
                .map(|to| Transform::MoveNamespace { from: None, to: Node::string(to.text(), to.at) }),
        );
        for pair in list(kapp, "mapNs")? {
            let (from, to) = pair.text().split_once('=').ok_or_else(|| invalid(pair, "write this as FROM=TO"))?;
            moves.push(Transform::MoveNamespace { from: Some(from.into()), to: Node::string(to, pair.at) });
        }
    }
    Ok(moves)
}
