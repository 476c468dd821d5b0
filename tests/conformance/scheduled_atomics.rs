//! Kernels with relaxed atomics, and with checks that depend on what they write, give Rust's results
//! and Rust's first panic in each schedule.

use crate::schedules::{each_schedule, each_schedule_with};
use crate::{RunOn, assert_error, everywhere};
use gpu_runtime::prelude::*;
use gpu_runtime::testing::{Force, with_variant};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

const NODES: u32 = 90;

/// Lists of neighbours that are empty, short and long, with some nodes twice in a row.
fn graph() -> (Vec<u32>, Vec<u32>) {
    let mut starts = vec![0];
    (0..20).for_each(|row| starts.push(starts[row] + if row == 11 { 83 } else { row as u32 % 7 }));
    let edges = (0..starts[20]).map(|at| at / 2 * 7 % NODES).collect();
    (starts, edges)
}

#[kernel]
fn visit(
    starts: &[u32],
    edges: &[u32],
    seen: &[AtomicU32],
    count: &[AtomicU32],
    found: &mut [u32],
) {
    #[parallel]
    for ends in starts.windows(2) {
        for at in ends[0]..ends[1] {
            let mark = at.wrapping_add(1);
            if seen[edges[at as usize] as usize].compare_exchange(0, mark, Relaxed, Relaxed).is_ok()
            {
                found[count[0].fetch_add(1, Relaxed) as usize] = at;
            }
        }
    }
}

#[test]
fn an_item_keeps_the_order_of_its_own_atomics() {
    let (starts, edges) = graph();
    let row_of = |at: u32| starts.partition_point(|it| *it <= at);
    each_schedule("ahead", |device, choose| {
        let (mut seen, mut count, mut found) = ([0; NODES as usize], [0], [0; NODES as usize]);
        let report =
            choose(visit(&starts, &edges, &mut seen, &mut count, &mut found)).run_on(device)?;
        let found = &found[..count[0] as usize];
        assert!(edges.iter().all(|to| seen[*to as usize] != 0), "{report}");
        assert_eq!(found.len(), seen.iter().filter(|it| **it != 0).count(), "{report}");
        for (place, &at) in found.iter().enumerate() {
            let (row, to) = (row_of(at), edges[at as usize]);
            assert_eq!(seen[to as usize], at + 1, "{report}");
            assert!(!edges[starts[row - 1] as usize..at as usize].contains(&to), "{report}");
            assert!(found[..place].iter().all(|it| row_of(*it) != row || *it < at), "{report}");
        }
        Ok(report)
    });
}

#[test]
fn the_first_of_an_item_s_faults_is_reported() {
    let (starts, mut edges) = ([0, 0, 40], Vec::from_iter(0..40));
    (edges[21], edges[23]) = (1000, 2000);
    each_schedule("ahead", |device, choose| {
        let run = |edges: &[u32], room: usize| {
            let (mut seen, mut found) = ([0; 40], vec![0; room]);
            choose(visit(&starts, edges, &mut seen, &mut [0], &mut found)).run_on(device)
        };
        assert_error(run(&edges, 20), ErrorKind::Fault, &["the len is 20 but the index is 20"]);
        assert_error(run(&edges, 21), ErrorKind::Fault, &["the len is 40 but the index is 1000"]);
        assert_error(run(&edges[..9], 21), ErrorKind::Fault, &["the len is 9 but the index is 9"]);
        run(&Vec::from_iter(0..40), 40)
    });
}

