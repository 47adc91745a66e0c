//! ArtifactGenerator: artifacts made by copying from other sources.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use globset::GlobMatcher;
use regex::Regex;

use super::ignore::Exclusion;
use super::key::{self, Key};
use super::source::{Artifact, Composer, undefined};
use crate::exec::fingerprint;
use crate::files::{Entry, File, Files, Memory, Mounts, SharedFiles, Unwatched};
use crate::helm::{Values, merged_values};
use crate::objects::Object;
use crate::sources::files_of_tarball;
use crate::trace::{Code, FileId, OrAt, Problem, Result, display_path, name_tree};
use crate::yaml::{Node, Scalar, emit};

/// The values of a `pathPattern`'s `{name}` parts, for one folder that it matches.
type Captures = Vec<(String, String)>;

/// The ExternalArtifact `wanted`, from whichever generator of its namespace makes it.
pub fn artifact<'a>(composer: &mut Composer<'a>, wanted: &Key) -> Result<Artifact<'a>> {
    let mut failure = None;
    for object in composer.scope.look(&Key::new("ArtifactGenerator", &wanted.namespace, "")) {
        let mut generator = Generator { composer: &mut *composer, object: &object };
        match generator.entry_for(&wanted.name) {
            Ok(Some((entry, captures))) => return generator.build(wanted, entry, &captures),
            Ok(None) => {}
            Err(problem) => failure = Some(problem),
        }
    }
    composer.scope.notes.lock().wanting = true;
    Err(failure.unwrap_or_else(|| undefined(wanted)))
}

struct Generator<'g, 'a> {
    composer: &'g mut Composer<'a>,
    object: &'g Object,
}

impl<'g, 'a> Generator<'g, 'a> {
    fn entry_for(&mut self, name: &str) -> Result<Option<(&'g Node, Captures)>> {
        let spec = key::spec(self.object);
        let mut matches = vec![Captures::new()];
        if let Some(pattern) = spec.get("pathPattern").filter(|pattern| !pattern.text().is_empty()) {
            let (source, path) = self.open(pattern.text()).or_at(pattern.at)?;
            matches = matching_folders(&source, path);
        }
        let mut candidates =
            key::items(spec, "artifacts").iter().flat_map(|entry| matches.iter().map(move |it| (entry, it)));
        let found =
            candidates.find(|(entry, captures)| fill(entry.text_at(&["name"]), captures).to_lowercase() == name);
        Ok(found.map(|(entry, captures)| (entry, captures.clone())))
    }

    /// The source and the path of `@alias/path`.
    fn open<'t>(&mut self, text: &'t str) -> Result<(Artifact<'a>, &'t str)> {
        let parts = text.strip_prefix('@').and_then(|rest| rest.split_once('/'));
        let (alias, path) = parts.ok_or_else(|| bad_spec("this must read @alias/path"))?;
        let sources = key::items(key::spec(self.object), "sources");
        let source = sources.iter().find(|source| source.text_at(&["alias"]) == alias).ok_or_else(|| {
            let known: Vec<_> = sources.iter().map(|source| source.text_at(&["alias"])).collect();
            bad_spec(format!("no source has the alias {alias}")).hint(format!("the aliases are {}", known.join(", ")))
        })?;
        Ok((self.composer.artifact(&Key::referred(source, self.object), key::place(source, "name"))?, path))
    }

    fn build(&mut self, wanted: &Key, entry: &Node, captures: &Captures) -> Result<Artifact<'a>> {
        let scope = self.composer.scope;
        // Each cluster gets its own root, or they would evict one another's cached layers.
        let cluster = fingerprint(scope.job.target.path.as_os_str().as_encoded_bytes());
        let root =
            key::clamp(Path::new("/<artifact>"), &format!("{}/{}/{}", &cluster[..8], wanted.namespace, wanted.name));
        name_tree(&root, &format!("ExternalArtifact/{}", wanted.name));
        let mut staging = Staging { mounts: Mounts::default(), root, composer: &mut *self.composer };
        for copy in key::items(entry, "copy") {
            let from = fill(copy.text_at(&["from"]), captures);
            let mut generator = Generator { composer: &mut *staging.composer, object: self.object };
            let (source, pattern) = generator.open(&from).or_at(key::place(copy, "from"))?;
            staging
                .copy(source, pattern, &fill(copy.text_at(&["to"]), captures), copy)
                .or_at(key::place(copy, "from"))?;
        }
        Ok(Artifact { files: Arc::new(staging.mounts), root: staging.root, composed: true })
    }
}

