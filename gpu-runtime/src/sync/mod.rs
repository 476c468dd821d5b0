//! Small tools for sharing data and work among threads.
#![deny(unsafe_code)]

mod fan_out;
mod fork;
mod registry;
mod try_once;

pub use fan_out::{fan_out, with_threads};
pub use fork::{PerProcess, Process, ProcessBound, inherited_driver};
pub use registry::Registry;
pub use try_once::TryOnce;

/// Nothing that is locked here is left half changed by a panic, so poisoning is ignored.
pub fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
