//! A source's artifact, composed in memory as source-controller composes it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::ignore::{Exclusion, Ignore};
use super::key::{self, Key};
use super::scope::Scope;
use super::{generator, substitute};
use crate::files::{Disk, Entry, File, Files, Filtered, Listing, Mounts, ReadError, SharedFiles, Unwatched};
use crate::objects::Object;
use crate::sources::{GitRef, Layer, OciRef, Request, VersionRange, VersionRules, submodule_hint, submodule_paths};
use crate::trace::{Code, OrAt, Place, Problem, Result, display_path, name_tree};
use crate::yaml::Node;

/// Deeper than this, includes and generators are refused even if they never come back to their start.
const MAX_DEPTH: usize = 32;
/// The most sources that may go into one artifact, counting each as often as it is included.
const MAX_PARTS: usize = 2000;

#[derive(Clone)]
pub struct Artifact<'a> {
    pub files: SharedFiles<'a>,
    pub root: PathBuf,
    /// Whether it holds files from other places than its own folder.
    pub composed: bool,
}

/// Where to mount, which files, and from which of their paths.
type Part<'a> = (PathBuf, SharedFiles<'a>, PathBuf);

/// Stands where an included source or a submodule would be if it were at hand. Only a render that looks inside fails.
struct Hole<'a>(&'a Scope<'a>, Problem);

impl<'a> Hole<'a> {
    fn at(scope: &'a Scope<'a>, problem: Problem, path: PathBuf) -> Part<'a> {
        (path, Arc::new(Self(scope, problem)), "/".into())
    }

    fn fall_in(&self) -> ReadError {
        self.0.notes.lock().blocked.get_or_insert_with(|| self.1.clone());
        ReadError::Missing
    }
}

impl Files for Hole<'_> {
    fn entry(&self, path: &Path) -> Entry {
        if path == Path::new("/") {
            return Entry::Dir;
        }
        self.fall_in();
        Entry::Missing
    }

    fn read(&self, _: &Path) -> Result<File, ReadError> {
        Err(self.fall_in())
    }

    fn list(&self, _: &Path) -> Result<Listing, ReadError> {
        Err(self.fall_in())
    }
}

impl<'a> Artifact<'a> {
    /// A local folder, with what Flux would leave out of it left out.
    pub fn of_folder(scope: &'a Scope<'a>, dir: &Path) -> Self {
        Self::local(scope, dir).ignoring(scope, &Node::null(None))
    }

    pub fn local(scope: &'a Scope<'a>, dir: &Path) -> Self {
        let mut mounts = Mounts::default();
        mounts.mount(dir, Arc::new(scope.job.files), dir);
        Self { files: Arc::new(mounts), root: dir.into(), composed: false }
    }

    pub fn fetched(scope: &'a Scope<'a>, request: &Request) -> Result<Self> {
        let fetched = scope.job.session.sources.get(request)?;
        // Not at its real path: there, kustomize would restrict it as it does a remote base.
        let root = Path::new("/<source>").join(fetched.path.file_name().unwrap_or_default());
        name_tree(&root, &fetched.name);
        let mut mounts = Mounts::default();
        mounts.mount(&root, Arc::new(Unwatched(Disk, scope.job.files)), fetched.path);
        Ok(Self { files: Arc::new(mounts), root, composed: false })
    }

    /// Hides the paths for which `judge` has a reason, and notes that it did.
    pub fn without(
        self,
        scope: &'a Scope<'a>,
        judge: impl Fn(&Path, &Entry) -> Option<Exclusion> + Send + Sync + 'a,
    ) -> Self {
        let keep = move |path: &Path, entry: &Entry| match judge(path, entry) {
            Some(exclusion) => {
                scope.notes.lock().excluded.push((path.into(), exclusion));
                false
            }
            None => true,
        };
        Self { files: Arc::new(Filtered::new(self.files, keep)), ..self }
    }

    /// With the ignore rules applied, and a hole for each submodule that is not checked out.
    fn ignoring(self, scope: &'a Scope<'a>, spec: &Node) -> Self {
        let rules = key::section(spec, "ignore");
        let raw = self.files.clone();
        let ignore = Ignore::new(raw.clone(), &self.root, rules.as_str().unwrap_or(""), rules.at);
        let kept = self.without(scope, move |path, entry| ignore.excludes(path, entry));
        let submodules =
            submodule_paths(&*raw, &kept.root).into_iter().filter(|dir| kept.files.entry(dir) == Entry::Dir);
        let holes = submodules.filter_map(|dir| {
            let problem = Problem::error(Code::FileMissing, format!("{} is empty", display_path(&dir)));
            Some(Hole::at(scope, problem.hint(submodule_hint(&*raw, &dir)?), dir))
        });
        Self { composed: kept.composed, ..kept.clone().with(holes.collect()) }
    }

