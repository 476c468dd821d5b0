//! Every operator and method of every integer type, on edge values, with Rust's panics.

use crate::random::Random;
use crate::{RunOn, assert_error, everywhere, plainly};
use gpu_runtime::prelude::*;
use std::collections::BTreeMap;

/// Declares `apply`, which is both the oracle and what the kernel calls, and `NAMES`.
macro_rules! operations {
    (|$a:ident, $b:ident, $n:ident: $ty:ident| values [$($value:expr),* $(,)?] pairs [$($pair:expr),* $(,)?]) => {
        pub const NAMES: &[&str] = &[$(stringify!($value),)* $(stringify!($pair),)*];

        #[device]
        #[allow(unused_assignments, clippy::all)]
        pub fn apply(operation: usize, first: u64, second: u64) -> (u64, u64) {
            let ($a, $b, $n) = (first as $ty, second as $ty, second as u32);
            // Lavapipe could not follow so many `return`s.
            let (mut at, mut result) = (0, (0, 0));
            $(if operation == at { result = ($value as u64, 0); } at += 1;)*
            $(if operation == at { let (low, high) = $pair; result = (low as u64, high as u64); } at += 1;)*
            result
        }

        #[kernel]
        pub fn each(cases: &[u64], results: &mut [u64]) {
            #[parallel]
            for i in 0..cases.len() / 3 {
                (results[2 * i], results[2 * i + 1]) = apply(cases[3 * i] as usize, cases[3 * i + 1], cases[3 * i + 2]);
            }
        }

        #[test]
        fn agree_with_rust() {
            crate::integers::compare(NAMES, apply, |cases, results| each(cases, results));
        }
    };
}

macro_rules! integer {
    ($ty:ident |$a:ident, $b:ident, $n:ident| [$($value:expr),*] [$($pair:expr),*]) => {
        mod $ty {
            use gpu_runtime::prelude::*;
            operations!(|$a, $b, $n: $ty| values [
                $a + $b, $a - $b, $a * $b, $a / $b, $a % $b, !$a, $a & $b, $a | $b, $a ^ $b, $a << $b, $a >> $n, $a < $b,
                $a.min($b), $a.max($b), $a.clamp($b, 100), $a.midpoint($b), $a.abs_diff($b), $a.pow($n), $a.isqrt(),
                $a.div_euclid($b), $a.rem_euclid($b), $a.ilog($b), $a.ilog2(), $a.ilog10(),
                $a.count_ones(), $a.count_zeros(), $a.leading_zeros(), $a.leading_ones(), $a.trailing_zeros(), $a.trailing_ones(),
                $a.rotate_left($n), $a.rotate_right($n), $a.swap_bytes(), $a.reverse_bits(), $a.to_be(), $a.to_le(),
                $ty::from_be($a), $ty::from_le($a), $a.unbounded_shl($n), $a.unbounded_shr($n),
                $ty::from_be_bytes($a.to_le_bytes()), $ty::from_le_bytes($a.to_be_bytes()), $ty::from_ne_bytes($a.to_ne_bytes()),
                $a.saturating_add($b), $a.saturating_sub($b), $a.saturating_mul($b), $a.saturating_div($b), $a.saturating_pow($n),
                $a.wrapping_add($b), $a.wrapping_sub($b), $a.wrapping_mul($b), $a.wrapping_div($b), $a.wrapping_rem($b),
                $a.wrapping_div_euclid($b), $a.wrapping_rem_euclid($b), $a.wrapping_neg(), $a.wrapping_pow($n),
                $a.wrapping_shl($n), $a.wrapping_shr($n),
                $a.strict_add($b), $a.strict_sub($b), $a.strict_mul($b), $a.strict_div($b), $a.strict_rem($b),
                $a.strict_div_euclid($b), $a.strict_rem_euclid($b), $a.strict_neg(), $a.strict_pow($n), $a.strict_shl($n), $a.strict_shr($n),
                ($a as f32).to_bits(), ($a as f64).to_bits(), f32::from_bits($n) as $ty, (f64::from_bits($a as u64) * 1e300) as $ty,
                $($value),*
            ] pairs [
                $a.overflowing_add($b), $a.overflowing_sub($b), $a.overflowing_mul($b), $a.overflowing_div($b), $a.overflowing_rem($b),
                $a.overflowing_div_euclid($b), $a.overflowing_rem_euclid($b), $a.overflowing_neg(), $a.overflowing_pow($n),
                $a.overflowing_shl($n), $a.overflowing_shr($n), $($pair),*
            ]);
        }
    };
}

macro_rules! signed {
    ($($ty:ident)*) => {$(
        integer!($ty |a, b, n| [
            -a, a.abs(), a.signum(), a.is_positive(), a.is_negative(), a.unsigned_abs(), a.wrapping_abs(), a.strict_abs(),
            a.saturating_abs(), a.saturating_neg(),
            a.wrapping_add_unsigned(b.cast_unsigned()), a.wrapping_sub_unsigned(b.cast_unsigned()),
            a.saturating_add_unsigned(b.cast_unsigned()), a.saturating_sub_unsigned(b.cast_unsigned()),
            a.strict_add_unsigned(b.cast_unsigned()), a.strict_sub_unsigned(b.cast_unsigned())
        ] [a.overflowing_abs(), a.overflowing_add_unsigned(b.cast_unsigned()), a.overflowing_sub_unsigned(b.cast_unsigned())]);
    )*};
}

