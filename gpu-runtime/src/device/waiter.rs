//! Futures of a device's work, which need no particular executor.
#![deny(unsafe_code)]

use super::{Device, finish_at_exit};
use crate::{Error, ErrorKind, Result, lock};
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};

/// A result that a device's waiter will give.
pub struct Pending<T>(Arc<Mutex<Outcome<T>>>);

struct Outcome<T> {
    result: Option<Result<T>>,
    waker: Option<Waker>,
}

/// It is a pool, so that its large copies do not need the threads that may be waiting for them.
fn start_waiter() -> Result<rayon::ThreadPool> {
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(1)
        .thread_name(|_| "gpu-runtime wait".to_owned());
    let pool = pool.panic_handler(|_| log::error!("the waker of a future has panicked")).build();
    pool.map_err(|error| {
        Error::new(ErrorKind::OutOfMemory, format_args!("no thread can start to wait: {error}"))
    })
}

impl<T: Send + 'static> Pending<T> {
    pub fn ready(result: Result<T>) -> Self {
        Self(Arc::new(Mutex::new(Outcome { result: Some(result), waker: None })))
    }

    /// What `work` gives once the device has run what is queued.
    pub fn after_queue(device: &Device, work: impl FnOnce() -> Result<T> + Send + 'static) -> Self {
        let backend = device.backend();
        if !backend.queues_work() {
            return Self::ready(work());
        }
        let waiter = match device.0.waiter.get(start_waiter) {
            Ok(waiter) => waiter,
            Err(error) => return Self::ready(Err(error)),
        };
        finish_at_exit();
        let outcome = Arc::new(Mutex::new(Outcome { result: None, waker: None }));
        let pending = Self(Arc::clone(&outcome));
        waiter.spawn_fifo(move || {
            let result = backend.sleep_until_done().and_then(|()| work());
            let done = std::mem::replace(
                &mut *lock(&outcome),
                Outcome { result: Some(result), waker: None },
            );
            done.waker.into_iter().for_each(Waker::wake);
        });
        pending
    }
}

impl<T> Future for Pending<T> {
    type Output = Result<T>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<T>> {
        let mut outcome = lock(&self.0);
        outcome.result.take().map_or_else(
            || {
                outcome.waker = Some(context.waker().clone());
                Poll::Pending
            },
            Poll::Ready,
        )
    }
}
