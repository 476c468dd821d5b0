//! Keeps the process from ending under a driver that is at work, which crashes some of them.
//!
//! None of this is done on Windows. There the destructors of threads, and a library's exit
//! handlers, hold the loader's lock, under which a wait for the driver may never end; and the
//! driver's threads are stopped before it is unloaded.

use crate::sync::PerProcess;
use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

/// How long the end of the process is put off for other threads' builds and waits.
const PATIENCE: Duration = Duration::from_secs(5);

static BUSY_THREADS: PerProcess<AtomicUsize> = PerProcess::new(AtomicUsize::new(0));
static IS_ENDING: AtomicBool = AtomicBool::new(false);
thread_local!(static IS_ENDING_HERE: Cell<bool> = const { Cell::new(false) });

extern "C" fn wait_for_busy_threads() {
    if IS_ENDING_HERE.replace(true) {
        return;
    }
    IS_ENDING.store(true, SeqCst);
    let start = Instant::now();
    while BUSY_THREADS.get().load(SeqCst) > 0 && start.elapsed() < PATIENCE {
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// Makes the end of the process wait for [`busy`] threads. The latest exit handler runs first, so
/// this is called again whenever a driver may have added some of its own.
pub fn guard_exit() {
    static CALLS: AtomicUsize = AtomicUsize::new(0);
    if !is_windows() && CALLS.fetch_add(1, SeqCst) < 16 {
        // SAFETY: `atexit` only stores the function.
        unsafe { libc::atexit(wait_for_busy_threads) };
    }
}

/// Makes a long call to a driver. If the process is ending, the thread stops before or after it.
pub fn busy<T>(call: impl FnOnce() -> T) -> T {
    let must_stop = || IS_ENDING.load(SeqCst) && !IS_ENDING_HERE.get();
    BUSY_THREADS.get().fetch_add(1, SeqCst);
    let result = (!must_stop()).then(call);
    BUSY_THREADS.get().fetch_sub(1, SeqCst);
    match result {
        Some(result) if !must_stop() => result,
        _ => loop {
            std::thread::park();
        },
    }
}

pub fn is_windows() -> bool {
    #[cfg(feature = "testing")]
    if crate::hooks::pretends_windows() {
        return true;
    }
    cfg!(windows)
}
