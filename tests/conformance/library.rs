//! The helpers that the runtime itself exports, called from this other crate.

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

#[test]
fn the_error_function_keeps_its_stated_accuracy() {
    fn check<T: Float>(device: &Device, tolerance: f64) -> gpu_runtime::Result<()> {
        let (x, mut out) = (ERF.map(|row| row[0].cast::<T>()), [T::ZERO; 2 * ERF.len()]);
        gpu!(|i| (out[2 * i], out[2 * i + 1]) = (math::erf(x[i]), math::erfc(x[i])))
            .over(x.len())
            .run_on(device)?;
        for (found, [x, erf, erfc]) in out.chunks(2).zip(ERF) {
            assert!(
                (found[0].cast::<f64>() / erf - 1.0).abs() < tolerance,
                "erf({x}) = {}",
                found[0]
            );
            assert!(
                (found[1].cast::<f64>() / erfc - 1.0).abs() < 30.0 * tolerance,
                "erfc({x}) = {}",
                found[1]
            );
        }
        Ok(())
    }
    everywhere(|device| check::<f32>(device, 1e-6).and(check::<f64>(device, 1e-14)));
    assert_eq!([f32::INFINITY, f32::NEG_INFINITY, 0.0].map(math::erf), [1.0, -1.0, 0.0]);
    assert!(math::erf(f64::NAN).is_nan());
    assert_eq!(math::rsqrt(0.25), 2.0);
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
