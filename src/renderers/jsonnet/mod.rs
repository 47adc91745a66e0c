//! Jsonnet, as `kubecfg show` renders it, or as Tanka does.

mod bundler;
mod discover;
mod host;
mod imports;
mod inputs;
mod overlay;
mod process;
mod programs;
mod protocol;
mod syntax;
mod tanka;
mod tools;
mod walk;
mod worker;

use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use host::Host;
use imports::{Origin, Search};
use inputs::Input;
pub use process::serve_jsonnet;
use rayon::prelude::*;
use walk::{Reader, Walk};

use crate::files::{Entry, File, Files, has_extension};
use crate::objects::Object;
use crate::render::{Claim, Job, Outline, Output, Renderer, Target, Via};
use crate::secrets::is_secret_field;
use crate::trace::{Code, Result};
use crate::vars::{Kind, Status, Use, Variable};
use crate::yaml::{Node, emit_all, go_json, walk_leaves};

const NAME: &str = "jsonnet";
const EXTENSIONS: &[&str] = &["jsonnet", "libsonnet"];
const MAIN_FILE: &str = "main.jsonnet";
/// The external variable that holds the objects of the step before, in a pipeline.
const PIPED_VARIABLE: &str = "stdin";

pub struct Jsonnet;

impl Renderer for Jsonnet {
    fn name(&self) -> &'static str {
        NAME
    }

    fn label(&self) -> &'static str {
        "entry files ending in .jsonnet"
    }

    fn discover(&self, job: &Job, paths: &[PathBuf]) -> Vec<Outline> {
        discover::outlines(job, paths)
    }

    fn covers(&self, _: &Job, paths: &[PathBuf]) -> Vec<PathBuf> {
        let projects = paths.iter().filter(|path| path.ends_with(bundler::FILE));
        projects.filter_map(|path| Some(path.parent()?.to_owned())).collect()
    }

    fn suggest(&self, job: &Job, dir: &Path) -> Vec<Target> {
        if tanka::is_environment(job, dir) {
            return vec![Target::renderer(dir, tanka::NAME)];
        }
        let listing = job.files.list(dir).unwrap_or_default();
        let paths = listing.iter().map(|(name, _)| dir.join(name));
        paths.filter(|path| has_extension(path, &["jsonnet"])).map(Target::at).collect()
    }

    fn claim(&self, job: &Job) -> Claim {
        let path = &job.target.path;
        match &job.target.via {
            Via::Itself => Claim::certain_if(has_extension(path, EXTENSIONS) && job.files.entry(path) != Entry::Dir),
            Via::Renderer(name) => Claim::certain_if(name == tanka::NAME),
            Via::Member(_) if job.files.entry(&path.join(MAIN_FILE)) == Entry::Missing => Claim::None,
            Via::Member(_) if tanka::is_static(job, path) => Claim::None,
            Via::Member(_) => Claim::Abbreviation,
        }
    }

    fn render(&self, job: &Job) -> Result<Output> {
        if let Some(handoff) = job.handoff {
            let mut evaluation = Evaluation::new(job, handoff.path, Reader::Kubecfg)?;
            evaluation.piped = handoff.input;
            return evaluation.run(|result| Ok(result.clone()));
        }
        if job.target.via != Via::Itself {
            return tanka::render(job);
        }
        let mut evaluation = Evaluation::new(job, &job.target.path, Reader::Kubecfg)?;
        evaluation.finish = overlay::finish(job);
        let mut is_about_objects = true;
        let outcome = evaluation.run(|result| {
            is_about_objects = has_kind(result);
            Ok(result.clone())
        });
        let output = match outcome {
            // Alert rules and dashboards are jsonnet too. `build` still says why it finds no object.
            Err(problem) if problem.code == Code::NotAnObject && !is_about_objects => {
                let library = discover::as_library(job);
                return Ok(Output { outlines: vec![library], findings: vec![problem], ..Output::default() });
            }
            outcome => outcome?,
        };
        // kubecfg starts every document with a marker, the first one too.
        let documents = emit_all(output.objects.par_iter().map(Object::root));
        let text: String = documents.iter().flat_map(|document| ["---\n", document]).collect();
        Ok(Output { verbatim: Some(text.into_bytes().into()), ..output })
    }
}

