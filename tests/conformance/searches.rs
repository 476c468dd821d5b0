//! A loop that looks for its best iteration finds the one that Rust does, in each schedule: with ties,
//! zeros of both signs, NaNs and no winner.

#![expect(unused_assignments, reason = "one kernel overwrites a key after its last use")]

use crate::schedules::each_early_schedule;
use crate::{RunOn, assert_error};
use gpu_runtime::prelude::*;

const LEN: usize = 75;
/// What a report says of a loop whose order is free.
const FREE: &str = "in a tree";

/// Rows with many ties. In some the best is a zero or an infinity, and some have NaNs.
fn floats() -> Vec<f32> {
    let usual = |k: usize| (k * 37 % 23) as f32 - 11.0;
    let rows: [&dyn Fn(usize) -> f32; 7] = [
        &usual,
        &|k| [-1.0, -0.0, 0.0][k * 5 % 3],
        &|k| [1.0, 0.0, -0.0][k * 5 % 3],
        &|_| f32::NEG_INFINITY,
        &|k| if k % 31 == 9 { -f32::NAN } else { usual(k) },
        &|k| if k == 0 { f32::NAN } else { usual(k) },
        &|_| f32::NAN,
    ];
    rows.iter().flat_map(|row| (0..LEN).map(row)).collect()
}

fn integers() -> Vec<i64> {
    let rows: [&dyn Fn(i64) -> i64; 4] =
        [&|k| k * 37 % 23 - 11, &|_| i64::MIN, &|_| i64::MAX, &|k| (k * 7 % 5 - 2) << 40];
    rows.iter().flat_map(|row| (0..LEN as i64).map(row)).collect()
}

/// Each search gives a number for a row. `$word` must be in the report of some schedule.
macro_rules! searches {
    ($($name:ident($row:ident: $ty:ty, $data:expr, $word:expr) $body:block)*) => {$(
        #[test]
        fn $name() {
            #[device]
            fn search($row: &[$ty]) -> usize $body

            #[kernel]
            fn each_row(len: usize, x: &[$ty], out: &mut [usize]) {
                #[parallel]
                for (row, out) in x.chunks_exact(len).zip(out) {
                    *out = search(row);
                }
            }
            let x = Vec::from_iter($data.into_iter().map(|it| it.cast::<$ty>()));
            let right = Vec::from_iter(x.chunks(LEN).map(search));
            each_early_schedule($word, |device, choose| {
                let mut out = vec![999; right.len()];
                let report = choose(each_row(LEN, &x, &mut out)).run_on(device)?;
                assert_eq!(out, right, "{report}");
                Ok(report)
            });
        }
    )*};
}

searches! {
    the_first_greatest_with_its_value(row: f32, floats(), FREE) {
        let (mut best, mut at) = (f32::NEG_INFINITY, 99);
        for (k, &value) in row.iter().enumerate() {
            if value > best {
                (best, at) = (value, k);
            }
        }
        2 * at + best.is_sign_negative() as usize
    }

    the_last_least_by_its_index(row: f32, floats(), FREE) {
        let mut at = 0;
        for k in 1..row.len() {
            if row[k] <= row[at] {
                at = k;
            }
        }
        at
    }

    the_greatest_in_the_total_order(row: f32, floats(), FREE) {
        row.iter().enumerate().max_by(|a, b| a.1.total_cmp(b.1)).unwrap().0
    }

    an_order_that_a_nan_upsets(row: f32, floats(), FREE) {
        let start = (99, 0.0);
        row.iter().enumerate().fold(start, |best, (k, &it)| if best.1 >= it { best } else { (k, it) }).0
    }

    the_least_of_those_that_qualify(row: i8, integers(), FREE) {
        let (mut best, mut at) = (5, 99);
        for (k, &value) in row.iter().enumerate() {
            if k % 3 == 1 && value < best {
                (best, at) = (value, k);
            }
        }
        at
    }

    the_first_least_of_wide_keys(row: i64, integers(), "folded") {
        (0..row.len()).min_by_key(|&k| row[k]).unwrap()
    }

    the_last_greatest_of_wide_keys(row: u64, integers(), "folded") {
        (0..row.len()).max_by_key(|&k| row[k]).unwrap()
    }

    the_greatest_float_without_its_place(row: f32, floats(), FREE) {
        row.iter().fold(f32::NAN, |top, it| top.max(*it)).abs().min(77.0) as usize
    }

    a_margin_is_no_order(row: f32, floats(), "folded") {
        let (mut best, mut at) = (-20.0, 99);
        for (k, &value) in row.iter().enumerate() {
            if value > best + 4.0 {
                (best, at) = (value, k);
            }
        }
        at
    }

    a_count_of_records_is_no_search(row: i32, integers(), "folded") {
        let (mut best, mut records) = (-20, 0usize);
        for &value in row {
            if value > best {
                (best, records) = (value, records.wrapping_add(1));
            }
        }
        records
    }

    a_key_that_only_starts_as_the_kept_value_is_no_search(row: i32, integers(), "folded") {
        let (mut best, mut at) = (-20, 99);
        for (k, &value) in row.iter().enumerate() {
            let mut key = value;
            if k % 2 == 1 {
                key = key.wrapping_add(row[k - 1] & 31);
            }
            if key > best {
                (best, at) = (value, k);
            }
        }
        at
    }

    a_key_that_is_overwritten_after_its_use(row: i32, integers(), "folded") {
        let (mut best, mut at) = (-20, 99);
        for (k, &value) in row.iter().enumerate() {
            let mut keys = [value, !value];
            if keys[k % 2] > best {
                (best, at) = (keys[k % 2], k);
            }
            keys[k / 2 % 2] = 0;
        }
        at
    }

    a_rival_that_moves_is_no_search(row: i32, integers(), "folded") {
        let mut at = 0;
        for k in 0..row.len() {
            if row[(k + k) % LEN] > row[(at + k) % LEN] {
                at = k;
            }
        }
        at
    }
}

#[test]
fn a_nan_that_cannot_be_compared_is_a_fault() {
    #[kernel]
    fn greatest(len: usize, x: &[f32], out: &mut [usize]) {
        #[parallel]
        for (row, out) in x.chunks_exact(len).zip(out) {
            *out = row.iter().enumerate().max_by(|a, b| a.1.partial_cmp(b.1).unwrap()).unwrap().0;
        }
    }
    let x = floats();
    each_early_schedule(FREE, |device, choose| {
        let mut out = [0; 5];
        let failed = choose(greatest(LEN, &x[..5 * LEN], &mut out)).run_on(device);
        assert_error(failed, ErrorKind::Fault, &["`None`", "work-item 4:"]);
        let report = choose(greatest(LEN, &x[..4 * LEN], &mut out)).run_on(device)?;
        assert_eq!(out[..4], [64, 74, 72, 74], "{report}");
        Ok(report)
    });
}
