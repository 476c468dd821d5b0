//! Runs one piece of work on several of rayon's threads at once.

use super::{PerProcess, Process, TryOnce};
use crate::{Error, Result};
use rayon::{ThreadPool, ThreadPoolBuilder};

/// In a forked child, a pool in place of rayon's own, whose threads may have stayed with the parent.
fn pool_of_child() -> Result<Option<&'static ThreadPool>> {
    static POOL: PerProcess<TryOnce<ThreadPool>> = PerProcess::new(TryOnce::new());
    let start = || {
        ThreadPoolBuilder::new()
            .build()
            .map_err(|error| Error::out_of_memory(format_args!("no thread can start: {error}")))
    };
    Process::current().is_forked().then(|| POOL.get().get(start)).transpose()
}

/// Runs work that uses rayon's parallel iterators.
pub fn with_threads(work: impl FnOnce() -> Result<()> + Send) -> Result<()> {
    match pool_of_child()? {
        Some(pool) => pool.install(work),
        None => work(),
    }
}

/// Calls `work` with each number below `count`, with 0 on the calling thread. A call may start
/// only when the others have ended, so none may wait for another.
pub fn fan_out(count: usize, work: impl Fn(usize) + Sync) {
    // Each thread wakes two more, since waking one takes as long as a small launch.
    fn spread<'a>(
        scope: &rayon::Scope<'a>,
        number: usize,
        count: usize,
        work: &'a (impl Fn(usize) + Sync),
    ) {
        for next in (2 * number + 1..count).take(2) {
            scope.spawn(move |scope| spread(scope, next, count, work));
        }
        work(number);
    }
    match (count > 1).then(pool_of_child) {
        Some(Ok(None)) => rayon::in_place_scope(|scope| spread(scope, 0, count, &work)),
        Some(Ok(Some(pool))) => pool.in_place_scope(|scope| spread(scope, 0, count, &work)),
        Some(Err(_)) | None => (0..count).for_each(work),
    }
}
