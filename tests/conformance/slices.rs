//! Sub-slices, the methods of slices, and references.

use crate::{RunOn, everywhere, faults_as_rust, same_as_rust};
use gpu_runtime::prelude::*;
use std::mem;

#[device]
fn digits(values: &[u32]) -> u64 {
    let mut number = 1u64;
    for k in 0..values.len() {
        number = number.wrapping_mul(10).wrapping_add(values[k] as u64);
    }
    number
}

fn pairs() -> impl Iterator<Item = (usize, usize)> {
    let ends = [0, 1, 3, 4, 5, usize::MAX];
    ends.into_iter().flat_map(move |start| ends.map(|end| (start, end)))
}

faults_as_rust!(a_range_with_both_ends, pairs(), |x: (usize, usize)| -> u64 {
    digits(&[1, 2, 3, 4][x.0..x.1])
});

faults_as_rust!(an_inclusive_range, pairs(), |x: (usize, usize)| -> u64 {
    let all = [1, 2, 3, 4];
    digits(&all[x.0..=x.1])
});

faults_as_rust!(open_ranges_of_a_part, pairs(), |x: (usize, usize)| -> (u64, u64, u64) {
    let all = [1, 2, 3, 4, 5, 6];
    let part = &all[1..5];
    (digits(&part[x.0..][..x.1]), digits(&part[..=x.0 / 2]), digits(&part[..]))
});

faults_as_rust!(an_index_is_checked_against_the_part, 0..5, |i: usize| -> u32 {
    let all = [1, 2, 3, 4, 5, 6];
    let part = &all[2..5];
    part[i]
});

faults_as_rust!(an_unused_reference_is_checked, 0..4, |i: usize| -> u32 {
    let all = [1, 2];
    let _unused = &all[i];
    7
});

faults_as_rust!(swap_split_and_copy, pairs(), |x: (usize, usize)| -> u64 {
    let mut all = [1, 2, 3, 4];
    let (left, right) = all.split_at_mut(x.0);
    left.fill(9);
    right.swap(0, x.1);
    all[..x.0].copy_from_slice(&[7]);
    digits(&all)
});

same_as_rust!(
    elements_that_may_be_missing,
    pairs(),
    |x: (usize, usize)| -> (u32, u32, u32, u64, bool) {
        let mut all = [1u32, 2, 3, 4];
        if let Some(element) = all.get_mut(x.1) {
            *element += 4;
        }
        let part = &all[x.0.min(4)..];
        let sliced = match all.get(x.0..x.1) {
            Some(inside) => digits(inside),
            None => 0,
        };
        (
            *part.get(x.1).unwrap_or(&9),
            part.first().copied().unwrap_or(0),
            part.last().map(|last| last * 2).unwrap_or(0),
            sliced,
            part.contains(&2) || part.is_empty(),
        )
    }
);

#[device]
fn advance(state: &mut u32) -> u32 {
    *state = state.wrapping_mul(747796405).wrapping_add(1);
    *state >> 28
}

#[device]
fn order(low: &mut u32, high: &mut u32) {
    if *low > *high {
        mem::swap(low, high);
    }
}

#[device]
fn rotate(values: &mut [u32], by: &usize) {
    for _ in 0..*by {
        for k in 1..values.len() {
            values.swap(k - 1, k);
        }
    }
}

same_as_rust!(references_to_locals_fields_and_elements, 0..40, |x: u32| -> (u32, u32, u64) {
    let (mut state, mut pair, mut all) = (x, (x, 20), [1, 2, 3, 4, 5]);
    let drawn = advance(&mut state) + 16 * advance(&mut state);
    order(&mut pair.0, &mut pair.1);
    advance(&mut all[0]);
    let mut at = x as usize % 5;
    let element = &mut all[at];
    at = 0;
    *element = mem::replace(&mut state, 3) % 10;
    rotate(&mut all[1..], &(x as usize));
    let first = &mut pair.0;
    *first += state + at as u32;
    (drawn, pair.0 * 100 + pair.1, digits(&all))
});

same_as_rust!(a_slice_can_be_chosen_and_narrowed, 0..9, |x: u32| -> (usize, u64) {
    let all = [1, 2, 3, 4, 5, 6, 7];
    let mut rest = if x % 2 == 0 { &all[1..] } else { &all[..6] };
    let mut rounds = 0;
    while rest.len() > 1 {
        let (low, high) = rest.split_at(rest.len() / 2);
        rest = if x < high[0] { low } else { high };
        rounds += 1;
    }
    (rounds, digits(rest))
});

#[device]
fn normalise(row: &mut [f32]) {
    let total: f32 = row.iter().sum();
    for value in row {
        *value /= total;
    }
}

#[kernel]
fn normalise_rows(width: usize, matrix: &mut [f32]) {
    #[parallel]
    for row in 0..matrix.len() / width {
        normalise(&mut matrix[row * width..(row + 1) * width]);
    }
}

#[test]
fn rows_are_proved_apart_in_every_style() {
    #[kernel]
    fn by_ids(width: usize, matrix: &mut [f32]) {
        normalise(&mut matrix[global_id(0) * width..][..width]);
    }
    let start: Vec<f32> = (1..=7 * 300).map(|it| it as f32).collect();
    let mut expected = start.clone();
    expected.chunks_mut(7).for_each(normalise);
    everywhere(|device| {
        let [mut a, mut b, mut c] = [(); 3].map(|()| start.clone());
        let report = normalise_rows(7, &mut a).batch(2048).run_on(device)?;
        assert!(report.pieces().len() > 1);
        by_ids(7, &mut b).over(300).run_on(device)?;
        gpu!(|i| normalise(&mut c[i * 7..i * 7 + 7])).over(300).run_on(device)?;
        assert_eq!([&a, &b, &c], [&expected; 3]);
        Ok(())
    });
}

same_as_rust!(values_change_beside_a_reference, 0..4, |x: u32| -> (u32, u32, u32, u32) {
    let values = [x, 5, 2];
    let mut best = (0, &values[0], [1, 2], Some(x));
    for (at, value) in values.iter().enumerate() {
        if *value > *best.1 {
            best.0 = at as u32;
            best.1 = value;
            best.2[1] += 10;
        }
    }
    if let Some(state) = &mut best.3 {
        advance(state);
    }
    let total = values.iter().fold((0, &values[0]), |mut so_far, value| {
        so_far.0 += *value;
        so_far
    });
    (best.0 + *best.1 * 10, best.2[1], best.3.unwrap(), total.0)
});

same_as_rust!(a_temporary_option_is_borrowed_mutably, 0..3, |x: u32| -> (u32, u32) {
    let (cleared, raised) = (&mut Some(x), &mut x.checked_sub(1));
    *cleared = None;
    if let Some(value) = raised {
        *value += 5;
    }
    (cleared.unwrap_or(44), raised.unwrap_or(44))
});
