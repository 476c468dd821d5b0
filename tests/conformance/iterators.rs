//! Iterators, `Option`, and std's small functions.

use crate::{RunOn, everywhere, faults_as_rust, same_as_rust};
use gpu_runtime::prelude::*;
use std::cmp::{self, Ordering};

const TABLE: [u32; 9] = [3, 1, 4, 1, 5, 9, 2, 6, 9];

#[device]
fn mix(hash: u64, value: u32) -> u64 {
    hash.wrapping_mul(31).wrapping_add(value as u64 + 1)
}

same_as_rust!(adaptors_by_position, 0..12, |n: usize| -> (u64, u64, u64, u64) {
    (
        TABLE.iter().copied().skip(n).step_by(2).rev().fold(0, mix),
        TABLE.iter().rev().take(n).enumerate().fold(0, |hash, (i, v)| mix(hash, i as u32 * v)),
        TABLE.iter().zip(&TABLE[n.min(9)..]).rev().map(|(a, b)| a * 10 + b).fold(0, mix),
        (5u32..).zip(TABLE).step_by(n + 1).map(|(a, b)| a ^ b).fold(0, mix),
    )
});

same_as_rust!(adaptors_by_value, 0..12, |n: usize| -> (u64, u64, u64, usize) {
    let limit = n as u32;
    (
        TABLE.iter().cloned().filter(|v| v % 2 == 1).skip(1).take(n).step_by(2).fold(0, mix),
        TABLE.iter().take_while(|&&v| v < limit).enumerate().map(|(i, &v)| v << i).fold(0, mix),
        (0..limit)
            .filter(|k| k % 3 != 0)
            .zip(TABLE.iter().skip(4))
            .fold(0, |h, (k, v)| mix(h, k * v)),
        (0..=limit).rev().filter(|&k| k != 4).count(),
    )
});

same_as_rust!(closures_run_only_as_far_as_rust_s_do, 0..6, |n: usize| -> (u32, u32, u32) {
    let (mut taken, mut skipped, mut searched) = (0, 0, 0);
    TABLE
        .iter()
        .filter(|v| {
            taken += 1;
            **v > 3
        })
        .take(n)
        .for_each(|_| {});
    let _total: u32 = TABLE
        .iter()
        .map(|v| {
            skipped += v;
            v
        })
        .skip(n)
        .sum();
    let _found = TABLE.iter().any(|&v| {
        searched += 1;
        v as usize == n
    });
    (taken, skipped, searched)
});

same_as_rust!(a_whole_type_in_reverse, 0..3, |n: usize| -> (u64, i64) {
    (
        (0..=u64::MAX).rev().take(n).fold(0, |all, each| all ^ each),
        (i64::MIN..=i64::MAX).map(|k| k / 2).rev().take(n).sum(),
    )
});

same_as_rust!(searches, 0..11, |x: u32| -> (bool, bool, Option<u32>, Option<usize>) {
    (
        TABLE.iter().any(|&v| v == x),
        (2..x).all(|k| x % k != 0),
        TABLE.iter().find(|v| **v > x).copied(),
        TABLE.iter().rev().position(|v| *v == x),
    )
});

same_as_rust!(extremes_keep_std_s_ties, 0..10, |n: usize| -> (
    Option<u32>,
    Option<u32>,
    usize,
    usize,
    usize
) {
    let part = &TABLE[..n];
    let floats = [2.0f32, -0.0, 0.0, 7.0, -0.0, 7.0];
    (
        part.iter().min().copied(),
        part.iter().map(|v| v % 4).max(),
        part.iter().enumerate().min_by_key(|(_, v)| **v).map(|(i, _)| i).unwrap_or(99),
        (0..n).max_by_key(|&i| part[i]).unwrap_or(99),
        (0..n.min(6)).max_by(|&a, &b| floats[a].total_cmp(&floats[b])).unwrap_or(99),
    )
});

same_as_rust!(float_totals_start_where_std_s_do, 0..4, |n: usize| -> (f32, f64, f32) {
    let values = [-0.0f32, 0.1, 1e8];
    (
        values[..n].iter().sum(),
        (0..n).map(|k| values[k] as f64 + 1.5).product::<f64>(),
        values.iter().copied().take(n).fold(f32::NEG_INFINITY, f32::max),
    )
});

