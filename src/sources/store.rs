//! The one door to remote sources: the policy, and each download only once.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::{Mutex, RwLock};
use rustc_hash::FxHashMap;

use super::cache::{self, Cache, Record, Workplace};
use super::{Layer, Request, archive, chart, git, oci};
use crate::trace::{Code, Need, Problem, Result, escape_controls, name_tree};

const DEFAULT_PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Policy {
    /// Answer from the cache alone.
    #[default]
    Offline,
    /// Download what the cache lacks.
    Fetch,
    /// Also ask again, once each, where moving refs point.
    Refresh,
}

/// News of a download. `source` is as in [`Need::Fetch`]; all text is safe to print.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Progress {
    Started {
        source: String,
    },
    /// Such as `Receiving objects: 40%`.
    Working {
        source: String,
        detail: String,
    },
    Finished {
        source: String,
        revision: String,
        changed: bool,
        /// What was wrong with it, though the real tools go on.
        warnings: Vec<String>,
    },
    Failed {
        source: String,
    },
}

/// A download on disk. It never changes: a newer revision gets a new path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fetched {
    /// A folder, or the file of a [`Request::File`]. It is free of links.
    pub path: PathBuf,
    /// `repository@revision`, as places show it.
    pub name: String,
    /// The commit or digest in hex, where it is known.
    pub hash: Option<String>,
    revision: String,
}

type Listener = Arc<dyn Fn(Progress) + Send + Sync>;

/// The source cache, shared by all targets and threads. The default has no cache and fetches nothing.
#[derive(Default)]
pub struct Sources {
    cache: Option<Cache>,
    policy: RwLock<Policy>,
    /// What was downloaded or failed since downloads were last turned on, by key.
    attempts: Mutex<FxHashMap<String, Result<()>>>,
    listener: RwLock<Option<Listener>>,
    generation: AtomicU64,
}

/// What a downloader works with.
pub(super) struct Transfer<'a> {
    pub place: Workplace<'a>,
    /// How long a server may stay silent.
    pub patience: Duration,
    pub report: &'a dyn Fn(&str),
    pub warnings: RefCell<Vec<String>>,
}

impl Sources {
    /// The user's cache: OVERLENS_CACHE_DIR, or the platform's cache folder.
    pub fn new(policy: Policy) -> Self {
        Self { cache: cache::default_dir().map(|dir| Cache::new(&dir)), policy: policy.into(), ..Self::default() }
    }

    /// Turning downloads on starts a new round, in which those that failed are tried again.
    pub fn set_policy(&self, policy: Policy) {
        if policy != Policy::Offline {
            self.attempts.lock().clear();
            self.generation.fetch_add(1, Ordering::Relaxed);
        }
        *self.policy.write() = policy;
    }

    pub fn policy(&self) -> Policy {
        *self.policy.read()
    }

    pub fn may_download(&self) -> bool {
        self.policy() != Policy::Offline
    }

    /// Counts the rounds of downloads: an answer from an earlier one may be out of date.
    pub fn generation(&self) -> u64 {
        self.generation.load(Ordering::Relaxed)
    }

    /// The `sha256:...` that an image's tag names. No layer is downloaded.
    pub fn image_digest(&self, image: &str) -> Result<String> {
        Ok(self.get(&Request::image_layers(image, None, Layer::None))?.revision)
    }

    /// `listener` is called on the threads that download.
    pub fn on_progress(&self, listener: impl Fn(Progress) + Send + Sync + 'static) {
        *self.listener.write() = Some(Arc::new(listener));
    }

    /// The folder under which every [`Fetched::path`] lies.
    pub fn trees_dir(&self) -> Option<PathBuf> {
        self.cache.as_ref().map(Cache::trees)
    }

    /// The downloaded tree that holds `path`, if one does.
    pub fn tree_around(&self, path: &Path) -> Option<PathBuf> {
        let trees = self.trees_dir()?;
        Some(trees.join(path.strip_prefix(&trees).ok()?.iter().next()?))
    }

    /// Answers from the cache, downloading first if the policy allows. Every problem carries [`Need::Fetch`].
    pub fn get(&self, request: &Request) -> Result<Fetched> {
        self.get_within(request, None)
    }

    pub(super) fn get_within(&self, request: &Request, patience: Option<Duration>) -> Result<Fetched> {
        let source = escape_controls(&request.to_string()).into_owned();
        self.answer(request, &source, patience).map_err(|problem| problem.needing(Need::Fetch(source)))
    }

    pub(super) fn holds(&self, request: &Request) -> bool {
        self.cache.as_ref().is_some_and(|cache| cache.record(&cache::key(&request.identity())).is_some())
    }

