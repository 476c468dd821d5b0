//! Ranges, groups, passes, and launches from many threads.

use crate::devices::{driven, thinning};
use crate::{RunOn, assert_error, everywhere};
use gpu_compiler::ir::{ExprKind, Program, rewrite_exprs};
use gpu_runtime::prelude::*;
use gpu_runtime::testing::rewritten;
use rayon::prelude::*;

#[kernel]
fn count(out: &mut [u32]) {
    let at = (global_id(2) * global_size(1) + global_id(1)) * global_size(0) + global_id(0);
    out[at] += 1 + pass_id() as u32;
}

#[test]
fn every_item_of_any_range_runs_once() {
    everywhere(|device| {
        let side = 512 / thinning();
        for size in [
            [0, 1, 1],
            [1, 1, 1],
            [7, 1, 1],
            [13, 1, 1],
            [1009, 1, 1],
            [side, side, 1],
            [3, 700, 1],
            [5, 0, 3],
            [3, 5, 7],
        ] {
            let mut out = vec![0; size.iter().product::<usize>() + 1];
            count(&mut out).over(size).run_on(device)?;
            assert_eq!(out.pop(), Some(0));
            assert!(out.iter().all(|it| *it == 1), "{size:?}");
        }
        let mut out = vec![0; 100];
        count(&mut out).over(100).group(64).run_on(device)?;
        count(&mut out).over([10, 10]).group([4, 3]).run_on(device)?;
        assert_eq!(out, [2; 100]);
        Ok(())
    });
}

#[test]
fn passes_run_in_order() {
    everywhere(|device| {
        let mut out = [0; 3];
        count(&mut out).over(3).passes(1000).run_on(device)?;
        count(&mut out).over(3).passes(0).run_on(device)?;
        assert_eq!(out, [499_500 + 1000; 3]);
        Ok(())
    });
}

#[test]
fn impossible_ranges_and_groups_are_refused_at_once() {
    everywhere(|device| {
        let refused =
            |launch: Launch, part| assert_error(launch.run_on(device), ErrorKind::Refused, &[part]);
        let out = &mut [0; 4];
        refused(count(out).over(usize::MAX), "too large");
        refused(count(out).over([1 << 32, 1 << 32, 1 << 32]), "too large");
        refused(count(out).over(4).group(0), "impossible");
        refused(count(out).over([4, 1]).group([usize::MAX, 2]), "impossible");
        refused(count(out).over(4).group([2, 2]), "more dimensions");
        count(out).over([usize::MAX, 0]).run_on(device)?;
        assert_eq!(*out, [0; 4]);
        Ok(())
    });
}

#[test]
fn a_group_too_large_for_a_device_is_an_error_on_it() {
    for device in driven() {
        let most = device.limits().max_group_items;
        let outcome = count(&mut [0; 4]).over(4).group(most + 1).run_on(&device);
        assert_error(
            outcome,
            ErrorKind::Refused,
            &[&(most + 1).to_string(), &most.to_string(), device.name()],
        );
    }
}

#[test]
fn only_what_is_written_changes_and_one_slice_can_be_read_twice() {
    #[kernel]
    fn inner(a: &[bool], b: &[bool], out: &mut [u8], flags: &mut [bool]) {
        let i = global_id(0);
        if i > 0 && i < out.len() {
            out[i] = 9;
            flags[2 * i] = a[i] ^ b[i];
        }
    }
    everywhere(|device| {
        let (bits, mut out, mut flags) =
            ([true, true, false, false, true, true, true], [0; 6], [true; 12]);
        inner(&bits, &bits[1..], &mut out, &mut flags).over(8).run_on(device)?;
        assert_eq!(out, [0, 9, 9, 9, 9, 9]);
        assert_eq!(flags.map(u8::from), [1, 1, 1, 1, 0, 1, 1, 1, 0, 1, 0, 1]);
        Ok(())
    });
}

#[test]
fn many_threads_launch_one_kernel() {
    everywhere(|device| {
        let work = |thread: u32| {
            let mut out = [thread; 5];
            (0..100 / thinning())
                .for_each(|_| drop(count(&mut out).over(5).run_on(device).unwrap()));
            assert_eq!(out, [thread + 100 / thinning() as u32; 5]);
        };
        std::thread::scope(|scope| {
            (0..8).for_each(|thread| drop(scope.spawn(move || work(thread))))
        });
        Ok(())
    });
}

#[test]
fn launches_from_inside_rayon_do_not_deadlock() {
    everywhere(|device| {
        (0..8).into_par_iter().try_for_each(|_| {
            // Large enough to use the pool for the work or the copies, with few items on Oclgrind.
            let mut out = vec![0; 400_000];
            let stride = thinning().pow(2);
            gpu!(|i| out[i * stride] += 1).over(400_000 / stride).run_on(device)?;
            assert_eq!(out.iter().sum::<usize>(), 400_000 / stride);
            Ok(())
        })
    });
}

#[test]
fn the_last_element_of_a_huge_array_is_reached() {
    everywhere(|device| {
        // Zeroed pages that nothing touches take no memory.
        let mut huge = vec![0.0f32; 600_000_000];
        gpu!(|i| huge[huge.len() - 1 - i] = 1.0).over(1).run_on(device)?;
        assert_eq!(huge[599_999_998..], [0.0, 1.0]);
        Ok(())
    });
}

#[test]
fn a_profile_counts_the_bytes_that_had_to_move() {
    for device in driven().iter().filter(|device| device.kind() != DeviceKind::Cpu) {
        let (x, mut y, mut z) = (vec![1u32; 300], vec![0; 200], vec![0; 200]);
        let report =
            gpu!(|i| (y[i], z[i]) = (x[i], z[i] + 1)).over(100).profile().run_on(device).unwrap();
        let task = &report.profile().unwrap().tasks()[0];
        assert_eq!((task.upload.bytes, task.download.bytes, report.peak_bytes()), (800, 800, 1200));
    }
    everywhere(|device| {
        let report = count(&mut [0; 500]).over(500).profile().run_on(device)?;
        assert!(!report.profile().unwrap().tasks()[0].kernel.is_zero());
        Ok(())
    });
}

#[test]
fn an_instance_that_is_made_from_ir_runs_and_faults_where_there_is_a_driver() {
    fn threes_become_fives(program: &mut Program) {
        rewrite_exprs(&mut program.main_mut().body, &mut |expr| {
            if expr.kind == ExprKind::Int(3) {
                expr.kind = ExprKind::Int(5);
            }
        });
    }
    everywhere(|device| {
        let (x, mut out) = ([1u32, 2, 4], [0; 4]);
        let mut run = |items: usize| {
            rewritten(gpu!(|i| out[i] = 3 * x[i]).over(items), threes_become_fives)?.run_on(device)
        };
        if !crate::devices::has_driver(device) {
            assert_error(run(3), ErrorKind::Refused, &["made at run time"]);
            return Ok(());
        }
        assert_error(
            run(4),
            ErrorKind::Fault,
            &["launching.rs", "the len is 3 but the index is 3"],
        );
        run(3)?;
        assert_eq!(out[..3], [5, 10, 20]);
        Ok(())
    });
}
