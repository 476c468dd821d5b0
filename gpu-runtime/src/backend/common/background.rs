//! Runs builds that no launch waits for.
#![deny(unsafe_code)]

use super::exit::is_windows;
use crate::lock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Condvar, Mutex, PoisonError};
use std::thread;

/// A driver's compiler runs on the caller's stack, and expects a main thread's.
const STACK_BYTES: usize = 16 << 20;

/// The builds of all devices.
static ALL: Builds = Builds::new();

static IS_ENDING: AtomicBool = AtomicBool::new(false);

/// Whether the process is waiting to end, so that no further build should start.
pub fn is_ending() -> bool {
    IS_ENDING.load(Ordering::Relaxed)
}

/// Counts the builds that are under way.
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
        ALL.wait();
    }
}

impl Builds {
    pub const fn new() -> Self {
        Self { count: Mutex::new(0), ended: Condvar::new() }
    }

    pub fn start(&'static self, build: impl FnOnce() + Send + 'static) -> std::io::Result<()> {
        if !is_windows() && thread::current().name() == Some("main") {
            thread_local!(static GUARD: WaitOnDrop = const { WaitOnDrop });
            let _ = GUARD.try_with(|_| ());
        }
        let counted = [self, &ALL].map(Counted::new);
        let thread =
            thread::Builder::new().name("gpu-runtime build".to_owned()).stack_size(STACK_BYTES);
        thread
            .spawn(move || {
                build();
                drop(counted)
            })
            .map(drop)
    }

    pub fn wait(&self) {
        drop(
            self.ended
                .wait_while(lock(&self.count), |count| *count > 0)
                .unwrap_or_else(PoisonError::into_inner),
        );
    }
}
