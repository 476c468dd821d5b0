//! A driver that fails, and hand-written kernels.

use crate::{add, alone, child, first_opencl, in_child, passed};
use gpu_runtime::prelude::*;
use gpu_runtime::raw::{self, Program};
use gpu_runtime::testing::sabotage;
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

const OUT_OF_RESOURCES: i32 = -5;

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
        if fails { OUT_OF_RESOURCES } else { 0 }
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
    sabotage(Some(Box::new(
        move |call| if log.lock().unwrap().insert(call) { OUT_OF_RESOURCES } else { 0 },
    )));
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
        let fail = |name: &'static str| {
            sabotage(Some(Box::new(move |call| if call == name { -4 } else { 0 })))
        };
        let mut v = [1; 100];
        fail("clCreateBuffer");
        let report = add(1, &mut v).run().unwrap();
        assert_eq!((v, report.skipped()[0].reason().kind()), ([2; 100], ErrorKind::OutOfMemory));
        fail("clEnqueueNDRangeKernel");
        assert!(add(1, &mut v).run().unwrap_err().to_string().contains("clEnqueueNDRangeKernel"));
    });
}

#[test]
fn hand_written_kernels_are_checked_as_far_as_they_can_be() {
    alone(&[], || launch_hand_written_kernels().unwrap());
}

fn launch_hand_written_kernels() -> gpu_runtime::Result<()> {
    let device = first_opencl();
    let source = "__kernel void flip(__global int* v, __local int* own, int add) {
        own[get_local_id(0)] = v[get_global_id(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
        v[get_global_id(0)] = own[get_local_size(0) - 1 - get_local_id(0)] + add;
    }";
    let program = Program::build(&device, source, "")?;
    // SAFETY: the driver has just made the binary.
    let (flip, loaded) = (
        program.kernel("flip")?,
        unsafe { Program::load(&device, &program.binary()?) }?.kernel("flip")?,
    );
    let (mut v, mut floats) =
        (Buffer::from_slice(&device, &[1, 2, 3, 4])?, Buffer::<f32>::zeroed(&device, 4)?);
    // SAFETY: the range is the buffer's length, and there is local memory for a group.
    unsafe {
        flip.over(4).group(2).buffer_mut(&mut v).local::<i32>(2).value(10).enqueue()?;
        loaded.over(4).group(4).buffer_mut(&mut v).local::<i32>(4).value(0).run()?;
    }
    assert_eq!(v.to_vec()?, [13, 14, 11, 12]);

    let refused = |launch: raw::Launch, part: &str| {
        // SAFETY: it is refused before it runs.
        let error = unsafe { launch.run() }.unwrap_err();
        assert!(error.kind() == ErrorKind::Refused && error.to_string().contains(part), "{error}");
    };
    refused(flip.over(4).buffer_mut(&mut v), "takes 3 arguments");
    refused(
        flip.over(4).buffer_mut(&mut floats).local::<i32>(4).value(1),
        "argument 0 is declared `int*`",
    );
    refused(flip.over(4).buffer_mut(&mut v).local::<i32>(4).value(1.0f32), "argument 2");
    refused(flip.over(4).buffer_mut(&mut v).local::<i32>(1 << 40).value(1), "local memory");
    refused(flip.over(4).group(3).buffer_mut(&mut v).local::<i32>(4).value(1), "multiple");
    assert!(program.kernel("flop").unwrap_err().to_string().contains("it has: flip"));
    let error = Program::build(&device, "__kernel void k() { undeclared = 1; }", "").unwrap_err();
    assert!(
        error.kind() == ErrorKind::Build && error.to_string().contains("undeclared"),
        "{error}"
    );
    Ok(())
}

#[test]
fn another_library_can_work_on_a_buffer_through_the_handles() {
    alone(&[], || fill_through_the_handles().unwrap());
}

fn fill_through_the_handles() -> gpu_runtime::Result<()> {
    let device = first_opencl();
    let (mut v, pattern) = (Buffer::<u32>::zeroed(&device, 4)?, 7u32);
    let (queue, memory) = (raw::handles(&device)?.queue, raw::memory(&v)?);
    // SAFETY: it fills the first two elements.
    unsafe {
        cl3::command_queue::enqueue_fill_buffer(
            queue,
            memory,
            (&raw const pattern).cast(),
            4,
            0,
            8,
            0,
            std::ptr::null(),
        )
    }
    .unwrap();
    add(1, &mut v).enqueue()?;
    assert_eq!(v.to_vec()?, [8, 8, 1, 1]);
    assert!(raw::handles(&Device::threads()).is_err());
    Ok(())
}
