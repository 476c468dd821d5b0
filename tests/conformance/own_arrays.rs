//! An item's own arrays of structs, and tables of them, keep no loop from its schedules.

use crate::irregular::{assert_fault_in_each_schedule, threes_but};
use crate::schedules::{each_schedule, each_schedule_with, numbers};
use crate::{RunOn, assert_error};
use gpu_runtime::prelude::*;

#[device]
#[derive(Clone, Copy, PartialEq, Debug)]
struct Near {
    distance: f32,
    place: Option<u16>,
}

#[device]
fn three_nearest(point: &[f32], others: &[f32]) -> (Near, Near) {
    let mut best = [Near { distance: f32::MAX, place: None }; 3];
    for (place, other) in others.chunks_exact(point.len()).enumerate() {
        let distance = point.iter().zip(other).map(|(a, b)| (a - b) * (a - b)).sum();
        let mut new = Near { distance, place: Some(place as u16) };
        for kept in best.iter_mut() {
            if new.distance < kept.distance {
                std::mem::swap(kept, &mut new);
            }
        }
    }
    (best[0], best[2])
}

#[test]
fn the_nearest_few_are_kept_beside_a_staged_loop() {
    #[kernel]
    fn search(width: usize, points: &[f32], others: &[f32], out: &mut [(Near, Near)]) {
        #[parallel]
        for (point, out) in points.chunks_exact(width).zip(out) {
            *out = three_nearest(point, others);
        }
    }
    let (points, others) = (numbers(70 * 5, 1), numbers(37 * 5, 2));
    let right = Vec::from_iter(points.chunks(5).map(|it| three_nearest(it, &others)));
    each_schedule("staged", |device, choose| {
        let mut out = vec![right[0]; right.len()];
        let report = choose(search(5, &points, &others, &mut out)).run_on(device)?;
        assert_eq!(out, right, "{report}");
        Ok(report)
    });
}

const LEVELS: [(f32, i8); 5] = [(0.5, -1), (-2.0, 0), (0.25, 3), (7.0, -8), (1.5, 2)];

#[device]
fn by_parity(codes: &[u8], x: &[f32]) -> f32 {
    let mut sums = [(0.0f32, 0i32); 2];
    for (code, x) in codes.iter().zip(x) {
        let (scale, shift) = LEVELS[usize::from(*code)];
        sums[usize::from(code % 2)].0 += scale * x;
        sums[usize::from(code / 3)].1 += i32::from(shift);
    }
    sums[0].0 * sums[1].1 as f32 - sums[1].0 * sums[0].1 as f32
}

#[test]
fn data_picks_from_a_table_of_tuples_and_among_an_item_s_sums() {
    #[kernel]
    fn decode(codes: &[u8], x: &[f32], y: &mut [f32]) {
        #[parallel]
        for (row, y) in codes.chunks_exact(x.len()).zip(y) {
            *y = by_parity(row, x);
        }
    }
    let (codes, x) =
        (Vec::from_iter((0..45 * 80).map(|at| (at * at % 23 % 5) as u8)), numbers(80, 3));
    let right = Vec::from_iter(codes.chunks(80).map(|it| by_parity(it, &x).to_bits()));
    let mut bad_codes = codes.clone();
    bad_codes[80 * 31 + 77] = 5;
    each_schedule_with(&["staged", "rows copied"], |device, choose| {
        let mut y = vec![1.0; right.len()];
        let outcome = choose(decode(&bad_codes, &x, &mut y)).run_on(device);
        assert_error(
            outcome,
            ErrorKind::Fault,
            &["the len is 5 but the index is 5", "work-item 31:"],
        );
        let report = choose(decode(&codes, &x, &mut y)).run_on(device)?;
        assert_eq!(Vec::from_iter(y.iter().map(|it| it.to_bits())), right, "{report}");
        Ok(report)
    });
}

#[test]
fn a_fold_takes_its_terms_from_a_table_of_tuples() {
    #[device]
    fn weighted(row: &[f32]) -> f32 {
        let term = |(at, x): (usize, f32)| {
            let pair = [LEVELS[at % 5], (x, 1)];
            pair[at % 2].0 * x + f32::from(pair[1 - at % 2].1)
        };
        row.iter().copied().enumerate().map(term).sum()
    }
    #[kernel]
    fn sums(width: usize, x: &[f32], y: &mut [f32]) {
        #[parallel]
        for (row, y) in x.chunks_exact(width).zip(y) {
            *y = weighted(row);
        }
    }
    let x = numbers(21 * 301, 4);
    let right = Vec::from_iter(x.chunks(301).map(|it| weighted(it).to_bits()));
    each_schedule("folded", |device, choose| {
        let mut y = vec![1.0; right.len()];
        let report = choose(sums(301, &x, &mut y)).run_on(device)?;
        assert_eq!(Vec::from_iter(y.iter().map(|it| it.to_bits())), right, "{report}");
        Ok(report)
    });
}

#[test]
fn an_empty_field_keeps_the_checks_of_its_index_beside_a_helper_that_is_not_inlined() {
    #[device]
    fn mix(x: u32) -> u32 {
        (x ^ x >> 7).wrapping_mul(31).wrapping_add(x >> 3)
    }
    #[device]
    fn eight(x: u32) -> u32 {
        mix(mix(mix(mix(mix(mix(mix(mix(x))))))))
    }
    #[device]
    fn sixty_four(x: u32) -> u32 {
        eight(eight(eight(eight(eight(eight(eight(eight(x))))))))
    }
    #[kernel]
    fn stir(divisors: &[u32], out: &mut [u32]) {
        #[parallel]
        for (divisor, out) in divisors.iter().zip(out) {
            let own = [((), 1u32); 4];
            let _nothing = own[(7 / *divisor) as usize & 3].0;
            *out = sixty_four(sixty_four(sixty_four(sixty_four(sixty_four(*divisor)))));
        }
    }
    assert_fault_in_each_schedule("fast", 17, "divide by zero", |is_bad, out| {
        stir(threes_but(17, is_bad.then_some(0)), out)
    });
}