    fn answer(&self, request: &Request, source: &str, patience: Option<Duration>) -> Result<Fetched> {
        let Some(cache) = &self.cache else {
            return Err(Problem::error(Code::NotFetched, format!("{source} is remote, and there is no source cache"))
                .hint("set OVERLENS_CACHE_DIR to a folder for downloads"));
        };
        let key = cache::key(&request.identity());
        let policy = *self.policy.read();
        let settled = || {
            let stale = policy == Policy::Refresh && !request.is_pinned();
            let attempt = self.attempts.lock().get(&key).cloned();
            match (cache.record(&key).filter(|record| !request.rules_out(&record.revision)), attempt) {
                (Some(record), Some(Ok(()))) => Some(Ok(record)),
                (Some(record), _) if !stale => Some(Ok(record)),
                (_, Some(Err(problem))) => Some(Err(problem)),
                _ if policy == Policy::Offline => Some(Err(not_fetched(source))),
                _ => None,
            }
        };
        let record = settled().unwrap_or_else(|| {
            let place = cache.claim(&key)?;
            // Whoever held the claim before may have done the work.
            settled().unwrap_or_else(|| {
                let report = |detail: &str| {
                    self.tell(Progress::Working { source: source.into(), detail: escape_controls(detail).into() });
                };
                let transfer = Transfer {
                    place,
                    patience: patience.unwrap_or_else(configured_patience),
                    report: &report,
                    warnings: RefCell::default(),
                };
                let record = self.download(request, source, &transfer, cache.record(&key));
                self.attempts.lock().insert(key.clone(), record.clone().map(drop));
                record
            })
        })?;
        let tree = cache.tree(&record.tree);
        let path = record.file.map_or(tree.clone(), |file| tree.join(file));
        name_tree(&path, &record.name);
        Ok(Fetched { path, name: record.name, hash: record.hash, revision: record.revision })
    }

    fn download(&self, request: &Request, source: &str, transfer: &Transfer, old: Option<Record>) -> Result<Record> {
        self.tell(Progress::Started { source: source.into() });
        let address = request.address();
        let downloaded = match request {
            Request::Git { reference, submodules, .. } => git::download(transfer, &address, reference, *submodules),
            Request::File { .. } => archive::download_file(transfer, &address),
            Request::Archive { sha256, .. } => archive::download(transfer, &address, sha256.as_deref()),
            Request::Oci { reference, layer, insecure, .. } => {
                oci::download(transfer, &address, reference, layer, *insecure)
            }
            Request::Chart { name, version, access, .. } => chart::download(transfer, address, name, version, access),
        };
        let published = downloaded.and_then(|mut record| {
            record.name = escape_controls(&record.name).into();
            transfer.place.publish_record(&record).map(|()| record)
        });
        self.tell(match &published {
            Ok(record) => Progress::Finished {
                source: source.into(),
                revision: escape_controls(&record.revision).into(),
                changed: old.is_none_or(|old| old.tree != record.tree),
                warnings: transfer.warnings.take().iter().map(|text| escape_controls(text).into()).collect(),
            },
            Err(_) => Progress::Failed { source: source.into() },
        });
        published.map_err(|mut problem| {
            problem.message = format!("cannot fetch {source}: {}", problem.message);
            problem
        })
    }

    fn tell(&self, progress: Progress) {
        let listener = self.listener.read().clone();
        if let Some(listener) = listener {
            listener(progress);
        }
    }
}

fn not_fetched(source: &str) -> Problem {
    Problem::error(Code::NotFetched, format!("{source} is not fetched yet"))
        .hint("run `overlens fetch`, or pass --fetch")
}

fn configured_patience() -> Duration {
    let seconds = std::env::var("OVERLENS_FETCH_TIMEOUT").ok().and_then(|text| text.parse::<u32>().ok());
    seconds.filter(|seconds| *seconds > 0).map_or(DEFAULT_PATIENCE, |seconds| Duration::from_secs(seconds.into()))
}

/// A download that went wrong, said so that it can follow "cannot fetch SOURCE:".
pub(super) fn failed(reason: impl Into<String>) -> Problem {
    Problem::error(Code::FetchFailed, reason)
}

pub(super) fn stalled(patience: Duration) -> Problem {
    Problem::error(Code::FetchTimeout, format!("the server sent nothing for {patience:?}"))
        .hint("try again, or set OVERLENS_FETCH_TIMEOUT to more seconds")
}

/// The source exists, but `wanted`, such as "tag v3", does not.
pub(super) fn no_such_ref<'a>(kind: &str, wanted: &str, known: impl IntoIterator<Item = &'a str>) -> Problem {
    let known: Vec<_> = known.into_iter().collect();
    let mut near = crate::trace::nearest(wanted, known.iter().copied());
    if near.is_empty() {
        near = known.into_iter().rev().take(5).collect();
    }
    let hint = (!near.is_empty()).then(|| format!("it has {}", near.join(", ")));
    Problem::error(Code::RefMissing, format!("it has no {kind} {wanted}")).hints(hint)
}
