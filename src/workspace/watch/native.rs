//! The system's own file events.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crossbeam_channel::Sender;
use notify::{Config, ErrorKind, EventKindMask, PathOp, RecommendedWatcher, Watcher};
use rustc_hash::FxHashSet;

use super::{Cue, at_or_below};
use crate::files::{Disk, Entry, Files};
use crate::trace::shared_path;

const INOTIFY: bool = cfg!(any(target_os = "linux", target_os = "android"));
pub(super) const REPORTS_CLOSING: bool = INOTIFY;
/// How often to try again when folders come and go while they are being watched.
const ATTEMPTS: usize = 16;

pub type Connect = fn(Sender<Cue>) -> notify::Result<Box<dyn Watcher>>;

pub fn connect(cues: Sender<Cue>) -> notify::Result<Box<dyn Watcher>> {
    // Opening and reading are left out, or every render would cue the next.
    let config = Config::default().with_event_kinds(EventKindMask::CORE | EventKindMask::ACCESS_CLOSE);
    let watcher = RecommendedWatcher::new(move |event| drop(cues.send(Cue::Event(event))), config)?;
    Ok(Box::new(watcher))
}

/// WSL mounts these with the 9P file system, where a watch succeeds and then stays silent.
#[cfg(target_os = "linux")]
fn is_windows_drive(folder: &Path) -> bool {
    const V9FS_MAGIC: rustix::fs::FsWord = 0x0102_1997;
    rustix::fs::statfs(folder).is_ok_and(|system| system.f_type == V9FS_MAGIC)
}

#[cfg(not(target_os = "linux"))]
fn is_windows_drive(_: &Path) -> bool {
    false
}

pub(super) struct Native {
    watcher: Box<dyn Watcher>,
    watched: BTreeSet<&'static Path>,
    /// Where a system watches whole trees, one watch covers the repository.
    whole_tree: Option<PathBuf>,
}

impl Native {
    /// The error says why polling has to do.
    pub fn new(connect: Connect, cues: Sender<Cue>, root: &Path) -> Result<Self, String> {
        if is_windows_drive(root) {
            return Err("this drive reports no changes that Windows programs make".into());
        }
        let watcher = connect(cues).map_err(|error| reason(&error))?;
        Ok(Self { watcher, watched: BTreeSet::new(), whole_tree: (!INOTIFY).then(|| root.to_owned()) })
    }

    /// A folder that does not exist is awaited in the nearest one above it that does.
    pub fn watch(&mut self, mut folders: FxHashSet<&Path>) -> Result<(), String> {
        for _ in 0..ATTEMPTS {
            folders.retain(|folder| !self.watched.contains(self.covering(folder)));
            let nearest = folders
                .iter()
                .filter_map(|folder| self.covering(folder).ancestors().find(|above| Disk.entry(above) == Entry::Dir));
            let new: BTreeSet<_> = nearest.filter(|folder| !self.watched.contains(*folder)).map(shared_path).collect();
            if new.is_empty() {
                break;
            }
            self.add(new)?;
        }
        Ok(())
    }

    /// The folders at `top` and below may be other folders now, under the same names.
    pub fn forget(&mut self, top: &Path) {
        let doubtful: Vec<_> = at_or_below(&self.watched, top).collect();
        for folder in doubtful {
            self.watched.remove(folder);
        }
    }

    fn covering<'a>(&'a self, folder: &'a Path) -> &'a Path {
        self.whole_tree.as_deref().filter(|root| folder.starts_with(root)).unwrap_or(folder)
    }

    fn add(&mut self, folders: BTreeSet<&'static Path>) -> Result<(), String> {
        let operation = |folder: &&Path| match &self.whole_tree {
            Some(root) if root == folder => PathOp::watch_recursive(folder),
            _ => PathOp::watch_non_recursive(folder),
        };
        let mut operations: Vec<_> = folders.iter().map(operation).collect();
        self.watched.extend(folders);
        while let Err(failure) = self.watcher.update_paths(operations) {
            match (&failure.source.kind, &failure.origin) {
                (ErrorKind::PathNotFound, Some(gone)) => drop(self.watched.remove(gone.as_path())),
                (ErrorKind::Io(error), Some(folder)) if is_about_one_folder(error) => {
                    if Disk.entry(folder.as_path()) != Entry::Dir {
                        self.watched.remove(folder.as_path());
                    }
                }
                _ => return Err(reason(&failure.source)),
            }
            operations = failure.remaining;
        }
        Ok(())
    }
}

fn is_about_one_folder(error: &std::io::Error) -> bool {
    use std::io::ErrorKind::{NotADirectory, NotFound, PermissionDenied};
    matches!(error.kind(), NotFound | NotADirectory | PermissionDenied)
}

fn reason(error: &notify::Error) -> String {
    match &error.kind {
        ErrorKind::MaxFilesWatch if INOTIFY => "no file watches are left; raise fs.inotify.max_user_watches".into(),
        ErrorKind::MaxFilesWatch => "no file watches are left".into(),
        _ => format!("file events are not available: {error}"),
    }
}
