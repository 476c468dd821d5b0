//! A report says which checks a launch made and why, and a fault says where it happened.

use crate::devices::{driven, has_driver};
use crate::{RunOn, assert_error, everywhere, has_fast_variants};
use gpu_runtime::prelude::*;
use gpu_runtime::testing::{Force, with_variant};

fn lines(report: &Report) -> Vec<(usize, bool)> {
    report.checks().iter().map(|check| (check.line, check.is_proved)).collect()
}

const LOOK_UP: usize = line!() as usize + 5;
#[kernel]
fn look_up(table: &[u8], keys: &[u8], shift: usize, out: &mut [u8]) {
    #[parallel]
    for i in 0..out.len() {
        let key = if keys[i] > 0 { keys[i + shift] } else { 0 };
        out[i] = table[key as usize];
    }
}

#[test]
fn the_report_names_the_lines_that_kept_their_checks() {
    everywhere(|device| {
        if has_fast_variants(device) {
            let fast = look_up(&[5; 3], &[1, 0], 0, &mut [0; 2]).run_on(device)?;
            assert_eq!(lines(&fast), [(LOOK_UP + 1, false)]);
            assert!(fast.variant().unwrap().is_fast() && fast.checks()[0].reason.contains("data"));
        }
        let checked = look_up(&[5; 256], &[1, 0], 1, &mut [0; 2]).run_on(device)?;
        let expected = [(LOOK_UP, false), (LOOK_UP + 1, true)];
        assert_eq!(lines(&checked), expected[..if has_driver(device) { 1 } else { 2 }]);
        let text =
            format!("{}:{LOOK_UP} is checked, and could not be proved: it may fail", file!());
        assert!(checked.to_string().contains(&text), "{checked}");
        assert_error(
            look_up(&[5; 256], &[1, 1], 1, &mut [0; 2]).run_on(device),
            ErrorKind::Fault,
            &["the index is 2"],
        );
        Ok(())
    });
}

#[test]
fn a_large_launch_gets_a_variant_with_only_its_unproved_check() {
    let mut keys = vec![1; 3 << 20];
    *keys.last_mut().unwrap() = 0;
    for device in driven() {
        let run = |keys: &[u8]| {
            let mut out = vec![0; keys.len()];
            let report = look_up(&[5; 256], keys, 1, &mut out).run_on(&device);
            report.inspect(|_| assert!(out.iter().all(|it| *it == 5)))
        };
        let first = run(&keys).unwrap();
        device.finish_builds();
        let later = run(&keys).unwrap();
        assert!(later.variant().unwrap().is_fast(), "{later}");
        assert_eq!([lines(&first), lines(&later)], [[(LOOK_UP, false)]; 2]);
        assert_error(
            run(&vec![1; keys.len()]),
            ErrorKind::Fault,
            &["work-item 3145727", "the index is 3145728"],
        );
    }
}

#[test]
fn an_index_from_data_keeps_only_its_own_check_in_helpers() {
    const LINE: usize = line!() as usize + 3;
    #[device]
    fn pair(x: &[u32], near: usize, far: usize) -> u32 {
        let other = x[far];
        x[near] ^ other
    }
    #[device]
    fn both(x: &[u32], near: usize, far: usize) -> u32 {
        pair(x, near, far) | x[near + 1]
    }
    #[kernel]
    fn gather(x: &[u32], far: &[usize], out: &mut [u32]) {
        #[parallel]
        for i in 0..out.len() {
            out[i] = both(x, i, far[i]);
        }
    }
    everywhere(|device| {
        let mut out = [0; 2];
        let report = gather(&[1, 2, 4], &[2, 0], &mut out).run_on(device)?;
        assert_eq!(out, [7, 7]);
        assert!(!has_fast_variants(device) || lines(&report) == [(LINE, false)], "{report}");
        let error = gather(&[1, 2, 4], &[2, 3], &mut out).run_on(device).unwrap_err();
        assert_eq!((error.line(), error.work_item()), (Some(LINE), Some([1, 0, 0])));
        let error = gather(&[1, 2], &[0, 0], &mut out).run_on(device).unwrap_err();
        assert_eq!((error.line(), error.work_item()), (Some(LINE + 5), Some([1, 0, 0])));
        Ok(())
    });
}

