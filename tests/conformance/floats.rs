//! Every operator and method of the floats: Rust's bits, or OpenCL's bound for transcendentals.

use crate::devices::unflushed;
use crate::random::Random;
use crate::{RunOn, assert_error, everywhere};
use gpu_runtime::prelude::*;

/// Each operation has its allowed error in ulp: OpenCL's, and up to 2 more for the host's.
macro_rules! float {
    ($ty:ident $bits:ident) => {
        float!(@with $ty $bits |a, b| [
            0: a + b, 0: a - b, 0: a * b, 0: a / b, 0: a % b, 0: -a, 0: a * b + a, 0: a * 0.1, 0: a * 0.0 + (b + 0.0), 0: b / a.sqrt(),
            0: a * 0.0, 0: a + 0.0, 0: 0.0 - a, 0: 0.0 / a, 0: a * $ty::from(b > 1.0), 0: a * [0.0, 1.0][0], 0: a.midpoint(0.0),
            0: a.mul_add(b, 0.0), 0: a.mul_add(0.0, b), 0: -(a - b),
            0: a.floor(), 0: a.ceil(), 0: a.round(), 0: a.round_ties_even(), 0: a.trunc(), 0: a.fract(), 0: a.abs(), 0: a.signum(),
            0: a.sqrt(), 0: a.recip(), 0: a.mul_add(b, -a), 0: a.copysign(b), 0: a.min(b) + 0.0, 0: a.max(b) + 0.0, 0: a.clamp(0.0, 1.0),
            0: a.midpoint(b), 0: a.div_euclid(b), 0: a.rem_euclid(b), 0: a.powi(b as i32 % 40), 0: a.to_degrees(), 0: a.to_radians(),
            0: a.next_up(), 0: a.next_down(), 0: $ty::from_bits(a.to_bits() >> 2), 0: a as f32 as $ty,
            0: $ty::from_be_bytes(a.to_le_bytes()), 0: $ty::from(a < b) + $ty::from(a != b), 0: $ty::from(a.is_nan()),
            0: $ty::from(a.is_infinite()), 0: $ty::from(a.is_finite()), 0: $ty::from(a.is_normal()), 0: $ty::from(a.is_subnormal()),
            0: $ty::from(a.is_sign_positive()), 0: $ty::from(a.is_sign_negative()), 0: $ty::NAN.to_bits() as $ty,
            4: a.exp(), 4: a.exp2(), 4: a.exp_m1(), 4: a.ln(), 3: a.ln_1p(), 4: a.log2(), 4: a.log10(), 10: a.log(b), 17: a.powf(b),
            3: a.cbrt(), 5: a.hypot(b), 5: a.sin(), 5: a.cos(), 6: a.tan(), 5: a.sin_cos().1, 5: a.asin(), 5: a.acos(), 6: a.atan(),
            7: a.atan2(b), 6: a.sinh(), 6: a.cosh(), 7: a.tanh(), 6: (a % 1e9).asinh(), 6: (a % 1e9 + 2.0).acosh(), 7: (a % 0.75).atanh()
        ]);
    };
    (@with $ty:ident $bits:ident |$a:ident, $b:ident| [$($ulp:literal: $value:expr),*]) => {
        mod $ty {
            use super::*;

            const OPERATIONS: &[($bits, &str)] = &[$(($ulp, stringify!($value))),*];

            #[device]
            #[allow(unused_assignments, clippy::all)]
            fn apply(operation: usize, $a: $ty, $b: $ty) -> $ty {
                // Mesa's llvmpipe would crash on so many `return`s.
                let (mut at, mut result) = (0, 0.0);
                $(if operation == at { result = $value; } at += 1;)*
                result
            }

            #[test]
            fn agree_with_rust() {
                let edges: [$ty; 14] = [0.0, -0.0, 0.5, -0.5, 1.0, 2.5, -7.0, 0.1, $ty::MIN_POSITIVE / 3.0, $ty::MAX, 1e9, $ty::INFINITY, $ty::NEG_INFINITY, $ty::NAN];
                let mut random = Random(2);
                let mut ordinary = || (random.below(2_000_001) as $ty - 1e6) / 131_071.0;
                let pairs = edges.iter().flat_map(|a| edges.map(|b| (*a, b))).chain((0..300).map(|_| (ordinary(), ordinary())));
                let (a, b): (Vec<$ty>, Vec<$ty>) = pairs.step_by(crate::devices::thinning()).unzip();
                everywhere(|device| {
                    let mut results = vec![0.0; OPERATIONS.len() * a.len()];
                    gpu!(|i, operation| results[operation * a.len() + i] = apply(operation, a[i], b[i]))
                        .over([a.len(), OPERATIONS.len()])
                        .run_on(device)?;
                    let mut wrong = Vec::new();
                    for (at, found) in results.iter().enumerate() {
                        let (operation, a, b) = (at / a.len(), a[at % a.len()], b[at % a.len()]);
                        let ((ulp, name), right) = (OPERATIONS[operation], apply(operation, a, b));
                        let is_right = found.to_bits().abs_diff(right.to_bits()) <= ulp || (found.is_nan() && right.is_nan());
                        let is_flushed = !crate::devices::keep_denormals() && [a, b, right].iter().any(|it| it.is_subnormal());
                        wrong.extend((!is_right && !is_flushed).then(|| format!("{name} for {a:e} and {b:e} is {found:e}, not {right:e}")));
                    }
                    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
                    Ok(())
                });
            }
        }
    };
}

