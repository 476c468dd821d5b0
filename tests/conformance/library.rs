//! The helpers that the runtime itself exports, called from this other crate.

use crate::devices::thinning;
use crate::{RunOn, everywhere};
use gpu_runtime::prelude::*;
use gpu_runtime::{math, random};

/// `x`, `erf(x)` and `erfc(x)`, from Python's `math`.
const ERF: [[f64; 3]; 8] = [
    [-2.0, -0.9953222650189527, 1.9953222650189528],
    [9.5367431640625e-07, 1.0761062308265404e-06, 0.9999989238937692],
    [0.25, 0.2763263901682369, 0.7236736098317631],
    [1.0, 0.8427007929497149, 0.15729920705028513],
    [1.4375, 0.95794060605646, 0.04205939394353994],
    [1.5, 0.9661051464753108, 0.033894853524689274],
    [2.5, 0.999593047982555, 0.0004069520174449589],
    [5.0, 0.9999999999984626, 1.5374597944280351e-12],
];

/// `erf(x)` and `erfc(x)` to a few ulp, from a series and an integral whose terms are all positive.
fn reference(x: f64) -> [f64; 2] {
    if x < 0.0 {
        let [erf, erfc] = reference(-x);
        return [-erf, 2.0 - erfc];
    }
    let slope = std::f64::consts::FRAC_2_SQRT_PI * (-x * x).exp() * (1.0 - x.mul_add(x, -x * x));
    if x < 0.5 {
        let erf = slope * x * (1..30).rfold(1.0, |sum, n| 1.0 + sum * x * x / (f64::from(n) + 0.5));
        return [erf, 1.0 - erf];
    }
    // The trapezoid rule for `exp(-t (2 x + t))` over `t > 0`, with `t = exp(u - exp(-u))`.
    let (sum, lost) = (-64..48).fold((0.0, 0.0), |(sum, lost): (f64, f64), step| {
        let u = f64::from(step) / 16.0;
        let t = (u - (-u).exp()).exp();
        let term = (-t * (2.0 * x + t)).exp() * t * (1.0 + (-u).exp());
        (sum + term, lost + (sum.max(term) - (sum + term)) + sum.min(term))
    });
    let erfc = (sum + lost) / 16.0 * slope;
    [1.0 - erfc, erfc]
}

#[test]
fn the_error_function_keeps_its_stated_accuracy() {
    fn check<T: Float>(device: &Device, tolerances: [f64; 2]) -> gpu_runtime::Result<()> {
        let count = 40_000 / thinning();
        let evenly = (0..count).map(|i| -6.5 + 34.0 * i as f64 / count as f64);
        let tiny = (1..120).map(|power| 0.55f64.powi(power));
        let x: Vec<T> = evenly.chain(tiny).chain([0.5, 1.0, 4.0]).map(|x| x.cast()).collect();
        let mut out = vec![T::ZERO; 2 * x.len()];
        gpu!(|i| (out[2 * i], out[2 * i + 1]) = (math::erf(x[i]), math::erfc(x[i])))
            .over(x.len())
            .run_on(device)?;
        let of_driver =
            if crate::devices::has_driver(device) { 3.0 * T::EPSILON.cast::<f64>() } else { 0.0 };
        for (found, x) in out.chunks(2).zip(x) {
            for ((found, right), tolerance) in found.iter().zip(reference(x.cast())).zip(tolerances)
            {
                let allowed = (tolerance + of_driver) * right.abs() + T::MIN_POSITIVE.cast::<f64>();
                assert!((found.cast::<f64>() - right).abs() < allowed, "{x}: {found}, not {right}");
            }
        }
        let ends = [T::INFINITY, T::NEG_INFINITY, T::MAX, T::ZERO];
        assert_eq!(ends.map(|x| math::erf(x).cast::<f64>()), [1.0, -1.0, 1.0, 0.0]);
        assert_eq!(ends.map(|x| math::erfc(x).cast::<f64>()), [0.0, 2.0, 0.0, 1.0]);
        assert!(math::erf(T::NAN).is_nan() && math::erfc(T::NAN).is_nan());
        assert!(math::erf(-T::ZERO).is_sign_negative());
        Ok(())
    }
    for [x, erf, erfc] in ERF {
        let found = reference(x);
        assert!((found[0] / erf - 1.0).abs() < 5e-16 && (found[1] / erfc - 1.0).abs() < 5e-16);
    }
    everywhere(|it| check::<f32>(it, [2e-7, 6e-7]).and(check::<f64>(it, [1e-15, 2e-15])));
    assert_eq!(math::rsqrt(0.25), 2.0);
}

#[test]
fn the_error_function_of_an_f32_needs_no_f64_and_no_loop() {
    let (x, mut out) = ([0.5f32], [0.0]);
    let launch = gpu!(|i| out[i] = math::erf(x[i]) + math::erfc(x[i])).over(1);
    let ir = gpu_runtime::testing::ir(gpu_runtime::testing::kernel_of(&launch));
    let (ir, _) = ir.split_once("// Tuned").unwrap();
    assert!(["f64", "for ", "while "].iter().all(|word| !ir.contains(word)), "{ir}");
}

#[test]
fn philox_gives_its_authors_known_answers() {
    assert_eq!(random::philox(0, 0, 0), (0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8));
    assert_eq!(
        random::philox(u64::MAX, u64::MAX, u64::MAX),
        (0x408f_276d, 0x41c8_3b0e, 0xa20b_c7c6, 0x6d54_51fd)
    );
}

#[test]
fn random_numbers_are_the_host_s_and_have_the_right_moments() {
    const COUNT: usize = 2000;
    everywhere(|device| {
        let (mut uniform, mut normal) = (vec![0.0; COUNT], vec![0.0; COUNT]);
        gpu!(|i| (uniform[i], normal[i]) =
            (random::uniform_f64(3, i as u64), random::normal_f32(3, i as u64)))
        .over(COUNT)
        .run_on(device)?;
        assert!(
            (0..COUNT).all(|i| uniform[i] == random::uniform_f64(3, i as u64)
                && (0.0..1.0).contains(&uniform[i]))
        );
        assert!((uniform.iter().sum::<f64>() / COUNT as f64 - 0.5).abs() < 0.02);
        assert!((normal.iter().map(|x| x * x).sum::<f32>() / COUNT as f32 - 1.0).abs() < 0.1);
        Ok(())
    });
}

/// PoCL 7 loses the high halves of these products if it can see the shifts.
#[test]
fn random_numbers_are_the_same_where_only_one_word_is_used() {
    everywhere(|device| {
        let mut x = vec![0.0; 300];
        gpu!(|i| x[i] = random::uniform_f32(1, i as u64)).over(300).run_on(device)?;
        assert_eq!(x, Vec::from_iter((0..300).map(|i| random::uniform_f32(1, i))));
        Ok(())
    });
}