#[test]
fn an_index_that_a_loop_finds_in_data_keeps_only_its_own_check() {
    #[device]
    fn first_from(sorted: &[u32], key: u32) -> usize {
        let (mut low, mut high) = (0, sorted.len());
        while low < high {
            let middle = low + (high - low) / 2;
            if sorted[middle] < key { low = middle + 1 } else { high = middle }
        }
        low
    }
    #[kernel]
    fn find(sorted: &[u32], keys: &[u32], out: &mut [u32]) {
        #[parallel]
        for i in 0..out.len() {
            let (mut last_below, mut step) = (0, 0);
            for at in 0..sorted.len() {
                if sorted[at] < keys[i] {
                    last_below = at;
                }
            }
            while sorted[step] < keys[i] {
                step += 1;
            }
            out[i] =
                100 * sorted[last_below] + 10 * sorted[step] + sorted[first_from(sorted, keys[i])];
        }
    }
    everywhere(|device| {
        let (sorted, mut out) = ([1, 3, 5, 7, 9], [0; 2]);
        let report = find(&sorted, &[4, 9], &mut out).run_on(device)?;
        assert_eq!(out, [355, 799]);
        assert_eq!(report.variant().unwrap().is_fast(), has_fast_variants(device), "{report}");
        let beyond = find(&sorted, &[4, 10], &mut out).run_on(device);
        assert_error(beyond, ErrorKind::Fault, &["the len is 5 but the index is 5"]);
        Ok(())
    });
}

#[test]
fn a_halving_loop_with_barriers_is_proved() {
    #[kernel]
    fn sums(x: &[f32], out: &mut [f32]) {
        #[local]
        let mut tile = [0.0f32; 16];
        let (l, mut s) = (local_id(0), local_size(0) / 2);
        tile[l] = x[global_id(0)];
        barrier();
        while s > 0 {
            if l < s {
                tile[l] += tile[l + s];
            }
            barrier();
            s /= 2;
        }
        if l == 0 {
            out[group_id(0)] = tile[0];
        }
    }
    everywhere(|device| {
        let mut out = [0.0; 2];
        let report = sums(&[1.5; 32], &mut out).over(32).group(16).run_on(device)?;
        assert_eq!(out, [24.0; 2]);
        assert!(report.checks().iter().all(|check| check.is_proved), "{report}");
        assert!(!has_driver(device) || report.variant().unwrap().is_fast(), "{report}");
        Ok(())
    });
}

#[test]
fn the_report_says_why_no_faster_variant_ran() {
    #[kernel(allow_races)]
    fn add_first(v: &mut [f32]) {
        #[parallel]
        for i in 0..v.len() {
            if v[i] < 0.0 {
                v[i] += v[0];
            }
        }
    }
    #[kernel]
    fn halve(v: &mut [u32]) {
        #[parallel]
        for i in 0..v.len() {
            while v[i] > 9 {
                v[i] /= 2;
            }
        }
    }
    everywhere(|device| {
        let reports =
            [add_first(&mut [1.0; 64]).run_on(device)?, halve(&mut [100; 64]).run_on(device)?];
        let reasons = match (has_driver(device), has_fast_variants(device)) {
            _ if device.kind() == DeviceKind::Gpu => [
                "not interleaved: the launch is too small",
                "not scheduled: each of its loops is a `while`",
            ],
            (true, _) => {
                ["not interleaved: the launch is too small", "not interleaved: none of its loops"]
            }
            (_, true) => [
                "not interleaved: a work-item may touch an element of `v`",
                "not interleaved: none of its loops",
            ],
            _ => ["not fast: a debug build"; 2],
        };
        for (report, reason) in reports.iter().zip(reasons) {
            assert!(
                report.reasons()[0].starts_with(reason) && report.to_string().contains(reason),
                "{report}"
            );
            assert!(report.checks().iter().all(|check| check.is_proved), "{report}");
        }
        Ok(())
    });
}

