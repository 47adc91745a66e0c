//! What `jb install` would put in `vendor/`, found without writing there.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use crate::files::{Entry, Files, normalize, read_following, resolve};
use crate::render::Job;
use crate::sources::{GitRef, Request, repository_name};
use crate::trace::{Code, Need, Place, Problem, Result, display_path};
use crate::yaml::fields::{invalid, is_true, items, section, text};
use crate::yaml::{Dialect, Node};

pub const FILE: &str = "jsonnetfile.json";
pub const VENDOR: &str = "vendor";
const LOCK_FILE: &str = "jsonnetfile.lock.json";

pub struct Bundle {
    /// By their paths in `vendor/`.
    packages: IndexMap<PathBuf, Package>,
    has_legacy_names: bool,
    /// Whether a lock lists every package, so that one that is not fetched hides no others.
    is_locked: bool,
}

struct Package {
    /// The short name that older imports use.
    legacy_name: PathBuf,
    dir: Result<PathBuf>,
}

impl Bundle {
    /// With `is_local`, packages in git are left out.
    pub fn of(job: &Job, project: &Path, is_local: bool) -> Result<Self> {
        let file = read(job, &project.join(FILE))?;
        let lock = read(job, &project.join(LOCK_FILE))?;
        let mut locked = IndexMap::new();
        for dependency in items(&lock, "dependencies") {
            locked.insert(name_of(dependency, project)?, dependency);
        }
        let whole = file.at.map(|at| Place::whole_file(at.file));
        let mut installer = Installer { job, project, whole, locked, is_local, packages: IndexMap::new() };
        installer.install(&file, project)?;
        installer.install(&lock, project)?;
        Ok(Self {
            is_locked: !installer.locked.is_empty(),
            packages: installer.packages,
            has_legacy_names: file.get("legacyImports").is_none() || is_true(&file, "legacyImports"),
        })
    }

    /// The file that would be at this path in `vendor/`. The error is that of a package that may have it.
    pub fn find(&self, job: &Job, path: &Path) -> Result<Option<PathBuf>> {
        let by_name = self.packages.iter().filter(|(name, _)| path.starts_with(name));
        let mut by_legacy_name = self.packages.values().map(|package| (&package.legacy_name, package));
        let holder = by_name
            .max_by_key(|(name, _)| name.as_os_str().len())
            .or_else(|| by_legacy_name.find(|(name, _)| self.has_legacy_names && path.starts_with(name)));
        let Some((name, package)) = holder else {
            let hiding = self.packages.values().find_map(|package| package.dir.as_ref().err());
            return hiding.filter(|_| !self.is_locked).map_or(Ok(None), |problem| Err(problem.clone()));
        };
        let file = package.dir.clone()?.join(path.strip_prefix(name).unwrap_or(path));
        Ok(resolve(job.files, &file).ok().filter(|found| found.entry != Entry::Dir).map(|found| found.path))
    }
}

struct Installer<'a> {
    job: &'a Job<'a>,
    project: &'a Path,
    /// The project's own list.
    whole: Option<Place>,
    locked: IndexMap<PathBuf, &'a Node>,
    is_local: bool,
    packages: IndexMap<PathBuf, Package>,
}

impl Installer<'_> {
    /// The dependencies in a file of `dir`, and then theirs. The first to ask for a package decides its version.
    fn install(&mut self, file: &Node, dir: &Path) -> Result<()> {
        let mut with_own_dependencies = Vec::new();
        for asked in items(file, "dependencies") {
            let name = name_of(asked, dir)?;
            let directory = asked.dig(&["source", "local", "directory"]);
            if self.packages.contains_key(&name) || (self.is_local && directory.is_none()) {
                continue;
            }
            let dependency = self.locked.get(&name).copied().unwrap_or(asked);
            let vendored = self.project.join(VENDOR).join(&name);
            let found = match directory {
                Some(directory) => Ok(normalize(&dir.join(directory.text()))),
                None if self.job.files.entry(&vendored) == Entry::Dir => Ok(vendored),
                None => self.check_out(dependency),
            };
            with_own_dependencies.extend(found.clone().ok().filter(|_| !is_true(asked, "single")));
            let legacy_name =
                text(dependency, "name").map_or(name.file_name().unwrap_or_default(), AsRef::as_ref).into();
            self.packages.insert(name, Package { legacy_name, dir: found });
        }
        with_own_dependencies.iter().try_for_each(|dir| self.install(&read(self.job, &dir.join(FILE))?, dir))
    }

    fn check_out(&self, dependency: &Node) -> Result<PathBuf> {
        let git = section(section(dependency, "source"), "git");
        let reference = text(dependency, "version").map_or(GitRef::Head, |version| GitRef::Revision(version.into()));
        let request = Request::Git { url: git.text_at(&["remote"]).into(), reference, submodules: false };
        match self.job.session.sources.get(&request) {
            Ok(fetched) => Ok(fetched.path.join(subfolder(git))),
            Err(problem) if problem.code == Code::NotFetched => Err(self.waiting(problem)),
            Err(problem) => Err(problem.at(git.at)),
        }
    }

    /// All packages that are not fetched share one problem, so that it is reported once.
    fn waiting(&self, mut problem: Problem) -> Problem {
        let mut earlier = self.packages.values().filter_map(|package| package.dir.as_ref().err());
        if let Some(first) = earlier.find(|problem| problem.code == Code::NotFetched) {
            return first.clone();
        }
        let all = format!("the dependencies in {}", display_path(&self.project.join(FILE)));
        problem.message = format!("{all} are not fetched yet");
        problem.at(self.whole).needing(Need::Fetch(all))
    }
}

/// A file that is missing or empty lists nothing.
fn read(job: &Job, path: &Path) -> Result<Node> {
    let mut root = None;
    if job.files.entry(path) != Entry::Missing {
        root = job.documents(&read_following(job.files, path)?, Dialect::Standard)?.first().cloned();
    }
    Ok(root.unwrap_or_else(|| Node::null(None)))
}

/// A dependency's path in `vendor/`.
fn name_of(dependency: &Node, dir: &Path) -> Result<PathBuf> {
    let source = section(dependency, "source");
    let git = section(source, "git");
    match (text(git, "remote"), source.dig(&["local", "directory"])) {
        (Some(remote), _) => Ok(normalize(&Path::new(&repository_name(remote)).join(subfolder(git)))),
        (None, Some(directory)) => Ok(normalize(&dir.join(directory.text())).file_name().unwrap_or_default().into()),
        (None, None) => Err(invalid(dependency, "this dependency has no source")
            .hint("give it source.git.remote or source.local.directory")),
    }
}

/// It cannot lead out of the repository.
fn subfolder(git: &Node) -> PathBuf {
    normalize(&Path::new("/").join(git.text_at(&["subdir"]))).iter().skip(1).collect()
}
