//! `#[reduce]` on scalars and arrays.

use crate::devices::thinning;
use crate::random::Random;
use crate::{RunOn, assert_error, everywhere};
use gpu_runtime::prelude::*;

#[kernel]
fn sum<T: Number>(x: &[T], #[reduce(add)] total: &mut T) {
    #[parallel]
    for i in 0..x.len() {
        *total += x[i];
    }
}

#[test]
fn sums_of_any_length_include_the_value_passed_in() {
    #[kernel]
    fn wrapping_sum<T: Int>(x: &[T], #[reduce(add)] total: &mut T) {
        #[parallel]
        for value in x {
            *total = total.wrapping_add(*value);
        }
    }
    everywhere(|device| {
        for (n, right) in [(0, 0), (1, 1), (3, 6), (257, 33153), (1000, 500_500), (4097, 8_394_753)]
        {
            let (x, mut total) = ((1..=n).collect::<Vec<u32>>(), 7);
            sum(&x, &mut total).run_on(device)?;
            assert_eq!(total, right + 7);
        }
        let (mut wrapped, mut on_device) = (0, Buffer::from_slice(device, &[1])?);
        wrapping_sum(&[u32::MAX, 3], &mut wrapped).passes(2).run_on(device)?;
        sum(&Buffer::from_slice(device, &[2, 3])?, &mut on_device).enqueue()?;
        assert_eq!((wrapped, on_device.to_vec()?), (4, vec![6]));
        assert_error(
            sum(&[1u32], &mut Buffer::zeroed(device, 2)?).run(),
            ErrorKind::Refused,
            &["`total`", "length 1"],
        );
        Ok(())
    });
}

#[test]
fn a_float_sum_repeats_bit_for_bit() {
    let mut random = Random(3);
    let x: Vec<f32> =
        (0..3_000_001 / thinning().pow(2)).map(|_| random.below(10_000) as f32 / 7.0).collect();
    let exact: f64 = x.iter().map(|value| f64::from(*value)).sum();
    everywhere(|device| {
        let totals = [0; 12].map(|_| {
            let mut total = 0.0;
            sum(&x, &mut total).run_on(device).unwrap();
            total
        });
        assert_eq!(totals, [totals[0]; 12]);
        assert!((f64::from(totals[0]) / exact - 1.0).abs() < 1e-4);
        Ok(())
    });
}