macro_rules! unsigned {
    ($($ty:ident)*) => {$(
        integer!($ty |a, b, n| [
            a.div_ceil(b), a.next_multiple_of(b), a.is_multiple_of(b), a.is_power_of_two(), a.next_power_of_two(),
            a.wrapping_add_signed(b.cast_signed()), a.wrapping_sub_signed(b.cast_signed()),
            a.saturating_add_signed(b.cast_signed()), a.saturating_sub_signed(b.cast_signed()),
            a.strict_add_signed(b.cast_signed()), a.strict_sub_signed(b.cast_signed())
        ] [
            a.overflowing_add_signed(b.cast_signed()), a.overflowing_sub_signed(b.cast_signed()), a.carrying_add(b, n % 3 == 0),
            a.borrowing_sub(b, n % 3 == 0), a.carrying_mul(b, !a), a.carrying_mul_add(b, !a, b)
        ]);
    )*};
}

signed!(i8 i16 i32 i64 isize);
unsigned!(u8 u16 u32 u64 usize);

/// Each pair of the types' edges, and some random ones.
pub fn operands() -> impl Iterator<Item = (u64, u64)> {
    let edges = [7, 15, 31, 63].into_iter().flat_map(|bit| [1u64 << bit, (1 << bit) - 1]);
    let (edges, mut random) = (edges.chain([0, 1, 2, 10, u64::MAX - 3, u64::MAX]), Random(1));
    let crossed = edges.clone().flat_map(move |a| edges.clone().map(move |b| (a, b)));
    let all = crossed.chain((0..40).map(move |_| (random.edgy(), random.edgy())));
    all.step_by(crate::devices::thinning())
}

/// All that Rust computes goes in one launch. Each of its distinct panics gets one of its own.
fn compare(
    names: &[&str],
    apply: fn(usize, u64, u64) -> (u64, u64),
    each: impl for<'a> Fn(&'a [u64], &'a mut [u64]) -> Launch<'a>,
) {
    let pairs = Vec::from_iter(operands());
    let (mut cases, mut expected, mut panics) = (Vec::new(), Vec::new(), BTreeMap::new());
    for (operation, &(a, b)) in
        (0..names.len()).flat_map(|operation| pairs.iter().map(move |pair| (operation, pair)))
    {
        match plainly(|| apply(operation, a, b)) {
            Ok((low, high)) => {
                cases.extend([operation as u64, a, b]);
                expected.extend([low, high]);
            }
            Err(message) => drop(panics.insert((operation, message), [operation as u64, a, b])),
        }
    }
    everywhere(|device| {
        let mut results = vec![0; expected.len()];
        each(&cases, &mut results).run_on(device)?;
        for (case, (found, right)) in cases.chunks(3).zip(results.chunks(2).zip(expected.chunks(2)))
        {
            assert_eq!(found, right, "{} for {:#x?}", names[case[0] as usize], &case[1..]);
        }
        for ((operation, message), case) in panics.iter().step_by(crate::devices::thinning()) {
            println!("{} for {:x?}", names[*operation], &case[1..]);
            // Rust 1.91 words the panic of `clamp` differently.
            let message = &message.replace("assertion failed: min <= max", "min > max");
            assert_error(
                each(case, &mut [0; 2]).run_on(device),
                ErrorKind::Fault,
                &[message, file!()],
            );
        }
        Ok(())
    });
}

/// Divisors of every length, each with a dividend that is next to one of its multiples.
fn hard_divisions() -> impl Iterator<Item = (u64, u64)> {
    let mut random = Random(2);
    (0..40_000 / crate::devices::thinning() as u64).map(move |at| {
        let divisor = (if at % 3 == 0 { random.edgy() } else { random.next() } >> (at % 64)).max(1);
        let multiple = (random.next() | (at % 2).wrapping_neg() << 8) / divisor * divisor;
        (multiple.wrapping_add(at % 5).wrapping_sub(2), divisor)
    })
}

crate::same_as_rust!(long_division_is_exact, hard_divisions(), |pair: (u64, u64)| -> (u64, i64) {
    (pair.0 / pair.1, (pair.0 as i64).wrapping_rem(pair.1 as i64))
});

crate::same_as_rust!(bytes_know_ascii, 0..=255, |x: u8| -> u32 {
    let tests = [
        x.is_ascii(),
        x.is_ascii_alphabetic(),
        x.is_ascii_uppercase(),
        x.is_ascii_lowercase(),
        x.is_ascii_alphanumeric(),
        x.is_ascii_digit(),
        x.is_ascii_hexdigit(),
        x.is_ascii_punctuation(),
        x.is_ascii_graphic(),
        x.is_ascii_whitespace(),
        x.is_ascii_control(),
        (x > 9).min(x < 99),
        (x > 9).max(x < 5),
    ];
    let mut all = u32::from(x.to_ascii_uppercase()) << 8 | u32::from(x.to_ascii_lowercase());
    for k in 0..tests.len() {
        all = all << 1 | u32::from(tests[k]);
    }
    all
});

#[test]
fn the_manual_lists_each_method_and_each_is_tested() {
    let list = gpu_runtime::testing::METHOD_LIST;
    assert!(
        include_str!("../../docs/subset.md").contains(list),
        "docs/subset.md should hold:\n{list}"
    );
    let tests = [include_str!("integers.rs"), include_str!("floats.rs")].concat();
    let methods = list
        .lines()
        .skip(2)
        .flat_map(|row| row.split('|').nth(2).unwrap().split('`').skip(1).step_by(2));
    let untested: Vec<&str> = methods
        .filter(|name| {
            !tests.contains(&format!(".{name}(")) && !tests.contains(&format!("::{name}("))
        })
        .collect();
    assert_eq!(untested, [""; 0]);
}