    /// With parts of other trees mounted into it.
    fn with(self, parts: Vec<Part<'a>>) -> Self {
        if parts.is_empty() {
            return self;
        }
        let mut mounts = Mounts::default();
        mounts.mount(&self.root, self.files, &self.root);
        parts.into_iter().for_each(|(at, files, from)| mounts.mount(at, files, from));
        Self { files: Arc::new(mounts), root: self.root, composed: true }
    }
}

/// Follows references between sources, and refuses a cycle.
pub struct Composer<'a> {
    pub scope: &'a Scope<'a>,
    chain: Vec<Key>,
    parts: usize,
}

impl<'a> Composer<'a> {
    pub fn new(scope: &'a Scope<'a>) -> Self {
        Self { scope, chain: Vec::new(), parts: 0 }
    }

    /// The artifact of the source that is referred to at `at`.
    pub fn artifact(&mut self, source: &Key, at: Option<Place>) -> Result<Artifact<'a>> {
        if let Some(start) = self.chain.iter().position(|outer| outer == source) {
            let names: Vec<_> = self.chain[start..].iter().chain([source]).map(|key| key.name.as_str()).collect();
            let message = format!("sources include one another in a cycle: {}", names.join(" → "));
            return Err(Problem::error(Code::FluxCycle, message).at(at).hint("remove one of the includes"));
        }
        self.parts += 1;
        if self.chain.len() >= MAX_DEPTH || self.parts > MAX_PARTS {
            let message = format!("sources are included over {MAX_DEPTH} deep, or over {MAX_PARTS} times");
            return Err(Problem::error(Code::Limit, message).at(at));
        }
        self.chain.push(source.clone());
        let artifact = self.compose(source);
        self.chain.pop();
        artifact.through(at)
    }

    fn compose(&mut self, source: &Key) -> Result<Artifact<'a>> {
        let scope = self.scope;
        let mapped = mapped_folder(scope, source)?;
        if source.kind == "ExternalArtifact" {
            return mapped.map_or_else(|| generator::artifact(self, source), |dir| Ok(Artifact::local(scope, &dir)));
        }
        let object = if scope.tree.is_implied(source) { scope.look(source).pop() } else { scope.find(source) };
        let folder = mapped.as_deref().or(scope.tree.folder_for(source, object.as_ref()));
        let Some(object) = object.as_ref() else {
            return folder.map(|dir| Artifact::of_folder(scope, dir)).ok_or_else(|| undefined(source));
        };
        let spec = key::spec(object);
        let mut artifact = match folder {
            Some(dir) => Artifact::local(scope, dir),
            None => {
                let request = request(object)?;
                let artifact = Artifact::fetched(scope, &request).map_err(|problem| offer_mapping(problem, source));
                let artifact = artifact.or_at(key::place(spec, "url"))?;
                if matches!(request, Request::Oci { layer: Layer::Copy(_), .. }) {
                    return Ok(artifact);
                }
                artifact
            }
        };
        if source.kind == "GitRepository" && !key::is_true(spec, "recurseSubmodules") {
            artifact = without_submodules(scope, artifact, object);
        }
        self.include(sparse(scope, artifact, spec), object)
    }

    fn include(&mut self, mut artifact: Artifact<'a>, object: &Object) -> Result<Artifact<'a>> {
        let scope = self.scope;
        let spec = key::spec(object);
        let mut parts = Vec::new();
        let mut holes = Vec::new();
        for include in key::items(spec, "include") {
            let repository = key::section(include, "repository");
            let (name, at) = (repository.text_at(&["name"]), key::place(repository, "name"));
            let to = key::clamp(&artifact.root, key::text(include, "toPath").unwrap_or(name));
            if to != artifact.root && artifact.files.list(&to).is_ok_and(|listing| !listing.is_empty()) {
                scope.report(
                    Problem::warning(
                        Code::FluxIncludeClash,
                        format!("{} exists, and the include hides it", display_path(&to)),
                    )
                    .at(key::place(include, "toPath"))
                    .hint("Flux does not merge folders, and may refuse this: choose a toPath that is free"),
                );
            }
            let hidden = to.clone();
            let exclusion = Exclusion { reason: "an include in its place".into(), place: at };
            if to != artifact.root {
                artifact = artifact.without(scope, move |path, _| path.starts_with(&hidden).then(|| exclusion.clone()));
            }
            match self.artifact(&Key::new("GitRepository", object.id().scope(), name), at) {
                Ok(other) => {
                    let from = key::clamp(&other.root, include.text_at(&["fromPath"]));
                    if other.files.entry(&from) == Entry::Missing {
                        return Err(ReadError::Missing.problem(&from).at(key::place(include, "fromPath")));
                    }
                    parts.push((to, other.files, from));
                }
                Err(problem) if problem.need.is_some() || problem.code == Code::FluxSourceUndefined => {
                    scope.notes.lock().provisional |= problem.need.is_some();
                    holes.push(Hole::at(scope, problem, to));
                }
                Err(problem) => return Err(problem),
            }
        }
        Ok(artifact.with(parts).ignoring(scope, spec).with(holes))
    }
}