/// The artifact so far.
struct Staging<'g, 'a> {
    mounts: Mounts<'a>,
    root: PathBuf,
    composer: &'g mut Composer<'a>,
}

impl<'a> Staging<'_, 'a> {
    fn copy(&mut self, source: Artifact<'a>, pattern: &str, to: &str, copy: &Node) -> Result<()> {
        let inner = to.strip_prefix("@artifact/").filter(|inner| !inner.split('/').any(|part| part == ".."));
        let inner =
            inner.ok_or_else(|| bad_spec("this must read @artifact/path, with no ..").at(key::place(copy, "to")))?;
        let destination = key::clamp(&self.root, inner);
        let strategy = copy.text_at(&["strategy"]);
        let literal: Vec<_> = pattern.split('/').take_while(|part| !is_glob(part)).collect();
        let base = key::clamp(&source.root, &literal.join("/"));
        let source = self.excluding(source, base.clone(), key::section(copy, "exclude"))?;

        let mut found = matching_paths(&source, pattern, strategy == "Extract")?;
        found.retain(|path| source.files.entry(path) != Entry::Missing);
        if found.is_empty() && !key::is_true(copy, "optional") {
            let message = format!("{pattern} matches nothing in {}", display_path(&source.root));
            return Err(Problem::error(Code::FileMissing, message).hint("correct the pattern, or set optional: true"));
        }
        for path in found {
            let into_folder = to.ends_with('/') || self.mounts.entry(&destination) == Entry::Dir;
            let kept = match () {
                () if pattern.strip_suffix("/**").is_some_and(|dir| !is_glob(dir)) => path.strip_prefix(&base).ok(),
                () if is_glob(pattern) => path.strip_prefix(&source.root).ok(),
                () if path == source.root => None,
                () if into_folder || source.files.entry(&path) == Entry::Dir => path.file_name().map(Path::new),
                () => None,
            };
            let at: PathBuf = destination.iter().chain(kept.into_iter().flatten()).collect();
            match strategy {
                "Extract" => self.extract(&source, &path, &destination, is_glob(pattern))?,
                "Merge" => self.merge(&source.files, &path, &at)?,
                _ => self.mounts.mount(at, source.files.clone(), path),
            }
        }
        Ok(())
    }

    /// A pattern may match from the source's top, from `base`, or if it has no `/` the name alone.
    fn excluding(&self, source: Artifact<'a>, base: PathBuf, patterns: &Node) -> Result<Artifact<'a>> {
        let globs = patterns.items().iter().map(|pattern| {
            let text = pattern.text();
            let anywhere = if text.contains('/') { text.to_owned() } else { format!("**/{text}") };
            Ok((
                glob(&anywhere).or_at(pattern.at)?,
                Exclusion { reason: format!("exclude: {text}"), place: pattern.at },
            ))
        });
        let globs = globs.collect::<Result<Vec<_>>>()?;
        let root = source.root.clone();
        Ok(source.without(self.composer.scope, move |path, _| {
            let levels =
                path.ancestors().take_while(|level| *level == path || (level.starts_with(&base) && *level != base));
            let views = levels.flat_map(|level| [&root, &base].map(|top| level.strip_prefix(top).ok())).flatten();
            let mut views = views.filter(|view| !view.as_os_str().is_empty());
            views.find_map(|view| globs.iter().find(|(glob, _)| glob.is_match(view))).map(|(_, why)| why.clone())
        }))
    }

    fn extract(&mut self, source: &Artifact, path: &Path, into: &Path, one_of_many: bool) -> Result<()> {
        if !is_tarball(path) {
            let message = format!("Extract needs a .tar.gz or .tgz file, and {} is none", display_path(path));
            return if one_of_many { Ok(()) } else { Err(bad_spec(message)) };
        }
        let file = source.files.read(path).map_err(|error| error.problem(path))?;
        self.mounts.mount(into, Arc::new(Unwatched(unpacked(&file)?, self.composer.scope.job.files)), file.id.path());
        Ok(())
    }

    fn merge(&mut self, files: &SharedFiles<'a>, from: &Path, at: &Path) -> Result<()> {
        match (self.mounts.entry(at), files.entry(from)) {
            (Entry::Dir, Entry::Dir) => {
                let listing = files.list(from).map_err(|error| error.problem(from))?;
                listing.iter().try_for_each(|(name, _)| self.merge(files, &from.join(name), &at.join(name)))?;
            }
            (Entry::File, Entry::File) => {
                let read = |files: &dyn Files, path: &Path| files.read(path).map_err(|error| error.problem(path));
                let layers = [Values::File(read(&self.mounts, at)?), Values::File(read(&**files, from)?)];
                let merged = merged_values(self.composer.scope.job.helm(), &layers)?;
                let retype = &mut |leaf: &Node| {
                    Some(Node::scalar(Scalar::from_typed(&leaf.as_scalar()?.typed_as_setting()), None))
                };
                let merged = merged.map_scalars(retype).unwrap_or(merged);
                let mut memory = Memory::default();
                memory.write(at, emit(&merged));
                self.mounts.mount(at, Arc::new(Unwatched(memory, self.composer.scope.job.files)), at);
            }
            _ => self.mounts.mount(at, files.clone(), from),
        }
        Ok(())
    }
}

