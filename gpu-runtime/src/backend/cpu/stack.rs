//! Gives a body with large arrays a stack of its own, since its caller's may be small.
#![deny(unsafe_code)]

use crate::kernel::Instance;
use crate::{Error, Result};

/// A body with no more than this in its variables and temporaries runs on any thread.
const SMALL_BYTES: usize = 32 << 10;
/// An unoptimised build copies a value several times on its way, each time to a new place.
const COPIES: usize = 8;
/// What the runtime and the body's scalars need.
const SPARE_BYTES: usize = 2 << 20;

/// The stack that the kernel's bodies need, unless any will do.
pub fn needed(instance: &Instance) -> Option<usize> {
    let bytes = instance.private_bytes.saturating_add(instance.temporary_bytes);
    (bytes > SMALL_BYTES).then(|| bytes.saturating_mul(COPIES).saturating_add(SPARE_BYTES))
}

/// Runs `work` on up to `count` new threads, each with its number, and gives the first one's result.
/// One thread must be able to do all of the work.
pub fn on_threads<T: Send>(
    count: usize,
    bytes: usize,
    work: impl Fn(usize) -> T + Sync,
) -> Result<T> {
    let work = &work;
    std::thread::scope(|scope| {
        let spawn = |number| {
            std::thread::Builder::new().stack_size(bytes).spawn_scoped(scope, move || work(number))
        };
        let first = spawn(0).map_err(|error| {
            let message =
                format_args!("no thread with a stack of {bytes} bytes can start: {error}");
            Error::out_of_memory(message)
        })?;
        (1..count).for_each(|number| drop(spawn(number)));
        Ok(first.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

/// Runs `work` on this thread, or on another if the kernel needs a larger stack.
#[inline]
pub fn with_enough_stack<T: Send>(
    instance: &Instance,
    work: impl Fn() -> Result<T> + Sync,
) -> Result<T> {
    match needed(instance) {
        None => work(),
        Some(bytes) => on_threads(1, bytes, |_| work())?,
    }
}
