//! Many threads, large arrays, and ending with work queued.

use crate::devices::devices;
use crate::{add, alone, child, first_opencl, in_child, succeeded};
use gpu_runtime::prelude::*;

#[test]
fn sixteen_threads_make_the_first_launch_at_once() {
    alone(&[], || {
        let start = std::sync::Barrier::new(16);
        let launch = |amount| {
            let mut v = [1; 64];
            start.wait();
            let report = add(amount, &mut v).run().unwrap();
            assert!(
                v == [1 + amount; 64] && report.device().is_opencl() && report.skipped().is_empty()
            );
        };
        std::thread::scope(|scope| {
            (0..16).for_each(|amount| drop(scope.spawn(move || launch(amount))))
        });
        assert_eq!(gpu_runtime::testing::builds(), 1);
    });
}

#[test]
fn a_process_can_end_with_work_queued() {
    if in_child() {
        let mut v = Buffer::zeroed(&first_opencl(), 1 << 20).unwrap();
        (0..50).for_each(|_| add(1, &mut v).enqueue().unwrap());
        println!("queued");
        std::process::exit(0);
    }
    (0..3).for_each(|_| assert!(succeeded(child().output().unwrap()).contains("queued")));
}

#[test]
fn a_process_can_end_while_another_thread_builds() {
    if in_child() {
        let (device, (ready, started)) = (first_opencl(), std::sync::mpsc::channel());
        std::thread::spawn(move || {
            let mut v = Buffer::zeroed(&device, 64).unwrap();
            // A driver's first build adds exit handlers that nothing can get ahead of.
            add(1, &mut v).run().unwrap();
            ready.send(()).unwrap();
            gpu!(|i| v[i] *= 3).over(64).run().unwrap();
            gpu!(|i| v[i] /= 5).over(64).run().unwrap();
        });
        started.recv().unwrap();
        let delay = std::env::var("DELAY").unwrap().parse().unwrap();
        std::thread::sleep(std::time::Duration::from_millis(delay));
        std::process::exit(0);
    }
    for delay in ["5", "60", "250"] {
        succeeded(child().env("DELAY", delay).env("POCL_KERNEL_CACHE", "0").output().unwrap());
    }
}

#[test]
fn dropped_buffers_and_plans_give_their_memory_back() {
    alone(&[], || {
        for device in devices() {
            let mut graph = Graph::new();
            let mut v = graph.intermediate("v", 25);
            graph.task("add", add(1, &mut v)).unwrap();
            let (mut plan, buffer) =
                (graph.snapshot().plan(), Buffer::<u64>::zeroed(&device, 10).unwrap());
            plan.on(&device).execute().unwrap();
            assert_eq!(device.bytes_in_use(), 180);
            plan.on(&Device::racecheck()).execute().unwrap();
            drop(buffer);
            assert_eq!(device.bytes_in_use(), 0);
        }
    });
}

#[test]
fn temporaries_share_memory_and_take_none_once_fusion_removes_them() {
    alone(&[], || {
        for device in devices() {
            let mut graph = Graph::new();
            let mut last = graph.input("x", vec![1u8; 1000]);
            for task in 0..9 {
                let mut next =
                    if task < 8 { graph.temporary("t", 1000) } else { graph.output("y", 1000) };
                graph
                    .task(&task.to_string(), gpu!(|i| next[i] = last[i].rotate_left(1)).over(1000))
                    .unwrap();
                last = next;
            }
            let mut plan = graph.snapshot().plan();
            plan.on(&device).fuse(false).execute().unwrap();
            assert_eq!(device.bytes_in_use(), 4000);
            if crate::devices::has_driver(&device) {
                plan.fuse(true).warm_up().unwrap();
                device.finish_builds();
                assert_eq!(plan.execute().unwrap().launches(), 1);
                assert_eq!(device.bytes_in_use(), 2000);
            }
            assert_eq!(plan.host(&last).unwrap(), [2; 1000]);
        }
    });
}

#[test]
#[ignore = "takes minutes and 5 GiB; run with --release -- --ignored"]
fn arrays_over_4_gib_and_ranges_over_2_to_the_32() {
    #[kernel]
    fn mark(v: &mut [u8]) {
        #[parallel]
        for i in 0..v.len() {
            v[i] = (i >> 31) as u8 + 1;
        }
    }
    #[kernel]
    fn count(v: &[u8], #[reduce(add)] total: &mut u64) {
        #[parallel]
        for i in 0..v.len() {
            *total += u64::from(v[i]);
        }
    }
    alone(&[], || {
        for device in devices().iter().filter(|device| device.kind() != DeviceKind::Sequential) {
            let (mut v, mut total) = (vec![0; (1 << 32) + 1001], 0);
            mark(&mut v)
                .on(device)
                .run()
                .and_then(|_| count(&v, &mut total).on(device).run())
                .unwrap();
            assert_eq!((v[v.len() - 1], total), (3, (3 << 31) + 3003), "{device}");
        }
    });
}
