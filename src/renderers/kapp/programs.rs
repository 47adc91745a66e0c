//! The steps that run the user's ytt, kbld and cue, with the controller's command lines.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::chain::{StepRun, Stream};
use super::data::{data_files, downward_value, inline_files, reference};
use super::root::Root;
use crate::exec::{Command, TempTree};
use crate::files::{Entry, Resolved, has_extension};
use crate::objects::{Manifests, Object};
use crate::render::Output;
use crate::render::program_output::{carry_over, read_printed, stdout_of};
use crate::trace::Result;
use crate::yaml::Node;
use crate::yaml::fields::{invalid, list, scalar};

/// Where the parts of the template root that a program reads are written out.
const ROOT: &str = "root";
const STDIN: &str = "-";

pub fn ytt(run: &StepRun) -> Result<Stream> {
    let mut call = Call::new(run)?;
    let body = run.step.body;
    if body.text_at(&["ignoreUnknownComments"]) == "true" {
        call.arguments.push("--ignore-unknown-comments".into());
    }
    call.inputs()?;
    if let Some(inline) = body.get("inline") {
        for (path, file) in inline_files(run.job, run.pipeline, inline, &run.root.path, run.secrets)? {
            call.tree.write(Path::new("inline").join(path), &file.bytes)?;
        }
        let dir = call.tree.path().join("inline");
        if dir.is_dir() {
            call.flag("-f", dir);
        }
    }
    list(body, "fileMarks")?.iter().for_each(|mark| call.flag("--file-mark", mark.text()));
    call.values()?.into_iter().for_each(|file| call.flag("--data-values-file", file));
    call.run(Command::new("ytt"))
}

pub fn kbld(run: &StepRun) -> Result<Stream> {
    let mut call = Call::new(run)?;
    call.inputs()?;
    call.arguments.push("--build=false".into());
    call.run(Command::new("kbld"))
}

pub fn cue(run: &StepRun) -> Result<Stream> {
    run.refuse_stream()?;
    let mut call = Call::new(run)?;
    let body = run.step.body;
    let dir = call.write_out(None)?.0;
    call.arguments.extend(["export", "--out", "yaml"].map(OsString::from));
    let paths = list(body, "paths")?;
    for path in paths {
        Root::relative(path.text())
            .filter(|_| !path.text().starts_with('/'))
            .ok_or_else(|| invalid(path, "this path leads out of the template root"))?;
        call.arguments.push(operand(path.text(), path)?);
    }
    call.arguments.extend(paths.is_empty().then(|| ".".into()));
    scalar(body, "inputExpression")?.inspect(|expression| call.flag("--path", expression.text()));
    let values = call.values()?;
    call.arguments.extend(values);
    scalar(body, "outputExpression")?.inspect(|expression| call.flag("--expression", expression.text()));
    // Modules would be downloaded from a registry.
    let command = Command::new("cue").dir(dir);
    call.run(if run.job.session.sources.may_download() {
        command
    } else {
        command.unlisted_env("CUE_REGISTRY", "none")
    })
}

/// Text of the repository as an argument that no program takes for an option.
fn operand(text: &str, written: &Node) -> Result<OsString> {
    if text.starts_with('-') {
        Err(invalid(written, format!("{text} may not start with a dash")))
    } else {
        Ok(text.into())
    }
}

/// One run of a program, being put together.
struct Call<'a> {
    run: &'a StepRun<'a>,
    tree: TempTree,
    arguments: Vec<OsString>,
    stdin: Option<&'a Stream>,
    /// Whether standard input holds objects to change, and not values.
    reads_objects: bool,
    /// The objects in the files that it gets, so that fields it leaves alone keep their lines.
    from_files: Vec<Object>,
}

impl<'a> Call<'a> {
    fn new(run: &'a StepRun<'a>) -> Result<Self> {
        Ok(Self {
            run,
            tree: TempTree::new()?,
            arguments: Vec::new(),
            stdin: None,
            reads_objects: false,
            from_files: Vec::new(),
        })
    }

    fn flag(&mut self, name: &str, value: impl Into<OsString>) {
        self.arguments.extend([name.into(), value.into()]);
    }