faults_as_rust!(chunks_and_windows, 0..11, |n: usize| -> (u64, u64, u64, u64) {
    let mut copy = TABLE;
    for (i, chunk) in copy.chunks_mut(n).enumerate() {
        chunk[0] = i as u32;
    }
    for chunk in copy.chunks_exact_mut(n).rev().take(1) {
        chunk.iter_mut().for_each(|v| *v *= 2);
    }
    (
        copy.into_iter().fold(0, mix),
        TABLE.chunks(n).rev().map(|chunk| chunk.iter().sum()).fold(0, mix),
        TABLE.chunks_exact(n).map(|chunk| chunk[n - 1]).fold(0, mix),
        TABLE.windows(n).map(|window| window[0] * window.last().unwrap()).fold(0, mix),
    )
});

faults_as_rust!(totals_overflow_as_std_s_do, [0, 28, 29, 255], |x: u8| -> u8 {
    (0..9).map(|_| x).sum()
});

faults_as_rust!(unwrap_and_expect, [0, 5, 9, 200], |x: u8| -> u32 {
    let less = x.checked_sub(1).expect("too small");
    *TABLE.get(less as usize).unwrap() + TABLE.iter().step_by(x as usize % 9).sum::<u32>()
});

#[device]
fn ratio(a: i32, b: i32) -> Option<i32> {
    let scaled = a.checked_mul(1 << 28)?;
    let Some(quotient) = scaled.checked_div(b) else { return Some(-1) };
    if quotient == 0 { None } else { quotient.checked_neg() }
}

same_as_rust!(options, -9..10, |x: i32| -> (Option<i32>, bool, i32, u32) {
    let mut best = None;
    for k in [-1, 0, 3] {
        best = match (best, ratio(x, k)) {
            (Some(old), Some(new)) if new < old => Some(new),
            (None, new) => new,
            _ => best,
        };
    }
    let (mut left, mut rounds) = (x.unsigned_abs(), 0);
    while let Some(less) = left.checked_sub(2) {
        (left, rounds) = (less, rounds + 1);
    }
    (
        best,
        ratio(x, 1).is_none() != (best == Some(-1)),
        ratio(x, x).map(i32::signum).unwrap_or(7),
        rounds,
    )
});

same_as_rust!(checked_methods, [i8::MIN, -9, -1, 0, 1, 7, 8, i8::MAX], |x: i8| -> (
    Option<i8>,
    Option<i8>,
    Option<i8>,
    Option<i8>,
    Option<i8>,
    Option<i8>,
    Option<u32>
) {
    (
        x.checked_add(120),
        i8::MIN.checked_rem(x),
        x.checked_abs(),
        x.checked_pow(3),
        1i8.checked_shl(x as u32),
        100i8.checked_div_euclid(x),
        x.checked_ilog2(),
    )
});

same_as_rust!(orderings, [f32::NAN, -f32::NAN, -1.0, -0.0, 0.0, 2.0], |x: f32| -> (
    i32,
    Option<Ordering>,
    u8,
    bool
) {
    let named = match (x as i32).cmp(&0) {
        Ordering::Less => 1,
        Ordering::Equal => 2,
        Ordering::Greater => 3,
    };
    (
        x.total_cmp(&0.0) as i32,
        x.partial_cmp(&0.0),
        named,
        (x, 1).partial_cmp(&(0.0, 2)) == Some(Ordering::Less),
    )
});

same_as_rust!(small_functions, 0..9, |x: u8| -> (bool, bool, u8, u64, f64) {
    (
        matches!(x, 1 | 4..=6 if x != 5),
        (2..5).contains(&x) || (7..).contains(&x),
        cmp::max(2, std::cmp::min(x, 6)),
        x.into(),
        f64::from(x),
    )
});

#[test]
fn a_closure_iterates_over_what_it_captures() {
    let (weights, values): ([f32; 3], Vec<f32>) =
        ([0.5, 0.25, 2.0], (0..50).map(|it| it as f32).collect());
    let expected: Vec<f32> =
        values.windows(3).map(|it| it.iter().zip(weights).map(|(v, w)| v * w).sum()).collect();
    everywhere(|device| {
        let mut out = vec![0.0f32; 48];
        gpu!(|i| out[i] = values[i..].iter().zip(&weights).map(|(v, w)| v * w).sum())
            .over(48)
            .run_on(device)?;
        assert_eq!(out, expected);
        Ok(())
    });
}

faults_as_rust!(
    an_open_range_cannot_step_over_its_end,
    [1, 127, 129, 256, 1 << 63],
    |step: usize| -> u32 {
        (0u8..).step_by(step).take(3).map(|it| it as u32).sum::<u32>()
            + (-100i8..).skip(step).take(1).map(|it| it.unsigned_abs() as u32).sum::<u32>()
    }
);