#[test]
fn updates_whose_results_are_not_used_are_spread() {
    #[kernel]
    fn push(starts: &[u32], edges: &[u32], least: &[AtomicU32], degrees: &[AtomicU32]) {
        #[parallel]
        for ends in starts.windows(2) {
            for at in ends[0]..ends[1] {
                least[edges[at as usize] as usize].fetch_min(at, Relaxed);
                degrees[edges[at as usize] as usize].fetch_add(1, Relaxed);
            }
        }
    }
    let (starts, edges) = graph();
    let first = |node| edges.iter().position(|it| *it == node).map_or(999, |it| it as u32);
    let degree = |node| edges.iter().filter(|it| **it == node).count() as u32;
    each_schedule("ragged", |device, choose| {
        let (mut least, mut degrees) = ([999; NODES as usize], [0; NODES as usize]);
        let report = choose(push(&starts, &edges, &mut least, &mut degrees)).run_on(device)?;
        assert!((0..NODES).map(first).eq(least) && (0..NODES).map(degree).eq(degrees), "{report}");
        Ok(report)
    });
}

#[test]
fn updates_that_do_not_commute_stay_in_order() {
    #[kernel]
    fn stir(len: usize, x: &[u32], own: &[AtomicU32], out: &mut [u32]) {
        #[parallel]
        for i in 0..out.len() {
            let mut hash = 0u32;
            for k in 0..len {
                own[i].fetch_xor(x[i * len + k], Relaxed);
                hash = hash.rotate_left(3) ^ own[i].fetch_add(k as u32, Relaxed);
            }
            out[i] = hash;
        }
    }
    let x = Vec::from_iter((0..5 * 41u32).map(|it| it.wrapping_mul(0x9e37_79b1)));
    let right = Vec::from_iter(x.chunks(41).map(|row| {
        let step = |(own, hash): (u32, u32), (k, x): (u32, &u32)| {
            ((own ^ x).wrapping_add(k), hash.rotate_left(3) ^ own ^ x)
        };
        (0..).zip(row).fold((0, 0), step)
    }));
    each_schedule_with(&["ahead", "folded"], |device, choose| {
        let (mut own, mut out) = ([0; 5], [0; 5]);
        let report = choose(stir(41, &x, &mut own, &mut out)).run_on(device)?;
        assert!(own.into_iter().zip(out).eq(right.iter().copied()), "{report}");
        Ok(report)
    });
}

#[test]
fn a_check_on_what_the_kernel_writes_keeps_its_fold() {
    #[kernel]
    fn follow(len: usize, x: &[f32], links: &mut [u8], out: &mut [f32]) {
        #[parallel]
        for i in 0..out.len() {
            let link = links[i] as usize;
            links[i] = 0;
            let row = &x[i * len..][..len];
            out[i] = row.iter().sum::<f32>() + row[link];
        }
    }
    let x = Vec::from_iter((0..120u8).map(f32::from));
    each_schedule("folded", |device, choose| {
        let mut out = [0.0; 3];
        let failed = choose(follow(40, &x, &mut [1, 77, 2], &mut out)).run_on(device);
        assert_error(failed, ErrorKind::Fault, &["the len is 40 but the index is 77"]);
        let report = choose(follow(40, &x, &mut [1, 39, 2], &mut out)).run_on(device)?;
        assert_eq!(out, [781.0, 2459.0, 4062.0], "{report}");
        Ok(report)
    });
}

#[test]
fn items_that_may_wait_for_each_other_get_no_mapping() {
    #[kernel]
    fn retry(top: &[AtomicU32]) {
        let mut seen = 0;
        while let Err(now) = top[0].compare_exchange(seen, seen + 1, Relaxed, Relaxed) {
            seen = now;
        }
    }
    #[kernel]
    fn publish(top: &[AtomicU32]) {
        top[1].fetch_max(top[0].load(Acquire), Release);
    }
    everywhere(|device| {
        let (force, mut top) = (Force::Mapped { position: 0, fixes_numbers: true }, [0, 0]);
        let first = with_variant(retry(&mut top).over(9), force).run_on(device)?.to_string();
        let second = with_variant(publish(&mut top).over(9), force).run_on(device)?.to_string();
        assert!(top == [9, 9] && !first.contains("blocks") && !second.contains("blocks"));
        Ok(())
    });
}
