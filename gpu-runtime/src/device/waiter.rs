//! Futures of a device's work, which need no particular executor.
#![deny(unsafe_code)]

use super::{Device, finish_at_exit};
use crate::sync::ProcessBound;
use crate::{Error, Result, lock};
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};

/// What a device's waiter will find, as a future of a `T`. It owns the work that is left to do, so
/// dropping it frees all that the work holds.
pub struct Pending<Found, T> {
    stage: Stage<Found>,
    /// Runs in the poll that ends the future, since only then has the user been given anything.
    deliver: fn(Found) -> Result<T>,
}

enum Stage<Found> {
    Ready(Option<Result<Found>>),
    Waiting(ProcessBound<Arc<Mutex<Shared<Found>>>>),
}

struct Shared<Found> {
    work: Option<Box<dyn FnOnce() -> Result<Found> + Send>>,
    found: Option<Result<Found>>,
    waker: Option<Waker>,
}

/// It is a pool, so that its large copies do not need the threads that may be waiting for them.
fn start_waiter() -> Result<rayon::ThreadPool> {
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(1)
        .thread_name(|_| "gpu-runtime wait".to_owned());
    let pool = pool.panic_handler(|_| log::error!("the waker of a future has panicked")).build();
    pool.map_err(|error| Error::out_of_memory(format_args!("no thread can start to wait: {error}")))
}

impl<Found: Send + 'static, T> Pending<Found, T> {
    pub fn ready(found: Result<Found>, deliver: fn(Found) -> Result<T>) -> Self {
        Self { stage: Stage::Ready(Some(found)), deliver }
    }

    /// What `work` finds once the device has run what is queued.
    pub fn after_queue(
        device: &Device,
        work: impl FnOnce() -> Result<Found> + Send + 'static,
        deliver: fn(Found) -> Result<T>,
    ) -> Self {
        let backend = device.backend();
        if !backend.queues_work() {
            return Self::ready(work(), deliver);
        }
        let waiter = match device.0.waiter.get(start_waiter) {
            Ok(waiter) => waiter,
            Err(error) => return Self::ready(Err(error), deliver),
        };
        finish_at_exit();
        let shared = Shared { work: Some(Box::new(work)), found: None, waker: None };
        let shared = Arc::new(Mutex::new(shared));
        let future = Arc::downgrade(&shared);
        let serve = move || {
            let slept = (future.strong_count() > 0).then(|| backend.sleep_until_done())?;
            let work = lock(&*future.upgrade()?).work.take()?;
            let (found, shared) = (slept.and_then(|()| work()), future.upgrade()?);
            let mut shared = lock(&shared);
            shared.found = Some(found);
            shared.waker.take()
        };
        waiter.spawn_fifo(move || serve().into_iter().for_each(Waker::wake));
        Self { stage: Stage::Waiting(ProcessBound::new(shared)), deliver }
    }
}

impl<Found, T> Unpin for Pending<Found, T> {}

impl<Found, T> Future for Pending<Found, T> {
    type Output = Result<T>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<T>> {
        let found = match &mut self.stage {
            Stage::Ready(found) => found.take(),
            Stage::Waiting(shared) => {
                let mut shared = lock(shared.get()?);
                shared.waker = shared.found.is_none().then(|| context.waker().clone());
                shared.found.take()
            }
        };
        found.map_or(Poll::Pending, |found| Poll::Ready(found.and_then(self.deliver)))
    }
}
