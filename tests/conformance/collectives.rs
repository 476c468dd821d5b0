//! `work_group`'s functions, local atomics, and `#[local]` arrays that a launch sizes.

use crate::devices::thinning;
use crate::random::Random;
use crate::{RunOn, assert_error, everywhere, everywhere_and_racecheck};
use gpu_runtime::prelude::*;
use std::sync::atomic::{AtomicI32, AtomicU32, Ordering::Relaxed, Ordering::SeqCst};

/// Each item's results lie in the order of its group and its number there.
#[kernel]
fn all_of_them<T: Number>(from: usize, x: &[T], results: &mut [(T, T, T, T, T, bool, bool)]) {
    let rank = (local_id(2) * local_size(1) + local_id(1)) * local_size(0) + local_id(0);
    let at = group_id(0) * local_size(0) * local_size(1) * local_size(2) + rank;
    let mine = x[at];
    results[at] = (
        work_group::wrapping_sum(mine),
        work_group::min(mine),
        gpu_runtime::work_group::max(mine),
        work_group::wrapping_exclusive_sum(mine),
        work_group::broadcast(mine, from),
        work_group::any(mine == T::ONE),
        work_group::all(mine != T::ZERO),
    );
}

/// The tree that the documentation states.
fn tree<T: Copy>(values: &[T], combine: fn(T, T) -> T) -> T {
    match values.split_at(values.len().next_power_of_two() / 2) {
        ([], only) => only[0],
        (left, right) => combine(tree(left, combine), tree(right, combine)),
    }
}

fn sum_before<T: Number>(values: &[T], add: fn(T, T) -> T) -> T {
    match values.split_at(values.len().checked_ilog2().map_or(0, |it| 1 << it)) {
        ([], _) => T::ZERO,
        (block, nearer) => add(tree(block, add), sum_before(nearer, add)),
    }
}

fn check<T: Number>(value: impl Fn(u64) -> T, [add, min, max]: [fn(T, T) -> T; 3]) {
    let groups = [
        [1, 1, 1],
        [2, 1, 1],
        [7, 1, 1],
        [5, 3, 3],
        [33, 1, 1],
        [8, 8, 1],
        [100, 1, 1],
        [16, 4, 4],
        [1000, 1, 1],
    ];
    everywhere_and_racecheck(|device| {
        let mut random = Random(size_of::<T>() as u64);
        for group in groups.into_iter().take(if thinning() > 1 { 5 } else { 9 }) {
            let items: usize = group.iter().product();
            if items > device.limits().max_group_items {
                continue;
            }
            let (x, from) =
                (Vec::from_iter((0..3 * items).map(|_| value(random.next()))), items * 2 / 3);
            let expected = x.chunks(items).flat_map(|all| {
                (0..items).map(move |at| {
                    let flags = (all.contains(&T::ONE), !all.contains(&T::ZERO));
                    (
                        tree(all, add),
                        tree(all, min),
                        tree(all, max),
                        sum_before(&all[..at], add),
                        all[from],
                        flags.0,
                        flags.1,
                    )
                })
            });
            let mut results = vec![Default::default(); x.len()];
            let range = [3 * group[0], group[1], group[2]];
            all_of_them(from, &x, &mut results).over(range).group(group).run_on(device)?;
            assert_eq!(
                format!("{results:?}"),
                format!("{:?}", Vec::from_iter(expected)),
                "{group:?}"
            );
        }
        Ok(())
    });
}

#[test]
fn integer_collectives_can_wrap_in_groups_of_any_shape() {
    check(|bits| bits as i8, [i8::wrapping_add, Ord::min, Ord::max]);
    check(|bits| bits, [u64::wrapping_add, Ord::min, Ord::max]);
}

#[test]
fn float_collectives_use_the_stated_tree_and_pass_over_nan() {
    check(|bits| bits as i32 as f32 / (bits >> 52 | 1) as f32, [|a, b| a + b, f32::min, f32::max]);
    check(
        |bits| if bits % 97 == 0 { f64::NAN } else { bits as i64 as f64 },
        [|a, b| a + b, f64::min, f64::max],
    );
}

