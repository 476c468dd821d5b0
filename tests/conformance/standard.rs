//! The methods of arrays, slices, iterators and `Option` that take or give more than numbers.

use crate::{faults_as_rust, loop_as_rust, same_as_rust};
use gpu_runtime::prelude::*;
use std::array;

#[device]
fn axpy<const N: usize>(a: f32, x: [f32; N], y: [f32; N]) -> [f32; N] {
    std::array::from_fn(|i| a * x[i] + y[i])
}

#[device]
fn halved(x: i32) -> Option<i32> {
    (x % 2 == 0).then_some(x / 2)
}

#[device]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Card {
    suit: u8,
    rank: i16,
}

same_as_rust!(arrays_are_made_and_mapped, [0.5, -2.0, 9.0], |x: f32| -> ([f32; 2], [u8; 3]) {
    const STEPS: [u8; 3] = [1, 2, 4];
    let mut calls = 0;
    let counted: [u8; 3] = array::from_fn(|i| {
        calls += 2;
        calls + i as u8
    });
    let squares = axpy(x, [1.0, 2.0], [3.0, 4.0]).map(|v| v * v).map(f32::sqrt);
    (squares, counted.map(|it| it + STEPS.map(|step| step * 2)[2] + calls))
});

same_as_rust!(options_take_closures, -3..6, |x: i32| -> ([i32; 9],) {
    let table = [5, 6, 7];
    ([
        halved(x).filter(|it| *it > 0).map_or(-9, |it| it * 3),
        halved(x).and_then(halved).map(|it| it + 1).unwrap_or_default(),
        halved(x).map(halved).unwrap_or_else(|| Some(x * 7)).unwrap_or(8),
        i32::from(halved(x).is_some_and(|it| it < 1))
            + 2 * i32::from(halved(x).is_none_or(|it| it < 1)),
        (x != 0).then(|| 60 / x).unwrap_or(1),
        table.get(x as usize).filter(|it| **it != 6).map_or(0, |it| *it),
        table.get(x as usize).and_then(|it| it.checked_sub(x)).unwrap_or(-1),
        (x % 2).cmp(&1).then(x.cmp(&2)) as i32,
        (x % 2).cmp(&0).then_with(|| (x as f32).total_cmp(&1.5)) as i32,
    ],)
});

same_as_rust!(conditions_chain_their_lets, -4..9, |x: i32| -> (i32, i32) {
    let found = if x > -4
        && let Some(a) = halved(x)
        && a != 0
        && let Some(b) = halved(8 / a)
    {
        a + b
    } else if let Some(a) = halved(x)
        && a == 0
    {
        50
    } else {
        99
    };
    let (mut rest, mut steps) = (x * 8, 0);
    while let Some(next) = halved(rest)
        && next.abs() > 1
    {
        (rest, steps) = (next, steps + 1);
    }
    (found, steps)
});

same_as_rust!(
    integers_convert_where_they_fit,
    [i64::MIN, -129, -1, 0, 127, 128, 255, 256, i64::MAX],
    |x: i64| -> (Option<u8>, i8, u64, Option<i64>) {
        let narrow: Option<u8> = x.try_into().ok();
        (
            narrow,
            i8::try_from(x).unwrap_or(-5),
            u64::try_from(x).unwrap_or(7),
            i64::try_from(x as u64).ok(),
        )
    }
);

faults_as_rust!(a_conversion_faults_with_its_error, [-1, 3, 300, 70000], |x: i32| -> u8 {
    let wide: u16 = x.try_into().expect("too wide");
    u8::try_from(wide).unwrap()
});

faults_as_rust!(a_slice_becomes_an_array, 0..4usize, |len: usize| -> u8 {
    let all = [1u8, 2, 3, 4];
    let [a, b]: [u8; 2] = all[..len].try_into().unwrap();
    let whole: &[u8; 3] = all[1..].try_into().unwrap();
    a + b
        + whole[2]
        + u16::from_le_bytes(all[len..].try_into().unwrap()) as u8
        + <[u8; 3]>::try_from(&all[..len]).unwrap_or([9; 3])[0]
});

same_as_rust!(an_own_array_is_sorted_and_searched, 0..40u32, |seed: u32| -> (
    [i16; 7],
    [u8; 7],
    [usize; 3]
) {
    let mut cards: [Card; 7] = array::from_fn(|i| {
        let mixed = (seed + 3).wrapping_mul(2654435761).rotate_left(5 * i as u32);
        Card { suit: (mixed % 3) as u8, rank: (mixed >> 8) as i16 % 9 }
    });
    let unsorted = cards.partition_point(|it| it.rank > 0);
    let mut ranks = cards.map(|it| it.rank);
    ranks[1..].sort_unstable();
    ranks.reverse();
    cards.sort_unstable();
    let hearts = cards.partition_point(|it| it.suit < 1);
    cards[..5].sort_unstable_by(|a, b| b.rank.cmp(&a.rank));
    cards[2..].sort_unstable_by_key(|it| it.rank % 3);
    cards[..4].reverse();
    (ranks, cards.map(|it| it.suit), [unsorted, hearts, ranks[..0].partition_point(|_| true)])
});

loop_as_rust!(iterators_flatten_chain_and_have_names, |a, picks, out, width| {
    let columns = 1..width;
} for y {
    let own = &mut out[y * width..][..width];
    own[0] = (0..y).flat_map(|row| row * width..row * width + row).filter_map(|j| (j % 3 != 1).then(|| a[j])).sum();
    let k = y as f32;
    let scaled = a[y..].iter().zip(columns.clone()).map(|(v, x)| v * k + x as f32);
    let k = 100.0;
    own[1] = scaled.take(3).sum::<f32>() + k + a[columns.clone()].len() as f32;
    for (at, v) in a[..y].iter().chain(&a[28..]).chain([7.0, 8.0].iter()).rev().enumerate().skip(1) {
        own[2] = own[2] * 0.5 + v * at as f32;
    }
    let mut visits = 0;
    let found = picks.chunks(4).flat_map(move |part| {
        let start = y % 2;
        part.iter().skip(start).take_while(|it| **it != 26)
    }).map(|it| {
        visits += 1;
        *it
    }).take(9 + y).position(|it| it == 14 + y as u32);
    own[3] = found.map_or(-1.0, |it| it as f32) + visits as f32 * 100.0;
    let mut end = y;
    let span = 0..end;
    end += 9;
    own[4] = span.filter(|it| it % 2 == 0).last().map_or(end as f32, |it| a[it]) + f32::from(columns.contains(&y));
});

#[test]
fn a_parallel_loop_takes_a_named_iterator() {
    #[kernel]
    fn differences(x: &[i32], out: &mut [i32]) {
        let pairs = x.windows(2).map(|it| it[1] - it[0]).chain(7..8).zip(out.iter_mut());
        #[parallel]
        for (difference, out) in pairs {
            *out = difference;
        }
    }
    crate::everywhere(|device| {
        let mut out = [0; 4];
        crate::RunOn::run_on(differences(&[1, 4, 9], &mut out), device)?;
        assert_eq!(out, [3, 5, 7, 0]);
        Ok(())
    });
}
