//! Running the commands that print a folder's objects.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::inputs;
use crate::exec::{Command, TempTree};
use crate::files::{Disk, Reader, normalize, resolve};
use crate::kustomize::{LoadRestrictor, Options};
use crate::render::program_output::{carry_over, read_printed, stdout_of};
use crate::render::{Given, Job, Output};
use crate::trace::{Action, Cause, FileId, OrAt, Place, Result, relative_path};

pub struct Generator {
    /// A line for `sh -c`.
    pub line: String,
    pub at: Option<Place>,
    pub time_limit: Option<Duration>,
}

impl Generator {
    /// The words of the line that are neither flags nor where it writes: some of them name its inputs.
    pub fn operands(&self) -> Vec<String> {
        let words = shlex::split(&self.line).unwrap_or_default();
        let is_written = |at: usize| at > 0 && words[at - 1].ends_with('>');
        let read = words.iter().enumerate().filter(|(at, _)| !is_written(*at)).map(|(_, word)| word);
        let values = read.map(|word| word.rsplit('=').next().unwrap_or(word).trim_end_matches(';'));
        values.filter(|word| !word.is_empty() && !word.starts_with(['-', '>'])).map(String::from).collect()
    }

    /// The folder that the line builds, if it starts with `kustomize build` or `kubectl kustomize`.
    pub fn kustomization(&self, dir: &Path) -> Option<PathBuf> {
        let words = shlex::split(self.line.split(['|', ';', '&']).next()?)?;
        let [program, verb, arguments @ ..] = words.as_slice() else { return None };
        let builds = matches!(
            (Path::new(program).file_name()?.to_str()?, verb.as_str()),
            ("kustomize", "build") | ("kubectl", "kustomize")
        );
        let is_folder =
            |word: &&String| !word.starts_with(['-']) && !word.starts_with("LoadRestrictions") && *word != "none";
        builds.then(|| normalize(&dir.join(arguments.iter().find(is_folder).map_or(".", String::as_str))))
    }

    fn command(&self, dir: &Path) -> Command {
        let command = Command::shell(&self.line).dir(dir);
        match self.time_limit {
            Some(limit) => command.time_limit(limit),
            None => command,
        }
    }

    /// Our own build of what the command builds. Fields on which both agree get its histories, and it is watched.
    fn counterpart(&self, job: &Job, dir: &Path) -> Option<Output> {
        let dir = resolve(job.files, &self.kustomization(dir)?).ok()?.path;
        let load_restrictor = LoadRestrictor::Within(job.session.root.clone());
        let options = Options { builtins_only: true, load_restrictor, ..Options::default() };
        job.session.kustomize.build(job.files, &dir, &options, job.host()).ok().map(Output::from)
    }
}

/// The objects that `generators` print in `dir`, one after the other. None runs unless all may.
pub fn run(job: &Job, dir: &Path, generators: &[Generator], watch: &[String], layer: FileId) -> Result<Output> {
    for generator in generators {
        job.session.consent.check(&generator.command(dir)).or_at(generator.at)?;
    }

    let files = Reader::new(job.files.unrecorded());
    let watching = Job { files: &files, ..*job };
    let counterparts: Vec<_> = generators.iter().map(|generator| generator.counterpart(&watching, dir)).collect();
    let watched = inputs::read(&watching, dir, generators, watch);
    let reads = files.finish();
    job.files.include(reads.clone());
    watched?;

    // A command sees only the disk, so a git revision is written out for it.
    let copy = (!reads.still_hold(&Disk)).then(|| copy_of_repository(job)).transpose()?;
    let dir = copy.as_ref().map_or(dir.to_owned(), |copy| copy.path().join(relative_path(dir, &job.session.root)));

    // Their names are a renderer's own, and none is one that a shell acts on.
    let variables = job.handoff.map_or(&[][..], |handoff| handoff.variables);
    let with_variable = |command: Command, given: &Given| command.unlisted_env(&given.name, given.value.text());
    let mut all = Output::default();
    for (number, (generator, counterpart)) in (1..).zip(generators.iter().zip(counterparts)) {
        let stdout =
            stdout_of(job, &variables.iter().fold(generator.command(&dir), with_variable)).or_at(generator.at)?;
        let printed = read_printed(job, &format!("command {number}"), &stdout).through(generator.at)?;
        let detail = crate::exec::redact_credentials(generator.line.trim());
        let cause = Cause::detailed(Action::Program, layer, generator.at, detail);
        let output = carry_over(counterpart.unwrap_or_default(), printed.objects, &cause, layer)?;
        all.objects.extend(output.objects);
        all.removed.extend(output.removed);
        all.facts.extend(output.facts);
    }
    Ok(all)
}

fn copy_of_repository(job: &Job) -> Result<TempTree> {
    let tree = TempTree::new()?;
    let root = &job.session.root;
    tree.copy(job.files.unrecorded(), root, ".", root)?;
    // The files carry no modes, so a script can run if the working tree's can.
    for entry in ignore::WalkBuilder::new(tree.path()).standard_filters(false).build().flatten() {
        let original = fs::metadata(root.join(relative_path(entry.path(), tree.path())));
        if let Some(original) = original.ok().filter(|original| original.is_file() && entry.path().is_file()) {
            let _ = fs::set_permissions(entry.path(), original.permissions());
        }
    }
    Ok(tree)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn generator(line: &str) -> Generator {
        Generator { line: line.into(), at: None, time_limit: None }
    }

    #[test]
    fn a_kustomize_command_is_recognised() {
        let built = |line| generator(line).kustomization(Path::new("/repo/a"));
        assert_eq!(built("kustomize build"), Some("/repo/a".into()));
        assert_eq!(
            built("kubectl kustomize --load-restrictor LoadRestrictionsNone ../b | envsubst"),
            Some("/repo/b".into())
        );
        assert_eq!(built("echo kustomize build ."), None);
    }

    #[test]
    fn what_a_command_writes_is_no_input() {
        assert_eq!(generator("./gen --from=in.txt -v >> log 2>err").operands(), ["./gen", "in.txt", "2>err"]);
    }
}