#[test]
fn on_a_gpu_the_report_says_what_keeps_a_loop_from_a_schedule() {
    use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

    #[kernel]
    fn count(n: u32, hits: &[AtomicU32]) {
        for _ in 0..n {
            hits[0].fetch_add(1, SeqCst);
        }
    }
    #[kernel]
    fn total(n: u32, #[reduce(add)] sum: &mut f32) {
        for k in 0..n {
            *sum += k as f32;
        }
    }
    #[kernel]
    fn pairs(n: u32, #[reduce(add)] sums: &mut [(f32, f32)]) {
        for k in 0..n {
            sums[k as usize].1 += 1.0;
        }
    }
    #[kernel]
    fn far(n: usize, out: &mut [usize]) {
        out[global_id(0)] = (0..9).fold(n, |all, k| all ^ k);
    }
    everywhere(|device| {
        let reports = [
            (total(3, &mut 0.0).over(4).run_on(device)?, "its work-items are short"),
            (pairs(3, &mut [(0.0, 0.0); 3]).over(4).run_on(device)?, "array of structs"),
            (far(1 << 31, &mut [0; 4]).over(4).run_on(device)?, "2^31 or more"),
            (count(3, &mut [0]).over(4).run_on(device)?, "is not `Relaxed`"),
        ];
        for (report, cause) in reports {
            let names_it = |it: &String| it.starts_with("not scheduled") && it.contains(cause);
            assert_eq!(
                report.reasons().iter().any(names_it),
                device.kind() == DeviceKind::Gpu,
                "{report}"
            );
        }
        Ok(())
    });
}

#[test]
fn a_fault_names_its_kernel_and_work_item_in_every_variant() {
    const LINE: usize = line!() as usize + 9;
    #[kernel]
    fn quotients(divisors: &[u32], width: usize, out: &mut [u32]) {
        #[parallel]
        for y in 0..out.len() / width {
            #[parallel]
            for x in 0..width {
                let mut rest = 1000;
                for _ in 0..3 {
                    rest /= divisors[y * width + x];
                }
                out[y * width + x] = rest;
            }
        }
    }
    everywhere(|device| {
        for (variant, [x, y]) in
            Force::UNMAPPED.into_iter().flat_map(|it| [[77, 5], [262, 8]].map(|item| (it, item)))
        {
            let (mut divisors, mut out) = (vec![2; 263 * 9], vec![0; 263 * 9]);
            divisors[y * 263 + x] = 0;
            let error = with_variant(quotients(&divisors, 263, &mut out), variant)
                .run_on(device)
                .unwrap_err();
            assert_eq!(
                (error.file(), error.line(), error.work_item()),
                (Some(file!()), Some(LINE), Some([x, y, 0]))
            );
            let text = format!(
                "in `quotients`, work-item [{x}, {y}]: kernel panicked at {}:{LINE}: attempt to divide by zero",
                file!()
            );
            assert_eq!(error.to_string(), text);
        }
        Ok(())
    });
}

#[test]
fn a_fault_names_a_closure_by_its_line_and_other_errors_have_no_place() {
    #[kernel]
    fn in_groups(v: &mut [u8]) {
        barrier();
        v[group_id(0) * 4 + local_id(0)] = 1;
    }
    everywhere(|device| {
        let mut v = [0u8; 6];
        let (launch, line) = (gpu!(|i| v[i] = 1).over(7), line!());
        let start = format!("in the closure at {}:{line}, work-item 6: ", file!());
        assert_error(launch.run_on(device), ErrorKind::Fault, &[&start]);
        let fault = in_groups(&mut [0; 7]).over(8).group(4).run_on(device).unwrap_err();
        assert_eq!(fault.work_item(), Some([7, 0, 0]));
        let refusal = in_groups(&mut v).over(8).run_on(device).unwrap_err();
        assert_eq!((refusal.file(), refusal.line(), refusal.work_item()), (None, None, None));
        Ok(())
    });
}
