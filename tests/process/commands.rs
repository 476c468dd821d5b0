//! Drivers that differ in when commands start, and in how they tell of failures and times.

use crate::hooks::{calls, count, fail};
use crate::pretend::{self, Persona};
use crate::{add, alone, child, in_child, passed};
use cl3::error_codes::{CL_INVALID_KERNEL, CL_OUT_OF_RESOURCES};
use cl3::event::{CL_EVENT_COMMAND_EXECUTION_STATUS, CL_PROFILING_COMMAND_END, CL_RUNNING};
use gpu_runtime::prelude::*;
use gpu_runtime::raw::Program;
use gpu_runtime::testing::{builds, impersonate, pretend_windows};
use std::time::Duration;

const AMD: &str = "AMD Accelerated Parallel Processing";

/// Answers the queries of events' statuses from a list, and then lets the driver answer.
fn answer_statuses(statuses: Vec<i32>) {
    let mut statuses = statuses.into_iter();
    impersonate(Some(Box::new(move |_, query| {
        let status = (query == CL_EVENT_COMMAND_EXECUTION_STATUS).then(|| statuses.next())??;
        Some(status.to_ne_bytes().into())
    })));
}

/// Queues every kind of command, on every kind of queue.
fn workload(device: &Device) -> gpu_runtime::Result<()> {
    add(1, &mut [0; 4]).on(device).run()?;
    let mut v = Buffer::zeroed(device, 4)?;
    add(1, &mut v).enqueue()?;
    add(1, &mut v).enqueue()?;
    add(1, &mut v).profile().run()?;
    assert_eq!(v.to_vec()?, [3; 4]);
    Buffer::from_slice(device, &vec![1u8; 2 << 20])?.to_vec().map(drop)
}

#[test]
fn a_failure_that_only_its_event_tells_of_is_an_error_whichever_command_has_it() {
    if !in_child() {
        let cache = tempfile::tempdir().unwrap();
        for kind in ["gpu", "cpu"] {
            passed(child().env("GPU_RUNTIME_CACHE", cache.path()).env("KIND", kind));
        }
        return;
    }
    let persona = if std::env::var("KIND").unwrap() == "gpu" { Persona::gpu } else { Persona::cpu };
    let devices = pretend::devices(vec![persona("gfx1100").platform(AMD); 20]);
    workload(&devices[0]).unwrap();
    let made = calls(|| workload(&devices[0]).unwrap());
    let commands = count(&made, "clEnqueue");
    assert!((10..devices.len()).contains(&commands), "{made:?}");
    for (failing, device) in devices[1..=commands].iter().enumerate() {
        workload(device).unwrap();
        answer_statuses([vec![0; failing], vec![CL_OUT_OF_RESOURCES]].concat());
        let error = workload(device).expect_err(&format!("command {failing} failed"));
        assert_eq!(error.kind(), ErrorKind::Driver);
        assert!(error.to_string().contains("CL_OUT_OF_RESOURCES"), "{error}");
        assert_eq!(device.bytes_in_use(), 0);
    }
}

#[test]
fn after_a_failed_command_nothing_on_its_device_ends_in_ok() {
    alone(&[], || {
        let device = pretend::device(Persona::gpu("gfx1100").platform(AMD));
        let mut v = Buffer::zeroed(&device, 4).unwrap();
        add(1, &mut v).run().unwrap();
        // The status lags behind the queue, and another thread's wait is the first to see it.
        answer_statuses(vec![CL_RUNNING, CL_OUT_OF_RESOURCES]);
        add(1, &mut v).enqueue().unwrap();
        let error = std::thread::scope(|scope| scope.spawn(|| device.sync()).join().unwrap());
        let error = error.unwrap_err();
        assert_eq!(v.to_vec().unwrap_err(), error);
        assert_eq!(add(1, &mut v).enqueue().unwrap_err(), error);

        let mut host = [1];
        let report = add(1, &mut host).run().unwrap();
        assert_eq!((host, report.skipped()[0].reason()), ([2], &error));
        assert_eq!(Device::preferred().unwrap(), Device::threads());
    });
}

