//! In a forked child everything runs or gives an error, and nothing hangs.
#![cfg(unix)]

use crate::devices::{driven, has_driver};
use crate::{add, alone, assert_error, hooks};
use futures_lite::future::block_on;
use gpu_runtime::algorithms::sort;
use gpu_runtime::prelude::*;
use gpu_runtime::{Result, raw};
use rayon::prelude::*;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

unsafe extern "C" {
    safe fn fork() -> i32;
    safe fn alarm(seconds: u32) -> u32;
    fn waitpid(process: i32, status: &mut i32, options: i32) -> i32;
}

/// Runs `work` in a child, which then ends through the exit handlers. An alarm ends a hang.
fn in_a_fork(work: impl FnOnce()) {
    let (child, mut status) = (fork(), 0);
    if child == 0 {
        alarm(120);
        std::process::exit(catch_unwind(AssertUnwindSafe(work)).is_err().into());
    }
    // SAFETY: it only writes the status.
    assert_eq!((unsafe { waitpid(child, &mut status, 0) }, status), (child, 0));
}

/// Enough for several threads.
const LONG: usize = 1 << 18;

fn plan_of(v: &mut Buffer<u32>) -> Plan {
    let mut graph = Graph::new();
    graph.task("add", add(1, v)).unwrap();
    graph.snapshot().plan()
}

/// Gives the device that a launch with none of its own gets.
fn work_on_the_host() -> Device {
    let (mut x, threads) = (Vec::from_iter((0..LONG as u32).rev()), Device::threads());
    let device = add(1, &mut x).run().unwrap().device().clone();
    sort(&mut x).on(&threads).run().unwrap();
    let mut v = Buffer::from_slice(&threads, &x).unwrap();
    plan_of(&mut v).execute().unwrap();
    assert!(block_on(v.to_vec_async()).unwrap().into_iter().eq(2..LONG as u32 + 2));
    device
}

/// It need not be the one that `GPU_TEST_OPENCL` names.
fn preferred_driver() -> Device {
    let device = Device::preferred().unwrap();
    assert!(has_driver(&device), "this test needs a driver");
    device
}

#[track_caller]
fn assert_inherited<T>(outcome: Result<T>) {
    assert_error(outcome, ErrorKind::Driver, &["forked"]);
}

#[test]
fn a_child_and_its_child_fall_back_on_threads() {
    alone(&[], || {
        assert_eq!(work_on_the_host(), preferred_driver());
        in_a_fork(|| {
            assert_eq!(
                [work_on_the_host(), Device::preferred().unwrap()],
                [(); 2].map(|()| Device::threads())
            );
            in_a_fork(|| assert_eq!(work_on_the_host(), Device::threads()));
        });
    });
}

#[test]
fn a_child_loads_the_drivers_if_its_parent_used_only_rayon() {
    alone(&[], || {
        assert_eq!((0..LONG).into_par_iter().count(), LONG);
        in_a_fork(|| assert_eq!(work_on_the_host(), preferred_driver()));
    });
}

#[test]
fn what_a_child_inherits_from_a_driver_gives_errors_and_can_be_dropped() {
    alone(&[], || {
        for device in driven() {
            let mut v = Buffer::<u32>::zeroed(&device, LONG).unwrap();
            let mut plan = plan_of(&mut v);
            (0..2).for_each(|_| drop(plan.execute().unwrap()));
            add(1, &mut v).enqueue().unwrap();
            let mut held = Some((v.to_vec_async(), v, plan));
            in_a_fork(|| {
                let (future, mut v, mut plan) = held.take().unwrap();
                assert_inherited(block_on(future));
                assert_inherited(add(1, &mut v).run());
                assert_inherited(add(1, &mut v).enqueue());
                assert_inherited(add(1, &mut [0]).on(&device).run());
                assert_inherited(sort(&mut v).enqueue());
                assert_inherited(plan.execute());
                assert_inherited(v.to_vec());
                assert_inherited(block_on(v.to_vec_async()));
                assert_inherited(Buffer::<u8>::zeroed(&device, 1));
                assert_inherited(device.sync());
                assert_inherited(raw::Program::build(&device, "", ""));
                device.finish_builds();
            });
            assert_eq!(block_on(held.unwrap().0).unwrap(), [3; LONG]);
        }
    });
}

#[test]
fn a_child_waits_for_no_build_of_its_parent() {
    alone(&[], || {
        // Only OpenCL's builds can be held up.
        let (device, at) =
            (Device::all().into_iter().find(Device::is_opencl).unwrap(), vec![0u8; 4 << 20]);
        let shift = at.len();
        let launch = |len: usize| {
            gpu!(|i| assert!(at[i] == 0 || at[i + shift] == 0)).over(len).on(&device).run().unwrap()
        };
        launch(1);
        let hold = hooks::hold_builds();
        assert!(launch(at.len()).reasons()[0].contains("still being built"));
        in_a_fork(|| device.finish_builds());
        drop(hold);
        device.finish_builds();
    });
}

#[test]
fn a_child_needs_no_lock_or_claim_that_another_thread_had() {
    alone(&[], || {
        let (mut v, ends) =
            (Buffer::zeroed(&Device::threads(), 1).unwrap(), AtomicBool::new(false));
        let mut plan = plan_of(&mut v);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                // The first forks come while it finds the devices and links the kernel.
                while !ends.load(Relaxed) {
                    plan.execute().and(Device::threads().sync()).and(Device::preferred()).unwrap();
                }
            });
            let outcome = catch_unwind(AssertUnwindSafe(|| {
                for _ in 0..50 {
                    in_a_fork(|| add(1, &mut v).run().and(Device::threads().sync()).unwrap());
                }
            }));
            ends.store(true, Relaxed);
            outcome.unwrap();
        });
    });
}
