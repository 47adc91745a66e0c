//! Which files a `repoURL` and a revision stand for.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::catalog::Catalog;
use super::kept::{Findings, Kept};
use crate::files::{
    Disk, Entry, Files, GitDirs, Mounts, Pinned, ReadError, Reader, Recent, Resolved, Revision, Unwatched, normalize,
    resolve,
};
use crate::render::Job;
use crate::sources::{GitRef, Layer, OciRef, Request, VersionRange, VersionRules, repository_identity};
use crate::trace::{Code, OrAt, Problem, Result, display_path, nearest};
use crate::yaml::Node;
use crate::yaml::fields::{invalid, required, section, text};

/// Where a source's files are, found out without downloading them.
pub enum Location {
    WorkingTree,
    /// A folder that `--source` or the settings name, and that setting in words.
    Mapped(PathBuf, Option<String>),
    /// A commit in the repository's own git objects.
    Commit(Arc<Pinned>),
    Remote(Request),
}

/// The files of a source.
pub struct SourceTree {
    pub root: PathBuf,
    pub pinned: Option<Arc<Pinned>>,
    pub setting: Option<String>,
    /// What a download was resolved to.
    revision: Option<String>,
}

impl Findings for Arc<Pinned> {}

#[derive(Default)]
struct Commits(Recent<String, Arc<Kept<Arc<Pinned>>>>);

/// The sources of an Application. A hydrator's dry source is what the hydrated branch is made from.
pub fn sources_of(spec: &Node) -> &[Node] {
    if let Some(dry) = spec.dig(&["sourceHydrator", "drySource"]) {
        return std::slice::from_ref(dry);
    }
    match section(spec, "sources").items() {
        [] => spec.get("source").filter(|source| source.is_map()).map_or(&[], std::slice::from_ref),
        several => several,
    }
}

/// An Application says `targetRevision`, and a generator `revision`.
pub fn revision_of(source: &Node) -> &str {
    text(source, "targetRevision").or(text(source, "revision")).unwrap_or_default()
}

impl Location {
    pub fn of(job: &Job, catalog: &Catalog, source: &Node) -> Result<Self> {
        let url = required(source, "repoURL")?;
        ["repoURL", "chart", "path", "targetRevision", "revision"]
            .iter()
            .try_for_each(|key| refuse_unfilled(source, key))?;
        let revision = revision_of(source);
        let identity = repository_identity(url.text());
        if let Some(chart) = text(source, "chart") {
            if let Some((dir, setting)) = mapped(job, &format!("{identity}/{chart}"))? {
                return Ok(Self::Mapped(dir, setting));
            }
            if let Some((dir, setting)) = mapped(job, &identity)? {
                let own = dir.join(chart);
                return Ok(Self::Mapped(if job.files.entry(&own) == Entry::Dir { own } else { dir }, setting));
            }
            let repository =
                if url.text().contains("://") { url.text().into() } else { format!("oci://{}", url.text()) };
            let request =
                Request::Chart { repository, name: chart.into(), version: revision.into(), access: Default::default() };
            return Ok(Self::Remote(request));
        }
        let mapping = mapped(job, &identity)?;
        let is_own = match mapping {
            Some((dir, _)) if dir == job.session.root => true,
            Some((dir, setting)) => return Ok(Self::Mapped(dir, setting)),
            None => catalog.remotes.contains(&identity),
        };
        if is_own && is_checked_out(job, revision) {
            return Ok(Self::WorkingTree);
        }
        if is_own && let Some(commit) = local_commit(job, revision) {
            return Ok(Self::Commit(commit));
        }
        Ok(Self::Remote(request(url.text(), revision)))
    }

    /// Its files, which are downloaded first if that is allowed.
    pub fn open(self, job: &Job, source: &Node) -> Result<SourceTree> {
        let tree = |root| SourceTree { root, pinned: None, setting: None, revision: None };
        Ok(match self {
            Self::WorkingTree => tree(job.session.root.clone()),
            Self::Mapped(dir, setting) => SourceTree { setting, ..tree(dir) },
            Self::Commit(commit) => SourceTree { pinned: Some(commit.clone()), ..tree(commit.root().to_owned()) },
            Self::Remote(request) => {
                let url = section(source, "repoURL");
                let fetched = job.session.sources.get(&request).or_at(url.at).map_err(|problem| match request {
                    Request::Git { .. } if !job.is_own_remote(url.text()) => problem
                        .hint("if that is this repository, pass --source URL=. or set `sources` in .overlens.yaml"),
                    _ => problem,
                })?;
                let revision = fetched.name.rsplit('@').next().map(String::from);
                SourceTree { revision, ..tree(fetched.path) }
            }
        })
    }
}

impl SourceTree {
    /// The commit, or for a chart its version. For the working tree it is the commit that is checked out.
    pub fn commit(&self, job: &Job) -> String {
        match (&self.pinned, &self.revision) {
            (Some(pinned), _) => pinned.hash().to_owned(),
            (None, Some(revision)) => revision.clone(),
            (None, None) => local_commit(job, "HEAD").map(|head| head.hash().to_owned()).unwrap_or_default(),
        }
    }

    /// Where `path` leads from `dir`. One that starts with a slash starts at the top.
    pub fn join(&self, dir: &Path, path: &str) -> PathBuf {
        normalize(&path.strip_prefix('/').map_or_else(|| dir.join(path), |rest| self.root.join(rest)))
    }

