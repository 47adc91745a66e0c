//! Interned file paths, and how they are shown.

use std::fmt;
use std::num::NonZeroU32;
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use indexmap::IndexSet;
use parking_lot::RwLock;
use rustc_hash::FxHashMap;

use super::Place;

/// Set in the id of a text that lies inside another file.
const EMBEDDED: u32 = 1 << 31;

/// A file, small enough to sit on every node. Equal paths give equal ids for the life of the process.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FileId(NonZeroU32);

#[derive(Default)]
struct Interner {
    ids: FxHashMap<&'static std::ffi::OsStr, FileId>,
    paths: Vec<&'static Path>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Embedding {
    name: FileId,
    pub host: Place,
    pub indent: Option<u32>,
}

static EMBEDDINGS: LazyLock<RwLock<IndexSet<Embedding>>> = LazyLock::new(RwLock::default);
static INTERNER: LazyLock<RwLock<Interner>> = LazyLock::new(RwLock::default);
static NAMED_TREES: RwLock<Vec<(PathBuf, String)>> = RwLock::new(Vec::new());
static CURRENT_DIR: LazyLock<PathBuf> =
    LazyLock::new(|| std::env::current_dir().and_then(dunce::canonicalize).unwrap_or_default());

impl FileId {
    /// The id of an absolute path, or of a label such as `<stdin>` for text that has no file.
    pub fn new(path: impl AsRef<Path>) -> Self {
        intern(path.as_ref()).0
    }

    /// The id of a text that acts as the file `path` and is written at `host`, so that its places lie in that file.
    /// With an `indent` it is a block that starts on the next line; without, every place in it is `host` itself.
    pub fn embedded(path: impl AsRef<Path>, host: Place, indent: Option<u32>) -> Self {
        let embedding = Embedding { name: Self::new(path), host, indent };
        let index = EMBEDDINGS.write().insert_full(embedding).0;
        Self(NonZeroU32::MIN.saturating_add(index as u32) | EMBEDDED)
    }

    pub(super) fn embedding(self) -> Option<Embedding> {
        let number = self.0.get().checked_sub(EMBEDDED)?;
        Some(EMBEDDINGS.read()[number as usize - 1])
    }

    pub fn path(self) -> &'static Path {
        let named = self.embedding().map_or(self, |embedding| embedding.name);
        INTERNER.read().paths[named.0.get() as usize - 1]
    }

    /// Ids are numbered in the order in which their paths are first met.
    pub fn number(self) -> usize {
        self.0.get() as usize
    }

    /// The folder that holds the file.
    pub fn dir(self) -> &'static Path {
        self.path().parent().unwrap_or(Path::new(""))
    }
}

/// The one copy of a path that all its users share.
pub fn shared_path(path: &Path) -> &'static Path {
    intern(path).1
}

fn intern(path: &Path) -> (FileId, &'static Path) {
    if let Some((known, id)) = INTERNER.read().ids.get_key_value(path.as_os_str()) {
        return (*id, Path::new(*known));
    }
    let mut interner = INTERNER.write();
    if let Some((known, id)) = interner.ids.get_key_value(path.as_os_str()) {
        return (*id, Path::new(*known));
    }
    // Leaking is bounded by the number of distinct paths, not by the number of renders.
    let path: &'static Path = Box::leak(path.into());
    let index = u32::try_from(interner.paths.len()).unwrap_or(u32::MAX);
    let id = FileId(NonZeroU32::MIN.saturating_add(index));
    interner.paths.push(path);
    interner.ids.insert(path.as_os_str(), id);
    (id, path)
}

impl Ord for FileId {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        self.path().cmp(other.path()).then(self.0.cmp(&other.0))
    }
}

impl PartialOrd for FileId {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for FileId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&display_path(self.path()))
    }
}

impl fmt::Debug for FileId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path().fmt(f)
    }
}

/// Shows files under `root` as `name//path`, so that a fetched tree reads as its repository and revision.
pub fn name_tree(root: &Path, name: &str) {
    let mut trees = NAMED_TREES.write();
    trees.retain(|(known, _)| known != root);
    trees.push((root.to_owned(), name.to_owned()));
}

/// A path as users see it: relative to the current directory, or to the named tree that holds it.
pub fn display_path(path: &Path) -> String {
    let trees = NAMED_TREES.read();
    let named = trees
        .iter()
        .filter_map(|(root, name)| Some((path.strip_prefix(root).ok()?, name)))
        .min_by_key(|(rest, _)| rest.as_os_str().len());
    match named {
        Some((rest, name)) if rest.as_os_str().is_empty() => name.clone(),
        Some((rest, name)) => format!("{name}//{}", with_slashes(rest)),
        None => with_slashes(&relative_path(path, &CURRENT_DIR)),
    }
}

/// A path as settings and targets spell it, on Windows too.
pub fn with_slashes(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

/// The way from `base` to `path`. Paths that share nothing but the root stay absolute.
pub fn relative_path(path: &Path, base: &Path) -> PathBuf {
    let shared = path.components().zip(base.components()).take_while(|(a, b)| a == b).count();
    let depth = base.components().count();
    if shared == 0 || (shared == 1 && depth > 1 && path.has_root()) {
        return path.to_owned();
    }
    let up = std::iter::repeat_n(Component::ParentDir, depth - shared);
    let way: PathBuf = up.chain(path.components().skip(shared)).collect();
    if way.as_os_str().is_empty() { ".".into() } else { way }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn relative_paths_climb_only_inside_a_shared_folder() {
        let from = |path: &str| relative_path(Path::new(path), Path::new("/repo/a"));
        assert_eq!(from("/repo/a/x.yaml"), Path::new("x.yaml"));
        assert_eq!(from("/repo/b/x.yaml"), Path::new("../b/x.yaml"));
        assert_eq!(from("/repo/a"), Path::new("."));
        assert_eq!(from("/other/x.yaml"), Path::new("/other/x.yaml"));
        assert_eq!(from("<stdin>"), Path::new("<stdin>"));
    }

    #[test]
    fn places_in_an_embedded_text_lie_in_its_host() {
        let host = Place::new(FileId::new("app.yaml"), 10, 5);
        let place = |indent, line| Place::new(FileId::embedded("/a/k.yaml", host, indent), line, 3).to_string();
        assert_eq!(
            [place(Some(6), 2), place(Some(6), 0), place(None, 2)],
            ["app.yaml:12:9", "app.yaml:10:5", "app.yaml:10:5"]
        );
        assert_eq!(FileId::embedded("/a/k.yaml", host, None).dir(), Path::new("/a"));
    }

    #[test]
    fn files_of_a_named_tree_show_its_name() {
        name_tree(Path::new("/cache/abc"), "git.example/shop@v2");
        assert_eq!(FileId::new("/cache/abc/k8s/web.yaml").to_string(), "git.example/shop@v2//k8s/web.yaml");
    }
}
