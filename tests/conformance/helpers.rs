//! `#[device]` functions and generics.

use crate::{RunOn, assert_error, everywhere};
use gpu_runtime::prelude::*;

mod geometry {
    use gpu_runtime::prelude::*;

    pub type Vector = [f32; 3];

    #[device]
    pub fn dot<T: Number, const N: usize>(a: &[T; N], b: [T; N]) -> T {
        let mut sum = T::ZERO;
        for k in 0..N {
            sum += a[k] * b[k];
        }
        sum
    }

    #[device]
    pub fn scaled(mut v: Vector, by: &Vector) -> (Vector, bool) {
        v[0] *= dot(by, v);
        (v, v[0] > 0.0)
    }
}

#[device]
const fn square(x: u32) -> u32 {
    x * x
}

#[device]
fn total(values: &[u32]) -> u32 {
    let mut sum = 0;
    for k in 0..values.len() {
        sum += values[k];
    }
    sum
}

#[device]
fn bump(values: &mut [u32], at: usize) {
    if at >= values.len() {
        return;
    }
    values[at] += square(3);
}

#[device]
fn reversed(values: &mut [u32; 2]) -> [u32; 2] {
    let before = *values;
    *values = [before[1], before[0]];
    before
}

const TABLE: [u32; 3] = [square(1), square(2), square(3)];

#[test]
fn helpers_take_arrays_from_every_kind_of_memory() {
    #[kernel]
    fn sums(input: &[u32], out: &mut [u32]) {
        #[local]
        let mut shared = [5u32; 4];
        let mut own = [1, 2];
        bump(&mut own, 1);
        bump(&mut shared, 0);
        let before = reversed(&mut own);
        out[0] = total(input)
            + 10 * total(&TABLE)
            + 1000 * total(&shared)
            + 100_000 * (total(&own) + own[0] - before[0]);
        bump(out, 1);
        bump(&mut *out, 2);
    }
    everywhere(|device| {
        let mut out = [0, 1];
        sums(&[1, 2, 3], &mut out).over(1).group(1).run_on(device)?;
        assert_eq!(out, [6 + 140 + 29_000 + 2_200_000, 10]);
        Ok(())
    });
}

#[test]
fn helpers_come_from_other_modules_under_any_name() {
    use geometry::dot as inner_product;
    everywhere(|device| {
        let (mut out, factors) = ([0.0; 2], [1, 2]);
        gpu!(|i| {
            let (v, is_positive) = geometry::scaled([1.0, 2.0, 3.0], &[i as f32 - 0.5; 3]);
            out[i] = v[0] + inner_product::<i32, 2>(&factors, [10, is_positive as i32]) as f32;
        })
        .over(2)
        .run_on(device)?;
        assert_eq!(out, [7.0, 15.0]);
        Ok(())
    });
}

#[device]
fn twice<T: Scalar>(x: T) -> T {
    x + x
}

#[kernel]
fn mix<T: Scalar>(x: &[T], out: &mut [T]) {
    let i = global_id(0);
    out[i] = twice(x[i]) * x[i] - T::ONE;
}

#[kernel]
fn convert<T: Scalar, U: Scalar>(x: &[T], out: &mut [U]) {
    let i = global_id(0);
    out[i] = x[i].cast::<U>();
}

#[kernel]
fn windows<T, const N: usize>(x: &[T], out: &mut [T])
where
    T: Int,
{
    #[parallel]
    for i in 0..out.len() {
        let mut window = [T::ZERO; N];
        for k in 0..N {
            window[k] = (x[i + k] << 1).wrapping_add(T::MAX).min(x[0] >> T::ONE);
        }
        out[i] = window[N - 1] ^ window[0].count_ones().cast();
    }
}

#[test]
fn a_generic_kernel_has_one_instance_for_each_set_of_types() {
    fn check<T: Scalar>(device: &Device) -> gpu_runtime::Result<()> {
        let mut out = [T::ZERO; 2];
        mix(&[T::ONE, 3.cast()], &mut out).over(2).run_on(device)?;
        assert_eq!(out, [T::ONE, 17.cast()]);
        Ok(())
    }
    everywhere(|device| {
        check::<u8>(device)?;
        check::<f64>(device)?;
        let (mut bytes, mut floats) = ([0u8; 2], [0.0f32; 2]);
        convert(&[-1.5f32, 300.0], &mut bytes).over(2).run_on(device)?;
        convert(&[true, false], &mut floats).over(2).run_on(device)?;
        assert_eq!((bytes, floats), ([0, 255], [1.0, 0.0]));
        let (mut two, mut three) = ([0u8], [0u8]);
        windows::<u8, 2>(&[100, 2, 3], &mut two).run_on(device)?;
        windows::<_, 3>(&[100, 2, 3], &mut three).run_on(device)?;
        assert_eq!((two, three), ([3 ^ 3], [5 ^ 3]));
        Ok(())
    });
}

#[test]
fn constants_behind_references_are_tables() {
    const WEIGHTS: &[f32] = &[0.5, 2.0, 4.0];
    static DIGITS: &[u8; 3] = b"789";
    #[device]
    fn last(values: &[f32]) -> f32 {
        values[values.len() - 1]
    }
    #[kernel]
    fn weigh(out: &mut [f32]) {
        let i = global_id(0);
        out[i] = WEIGHTS[i] * f32::from(DIGITS[i] - b'0') + last(&WEIGHTS) + WEIGHTS.len() as f32;
    }
    everywhere(|device| {
        let mut out = [0.0; 4];
        weigh(&mut out).over(3).run_on(device)?;
        assert_eq!(out, [10.5, 23.0, 43.0, 0.0]);
        assert_error(weigh(&mut out).over(4).run_on(device), ErrorKind::Fault, &["the len is 3"]);
        Ok(())
    });
}

#[test]
fn every_scalar_has_min_max_and_clamp() {
    #[device]
    fn at_least<T: Scalar>(value: T, floor: T) -> T {
        value.max(floor)
    }
    #[kernel]
    fn least<T: Scalar>(x: &[T], floor: T, #[reduce(min)] found: &mut T) {
        #[parallel]
        for i in 0..x.len() {
            *found = (*found).min(at_least(x[i], floor).clamp(T::ZERO, x[0]));
        }
    }
    everywhere(|device| {
        let (mut float, mut int, mut flag) = (9.0, 9u8, true);
        least(&[5.0, f32::NAN, 3.0], 2.5, &mut float).run_on(device)?;
        least(&[5, 1, 3], 2, &mut int).run_on(device)?;
        least(&[true, false], false, &mut flag).run_on(device)?;
        assert_eq!((float, int, flag, at_least(1, 2)), (2.5, 2, false, 2));
        Ok(())
    });
}

#[test]
fn a_generic_result_has_its_trait_s_methods() {
    #[device]
    trait Area: Copy {
        fn area(self) -> f32;
    }
    #[device]
    impl Area for f32 {
        fn area(self) -> f32 {
            self * self
        }
    }
    #[device]
    fn first<T: Copy>(all: &[T]) -> T {
        all[0]
    }
    #[kernel]
    fn areas<T: Area + gpu_runtime::Element>(shapes: &[T], out: &mut [f32]) {
        out[0] = first(shapes).area();
    }
    everywhere(|device| {
        let mut out = [0.0];
        areas(&[3.0f32], &mut out).over(1).run_on(device)?;
        assert_eq!(out, [9.0]);
        Ok(())
    });
}