#[test]
fn a_queued_launch_is_flushed_except_on_nvidia_where_it_has_no_event_either() {
    alone(&[], || {
        let devices = pretend::devices([
            Persona::gpu("radeonsi").platform("rusticl"),
            Persona::gpu("H100").platform("NVIDIA CUDA"),
        ]);
        let [mesa, nvidia] = [0, 1].map(|at| {
            let mut v = Buffer::zeroed(&devices[at], 4).unwrap();
            let launches = [0; 2].map(|_| calls(|| add(1, &mut v).enqueue().unwrap()));
            let wait = calls(|| assert_eq!(v.to_vec().unwrap(), [2; 4]));
            (launches, count(&wait, "Event"))
        });
        assert!(mesa.0.iter().all(|it| it.ends_with(&["clEnqueueNDRangeKernel", "clFlush"])));
        assert!(nvidia.0.iter().all(|it| it.ends_with(&["clEnqueueNDRangeKernel"])));
        assert_eq!((mesa.1 > 0, nvidia.1), (true, 0));

        let program = Program::build(&devices[0], "__kernel void idle() {}", "").unwrap();
        let idle = program.kernel("idle").unwrap();
        // SAFETY: the kernel does nothing.
        let raw = calls(|| unsafe { idle.over(1).enqueue() }.unwrap());
        assert_eq!(raw.last(), Some(&"clFlush"));
    });
}

#[test]
fn a_thread_that_ends_waits_for_its_work_except_on_windows() {
    alone(&[], || {
        let device = pretend::device(Persona::cpu("any"));
        let waits_at_the_end = || {
            let mut v = Buffer::zeroed(&device, 4).unwrap();
            add(1, &mut v).run().unwrap();
            let thread = || std::thread::spawn(move || add(1, &mut v).enqueue().unwrap());
            count(&calls(|| thread().join().unwrap()), "clFinish")
        };
        assert_eq!(waits_at_the_end(), usize::from(!cfg!(windows)));
        pretend_windows();
        assert_eq!(waits_at_the_end(), 0);
    });
}

#[test]
fn apples_event_times_are_not_taken_for_nanoseconds() {
    alone(&[], || {
        let devices =
            pretend::devices([Persona::gpu("M1").platform("Apple"), Persona::gpu("other")]);
        pretend::answer(CL_PROFILING_COMMAND_END, u64::MAX);
        let is_from_events = |device| {
            let report = add(1, &mut [0; 4]).on(device).profile().run().unwrap();
            report.profile().unwrap().tasks()[0].kernel > Duration::from_secs(1 << 30)
        };
        assert_eq!([&devices[0], &devices[1]].map(is_from_events), [false, true]);
    });
}

#[test]
fn a_compile_error_from_creating_the_kernel_is_a_failed_build_and_is_remembered() {
    alone(&[], || {
        let device = pretend::device(Persona::gpu("M1").platform("Apple"));
        assert_eq!(Device::preferred().unwrap(), device);
        fail("clCreateKernel", CL_INVALID_KERNEL);
        for _ in 0..3 {
            let report = add(1, &mut [0]).run().unwrap();
            assert_eq!(report.skipped()[0].reason().kind(), ErrorKind::Build);
        }
        assert_eq!(builds(), 1);
    });
}

#[test]
fn a_staged_copy_that_uses_a_stage_twice_arrives_whole_in_both_directions() {
    alone(&[], || {
        let device = pretend::device(Persona::gpu("a"));
        let sent = &Vec::from_iter(0..251u8).repeat(270_000)[..(64 << 20) + 12_345];
        let mut buffer = Buffer::<u8>::zeroed(&device, 3 + sent.len()).unwrap();
        let made = calls(|| buffer.write(3, sent).unwrap());
        assert_eq!(count(&made, "clEnqueueWriteBuffer"), 5);
        assert!(buffer.view(3..).unwrap().to_vec().unwrap() == sent);
    });
}
