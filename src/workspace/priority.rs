//! Threads for work that nobody is waiting for, so that a save or a key gets the cores at once.

use std::sync::LazyLock;

use rayon::{ThreadPool, ThreadPoolBuilder};

pub(super) const STACK_BYTES: usize = 32 << 20;

static POOL: LazyLock<Option<ThreadPool>> =
    LazyLock::new(|| ThreadPoolBuilder::new().stack_size(STACK_BYTES).start_handler(|_| give_way()).build().ok());

/// Runs `work`, and all that it does in parallel, on threads that yield to the rest.
pub fn at_leisure<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let Some(pool) = &*POOL else { return work() };
    let result = pool.install(work);
    release_memory(pool);
    result
}

/// Gives back to the system what a pool's threads have freed. The allocator does so only while a thread is busy.
pub(super) fn release_memory(pool: &ThreadPool) {
    pool.spawn_broadcast(|_| mimalloc::collect(true));
}

/// Only on Linux does a thread have a priority of its own. Tests run side by side, and would starve it.
pub(super) fn give_way() {
    #[cfg(all(target_os = "linux", not(test)))]
    let _best_effort = rustix::process::nice(8);
}
