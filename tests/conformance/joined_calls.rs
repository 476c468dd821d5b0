//! A loop in a helper runs as it would if it were written out, and long chains of helpers stay cheap.

use crate::{RunOn, assert_error, everywhere, has_fast_variants};
use gpu_runtime::prelude::*;
use gpu_runtime::testing::{Force, with_variant};

#[device]
fn at(row: usize, column: usize, width: usize) -> usize {
    row * width + column
}

#[device]
fn column_sum(x: &[f32], (width, height): (usize, usize), column: usize, start: f32) -> (f32, u32) {
    let (mut sum, mut negatives) = (start, 0);
    for row in 0..height {
        let value = x[at(row, column, width)];
        sum += value;
        negatives += u32::from(value < 0.0);
    }
    (sum, negatives)
}

#[device]
fn column_score(x: &[f32], size: (usize, usize), column: usize) -> f32 {
    if column % 97 == 96 {
        return -1.0;
    }
    let (sum, negatives) = column_sum(x, size, column, column as f32);
    sum * negatives as f32
}

/// The heights of neighbours differ at each multiple of `step`.
#[kernel]
fn score_columns(x: &[f32], height: usize, step: usize, out: &mut [f32]) {
    let width = out.len();
    #[parallel]
    for i in 0..width {
        out[i] = column_score(x, (width, height - (i / step).min(2)), i);
    }
}

#[test]
fn lanes_share_a_helper_s_loop_where_they_agree_on_its_iterations() {
    #[kernel]
    fn sum_columns(x: &[f32], out: &mut [f32]) {
        let size = (out.len(), x.len() / out.len());
        #[parallel]
        for i in 0..out.len() {
            out[i] = column_sum(x, size, i, 0.5).0;
        }
    }
    let (width, height) = (300, 7);
    let x: Vec<f32> = (0..width * height).map(|i| (i as f32).sin()).collect();
    everywhere(|device| {
        let mut out = vec![0.0; width];
        for variant in Force::UNMAPPED {
            let report = with_variant(sum_columns(&x, &mut out), variant).run_on(device)?;
            assert!((0..width).all(|i| out[i] == column_sum(&x, (width, height), i, 0.5).0));
            if variant == Force::Interleaved(0) {
                let has_lanes = report.variant().unwrap().is_interleaved();
                assert_eq!(has_lanes, has_fast_variants(device), "{report}");
            }
            for step in [1, 50, 64, 1000] {
                with_variant(score_columns(&x, height, step, &mut out), variant).run_on(device)?;
                let right = |i: usize| column_score(&x, (width, height - (i / step).min(2)), i);
                assert!((0..width).all(|i| out[i] == right(i)), "{variant:?}, step {step}");
            }
        }
        Ok(())
    });
}

#[test]
fn a_fault_in_a_shared_loop_names_its_own_lane() {
    #[device]
    fn hop(next: &[usize], from: usize, hops: usize) -> usize {
        let mut at = from;
        for _ in 0..hops {
            at = next[at];
        }
        at
    }
    #[device]
    fn hop_twice(next: &[usize], from: usize, hops: usize) -> usize {
        hop(next, hop(next, from, hops), hops)
    }
    let mut next: Vec<usize> = (0..300).collect();
    next[77] = 300;
    everywhere(|device| {
        for variant in Force::UNMAPPED {
            let mut ends = vec![0; 300];
            let launch = gpu!(|i| ends[i] = hop_twice(&next, i, 1)).over(300);
            let error = with_variant(launch, variant).run_on(device).unwrap_err();
            assert_eq!(error.work_item(), Some([77, 0, 0]), "{error}");
        }
        Ok(())
    });
}

/// Each helper calls the one before it from both sides of a branch, so written out they double.
macro_rules! chain {
    ($before:ident $name:ident $($rest:ident)*) => {
        #[device]
        fn $name(x: u32, table: &[u32], i: usize) -> u32 {
            if x & 1 == 0 { $before(x >> 1, table, i).wrapping_mul(5) } else { $before(x.wrapping_mul(3) ^ 1, table, i).rotate_left(3) }
        }
        chain!($name $($rest)*);
    };
    ($last:ident) => {};
}

#[device]
fn h0(x: u32, table: &[u32], i: usize) -> u32 {
    x ^ table[i]
}

chain!(h0 h1 h2 h3 h4 h5 h6 h7 h8 h9 h10 h11 h12 h13 h14);

#[test]
fn a_chain_of_helpers_with_many_paths_runs_in_batches_and_faults() {
    #[kernel]
    fn scramble(table: &[u32], out: &mut [u32]) {
        #[parallel]
        for i in 0..out.len() {
            out[i] = h14(out[i], table, i);
        }
    }
    let start: Vec<u32> = (0..256).map(|i| i * 7919).collect();
    let right: Vec<u32> = (0..256).map(|i| h14(start[i], &start, i)).collect();
    assert!(scramble(&[], &mut []).source().len() < 100_000);
    everywhere(|device| {
        let mut out = start.clone();
        if device.is_vulkan() {
            let outcome = scramble(&start, &mut out).run_on(device);
            assert_error(outcome, ErrorKind::Refused, &["writes out each helper"]);
            return Ok(());
        }
        scramble(&start, &mut out).batch(1600).run_on(device)?;
        assert_eq!(out, right);
        let error = scramble(&start[..255], &mut out).run_on(device).unwrap_err();
        assert_eq!(error.work_item(), Some([255, 0, 0]), "{error}");
        Ok(())
    });
}

#[test]
fn a_long_chain_of_calls_on_an_id_compiles() {
    #[device]
    fn mix(hash: u32) -> u32 {
        (hash ^ hash >> 7).wrapping_mul(31)
    }
    macro_rules! rounds {
        ($($round:literal)*) => {
            #[kernel]
            fn hashes(out: &mut [u32]) {
                #[parallel]
                for i in 0..out.len() {
                    let hash = i as u32;
                    $(let hash = mix(mix(mix(mix(mix(hash ^ $round)))));)*
                    out[i] = hash;
                }
            }
        };
    }
    rounds!(0 1 2 3 4 5 6 7 8 9);
    let hash =
        |i: u32| (0..10).fold(i, |hash, round| (0..5).fold(hash ^ round, |hash, _| mix(hash)));
    everywhere(|device| {
        let mut out = [0; 70];
        hashes(&mut out).run_on(device)?;
        assert!(out.into_iter().eq((0..70).map(hash)));
        Ok(())
    });
}
