//! Runs one piece of work on several of rayon's threads at once.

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
    match count {
        1 => work(0),
        _ => rayon::in_place_scope(|scope| spread(scope, 0, count, &work)),
    }
}
