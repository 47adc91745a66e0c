//! Running a program on behalf of a kustomization.

use crate::exec::Command;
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
        // One entry can run many times in a build, so only the text itself tells its outputs apart.
        let digest = crate::exec::fingerprint(&output.stdout);
        let name = name.rsplit('/').next().unwrap_or_default();
        let file = File::new(FileId::new(format!("<output of {name} {}>", &digest[..7])), output.stdout);
        self.layer.files.keep_text(file.clone());
        Ok(file)
    }

    pub fn pen(&self, name: &str) -> Pen {
        Pen::new(Cause::detailed(Action::Program, self.layer.kustomization.file, self.at, name))
    }
}
