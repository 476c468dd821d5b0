//! The `let`s ahead of a nest can read buffers that queued launches have yet to write.

use crate::{RunOn, assert_error, everywhere};
use gpu_runtime::prelude::*;

#[kernel]
fn copy_from(source: &[usize], first: usize, out: &mut [usize]) {
    #[parallel]
    for i in 0..out.len() {
        out[i] = source[first + i];
    }
}

/// Never ends if `steps[0]` is 0.
#[device]
fn strides(steps: &[usize]) -> usize {
    let (mut at, mut count) = (0, 0usize);
    while at < 12 {
        (at, count) = (at + steps[0], count.wrapping_add(1));
    }
    count
}

#[kernel]
fn loop_in_nest(steps: &[usize], out: &mut [usize]) {
    let step = steps[0];
    #[parallel]
    for i in 0..out.len() {
        let mut at = 0;
        while at < 12 {
            at += step;
            out[i] = out[i].wrapping_add(1);
        }
    }
}

#[kernel]
fn loop_in_let(steps: &[usize], out: &mut [usize]) {
    let count = strides(steps);
    #[parallel]
    for i in 0..out.len() {
        out[i] = count;
    }
}

#[kernel]
fn loop_in_range(steps: &[usize], out: &mut [usize]) {
    #[parallel]
    for i in 0..strides(steps) {
        out[i] = 4;
    }
}

/// Each fills four elements with 4 if the step is 3.
fn consumer<'a, A, B>(number: usize, steps: &'a A, out: &'a mut B) -> Launch<'a>
where
    A: gpu_runtime::Array<usize>,
    B: gpu_runtime::ArrayMut<usize>,
{
    match number {
        0 => loop_in_nest(steps, out),
        1 => loop_in_let(steps, out),
        _ => loop_in_range(steps, out),
    }
}

#[test]
fn after_a_queued_fault_no_let_runs_on_spoilt_data() {
    everywhere(|device| {
        let source = Buffer::from_slice(device, &[3usize; 4])?;
        for (number, first) in (0..3).flat_map(|number| [(number, 0), (number, 5)]) {
            let (mut steps, mut out) = (Buffer::zeroed(device, 4)?, Buffer::zeroed(device, 4)?);
            copy_from(&source, first, &mut steps).enqueue()?;
            consumer(number, &steps, &mut out).enqueue()?;
            match first {
                0 => assert_eq!(out.to_vec()?, [4; 4]),
                _ => assert_error(out.to_vec(), ErrorKind::Fault, &["`copy_from`", "the len is 4"]),
            }
        }
        Ok(())
    });
}

#[test]
fn after_a_task_s_fault_no_let_runs_on_spoilt_data() {
    everywhere(|device| {
        for number in 0..3 {
            let mut graph = Graph::new();
            let source = graph.input("source", vec![3usize; 4]);
            let (mut steps, mut out) = (graph.intermediate("steps", 4), graph.output("out", 4));
            graph.task("produce", copy_from(&source, 5, &mut steps))?;
            graph.task("consume", consumer(number, &steps, &mut out))?;
            let mut plan = graph.snapshot().plan();
            assert_error(
                plan.on(device).execute(),
                ErrorKind::Fault,
                &["task `produce`", "the len is 4"],
            );
            assert_eq!(plan.set_scalar("produce", "first", 0usize)?.execute()?.device(), device);
            assert_eq!(plan.host(&out)?, [4; 4]);
        }
        Ok(())
    });
}

#[test]
fn a_loop_ahead_of_the_nest_hands_on_values_of_every_shape() {
    #[kernel]
    fn add_summary(x: &[i8], v: &mut [f64]) {
        let summary = {
            let (mut least, mut sums) = (0, [0.0f32; 2]);
            for k in 0..x.len() {
                least = x[k].min(least);
                sums[k % 2] += x[k] as f32;
            }
            (least, (sums, least < -2))
        };
        let factor = pass_id() + 1;
        #[parallel]
        for i in 0..v.len() {
            if summary.1.1 {
                v[i] += (summary.0 as f32 + summary.1.0[i % 2]) as f64 * factor as f64;
            }
        }
    }
    everywhere(|device| {
        let (x, mut v) = (Buffer::from_slice(device, &[5i8, -3, 2])?, Buffer::zeroed(device, 3)?);
        add_summary(&x, &mut v).passes(2).enqueue()?;
        add_summary(&x, &mut v).enqueue()?;
        assert_eq!(v.to_vec()?, [16.0, -24.0, 16.0]);
        Ok(())
    });
}

