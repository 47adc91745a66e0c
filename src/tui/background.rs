//! Work for the screen that may take longer than a frame. One job runs, and only the newest waits.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, unbounded};

use crate::trace::Cancel;
use crate::workspace::at_leisure;

/// Most jobs end within this, and waiting for them saves drawing a frame without their result.
const GRACE: Duration = Duration::from_millis(2);
/// How long work that can wait leaves the cores to the renders and diffs of a save.
const LULL: Duration = Duration::from_millis(if cfg!(test) { 0 } else { 200 });

/// Wakes the loop from another thread.
#[derive(Clone)]
pub struct Waker(Arc<dyn Fn() + Send + Sync>);

impl Waker {
    pub fn new(wake: impl Fn() + Send + Sync + 'static) -> Self {
        Self(Arc::new(wake))
    }

    pub fn wake(&self) {
        self.0();
    }
}

struct Queued<T> {
    work: Box<dyn FnOnce(&Cancel) -> T + Send>,
    delay: Duration,
    cancel: Cancel,
    reply: Sender<T>,
}

pub struct Background<T> {
    jobs: Sender<Queued<T>>,
    /// The newest job until its result is taken, and until when it is worth waiting for.
    awaited: Option<(Cancel, Receiver<T>, Instant)>,
}

impl<T: Send + 'static> Background<T> {
    pub fn new(waker: &Waker) -> Self {
        let (jobs, queue) = unbounded::<Queued<T>>();
        let waker = waker.clone();
        std::thread::spawn(move || {
            while let Ok(mut job) = queue.recv() {
                while let Ok(newer) = queue.recv_timeout(job.delay) {
                    job = newer;
                }
                let Queued { work, cancel, reply, .. } = job;
                // The reply is dropped after a panic too, so that nobody waits for it.
                if !cancel.is_cancelled() {
                    let _ = catch_unwind(AssertUnwindSafe(move || reply.send(work(&cancel))));
                    waker.wake();
                }
            }
        });
        Self { jobs, awaited: None }
    }

    /// Replaces any job that has not given its result yet.
    pub fn start(&mut self, work: impl FnOnce(&Cancel) -> T + Send + 'static) {
        self.send(Box::new(work), Duration::ZERO, GRACE);
    }

    /// For work that a save makes due and that would take a core from its diff.
    pub fn start_behind_diff(&mut self, work: impl FnOnce(&Cancel) -> T + Send + 'static) {
        self.send(Box::new(work), LULL / 10, Duration::ZERO);
    }

    pub fn start_after_lull(&mut self, work: impl FnOnce(&Cancel) -> T + Send + 'static) {
        self.send(Box::new(|cancel| at_leisure(|| work(cancel))), LULL, Duration::ZERO);
    }

    fn send(&mut self, work: Box<dyn FnOnce(&Cancel) -> T + Send>, delay: Duration, grace: Duration) {
        self.stop();
        let (cancel, (reply, result)) = (Cancel::default(), unbounded());
        let _ = self.jobs.send(Queued { work, delay, cancel: cancel.clone(), reply });
        self.awaited = Some((cancel, result, Instant::now() + grace));
    }

    pub fn stop(&mut self) {
        if let Some((cancel, ..)) = self.awaited.take() {
            cancel.cancel();
        }
    }

    /// The newest job's result, once.
    pub fn take(&mut self) -> Option<T> {
        let (_, reply, deadline) = self.awaited.as_ref()?;
        let result = reply.recv_deadline(*deadline);
        if !result.as_ref().is_err_and(|error| error.is_timeout()) {
            self.awaited = None;
        }
        result.ok()
    }

    pub fn is_busy(&self) -> bool {
        self.awaited.is_some()
    }
}

/// Whether both are the very same value, or both nothing.
pub fn same<T>(a: Option<&Arc<T>>, b: Option<&Arc<T>>) -> bool {
    a.map(Arc::as_ptr) == b.map(Arc::as_ptr)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_newest_result_arrives_and_a_panic_is_survived() {
        let (woken, wakes) = unbounded();
        let mut work = Background::new(&Waker::new(move || woken.send(()).unwrap_or_default()));
        let finish = |work: &mut Background<u8>| loop {
            match work.take() {
                None if work.is_busy() => wakes.recv().unwrap(),
                result => break result,
            }
        };
        work.start(|_| std::panic::resume_unwind(Box::new(())));
        assert_eq!(finish(&mut work), None);
        work.start(|_| 1);
        work.start(|_| 2);
        assert_eq!((finish(&mut work), work.take()), (Some(2), None));
    }
}