    /// What is at `path`, which may not lie outside the source, through links either.
    pub fn find(&self, job: &Job, path: &Path) -> Result<Resolved> {
        let outside =
            || Problem::error(Code::OutsideRoot, format!("{} leads out of the repository", display_path(path)));
        if !path.starts_with(&self.root) {
            return Err(outside());
        }
        match resolve(job.files, path) {
            Ok(found) if found.path.starts_with(&self.root) => Ok(found),
            Ok(_) => Err(outside()),
            Err(ReadError::Missing) => Err(ReadError::Missing.problem(path).hints(similar(job, path))),
            Err(error) => Err(error.problem(path)),
        }
    }
}

/// Runs `work` on files that hold the pinned commits among `trees` too.
pub fn reading<'t, T>(job: &Job, trees: impl IntoIterator<Item = &'t SourceTree>, work: impl FnOnce(&Job) -> T) -> T {
    let commits: Vec<_> = trees.into_iter().filter_map(|tree| tree.pinned.as_deref()).collect();
    if commits.is_empty() {
        return work(job);
    }
    let everything = job.session.root.ancestors().last().unwrap_or(&job.session.root);
    let mut mounts = Mounts::default();
    mounts.mount(everything, Arc::new(job.files), everything);
    for commit in commits {
        mounts.mount(commit.root(), Arc::new(Unwatched(commit, job.files)), commit.root());
    }
    // Every read passes through the mounts to the job's own reader, which is the one that gets watched.
    work(&Job { files: &Reader::new(&mounts), ..*job })
}

fn refuse_unfilled(source: &Node, key: &str) -> Result<()> {
    let node = section(source, key);
    if !node.text().contains("{{") && !node.text().contains("<no value>") {
        return Ok(());
    }
    let mut problem = invalid(node, format!("{key} is {}, which no parameter has filled", node.text()));
    problem.code = Code::UnfilledParameter;
    Err(problem.hint("`overlens vars` on the ApplicationSet lists its parameters"))
}

/// The local folder for a URL, however either spells it.
fn mapped(job: &Job, identity: &str) -> Result<Option<(PathBuf, Option<String>)>> {
    let names = job.session.flags.sources.keys().chain(job.settings.sources.keys());
    let fitting: Vec<_> = names.filter(|name| repository_identity(name) == identity).map(String::as_str).collect();
    job.mapped_folder(&fitting)
}

/// Whether the working tree stands for a revision: the default branch, or the one that is being worked on.
fn is_checked_out(job: &Job, revision: &str) -> bool {
    let branch = revision.strip_prefix("refs/heads/").unwrap_or(revision);
    if matches!(branch, "" | "HEAD") {
        return true;
    }
    let git = GitDirs::of(&Disk, &job.session.root);
    let is_default = match git.read("refs/remotes/origin/HEAD").trim().strip_prefix("ref: refs/remotes/origin/") {
        Some(default) => default == branch,
        None => matches!(branch, "main" | "master"),
    };
    is_default || git.head().is_some_and(|head| head.strip_prefix("refs/heads/") == Some(branch))
}

fn local_commit(job: &Job, revision: &str) -> Option<Arc<Pinned>> {
    let root = &job.session.root;
    let commits = job.session.cache::<Commits>();
    let kept = Kept::get(job, &commits.0, revision.to_owned(), 0, |job| {
        GitDirs::of(job.files, root).watch(revision);
        GitDirs::of(job.files, root).watch(&format!("origin/{revision}"));
        let mut names = vec![revision.to_owned(), format!("origin/{revision}")];
        if is_range(revision) {
            let tags = Revision::references(root);
            names = range(revision).highest(tags.iter().map(String::as_str))?.into_iter().map(String::from).collect();
        }
        let found = names.iter().find_map(|name| Pinned::open(root, name).ok());
        found.map(Arc::new).ok_or_else(|| Problem::error(Code::UnknownRef, format!("git does not have {revision}")))
    });
    kept.used_by(job).ok().cloned()
}

fn range(revision: &str) -> VersionRange {
    VersionRange::new(revision, VersionRules::Helm)
}

fn is_range(revision: &str) -> bool {
    revision.contains(['*', '<', '>', '^', '~', '=']) || revision.ends_with(".x")
}

fn request(url: &str, revision: &str) -> Request {
    if url.starts_with("oci://") {
        let reference = match revision {
            "" => OciRef::Tag("latest".into()),
            _ if revision.starts_with("sha256:") => OciRef::Digest(revision.into()),
            _ if is_range(revision) => OciRef::Semver { range: range(revision), filter: None },
            _ => OciRef::Tag(revision.into()),
        };
        return Request::Oci { url: url.into(), reference, layer: Layer::Extract(None), insecure: false };
    }
    let reference = match revision {
        "" | "HEAD" => GitRef::Head,
        _ if is_range(revision) => GitRef::Semver(range(revision)),
        _ => GitRef::Revision(revision.into()),
    };
    Request::Git { url: url.into(), reference, submodules: true }
}

/// A hint about the first part of `path` that is not there.
fn similar(job: &Job, path: &Path) -> Option<String> {
    let missing = path.ancestors().take_while(|level| job.files.entry(level) == Entry::Missing).last()?;
    let siblings = job.files.list(missing.parent()?).ok()?;
    let name = missing.file_name()?.to_string_lossy();
    Some(match nearest(&name, siblings.iter().map(|(sibling, _)| sibling.to_string_lossy())).first() {
        Some(near) => format!("did you mean {near} for {name}?"),
        None => format!("{} has no {name}", display_path(missing.parent()?)),
    })
}