#[test]
fn a_queued_let_faults_as_it_would_on_the_host() {
    #[kernel]
    fn share(total: &[u32], parts: u32, out: &mut [u32]) {
        assert!(total[0] > 0, "nothing to share");
        let each = 60 / parts;
        #[parallel]
        for i in 0..out.len() {
            out[i] = each * total[0];
        }
    }
    everywhere(|device| {
        for (parts, len) in [(2, 3), (0, 3), (2, 0)] {
            let (total, mut out) =
                (Buffer::<u32>::zeroed(device, 1)?, Buffer::zeroed(device, len)?);
            share(&total, parts, &mut out).enqueue()?;
            assert_error(out.to_vec(), ErrorKind::Fault, &["nothing to share"]);
        }
        let mut out = Buffer::zeroed(device, 3)?;
        for total in [1, 2, 3] {
            share(&Buffer::from_slice(device, &[total])?, 2, &mut out).enqueue()?;
            assert_eq!(out.to_vec()?, [30 * total; 3]);
        }
        Ok(())
    });
}

#[test]
fn the_report_says_if_the_range_must_wait_for_a_buffer() {
    everywhere(|device| {
        let (steps, mut out) = (Buffer::from_slice(device, &[3usize])?, Buffer::zeroed(device, 4)?);
        for number in 0..3 {
            let report = consumer(number, &steps, &mut out).run_on(device)?;
            let waits = report.to_string().contains("even a queued launch waits");
            assert_eq!(waits, number == 2 && crate::devices::has_driver(device), "{report}");
        }
        Ok(())
    });
}

#[test]
fn a_read_that_faults_keeps_a_later_endless_loop_from_running() {
    #[device]
    fn harmonic(n: usize) -> f32 {
        let mut sum = 0.0;
        for k in 0..n {
            sum += 1.0 / (k as f32 + 1.0);
        }
        sum
    }
    #[kernel]
    fn through_a_helper(x: &[f32], n: usize, out: &mut [f32]) {
        let last = x[n - 1];
        let norm = harmonic(n);
        #[parallel]
        for i in 0..out.len() {
            out[i] = last * norm;
        }
    }
    #[kernel]
    fn written_out(x: &[f32], n: usize, out: &mut [f32]) {
        let last = x[n - 1];
        let norm = {
            let mut sum = 0.0;
            for k in 0..n {
                sum += 1.0 / (k as f32 + 1.0);
            }
            sum
        };
        #[parallel]
        for i in 0..out.len() {
            out[i] = last * norm;
        }
    }
    everywhere(|device| {
        let (x, mut out) = (Buffer::from_slice(device, &[1.0, 4.0])?, Buffer::zeroed(device, 2)?);
        for (has_helper, n) in [true, false].into_iter().flat_map(|it| [(it, usize::MAX), (it, 2)])
        {
            if has_helper {
                through_a_helper(&x, n, &mut out)
            } else {
                written_out(&x, n, &mut out)
            }
            .enqueue()?;
            match n {
                2 => assert_eq!(out.to_vec()?, [6.0; 2]),
                _ => assert_error(out.to_vec(), ErrorKind::Fault, &["the len is 2"]),
            }
        }
        Ok(())
    });
}

#[test]
fn a_queued_let_is_exact_under_fast_math() {
    #[kernel(fast_math)]
    fn spread(x: &[f32], out: &mut [f32]) {
        let value = x[0] * x[1] + x[2];
        #[parallel]
        for i in 0..out.len() {
            out[i] = value;
        }
    }
    let x = [1.0001f32, 0.9999, -1.0];
    assert_ne!(x[0] * x[1] + x[2], x[0].mul_add(x[1], x[2]));
    everywhere(|device| {
        let mut out = Buffer::zeroed(device, 1)?;
        spread(&Buffer::from_slice(device, &x)?, &mut out).enqueue()?;
        assert_eq!(out.to_vec()?, [x[0] * x[1] + x[2]]);
        Ok(())
    });
}
