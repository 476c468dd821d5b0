//! The algorithms' scratch memory and builds.

use crate::pretend::{self, Persona};
use crate::{alone, assert_error, hooks};
use cl3::device::*;
use gpu_runtime::algorithms::{inclusive_sum, sort, sort_by_key};
use gpu_runtime::prelude::*;
use gpu_runtime::testing::builds;

#[test]
fn too_little_scratch_memory_is_an_error_that_leaves_the_input() {
    alone(&[], || {
        let small = Persona::gpu("small").number(CL_DEVICE_GLOBAL_MEM_SIZE, 3 << 20);
        let (device, unsorted) = (pretend::device(small), Vec::from_iter((0..1u32 << 18).rev()));
        let upload = || Buffer::from_slice(&device, &unsorted).unwrap();
        let (mut keys, mut values) = (upload(), upload());
        let (call, before) = (sort_by_key(&mut keys, &mut values), device.bytes_in_use());
        let stated = format!("{} bytes of scratch memory", call.scratch_bytes(&device));
        assert_error(call.run(), ErrorKind::OutOfMemory, &[&stated]);
        let queued = sort_by_key(&mut keys, &mut values).enqueue();
        assert_error(queued, ErrorKind::OutOfMemory, &[&stated]);
        assert_eq!(device.bytes_in_use(), before);
        assert!(keys.to_vec().unwrap() == unsorted && values.to_vec().unwrap() == unsorted);

        // Host arrays are free to go to the next device.
        let mut host = unsorted.clone();
        let report = sort(&mut host).run().unwrap();
        assert!(host.is_sorted() && report.skipped()[0].device() == &device);
    });
}

#[test]
fn scratch_memory_is_pooled() {
    alone(&[], || {
        let device = pretend::device(Persona::gpu("roomy"));
        let x = Buffer::from_slice(&device, &[1u32; 10_000]).unwrap();
        let mut out = Buffer::zeroed(&device, x.len()).unwrap();
        let mut allocations = || {
            let calls = hooks::calls(|| drop(inclusive_sum(&x, &mut out).run().unwrap()));
            hooks::count(&calls, "clCreateBuffer")
        };
        assert!(allocations() > 0);
        assert_eq!(allocations(), 0);
        assert!(out.to_vec().unwrap().into_iter().eq(1..=10_000));
    });
}

#[test]
fn a_plan_s_algorithms_share_their_scratch_memory() {
    alone(&[], || {
        let (device, len) = (pretend::device(Persona::gpu("roomy")), 10_000);
        let mut graph = Graph::new();
        let (x, mut sums) = (graph.input("x", vec![1u32; len]), graph.output::<u32>("sums", len));
        let mut twice = graph.output::<u32>("twice", len);
        let scratch = inclusive_sum(&x, &mut sums).scratch_bytes(&device);
        graph.task("once", inclusive_sum(&x, &mut sums)).unwrap();
        graph.task("twice", inclusive_sum(&sums, &mut twice)).unwrap();
        let mut plan = graph.snapshot().plan();
        plan.on(&device).warm_up().unwrap();
        assert!(scratch > 0 && device.bytes_in_use() == 3 * 4 * len + scratch);
        plan.execute().unwrap();
        let triangles = (1..=len as u32).map(|it| it * (it + 1) / 2);
        assert!(plan.host(&twice).unwrap().iter().copied().eq(triangles));
        drop(plan);
        assert_eq!(device.bytes_in_use(), 0);
    });
}

#[test]
fn an_algorithm_builds_one_program_for_each_kernel_whose_checks_are_proved() {
    alone(&[], || {
        let device = pretend::device(Persona::gpu("roomy"));
        let x = Buffer::from_slice(&device, &[1u32; 10_000]).unwrap();
        let mut out = Buffer::zeroed(&device, x.len()).unwrap();
        inclusive_sum(&x, &mut out).overflow_checks(false).run().unwrap();
        device.finish_builds();
        assert_eq!(builds(), 2);
    });
}
