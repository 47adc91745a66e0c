//! Source lines for the screen, without ever making a frame wait for them.

use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::background::Waker;
use crate::explain::{Excerpt, Excerpts};
use crate::render::Render;
use crate::trace::{FileId, Place};

/// Finding the secrets in a larger file can take longer than a frame.
const LARGE_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, PartialEq)]
enum Readiness {
    Unread,
    Reading,
}

/// The files of one render, as it read them. Clones share all.
#[derive(Clone)]
pub struct Lines {
    excerpts: Arc<Excerpts>,
    /// The large files that no excerpt has been taken from yet.
    large: Arc<Mutex<FxHashMap<FileId, Readiness>>>,
    waker: Waker,
}

impl Lines {
    /// Too slow for the thread that draws.
    pub fn of(render: &Render, reveal: bool, waker: &Waker) -> Self {
        let excerpts = Excerpts::new(render, reveal);
        let (large, small): (Vec<_>, Vec<_>) =
            render.reads.files().into_iter().partition(|file| file.bytes.len() > LARGE_BYTES);
        // The first excerpt works out which files hold secrets.
        if let Some(file) = small.first() {
            excerpts.around(Place::new(file.id, 1, 1), 0, 0);
        }
        let large = large.into_iter().map(|file| (file.id, Readiness::Unread)).collect();
        Self { excerpts: Arc::new(excerpts), large: Arc::new(Mutex::new(large)), waker: waker.clone() }
    }

    /// `None` while a large file is being read, after which the loop is woken.
    pub fn around(&self, place: Place) -> Option<Excerpt> {
        let place = Some(place).filter(|place| place.known_line().is_some())?;
        let was = self.large.lock().get_mut(&place.file).map(|state| std::mem::replace(state, Readiness::Reading));
        if was == Some(Readiness::Unread) {
            let lines = self.clone();
            std::thread::spawn(move || {
                lines.excerpts.around(place, 0, 0);
                lines.large.lock().remove(&place.file);
                lines.waker.wake();
            });
        }
        if was.is_some() { None } else { self.excerpts.around(place, 2, 3) }
    }
}
