//! Queued launches wait for nothing, and builds in the background change no result.

use crate::pretend::{self, Persona};
use crate::{alone, first_opencl, hooks};
use gpu_runtime::prelude::*;
use gpu_runtime::testing::builds;

/// The calls to the driver that `work` waits in.
fn waits_of(work: impl FnOnce()) -> Vec<&'static str> {
    let mut calls = hooks::calls(work);
    assert!(calls.contains(&"clEnqueueNDRangeKernel"), "{calls:?}");
    calls.retain(|name| ["clFinish", "clWaitForEvents", "clEnqueueReadBuffer"].contains(name));
    calls
}

#[test]
fn only_a_range_makes_a_queued_launch_wait_for_a_buffer() {
    #[kernel]
    fn scale(factor: &[u32], v: &mut [u32]) {
        let by = factor[0];
        #[parallel]
        for i in 0..v.len() {
            v[i] *= by;
        }
    }
    #[kernel]
    fn add_sum(x: &[u32], v: &mut [u32]) {
        let sum = {
            let mut sum = 0;
            for k in 0..x.len() {
                sum += x[k];
            }
            sum
        };
        #[parallel]
        for i in 0..v.len() {
            v[i] += sum;
        }
    }
    #[kernel]
    fn clear(count: &[u32], v: &mut [u32]) {
        #[parallel]
        for i in 0..count[0] as usize {
            v[i] = 0;
        }
    }
    alone(&[], || {
        let two = Buffer::from_slice(&first_opencl(), &[2u32]).unwrap();
        let mut v = Buffer::from_slice(&first_opencl(), &[1u32; 3]).unwrap();
        let mut round = || {
            scale(&two, &mut v).enqueue().and_then(|()| add_sum(&two, &mut v).enqueue()).unwrap()
        };
        round();
        assert_eq!(waits_of(round), [""; 0]);
        assert!(waits_of(|| clear(&two, &mut v).enqueue().unwrap()).contains(&"clFinish"));
        assert_eq!(v.to_vec().unwrap(), [0, 0, 10]);
    });
}

#[kernel]
fn sum_by_key(table: &[f32], keys: &[u8], shift: usize, #[reduce(add)] total: &mut f32) {
    #[parallel]
    for i in 0..keys.len() {
        *total += table[if keys[i] > 0 { keys[i + shift] as usize } else { 0 }];
    }
}

#[test]
fn no_launch_waits_for_a_faster_program_and_a_float_total_keeps_its_bits() {
    alone(&[], || {
        let table: Vec<f32> = (0..256).map(|i| (i as f32).sin()).collect();
        let keys: Vec<u8> = (0..4 << 20).rev().map(|i: u32| (i * 7) as u8).collect();
        let run = |shift| {
            let mut total = 0.0;
            let report =
                sum_by_key(&table, &keys, shift, &mut total).on(&first_opencl()).run().unwrap();
            (total.to_bits(), report)
        };
        sum_by_key(&table, &[0; 2], 1, &mut 0.0).on(&first_opencl()).run().unwrap();
        let hold = hooks::hold_builds();
        let early = [0, 1].map(run);
        assert!(early[1].1.reasons()[0].contains("still being built"), "{}", early[1].1);
        drop(hold);
        first_opencl().finish_builds();
        let late = [0, 1].map(run);
        assert_eq!([early[0].0, early[1].0], [late[0].0, late[1].0]);
        assert!(late[0].1.checks().is_empty() && late[1].1.variant().unwrap().is_fast());
        assert_eq!(builds(), 4);
    });
}

#[test]
fn a_failed_later_build_leaves_the_first_variant_and_is_reported() {
    alone(&[], || {
        let (keys, mut total) = (vec![0; 4 << 20], 0.0);
        sum_by_key(&[1.0], &[0; 2], 1, &mut total).on(&first_opencl()).run().unwrap();
        hooks::break_builds();
        let mut run =
            || sum_by_key(&[1.0], &keys, 1, &mut total).on(&first_opencl()).run().unwrap();
        run();
        first_opencl().finish_builds();
        assert!(run().reasons()[0].contains("failed to build"));
        assert_eq!(total, (2 + 2 * keys.len()) as f32);
    });
}

#[test]
fn an_exact_launch_does_not_repeat_a_let_that_the_device_ran_inexactly() {
    #[kernel]
    fn thirds(x: &[u32], v: &mut [u32]) {
        let third = (x[0] as f32 / 3.0) as u32;
        #[parallel]
        for i in 0..v.len() {
            v[i] = third;
        }
    }
    alone(&[], || {
        let device = pretend::device(Persona::gpu("a").lacking(cl3::device::CL_FP_DENORM));
        let x = Buffer::from_slice(&device, &[9u32]).unwrap();
        let mut v = Buffer::zeroed(&device, 2).unwrap();
        thirds(&x, &mut v).enqueue().unwrap();
        let waits = waits_of(|| thirds(&x, &mut v).exact().enqueue().unwrap());
        assert!(waits.contains(&"clEnqueueReadBuffer"), "{waits:?}");
        assert_eq!(v.to_vec().unwrap(), [3; 2]);
    });
}

#[test]
fn the_code_as_written_is_built_only_for_a_launch_that_needs_its_checks_and_ahead_of_a_plan() {
    alone(&[], || {
        let (device, mut total) = (first_opencl(), 0.0);
        sum_by_key(&[1.0], &[0; 2], 0, &mut total).on(&device).run().unwrap();
        assert_eq!(builds(), 1);

        let mut graph = Graph::new();
        let (table, keys) = (graph.input("table", vec![1.0]), graph.input("keys", vec![0; 2]));
        let mut total = graph.output::<f32>("total", 1);
        graph.task("sum", sum_by_key(&table, &keys, 1, &mut total)).unwrap();
        let mut plan = graph.snapshot().plan();
        plan.on(&device).warm_up().unwrap();
        assert_eq!(builds(), 2);
        plan.execute().unwrap();
        assert_eq!((builds(), plan.host(&total).unwrap()[0]), (2, 2.0));
    });
}

#[test]
fn a_long_kernel_waits_for_just_its_unproved_check() {
    /// Each number adds 16 checks, which are proved.
    macro_rules! long_kernel {
        ($($k:literal)*) => {
            #[kernel]
            fn long(x: &[u32], last: usize, out: &mut [u32]) {
                $(out[0] ^= x[$k] ^ x[$k] ^ x[$k] ^ x[$k] ^ x[$k] ^ x[$k] ^ x[$k] ^ x[$k];
                out[0] ^= x[$k] ^ x[$k] ^ x[$k] ^ x[$k] ^ x[$k] ^ x[$k];)*
                if x[0] > 0 {
                    out[0] = x[last];
                }
            }
        };
    }
    long_kernel!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32);
    alone(&[], || {
        let run = |x: &[u32]| long(x, 40, &mut [0]).over(1).on(&first_opencl()).run();
        let report = run(&[0; 40]).unwrap();
        assert!(report.variant().unwrap().is_fast() && report.checks().len() == 1, "{report}");
        assert_eq!(run(&[1; 40]).unwrap_err().kind(), ErrorKind::Fault);
        assert_eq!(builds(), 2);
    });
}