const SUMS_LINE: u32 = line!() + 4;
#[kernel]
fn sums<T: Number>(is_exclusive: bool, x: &mut [T]) {
    let at = global_id(1) * global_size(0) + global_id(0);
    x[at] = if is_exclusive { work_group::exclusive_sum(x[at]) } else { work_group::sum(x[at]) };
}

fn check_overflow<T: Number + Into<i128> + TryFrom<i128>>(terms: [T; 4], wrap: fn(i128) -> T) {
    let place = format!("{}:{SUMS_LINE}: attempt to add with overflow", file!());
    everywhere_and_racecheck(|device| {
        // Every group of four of those terms.
        for number in (0..256).step_by(thinning()) {
            let x = [0, 2, 4, 6].map(|shift| terms[number >> shift & 3]);
            for is_exclusive in [false, true] {
                let exact = [0, 1, 2, 3].map(|at| {
                    x[..if is_exclusive { at } else { 4 }]
                        .iter()
                        .map(|it| (*it).into())
                        .sum::<i128>()
                });
                let mut found = x;
                let outcome =
                    sums(is_exclusive, &mut found).over([2, 2]).group([2, 2]).run_on(device);
                if cfg!(debug_assertions) && exact.iter().any(|it| T::try_from(*it).is_err()) {
                    assert_error(outcome, ErrorKind::Fault, &[&place]);
                } else {
                    assert_eq!(outcome.map(|_| found), Ok(exact.map(wrap)), "{x:?}");
                }
            }
        }
        Ok(())
    });
}

#[test]
fn an_integer_sum_is_a_fault_in_debug_just_if_a_result_does_not_fit() {
    check_overflow([i8::MIN, -1, 1, i8::MAX], |it| it as i8);
    check_overflow([i64::MIN, -1, 1, i64::MAX], |it| it as i64);
    check_overflow([0, 1, u64::MAX / 2, u64::MAX], |it| it as u64);
    everywhere(|device| {
        let mut x = [f32::MAX; 2];
        sums(false, &mut x).over(2).group(2).run_on(device)?;
        assert_eq!(x, [f32::INFINITY; 2]);
        Ok(())
    });
}

#[kernel]
fn spread(open: &[bool], wet: &mut [bool], rounds: &mut [u32]) {
    let (i, mut changed, mut count) = (global_id(0), true, 0);
    while work_group::any(changed) {
        changed = open[i] && !wet[i] && local_id(0) > 0 && wet[i - 1];
        barrier();
        if changed {
            wet[i] = true;
        }
        count += 1;
    }
    // A result can also bound a loop that has a barrier.
    for _ in 0..work_group::max(local_id(0) % 3) {
        count += work_group::sum(100);
    }
    rounds[i] = count;
}

#[test]
fn a_result_can_steer_a_loop_of_barriers() {
    let open = [true, true, true, true, true, true, false, true];
    everywhere_and_racecheck(|device| {
        let (mut wet, mut rounds) =
            ([true, false, false, false, true, false, false, false], [0; 8]);
        spread(&open, &mut wet, &mut rounds).over(8).group(4).run_on(device)?;
        assert_eq!(wet, [true, true, true, true, true, true, false, false]);
        assert_eq!(rounds, [804, 804, 804, 804, 802, 802, 802, 802]);
        let short = spread(&open[..6], &mut wet, &mut rounds).over(8).group(4).run_on(device);
        assert_error(short, ErrorKind::Fault, &["the len is 6"]);
        Ok(())
    });
}

#[kernel]
fn pass_on(sources: &[usize], x: &mut [u16], #[reduce(add)] total: &mut u32) {
    #[local]
    let mut seen = [0; 4];
    seen[local_id(0)] = x[global_id(0)];
    let chosen = work_group::broadcast(x[global_id(0)], sources[group_id(0)]);
    x[global_id(0)] = chosen + seen[3 - local_id(0)];
    *total += work_group::exclusive_sum(1);
}