/// Whether anything in a result is an object, or was meant to be one.
fn has_kind(node: &Node) -> bool {
    ["apiVersion", "kind", "metadata"].iter().any(|key| node.get(key).is_some()) || node.children().any(has_kind)
}

/// One entry file, ready to be evaluated.
struct Evaluation<'a> {
    job: &'a Job<'a>,
    entry: &'a Path,
    text: File,
    reader: Reader,
    search: Search,
    inputs: Vec<Input>,
    settings_used: Vec<String>,
    /// The objects of the step before, in a pipeline.
    piped: Option<&'a [Object]>,
    /// See [`Host::evaluate`].
    finish: Option<Origin>,
}

impl<'a> Evaluation<'a> {
    fn new(job: &'a Job<'a>, entry: &'a Path, reader: Reader) -> Result<Self> {
        let mut settings_used = Vec::new();
        let text = job.files.read(entry).map_err(|error| error.problem(entry))?;
        let search = Search::new(job, entry, &mut settings_used);
        let inputs = inputs::all(job, &search, &mut settings_used)?;
        Ok(Self { job, entry, text, reader, search, inputs, settings_used, piped: None, finish: None })
    }

    /// `pick` gives the part of the result in which objects are looked for.
    fn run(self, pick: impl FnOnce(&Node) -> Result<Node>) -> Result<Output> {
        let Self { job, entry, text, reader, search, mut inputs, settings_used, piped, finish } = self;
        inputs.extend(piped.map(|objects| {
            let json = go_json(&Node::list(objects.iter().map(|object| object.root().clone()).collect(), None), 0);
            Input::inline(PIPED_VARIABLE, Kind::JsonnetExternal, true, Node::string(json, None), entry)
        }));

        let mut host = Host::new(job, &search, inputs, Origin::File(entry.to_owned()), text);
        let evaluated = host.evaluate(finish, reader == Reader::Tanka)?;
        let mut walk = Walk::new(&host, reader);
        let result = walk.tree(&mut evaluated.fields.iter(), None);
        let found = walk.objects(&pick(&result)?)?;

        let mut variables: Vec<_> = host.inputs.into_iter().map(|input| input.variable).collect();
        let read_input = piped.and_then(|_| variables.pop()).is_some_and(|piped| piped.status == Status::Resolved);
        variables.retain(|variable| variable.name != inputs::TANKA_VARIABLE || variable.status == Status::Resolved);
        for (name, used) in found.uses {
            let variable =
                variables.iter_mut().find(|variable| variable.kind == Kind::JsonnetExternal && variable.name == name);
            variable.into_iter().for_each(|variable| variable.uses.push(used.clone()));
        }
        variables.iter_mut().for_each(|variable| note_uses_in_secrets(variable, &found.objects));
        for name in evaluated.parameters.unwrap_or_default() {
            if !variables.iter().any(|variable| variable.kind == Kind::JsonnetArgument && variable.name == name) {
                let note = Some("not given, so the function's default applies".into());
                variables.push(Variable { note, ..Variable::new(name, Kind::JsonnetArgument, Status::Resolved) });
            }
        }
        let findings = found.findings.into_iter().chain(host.traces).collect();
        let releases = host.releases.take();
        Ok(Output { variables, findings, releases, settings_used, read_input, ..found.objects.into() })
    }
}

/// The evaluator cannot follow a value, so one that turns up in a Secret's data counts as used there, and is masked.
fn note_uses_in_secrets(variable: &mut Variable, objects: &[Object]) {
    let Some(value) = variable.value.as_ref().filter(|_| variable.status == Status::Resolved) else { return };
    let given = value.text().trim().to_owned();
    let overlaps =
        |text: &str| !text.is_empty() && !given.is_empty() && (text.contains(&given) || given.contains(text));
    for object in objects.iter().filter(|object| object.kind() == "Secret") {
        walk_leaves(object.root(), |field, leaf| {
            let decoded = STANDARD.decode(leaf.text()).unwrap_or_default();
            let is_new = variable.uses.iter().all(|used| used.object != *object.id() || used.field != *field);
            if is_new
                && is_secret_field(object.root(), field)
                && (overlaps(leaf.text()) || overlaps(&String::from_utf8_lossy(&decoded)))
            {
                variable.uses.push(Use::new(object.id().clone(), field.clone(), leaf.at));
            }
        });
    }
}
