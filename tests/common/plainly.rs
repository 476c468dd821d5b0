//! Runs the oracle, which may panic.

use std::panic::{AssertUnwindSafe, catch_unwind};

/// The value of plain Rust, or the message that it panics with, which is not printed.
pub fn plainly<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    thread_local!(static IS_EXPECTED: std::cell::Cell<bool> = const { std::cell::Cell::new(false) });
    static QUIETEN: std::sync::Once = std::sync::Once::new();
    QUIETEN.call_once(|| {
        let usual = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            if !IS_EXPECTED.get() {
                usual(panic)
            }
        }));
    });
    IS_EXPECTED.set(true);
    let outcome = catch_unwind(AssertUnwindSafe(work));
    IS_EXPECTED.set(false);
    outcome.map_err(|payload| match payload.downcast::<String>() {
        Ok(text) => *text,
        Err(payload) => payload.downcast_ref::<&str>().unwrap().to_string(),
    })
}