#[test]
fn a_broadcast_is_a_barrier_and_its_source_is_checked() {
    everywhere_and_racecheck(|device| {
        let (mut x, mut total) = ([1, 2, 3, 4, 10, 20, 30, 40], 0);
        pass_on(&[3, 1], &mut x, &mut total).over(8).group(4).run_on(device)?;
        assert_eq!((x, total), ([8, 7, 6, 5, 60, 50, 40, 30], 12));
        let outside = pass_on(&[0, 4], &mut x, &mut total).over(8).group(4).run_on(device);
        assert_error(outside, ErrorKind::Fault, &["from work-item 4, and the group has 4"]);
        Ok(())
    });
}

#[kernel]
fn tally(bins: usize, x: &[u32], out: &mut [u32]) {
    #[local]
    let counts = [const { AtomicU32::new(10) }; bins];
    #[local]
    let claims = [const { AtomicU32::new(0) }; 2];
    #[local]
    let ends = [AtomicI32::new(100), AtomicI32::new(-100)];
    let mine = x[global_id(0)];
    counts[mine as usize].fetch_add(1, Relaxed);
    ends[0].fetch_min(mine as i32, SeqCst);
    ends[1].fetch_max(mine as i32, Relaxed);
    let is_first = claims[1].compare_exchange(0, 1, SeqCst, Relaxed).is_ok();
    let firsts = work_group::sum(is_first as u32);
    out[global_id(0)] = match local_id(0) {
        bin if bin < counts.len() => counts[bin].load(Relaxed),
        3 => (ends[0].load(Relaxed) * 10 + ends[1].load(Relaxed)) as u32,
        _ => firsts + claims.len() as u32,
    };
}

#[test]
fn local_atomics_start_anew_in_each_group() {
    everywhere_and_racecheck(|device| {
        let (x, mut out) = ([2, 1, 2, 2, 1, 0, 0, 0, 1, 0], [0; 10]);
        tally(3, &x, &mut out).over(10).group(5).run_on(device)?;
        assert_eq!(out, [10, 12, 13, 12, 3, 14, 11, 10, 1, 3]);
        let outside = tally(2, &x, &mut out).over(10).group(5).run_on(device);
        assert_error(outside, ErrorKind::Fault, &["the len is 2 but the index is 2"]);
        Ok(())
    });
}

#[device]
fn total(values: &[u64]) -> u64 {
    values.iter().sum()
}

#[kernel]
fn windows(radius: u32, x: &[u64], out: &mut [u64]) {
    let reach = radius as usize - 1;
    #[local]
    let mut marks = [7u8; local_size(0) * local_size(1)];
    #[local]
    let mut tile = [0; local_size(0) + 2 * reach];
    tile[reach + local_id(0)] = x[global_id(0)];
    marks[local_id(0)] += 1;
    barrier();
    out[global_id(0)] = total(&tile[local_id(0)..=local_id(0) + 2 * reach])
        + 1000 * (tile.len() + marks[0] as usize) as u64;
}

#[test]
fn a_launch_can_size_local_arrays() {
    let x = Vec::from_iter(1..=30);
    everywhere(|device| {
        let (on_device, mut out) = (Buffer::from_slice(device, &x)?, Buffer::zeroed(device, 30)?);
        // The last two are repeats.
        for (group, reach) in [(1, 0), (15, 2), (5, 7), (15, 2), (1, 0)] {
            windows(reach as u32 + 1, &on_device, &mut out).over(30).group(group).enqueue()?;
            let expected = x.chunks(group).flat_map(|part| {
                let window =
                    move |at: usize| &part[at.saturating_sub(reach)..group.min(at + reach + 1)];
                (0..group).map(move |at| total(window(at)) + 1000 * (group + 2 * reach + 8) as u64)
            });
            assert_eq!(out.to_vec()?, Vec::from_iter(expected));
        }
        let large = windows(u32::MAX, &on_device, &mut out).over(30).group(5);
        assert_error(large.enqueue(), ErrorKind::Refused, &["too much local memory"]);
        let large = windows(1 << 20, &x, &mut [0; 30]).over(30).group(5).run_on(device);
        assert_error(large, ErrorKind::Refused, &["too much local memory", "16777245 bytes"]);
        if cfg!(debug_assertions) {
            let negative = windows(0, &x, &mut [0; 30]).over(30).group(5).run_on(device);
            assert_error(negative, ErrorKind::Fault, &["attempt to subtract with overflow"]);
        }
        Ok(())
    });
}