/// Every operator that a type has, as a scalar and as an array, in one kernel.
macro_rules! operators {
    ($test:ident $ty:ident, |$word:ident| $make:expr, $($op:ident $one:ident $many:ident |$p:ident, $v:ident| $plain:expr => {$($total:tt)*} {$($bin:tt)*})*) => {
        #[test]
        fn $test() {
            #[kernel]
            fn all(x: &[$ty], $(#[reduce($op)] $one: &mut $ty, #[reduce($op)] $many: &mut [$ty]),*) {
                let $word = global_id(1) * global_size(0) + global_id(0);
                $(let $v = x[$word]; let $p = $word % 5; $($total)*; $($bin)*;)*
            }
            let mut random = Random(4);
            let x: Vec<$ty> = (0..601).map(|_| random.edgy()).map(|$word| $make).collect();
            everywhere(|device| {
                $(let (mut $one, mut $many) = (x[600], [x[600]; 6]);)*
                all(&x, $(&mut $one, &mut $many),*).over([200, 3]).run_on(device)?;
                $(
                    let fold = |values: &mut dyn Iterator<Item = &$ty>| values.fold(x[600], |$p, &$v| $plain);
                    assert_eq!($one, fold(&mut x[..600].iter()), stringify!($op));
                    let bins: Vec<$ty> = (0..5).map(|bin| fold(&mut x[bin..600].iter().step_by(5))).chain([x[600]]).collect();
                    assert_eq!($many[..], bins, stringify!($op));
                )*
                Ok(())
            });
        }
    };
}

macro_rules! integers {
    ($($test:ident $ty:ident)*) => {$(
        operators!($test $ty, |word| word as $ty | 1,
            add a0 a1 |p, v| p.wrapping_sub(v) => {*a0 = a0.wrapping_sub(v)} {a1[p] = a1[p].wrapping_sub(v)}
            mul b0 b1 |p, v| p.wrapping_mul(v) => {*b0 = v.wrapping_mul(*b0)} {b1[p] = $ty::wrapping_mul(b1[p], v)}
            min c0 c1 |p, v| p.min(v) => {*c0 = (*c0).min(v)} {c1[p] = c1[p].min(v)}
            max d0 d1 |p, v| p.max(v) => {*d0 = $ty::max(*d0, v)} {d1[p] = d1[p].max(v)}
            and e0 e1 |p, v| p & v => {*e0 &= v} {e1[p] &= v}
            or f0 f1 |p, v| p | v => {*f0 |= v} {f1[p] |= v}
            xor g0 g1 |p, v| p ^ v => {*g0 ^= v} {g1[p] ^= v}
        );
    )*};
}

// Powers of two add and multiply exactly in any order.
macro_rules! floats {
    ($($test:ident $ty:ident)*) => {$(
        operators!($test $ty, |word| [-1.0, -2.0, -0.5, -1.0][(word.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 62) as usize],
            add a0 a1 |p, v| p + v => {*a0 += v} {a1[p] += v}
            mul b0 b1 |p, v| p * v.signum() => {*b0 *= v.signum()} {b1[p] *= v.signum()}
            min c0 c1 |p, v| p.min(v) => {*c0 = c0.min(v)} {c1[p] = c1[p].min(v)}
            max d0 d1 |p, v| p.max(v) => {*d0 = (*d0).max(v)} {d1[p] = d1[p].max(v)}
        );
    )*};
}

integers!(all_of_i8 i8 all_of_u16 u16 all_of_i32 i32 all_of_u32 u32 all_of_i64 i64 all_of_usize usize);
floats!(all_of_f32 f32 all_of_f64 f64);
operators!(all_of_bool bool, |word| word % 97 != 0,
    and e0 e1 |p, v| p & v => {*e0 &= v} {e1[p] &= v}
    or f0 f1 |p, v| p | v => {*f0 |= v} {f1[p] |= v}
    xor g0 g1 |p, v| p ^ v => {*g0 ^= v} {g1[p] ^= v}
);

#[test]
fn histograms_of_any_size() {
    #[kernel]
    fn histogram(x: &[u32], #[reduce(add)] bins: &mut [u32]) {
        #[parallel]
        for i in 0..x.len() {
            bins[x[i] as usize] += 1;
        }
    }
    everywhere(|device| {
        // The last is too large for any local memory.
        for len in [1, 256, 3_000_000] {
            let mut random = Random(5);
            let x: Vec<u32> =
                (0..200_003 / thinning().pow(2)).map(|_| random.below(len) as u32).collect();
            let (mut bins, mut right) = (vec![2; len], vec![2; len]);
            x.iter().for_each(|bin| right[*bin as usize] += 1);
            histogram(&x, &mut bins).run_on(device)?;
            assert!(bins == right, "{len} bins");
        }
        assert_error(
            histogram(&[4], &mut [0; 4]).run_on(device),
            ErrorKind::Fault,
            &["the len is 4 but the index is 4"],
        );
        assert_error(histogram(&[0], &mut []).run_on(device), ErrorKind::Fault, &["the len is 0"]);
        Ok(())
    });
}

#[test]
fn a_reduction_that_could_never_finish_stops_after_a_fault() {
    #[kernel]
    fn total(x: &[u32], #[reduce(add)] total: &mut u32) {
        *total += x[global_id(0)];
    }
    #[kernel]
    fn bins(x: &[u32], #[reduce(add)] bins: &mut [u32]) {
        bins[x[global_id(0)] as usize] += 1;
    }
    #[kernel]
    fn grouped(x: &[u32], #[reduce(add)] total: &mut u32, #[reduce(add)] bins: &mut [u32]) {
        let value = x[group_id(0)];
        barrier();
        *total += value;
        bins[local_id(0) % 2] += value;
    }
    everywhere(|device| {
        // Oclgrind would take hours to reach the first look for a fault, and lavapipe minutes.
        let is_slow = ["Oclgrind", "llvmpipe"].iter().any(|it| device.driver().contains(it));
        let len = if is_slow { 1 << 10 } else { 1 << 40 };
        let x = [1; 8];
        let outcomes = [
            total(&x, &mut 0).over(len).run_on(device),
            total(&x, &mut 0).over([1 << 5, len >> 5]).run_on(device),
            bins(&x, &mut [0; 2]).over(len).run_on(device),
            grouped(&x, &mut 0, &mut [0; 2]).over(len).group(64).run_on(device),
        ];
        for outcome in outcomes {
            assert_error(outcome, ErrorKind::Fault, &["the len is 8"]);
        }
        Ok(())
    });
}

#[test]
fn hot_bins_of_any_type_lose_nothing_and_spare_their_neighbours() {
    #[kernel]
    fn add_terms<T: gpu_runtime::Int>(terms: &[T], #[reduce(add)] bins: &mut [T]) {
        #[parallel]
        for i in 0..terms.len() {
            let bin = if i % 3 == 0 { bins.len() - 1 - i % 5 } else { i % 7 };
            bins[bin] = bins[bin].wrapping_add(terms[i]);
        }
    }
    fn check<T: gpu_runtime::Int + std::fmt::Debug>(
        device: &Device,
        of: fn(usize) -> T,
    ) -> gpu_runtime::Result<()> {
        let terms = Vec::from_iter((0..20_000 / thinning()).map(|i| of(i * i / 3)));
        for len in [10, 70_002] {
            let mut right = Vec::from_iter((0..len + 4).map(|i| of(usize::MAX - i % 2)));
            let mut bins = Buffer::from_slice(device, &right)?;
            add_terms(&terms, &mut right[1..=len]).run_on(&Device::sequential())?;
            add_terms(&terms, &mut bins.view_mut(1..len + 1)?).run_on(device)?;
            assert!(bins.to_vec()? == right, "{len} bins");
        }
        Ok(())
    }
    everywhere(|device| check(device, |it| it as u8).and(check(device, |it| it as i16)));
}

#[test]
fn denormal_terms_and_bins_are_kept() {
    #[kernel]
    fn add_terms(terms: &[f32], #[reduce(add)] bins: &mut [f32]) {
        #[parallel]
        for i in 0..terms.len() {
            bins[i] += terms[i];
        }
    }
    let values = [0.0, -0.0, 1e-45, -1e-40, 1.2e-38, -1.3e-38, 7e-31, -8e-31, 8.1e-31, 1.0];
    let terms = Vec::from_iter((0..100).map(|i| values[i % 10]));
    let before = Vec::from_iter((0..20_000).map(|i| values[i / 10 % 10]));
    everywhere(|device| {
        let mut bins = before.clone();
        add_terms(&terms, &mut bins).run_on(device)?;
        for (at, term) in terms.iter().enumerate() {
            let right: f32 = before[at] + term;
            let has_denormal = [before[at], *term, right].iter().any(|it| it.is_subnormal());
            if device.limits().keeps_denormals || !has_denormal {
                assert_eq!(bins[at].to_bits(), right.to_bits(), "at {at}");
            }
        }
        Ok(())
    });
}