    /// Writes out what a step's `path` names, and returns where.
    fn write_out(&self, path: Option<&Node>) -> Result<(PathBuf, Resolved)> {
        let root = self.run.root;
        let (relative, found) = root.find(path)?;
        let name = Path::new(ROOT).join(relative);
        let written = match found.entry {
            Entry::Dir => self.tree.copy(&*root.files, &found.path, name, &root.path)?,
            _ => self
                .tree
                .write(name, &root.files.read(&found.path).map_err(|error| error.problem(&found.path))?.bytes)?,
        };
        Ok((written, found))
    }

    /// The `-f` flags of ytt and kbld.
    fn inputs(&mut self) -> Result<()> {
        let run = self.run;
        let paths = list(self.run.step.body, "paths")?;
        let paths = if paths.is_empty() { vec![None] } else { paths.iter().map(Some).collect() };
        for path in paths {
            if path.map_or(run.input.is_some(), |path| path.text() == STDIN) {
                (self.stdin, self.reads_objects) = (Some(run.stream(path.unwrap_or(run.step.body))?), true);
                self.flag("-f", STDIN);
                continue;
            }
            let (written, found) = self.write_out(path)?;
            self.flag("-f", written);
            let manifests =
                run.root.files_below(&found)?.into_iter().filter(|path| has_extension(path, &["yaml", "yml"]));
            // An overlay's documents are instructions, however much they look like objects.
            for file in manifests
                .filter_map(|path| run.root.files.read(&path).ok())
                .filter(|file| !file.mentions("overlay/match"))
            {
                let roots = run.job.manifests(&file).unwrap_or_default().objects;
                self.from_files.extend(roots.into_iter().map(|root| Object::new(root, file.id)));
            }
        }
        Ok(())
    }

    /// The files of `valuesFrom`, in order.
    fn values(&mut self) -> Result<Vec<OsString>> {
        let StepRun { job, pipeline, root, step, .. } = self.run;
        let mut paths = Vec::new();
        for (number, entry) in list(step.body, "valuesFrom")?.iter().enumerate() {
            let dir = Path::new("values").join(number.to_string());
            if let Some((kind, reference)) = reference(entry) {
                for (key, file) in data_files(job, pipeline, kind, reference, &root.path)? {
                    if kind == "Secret" {
                        self.run.secrets.borrow_mut().note_file(reference.text_at(&["name"]), &key, &file);
                    }
                    paths.push(self.tree.write(dir.join(key), &file.bytes)?.into());
                }
            } else if let Some(downward) = entry.get("downwardAPI") {
                for (index, item) in list(downward, "items")?.iter().enumerate() {
                    let text = downward_value(job, pipeline, item)?;
                    paths.push(self.tree.write(dir.join(format!("{index}.yaml")), text.as_bytes())?.into());
                }
            } else {
                match scalar(entry, "path")? {
                    None => {
                        return Err(invalid(entry, "this names no values")
                            .hint("give it a path, secretRef, configMapRef or downwardAPI"));
                    }
                    Some(path) if path.text() == STDIN => {
                        self.stdin = Some(self.run.stream(path)?);
                        paths.push(STDIN.into());
                    }
                    // The controller skips it without a word.
                    Some(path) if Root::relative(path.text()).is_none() => {}
                    path => paths.push(self.write_out(path)?.0.into()),
                }
            }
        }
        Ok(paths)
    }

    fn run(self, program: Command) -> Result<Stream> {
        let Self { run, tree, arguments, stdin, reads_objects, from_files } = self;
        let command = program.args(arguments).showing(&tree.path().join(ROOT), "$ROOT").showing(tree.path(), "$TMP");
        run.job.session.consent.check(&command)?;
        let text = stdout_of(run.job, &command.stdin(stdin.map(Stream::bytes).unwrap_or_default()))?;
        let Manifests { objects, others } = read_printed(run.job, run.step.name, &text)?;

        let mut before = match stdin {
            Some(stream) if reads_objects => stream.output.clone(),
            Some(_) => Output::default(),
            None => run.discarded(),
        };
        before.objects.extend(from_files.iter().cloned());
        let mut output = carry_over(before, objects, &run.cause(""), run.pipeline.layer)?;
        output.removed.retain(|removed| !from_files.iter().any(|template| template.shares(&removed.object)));
        Ok(Stream { output, text: Some(text), others })
    }
}
