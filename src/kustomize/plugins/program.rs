//! Running a program on behalf of a kustomization.

use crate::exec::{Command, fingerprint};
use crate::files::File;
use crate::kustomize::layer::Layer;
use crate::trace::{Action, Cause, Code, FileId, OrAt, Place, Problem, Result};
use crate::yaml::Pen;

pub struct Program<'a> {
    layer: &'a Layer<'a>,
    /// The entry that asks for it.
    at: Option<Place>,
}

impl<'a> Program<'a> {
    /// `what` names the step, for a build that runs nothing.
    pub fn new(layer: &'a Layer<'a>, what: &str, at: Option<Place>) -> Result<Self> {
        if layer.context.options.builtins_only {
            return Err(Problem::error(Code::PluginRefused, format!("{what} cannot be used here"))
                .at(at)
                .hint("the controller that builds this folder runs only kustomize's built-in steps"));
        }
        Ok(Self { layer, at })
    }

    /// Succeeds if kustomize's own `flags` are `given`, or the user has agreed to this command.
    pub fn permit(&self, command: &Command, given: bool, flags: &str) -> Result<()> {
        if given {
            return Ok(());
        }
        let answer = self.layer.context.host.consent.check(command);
        answer.map_err(|problem| problem.at(self.at).hint(format!("kustomize's {flags} allows it too")))
    }

    /// What the command prints, as a file whose lines can be shown.
    pub fn run(&self, command: &Command, name: &str) -> Result<File> {
        let output = command.run_until(&|| self.layer.context.host.cancel.is_cancelled()).or_at(self.at)?;
        let name = name.rsplit('/').next().unwrap_or_default();
        let file = File::new(self.output_id(name), output.stdout);
        self.layer.files.keep_text(file.clone());
        Ok(file)
    }

    /// An id is never freed, so it depends on where the program runs and not on what it prints. One entry can run
    /// many times in a build: once for each user of its component, and once for each of its configurations.
    fn output_id(&self, name: &str) -> FileId {
        let mut user = self.layer;
        while let Some(parent) = user.parent.filter(|_| user.kustomization.is_component) {
            user = parent;
        }
        let mut run = 0;
        loop {
            let digest = fingerprint(format!("{:?} {:?} {run}", user.dir, self.at).as_bytes());
            let id = FileId::new(format!("<output of {name} {}>", &digest[..7]));
            if !self.layer.files.has_text(id) {
                return id;
            }
            run += 1;
        }
    }

    pub fn pen(&self, name: &str) -> Pen {
        Pen::new(Cause::detailed(Action::Program, self.layer.kustomization.file, self.at, name))
    }
}
