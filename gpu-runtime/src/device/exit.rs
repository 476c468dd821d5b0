//! Finishes queued work before the process ends, since some drivers crash otherwise.

use super::Device;
use crate::backend::is_windows;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

struct FinishOnDrop;

impl Drop for FinishOnDrop {
    fn drop(&mut self) {
        finish_all();
    }
}

extern "C" fn finish_all() {
    for device in Device::all().into_iter().filter(|it| !it.is_inherited()) {
        if let Err(error) = device.backend().finish() {
            log::warn!("{}: {error}", device.name());
        }
    }
}

/// To be called by a thread that leaves work queued. On Windows a wait at exit may never end,
/// so there it does nothing.
pub fn finish_at_exit() {
    if is_windows() {
        return;
    }
    // A thread's destructors run ahead of the exit handlers that a driver may add at any time.
    thread_local!(static GUARD: FinishOnDrop = const { FinishOnDrop });
    let _ = GUARD.try_with(|_| ());
    // This covers the threads that are still running then.
    static HAS_HANDLER: AtomicBool = AtomicBool::new(false);
    if !HAS_HANDLER.load(Relaxed) && !HAS_HANDLER.swap(true, Relaxed) {
        // SAFETY: `atexit` only stores the function.
        unsafe { libc::atexit(finish_all) };
    }
}
