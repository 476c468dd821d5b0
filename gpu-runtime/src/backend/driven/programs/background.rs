//! Runs builds that no launch waits for, a few at a time.
#![deny(unsafe_code)]

use crate::backend::is_windows;
use crate::lock;
use crate::sync::PerProcess;
use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Condvar, Mutex, PoisonError};
use std::thread;

/// A driver's compiler runs on the caller's stack, and expects a main thread's.
const STACK_BYTES: usize = 16 << 20;
/// Each build holds a compiler's memory, of tens of megabytes.
const MOST_THREADS: usize = 4;

/// The builds of all devices.
static ALL: PerProcess<Builds> = PerProcess::new(Builds::new());
static QUEUE: PerProcess<Mutex<Queue>> =
    PerProcess::new(Mutex::new(Queue { waiting: VecDeque::new(), threads: 0 }));

/// Whether the process is waiting to end, so that no further build should start.
static IS_ENDING: AtomicBool = AtomicBool::new(false);

type Build = Box<dyn FnOnce() + Send>;

#[derive(Default)]
struct Queue {
    /// The oldest first.
    waiting: VecDeque<Build>,
    threads: usize,
}

/// Runs a build, and then those that are waiting.
fn work(first: Build) {
    let mut next = Some(first);
    while let Some(build) = next {
        if catch_unwind(AssertUnwindSafe(build)).is_err() {
            log::error!("a build in the background has panicked");
        }
        let mut queue = lock(QUEUE.get());
        if IS_ENDING.load(Ordering::Relaxed) {
            queue.waiting.clear();
        }
        next = queue.waiting.pop_front();
        queue.threads -= usize::from(next.is_none());
    }
}

/// Counts the builds that are waiting or under way.
#[derive(Default)]
pub struct Builds {
    count: Mutex<usize>,
    ended: Condvar,
}

/// One build, until it ends in any way.
struct Counted(&'static Builds);

impl Counted {
    fn new(builds: &'static Builds) -> Self {
        *lock(&builds.count) += 1;
        Self(builds)
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        *lock(&self.0.count) -= 1;
        self.0.ended.notify_all();
    }
}

/// The main thread's destructors run ahead of the exit handlers that take a compiler apart. The
/// wait also lets a short program leave its builds in the cache.
struct WaitOnDrop;

impl Drop for WaitOnDrop {
    fn drop(&mut self) {
        IS_ENDING.store(true, Ordering::Relaxed);
        ALL.get().wait();
    }
}

impl Builds {
    pub const fn new() -> Self {
        Self { count: Mutex::new(0), ended: Condvar::new() }
    }

    /// Builds take at most half of the cores, and the rest wait their turn.
    pub fn start(&'static self, build: impl FnOnce() + Send + 'static) -> std::io::Result<()> {
        if !is_windows() && thread::current().name() == Some("main") {
            thread_local!(static GUARD: WaitOnDrop = const { WaitOnDrop });
            let _ = GUARD.try_with(|_| ());
        }
        let counted = [self, ALL.get()].map(Counted::new);
        let build = Box::new(move || {
            build();
            drop(counted)
        });
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let mut queue = lock(QUEUE.get());
        if queue.threads >= (cores / 2).clamp(1, MOST_THREADS) {
            queue.waiting.push_back(build);
            return Ok(());
        }
        let thread =
            thread::Builder::new().name("gpu-runtime build".to_owned()).stack_size(STACK_BYTES);
        thread.spawn(|| work(build)).map(|_| queue.threads += 1)
    }

    pub fn are_under_way(&self) -> bool {
        *lock(&self.count) > 0
    }

    pub fn wait(&self) {
        drop(
            self.ended
                .wait_while(lock(&self.count), |count| *count > 0)
                .unwrap_or_else(PoisonError::into_inner),
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::HashSet;
    use std::sync::RwLock;

    #[test]
    fn many_builds_share_a_few_threads_and_all_run_despite_a_panic() {
        static BUILDS: Builds = Builds::new();
        static GATE: RwLock<()> = RwLock::new(());
        static RAN_ON: Mutex<Vec<thread::ThreadId>> = Mutex::new(Vec::new());
        let closed = GATE.write();
        for number in 0..40 {
            let build = move || {
                drop(GATE.read());
                lock(&RAN_ON).push(thread::current().id());
                assert!(number >= MOST_THREADS, "a planned failure");
            };
            BUILDS.start(build).unwrap();
        }
        drop(closed);
        BUILDS.wait();
        let ran_on = lock(&RAN_ON);
        assert_eq!(ran_on.len(), 40);
        assert!(HashSet::<_>::from_iter(&*ran_on).len() <= MOST_THREADS);
    }
}
