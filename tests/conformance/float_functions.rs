//! The functions that a device may have to compute for itself, over all magnitudes and at their hard places.
//! `GPU_TEST_OPERANDS` raises the number of operands, and `--nocapture` shows the largest errors.

use crate::random::Random;
use gpu_runtime::prelude::*;

/// Oclgrind takes only every so many operands.
fn stride() -> usize {
    if crate::devices::is_simulated() { 500 } else { 1 }
}

fn count() -> usize {
    let asked = std::env::var("GPU_TEST_OPERANDS").map_or(24_000, |it| it.parse().unwrap());
    asked / stride()
}

/// Each function has OpenCL's bound in ulp. The oracle works in `f64`, so that type is allowed one more.
macro_rules! functions {
    ($ty:ident $bits:ident $keeps_denormals:ident) => {
        functions!(@with $ty $bits $keeps_denormals |a, b, c| [
            0: a / b, 0: a.sqrt(), 0: a % b, 0: a.floor(), 0: a.ceil(), 0: a.round(), 0: a.round_ties_even(), 0: a.trunc(),
            3: a.exp(), 3: a.exp2(), 3: a.exp_m1(), 3: a.ln(), 2: a.ln_1p(), 3: a.log2(), 3: a.log10(), 16: a.powf(b),
            2: a.cbrt(), 4: a.hypot(b), 4: a.sin(), 4: a.cos(), 5: a.tan(), 4: a.asin(), 4: a.acos(), 5: a.atan(), 6: a.atan2(b),
            4: a.sinh(), 4: a.cosh(), 5: a.tanh()
        ] [
            0: a.mul_add(b, c) => $ty::mul_add(a as $ty, b as $ty, c as $ty) as f64,
            // Rust's own formulas for these overflow, or lose digits near 1.
            5: a.asinh() => if a.abs() > 1e9 { (a.abs().ln() + 2f64.ln()).copysign(a) } else { a.asinh() },
            5: a.acosh() => match a {
                1e9.. => a.ln() + 2f64.ln(),
                1.0.. => (a - 1.0 + ((a - 1.0) * (a + 1.0)).sqrt()).ln_1p(),
                _ => f64::NAN,
            },
            6: a.atanh() => a.abs().atanh().copysign(a)
        ]);
    };
    (@with $ty:ident $bits:ident $keeps_denormals:ident |$a:ident, $b:ident, $c:ident|
        [$($ulp:literal: $value:expr),*] [$($own_ulp:literal: $own:expr => $oracle:expr),*]) => {
        mod $ty {
            use super::*;

            const FUNCTIONS: &[($bits, &str, fn(f64, f64, f64) -> f64)] = &[
                $(($ulp, stringify!($value), #[allow(unused_variables)] |$a, $b, $c| $value),)*
                $(($own_ulp, stringify!($own), #[allow(unused_variables)] |$a, $b, $c| $oracle),)*
            ];

            #[kernel]
            #[allow(unused_assignments)]
            fn apply_all(operands: &[($ty, $ty, $ty)], results: &mut [$ty]) {
                let (($a, $b, $c), mut at) = (operands[global_id(0)], global_id(0));
                $(results[at] = $value; at += operands.len();)*
                $(results[at] = $own; at += operands.len();)*
            }

            fn operands() -> Vec<($ty, $ty, $ty)> {
                let edges = [0.0, 0.5, 1.0, 2.0, 3.0, $ty::MIN_POSITIVE / 5.0, $ty::MIN_POSITIVE, $ty::MAX, $ty::INFINITY, $ty::NAN];
                let edges = edges.into_iter().flat_map(|it| [it, -it]);
                let pairs = edges.clone().flat_map(|a| edges.clone().map(move |b| (a, b)));
                let all = pairs.flat_map(|(a, b)| [0.0, -0.0, 1.0, -$ty::MAX, $ty::INFINITY].map(|c| (a, b, c)));
                let (mut all, mut random) = (Vec::from_iter(all.step_by(stride())), Random(30));
                for number in 0..count() {
                    let [x, y, z] = [0; 3].map(|_| $ty::from_bits(random.next() as $bits));
                    let [u, v] = [0; 2].map(|_| (random.next() as i64 as f64 / 2f64.powi(63)) as $ty);
                    let nudged = |it: $ty| $ty::from_bits(it.to_bits().wrapping_add(z.to_bits() % 5).wrapping_sub(2));
                    let (scale, range) = ($ty::powi(2.0, random.below(24) as i32), $ty::MAX.ln() * 1.2);
                    all.push(match number % 8 {
                        0 => (x, y, z),
                        1 => (u, v, nudged(-u * v)),
                        2 => (u * scale, v * 8.0, v / scale),
                        3 => (u / scale, v * scale, u),
                        4 => (u * range, v, x),
                        5 => (nudged(((u * scale).round() as f64 * std::f64::consts::FRAC_PI_2) as $ty), y, 0.5),
                        6 => (1.0 + u / scale, v * range / (1.0 + u / scale).ln(), -1.0),
                        _ => (nudged(x * v), v, nudged(-x * v * v)),
                    });
                }
                all
            }

            #[test]
            fn stay_within_their_bounds() {
                let operands = operands();
                for device in crate::devices::driven() {
                    let (mut results, mut wrong) = (vec![0.0; FUNCTIONS.len() * operands.len()], Vec::new());
                    apply_all(&operands, &mut results).over(operands.len()).on(&device).run().unwrap();
                    for (&(ulp, name, oracle), found) in FUNCTIONS.iter().zip(results.chunks(operands.len())) {
                        let error = |(&(a, b, c), &found): (&($ty, $ty, $ty), &$ty)| {
                            let right = oracle(a.into(), b.into(), c.into()) as $ty;
                            let is_tiny = |it: &$ty| it.abs() < 2.0 * $ty::MIN_POSITIVE && *it != 0.0;
                            let is_excused = found.is_nan() && right.is_nan()
                                || !device.limits().$keeps_denormals && [a, b, c, right].iter().any(is_tiny);
                            // Both zeros are equally near to a number that is none.
                            let signed = if found == 0.0 && right != 0.0 { found.copysign(right) } else { found };
                            let distance = if is_excused { 0 } else { signed.to_bits().abs_diff(right.to_bits()) };
                            (distance, [a, b, c], found, right)
                        };
                        let (worst, given, found, right) = operands.iter().zip(found).map(error).max_by_key(|it| it.0).unwrap();
                        let line = format!("{name} is {worst} ulp out for {given:?} on {device}: {found:e}, not {right:e}");
                        println!("{line}");
                        wrong.extend((worst > ulp + $bits::from(ulp > 0 && $bits::BITS == 64)).then_some(line));
                    }
                    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
                }
            }
        }
    };
}

functions!(f32 u32 keeps_denormals);
functions!(f64 u64 keeps_f64_denormals);