pub fn is_tarball(path: &Path) -> bool {
    [".tgz", ".tar.gz"].iter().any(|ending| path.to_string_lossy().ends_with(ending))
}

/// The files of a tarball, as if its own path were a folder.
pub fn unpacked(tarball: &File) -> Result<Memory> {
    let mut memory = Memory::default();
    for (name, bytes) in files_of_tarball(&tarball.bytes)? {
        let path = tarball.id.path().join(name);
        memory.insert(path.clone(), File::new(FileId::new(path), bytes));
    }
    Ok(memory)
}

/// What `pattern` may match. `**` is one level like `*`, whose folders are then copied whole, unless `deep`.
fn matching_paths(source: &Artifact, pattern: &str, deep: bool) -> Result<Vec<PathBuf>> {
    let mut paths = vec![source.root.clone()];
    for part in pattern.split('/').filter(|part| !matches!(*part, "" | "." | "..")) {
        if deep && part == "**" {
            let mut next = 0;
            while let Some(dir) = paths.get(next).cloned() {
                paths.extend(children(source, &dir));
                next += 1;
            }
        } else if is_glob(part) {
            let glob = glob(&part.replace("**", "*"))?;
            let inside = paths.iter().flat_map(|dir| children(source, dir));
            paths = inside.filter(|path| path.file_name().is_some_and(|name| glob.is_match(name))).collect();
        } else {
            paths.iter_mut().for_each(|path| path.push(part));
        }
    }
    Ok(paths)
}

fn matching_folders(source: &Artifact, pattern: &str) -> Vec<Captures> {
    let mut found = vec![(source.root.clone(), Captures::new())];
    for part in pattern.split('/').filter(|part| !matches!(*part, "" | ".")) {
        let expression = regex::escape(part).replace(r"\{", "(?<").replace(r"\}", ">.+)").replace(r"\*", ".*");
        let Ok(expression) = Regex::new(&format!("^{expression}$")) else { return Vec::new() };
        let step = |path: PathBuf, mut captures: Captures| {
            let name = path.file_name()?.to_str().filter(|_| source.files.entry(&path) == Entry::Dir)?;
            let groups = expression.captures(name)?;
            let names = expression.capture_names().flatten();
            captures.extend(names.map(|name| (format!("{{{name}}}"), groups[name].to_owned())));
            Some((path, captures))
        };
        let inside =
            found.iter().flat_map(|(dir, captures)| children(source, dir).into_iter().map(move |it| (it, captures)));
        found = inside.filter_map(|(path, captures)| step(path, captures.clone())).collect();
    }
    found.into_iter().map(|(_, captures)| captures).collect()
}

fn children(source: &Artifact, dir: &Path) -> Vec<PathBuf> {
    source.files.list(dir).unwrap_or_default().iter().map(|(name, _)| dir.join(name)).collect()
}

fn fill(template: &str, captures: &Captures) -> String {
    captures.iter().fold(template.to_owned(), |text, (name, value)| text.replace(name, value))
}

fn is_glob(text: &str) -> bool {
    text.contains(['*', '?', '['])
}

fn glob(pattern: &str) -> Result<GlobMatcher> {
    crate::files::glob(pattern).map_err(|error| bad_spec(format!("this is not a glob: {}", error.kind())))
}

fn bad_spec(message: impl Into<String>) -> Problem {
    Problem::error(Code::FluxSpec, message)
}
