//! Watches what a driver is asked to do, or gets in its way. Each hook holds for the whole process.

use gpu_runtime::testing::{edit_sources, sabotage};
use std::sync::{Arc, Mutex, mpsc};

/// The OpenCL calls that `work` makes.
pub fn calls(work: impl FnOnce()) -> Vec<&'static str> {
    let calls = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&calls);
    sabotage(Some(Box::new(move |call| {
        log.lock().unwrap().push(call);
        0
    })));
    work();
    sabotage(None);
    std::mem::take(&mut calls.lock().unwrap())
}

pub fn count(calls: &[&str], part: &str) -> usize {
    calls.iter().filter(|call| call.contains(part)).count()
}

/// The source of the last program that `work` builds.
pub fn source(work: impl FnOnce()) -> String {
    let last = Arc::new(Mutex::new(None));
    let log = Arc::clone(&last);
    edit_sources(Some(Box::new(move |source| {
        log.lock().unwrap().insert(source.to_owned()).clone()
    })));
    work();
    edit_sources(None);
    last.lock().unwrap().take().expect("nothing was built")
}

/// From now on, each call of this function of the driver fails with this status.
pub fn fail(function: &'static str, status: i32) {
    sabotage(Some(Box::new(move |call| if call == function { status } else { 0 })));
}

/// From now on, no program builds.
pub fn break_builds() {
    edit_sources(Some(Box::new(|_| "no C".to_owned())));
}

/// OpenCL's builds wait until the result is dropped.
pub fn hold_builds() -> mpsc::Sender<()> {
    let (hold, held) = mpsc::channel();
    edit_sources(Some(Box::new(move |source| {
        held.recv().unwrap_err();
        source.to_owned()
    })));
    hold
}