// The steps are written out, since rustc may share this iterator's code with a library that checks for overflow.
faults_as_rust!(nor_can_one_of_sizes, [1, 1 << 63], |step: usize| -> usize {
    (5usize..).step_by(step).take(3).fold(0, |all, it| all ^ it)
} as {
    5 ^ (5 + step) ^ (5 + step + step)
});

same_as_rust!(a_closure_may_give_nothing, [0, 3], |n: u32| -> (u32, u32, [u32; 2]) {
    let (mut sum, mut calls, mut sorted) = (0, 0, [n, 1]);
    (0..n).fold((), |_, it| sum += it);
    (0..n).map(|_| calls += 1).fold((), |(), ()| ());
    (0..n).map(|_| calls += 10).count();
    (0..n).map(|_| calls += 100).last();
    (n > 0).then(|| sorted.sort_unstable()).map(|()| calls += 1000);
    (sum, calls, sorted)
});

faults_as_rust!(a_closure_may_only_panic, [0, 1, 2], |n: u32| -> (u32, bool, bool, bool, u32) {
    let (few, maybe) = (n.saturating_sub(1), (n == 2).then_some(n));
    (
        (0..few).fold(5, |_, _| panic!()),
        (0..few).all(|_| unreachable!()),
        maybe.is_none_or(|_| todo!()),
        (0..n).min_by(|_, _| panic!()).is_some(),
        (0..few).filter(|_| panic!()).fold(7, |a, b| a + b),
    )
});

same_as_rust!(a_macro_in_braces_gives_its_block_a_value, [0, 1], |x: u32| -> (bool, bool, bool) {
    let chosen = if x < 2 {
        matches! { x, 1 }
    } else {
        false
    };
    assert!({
        matches! { x, 0 | 1 }
    });
    (chosen, is_one(x), matches!(x, _ if { matches! { x, 1 } }))
});

#[device]
fn is_one(x: u32) -> bool {
    matches! { x, 1 }
}

same_as_rust!(the_widest_range_has_its_last_item, [1, usize::MAX], |n: usize| -> (u64, u64) {
    let stepped = (0..=u64::MAX).skip(0).step_by(n).take(3).fold(0, |all, it| all ^ it);
    (stepped, (0..=u64::MAX).skip(n).take(2).fold(0, |all, it| all ^ it))
});

same_as_rust!(a_closure_with_state_ahead_of_a_zip_of_slices, [0, 2, 5], |n: usize| -> (u32, u32) {
    let (all, mut calls) = ([3u32, 1, 2, 7, 4], 0);
    let counted = all
        .iter()
        .map(|it| {
            calls += 1;
            *it
        })
        .zip(&all[..n])
        .map(|(a, b)| a + b)
        .sum();
    for _ in all.iter().map(|_| calls += 10).zip(0..n) {}
    (counted, calls)
});

same_as_rust!(a_move_closure_copies_when_it_is_made, 0..4, |x: u32| -> (u32, u32, u32) {
    let (mut k, mut sum, values) = (x, 0, [x, 5]);
    for value in (0..3).map(move |i| i + k) {
        k += 10;
        sum += value;
    }
    let mut chosen = &values[0];
    let items = (0..2).map(move |i| i + *chosen + k);
    (chosen, k) = (&values[1], x);
    let count = (0..3).filter(move |i| *i < k).fold(0, |count, _| {
        k = 0;
        count + 1
    });
    (sum, items.sum::<u32>() + *chosen, count)
});

same_as_rust!(a_move_closure_writes_through_what_it_takes, 0..3, |x: u32| -> (u32, u32) {
    let (mut near, mut far) = (x, x);
    let lent = &mut near;
    let mut add = |value: u32| far += value;
    let mut both = move |value: u32| {
        *lent += value;
        add(2 * value);
    };
    both(1);
    both(2);
    (near, far)
});

same_as_rust!(a_closure_keeps_what_a_reference_led_to, 0..3, |x: u32| -> (u32, u32, u32) {
    let values = [x, 5, 6];
    let (mut rest, mut digits) = (&values[..], 0);
    let at = |i: usize| rest[i];
    for value in (0..2).map(|i| rest[i]) {
        rest = &values[1..];
        digits = digits * 10 + value;
    }
    (0..1).for_each(|_| rest = &rest[1..]);
    (at(0), digits, rest[0])
});