/// The folder that `--source` or the settings give for a source.
pub fn mapped_folder(scope: &Scope, source: &Key) -> Result<Option<PathBuf>> {
    let mapped = scope.job.mapped_folder(&source.spellings().each_ref().map(String::as_str))?;
    let (dir, setting) = mapped.unzip();
    setting.flatten().into_iter().for_each(|setting| scope.note_setting(setting));
    Ok(dir)
}

pub fn undefined(source: &Key) -> Problem {
    let Key { kind, namespace, name } = source;
    if kind.is_empty() || name.is_empty() {
        return Problem::error(Code::FluxSpec, "this names no source").hint("give sourceRef a kind and a name");
    }
    Problem::error(Code::FluxSourceUndefined, format!("nothing in this cluster defines {kind} {name} in {namespace}"))
        .hint(format!("check its name and namespace, or let a folder stand for it: --source {name}=DIR"))
}

pub fn offer_mapping(problem: Problem, source: &Key) -> Problem {
    problem.hint(format!("a local folder can stand for it: --source {}=DIR", source.name))
}

pub fn request(source: &Object) -> Result<Request> {
    let spec = key::spec(source);
    let reference = key::section(spec, "ref");
    [key::section(spec, "url"), reference].into_iter().try_for_each(substitute::require_known)?;
    let url = spec.text_at(&["url"]).to_owned();
    let given = |name: &str| key::text(reference, name).map(String::from);
    let range = || given("semver").map(|text| VersionRange::new(text, VersionRules::Flux));
    match source.kind() {
        "GitRepository" => {
            let reference = (given("commit").map(GitRef::Commit))
                .or(given("name").map(GitRef::Name))
                .or(given("tag").map(GitRef::Tag))
                .or(range().map(GitRef::Semver))
                .unwrap_or_else(|| GitRef::Branch(given("branch").unwrap_or("master".into())));
            Ok(Request::Git { url, reference, submodules: key::is_true(spec, "recurseSubmodules") })
        }
        "OCIRepository" => {
            let reference = (given("digest").map(OciRef::Digest))
                .or(range().map(|range| OciRef::Semver { range, filter: given("semverFilter") }))
                .unwrap_or_else(|| OciRef::Tag(given("tag").unwrap_or("latest".into())));
            let selector = key::section(spec, "layerSelector");
            let layer = if selector.text_at(&["operation"]) == "copy" { Layer::Copy } else { Layer::Extract };
            let layer = layer(key::text(selector, "mediaType").map(String::from));
            Ok(Request::Oci { url, reference, layer, insecure: key::is_true(spec, "insecure") })
        }
        kind => {
            let problem = Problem::error(Code::FluxSourceKind, format!("overlens cannot fetch files from a {kind}"));
            Err(offer_mapping(problem.at(source.place()), &Key::of(source)))
        }
    }
}

fn sparse<'a>(scope: &'a Scope<'a>, artifact: Artifact<'a>, spec: &Node) -> Artifact<'a> {
    let listed = key::section(spec, "sparseCheckout");
    let dirs: Vec<_> = listed.items().iter().map(|dir| key::clamp(&artifact.root, dir.text())).collect();
    if dirs.is_empty() {
        return artifact;
    }
    let exclusion = Exclusion { reason: "sparseCheckout".into(), place: listed.at };
    artifact.without(scope, move |path, _| {
        (!dirs.iter().any(|dir| path.starts_with(dir) || dir.starts_with(path))).then(|| exclusion.clone())
    })
}

/// A local checkout may have submodules that Flux's own would not.
fn without_submodules<'a>(scope: &'a Scope<'a>, artifact: Artifact<'a>, source: &Object) -> Artifact<'a> {
    let dirs = submodule_paths(&*artifact.files, &artifact.root);
    let exclusion = Exclusion { reason: "a GitRepository without recurseSubmodules".into(), place: source.place() };
    artifact.without(scope, move |path, _| dirs.iter().any(|dir| path.starts_with(dir)).then(|| exclusion.clone()))
}
