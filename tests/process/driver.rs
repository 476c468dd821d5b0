//! A driver that fails.

use crate::hooks::fail;
use crate::{add, alone, child, first_opencl, in_child, passed};
use cl3::error_codes::{CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_RESOURCES};
use gpu_runtime::prelude::*;
use gpu_runtime::testing::sabotage;
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

#[kernel]
fn gather(from: &[u32], at: &[u32], into: &mut [u32], #[reduce(add)] total: &mut u32) {
    #[parallel]
    for i in 0..into.len() {
        into[i] = from[at[i] as usize];
        *total += into[i];
    }
}

/// Uses every kind of OpenCL call, and checks whatever does not end in an error.
fn workload(device: &Device) -> gpu_runtime::Result<()> {
    let (from, at, mut into, mut total) = ([5, 6, 7], [2, 0], [0; 2], 0);
    let outcome = gather(&from, &at, &mut into, &mut total).on(device).profile().run();
    assert_eq!((from, at), ([5, 6, 7], [2, 0]));
    outcome?;
    assert_eq!((into, total), ([7, 5], 12));

    let (large, mut sums) =
        (Buffer::from_slice(device, &vec![3; 300_000])?, Buffer::zeroed(device, 1)?);
    let (zeros, mut gathered) = (Buffer::zeroed(device, 2)?, Buffer::zeroed(device, 2)?);
    gather(&large, &zeros, &mut gathered, &mut sums).enqueue()?;
    assert_eq!((sums.to_vec()?, large.to_vec()?[299_999]), (vec![6], 3));

    (into, total) = ([0; 2], 0);
    gather(&from, &at, &mut into, &mut total).on(device).batch(24).run()?;
    assert_eq!((into, total), ([7, 5], 12));
    Ok(())
}

/// Fails call number `failing`, and with `is_lost` all later ones. Returns the calls that failed.
fn sabotaged(failing: usize, is_lost: bool, work: impl FnOnce()) -> BTreeSet<&'static str> {
    let failed = Arc::new(Mutex::new(BTreeSet::new()));
    let (log, mut number) = (Arc::clone(&failed), 0);
    sabotage(Some(Box::new(move |call| {
        number += 1;
        // A device that is really lost has stopped using the host's memory, and this one has not.
        let fails = number == failing || (is_lost && number > failing && call != "clFinish");
        log.lock().unwrap().extend(fails.then_some(call));
        if fails { CL_OUT_OF_RESOURCES } else { 0 }
    })));
    work();
    sabotage(None);
    std::mem::take(&mut failed.lock().unwrap())
}

#[test]
fn any_call_can_fail_and_the_device_recovers() {
    if !in_child() {
        let cache = tempfile::tempdir().unwrap();
        return drop(passed(child().env("GPU_RUNTIME_CACHE", cache.path())));
    }
    let (device, mut all_failed) = (first_opencl(), BTreeSet::new());
    // Connecting and building happen once, so first each kind of call fails the first time that it
    // is made.
    let seen = Arc::new(Mutex::new(BTreeSet::new()));
    let log = Arc::clone(&seen);
    sabotage(Some(Box::new(move |call| {
        if log.lock().unwrap().insert(call) { CL_OUT_OF_RESOURCES } else { 0 }
    })));
    assert!((0..100).any(|_| workload(&device).is_ok()));
    all_failed.extend(seen.lock().unwrap().iter());
    for is_lost in [false, true] {
        for failing in 1.. {
            let failed = sabotaged(failing, is_lost, || drop(workload(&device)));
            assert_eq!(device.bytes_in_use(), 0, "after {failed:?}");
            workload(&device).unwrap();
            if failed.is_empty() {
                break;
            }
            all_failed.extend(failed);
        }
    }
    let kinds = [
        "CreateContext",
        "BuildProgram",
        "CreateBuffer",
        "WriteBuffer",
        "ReadBuffer",
        "SetKernelArg",
        "NDRange",
        "Finish",
        "Release",
    ];
    assert!(
        kinds.iter().all(|kind| all_failed.iter().any(|call| call.contains(kind))),
        "{all_failed:?}"
    );
}

#[test]
fn a_failure_falls_back_only_before_any_work() {
    alone(&[], || {
        add(0, &mut [0]).run().unwrap();
        let mut v = [1; 100];
        fail("clCreateBuffer", CL_MEM_OBJECT_ALLOCATION_FAILURE);
        let report = add(1, &mut v).run().unwrap();
        assert_eq!((v, report.skipped()[0].reason().kind()), ([2; 100], ErrorKind::OutOfMemory));
        fail("clEnqueueNDRangeKernel", CL_MEM_OBJECT_ALLOCATION_FAILURE);
        assert!(add(1, &mut v).run().unwrap_err().to_string().contains("clEnqueueNDRangeKernel"));
    });
}
