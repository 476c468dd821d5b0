//! Records the launches that a thread makes, wherever in its code they are.

use super::{Probe, Profile, Recorder};
use std::cell::{Cell, RefCell};
use std::rc::Rc;

thread_local! {
    static RECORDER: RefCell<Option<Rc<Recorder>>> = const { RefCell::new(None) };
    /// Has no destructor, so that a launch can ask cheaply, and at any time.
    static IS_RECORDING: Cell<bool> = const { Cell::new(false) };
}

/// Puts back the recorder that the thread had, even after a panic.
struct Outer(Option<Rc<Recorder>>);

impl Drop for Outer {
    fn drop(&mut self) {
        IS_RECORDING.set(self.0.is_some());
        RECORDER.set(self.0.take());
    }
}

impl Profile {
    /// Runs `work`, and measures the launches and algorithms that it queues or runs on this thread.
    ///
    /// There is a row for each kernel and device. Each launch is waited for, so the kernels' times
    /// are true and the whole takes longer. Plans, and launches with a profile of their own, are left out.
    ///
    /// ```
    /// use gpu_runtime::{Profile, prelude::*};
    ///
    /// let mut v = Buffer::<u32>::zeroed(&Device::preferred()?, 1000)?;
    /// let (queued, profile) = Profile::record(|| (0..3).try_for_each(|_| gpu!(|i| v[i] += 1).over(1000).enqueue()));
    /// queued?;
    /// assert_eq!(profile.tasks()[0].launches, 3);
    /// # Ok::<(), gpu_runtime::Error>(())
    /// ```
    pub fn record<R>(work: impl FnOnce() -> R) -> (R, Self) {
        let recorder = Rc::new(Recorder::new([]));
        let _outer = Outer(RECORDER.replace(Some(Rc::clone(&recorder))));
        IS_RECORDING.set(true);
        (work(), recorder.finish())
    }
}

#[inline]
pub fn is_recording() -> bool {
    IS_RECORDING.get()
}

/// Gives `work` the probe for a task of this name, which is off unless the thread is recording.
pub fn probed<R>(name: impl FnOnce() -> String, work: impl FnOnce(Probe) -> R) -> R {
    match is_recording().then(|| RECORDER.with_borrow(Clone::clone)).flatten() {
        Some(recorder) => work(Probe::new(Some(&recorder)).of_task(recorder.task(name()))),
        None => work(Probe::OFF),
    }
}