float!(f32 u32);
float!(f64 u64);

crate::same_as_rust!(
    widening_is_exact,
    [-0.0, 0.1, unflushed(f32::MIN_POSITIVE / 3.0), f32::MAX, f32::INFINITY, f32::NAN],
    |x: f32| -> (f64, f32) { (x as f64, x as f64 as f32) }
);

#[test]
fn remainders_are_exact_for_all_magnitudes() {
    let (mut random, len) = (Random(3), 4000 / crate::devices::thinning());
    let mut any = || f32::from_bits(random.next() as u32 >> random.pick(&[0, 0, 0, 7, 20]));
    let a: Vec<f32> = (0..len).map(|_| any()).collect();
    let b: Vec<f32> = (0..len).map(|i| if i % 3 == 0 { a[i] } else { any() }).collect();
    everywhere(|device| {
        let mut rest = vec![0.0; len];
        gpu!(|i| rest[i] = a[i] % b[i]).over(len).run_on(device)?;
        for ((a, b), found) in a.iter().zip(&b).zip(rest) {
            let is_right =
                found.to_bits() == (a % b).to_bits() || (found.is_nan() && (a % b).is_nan());
            let is_flushed = !device.limits().keeps_denormals
                && [*a, *b, a % b].iter().any(|it| it.is_subnormal());
            assert!(is_right || is_flushed, "{a:e} % {b:e} is {found:e}");
        }
        Ok(())
    });
}

/// NVIDIA's compiler drops such conversions in some kernels.
#[test]
fn a_zero_or_one_changes_its_value_when_its_bits_change_type() {
    everywhere(|device| {
        let (a, b, at) = ([9i16, 9, 1], [3u16, 2, 3], [0, 1, 2]);
        let (mut bits, mut tiny) = ([7; 3], [7.0; 3]);
        let launch = gpu!(|i| {
            let (a, b) = (a[at[i]], b[at[i]]);
            bits[i] = u64::from(f32::from(a > 7 && b > 2).to_bits());
            tiny[i] = f64::from(f32::from_bits(u32::from(a > 7 && b > 2)));
        });
        launch.over(3).run_on(device)?;
        assert_eq!(
            (bits, tiny.map(|it| f64::from(unflushed(it as f32)))),
            ([0x3F80_0000, 0, 0], [unflushed(f32::from_bits(1)).into(), 0.0, 0.0])
        );
        Ok(())
    });
}

#[test]
fn clamp_panics_on_bad_bounds() {
    everywhere(|device| {
        for (low, shown) in [(2.0f32, "min = 2.0, max = 1.0"), (f32::NAN, "min = NaN, max = 1.0")] {
            let mut x = [0.5f32];
            let outcome = gpu!(|i| x[i] = x[i].clamp(low, 1.0)).over(1).run_on(device);
            assert_error(outcome, ErrorKind::Fault, &["min > max, or either was NaN", shown]);
        }
        Ok(())
    });
}

#[test]
fn fast_math_stays_close() {
    #[kernel(fast_math)]
    fn quick(x: &mut [f32]) {
        let i = global_id(0);
        x[i] = 1.0 / x[i].sqrt() + x[i] / 3.0 * x[i] + x[i].sqrt();
    }
    everywhere(|device| {
        let mut x = [0.25, 2.0, 90.0];
        let right = x.map(|x: f32| 1.0 / x.sqrt() + x / 3.0 * x + x.sqrt());
        quick(&mut x).over(3).run_on(device)?;
        assert!(
            x.iter().zip(right).all(|(found, right)| (found / right - 1.0).abs() < 1e-3),
            "{x:?}"
        );
        Ok(())
    });
}
