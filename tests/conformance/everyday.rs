//! Spellings whose meaning depends on a type that the macros cannot see.

use crate::marked::{Material, Vec3};
use crate::{RunOn, assert_error, everywhere, faults_as_rust, same_as_rust};
use gpu_runtime::prelude::*;
use std::cmp::Ordering;
use std::ops::{Add, Mul, Neg, Sub};

const SLICE: &[i32] = &[3, -4, 5];
const ARRAY: [i32; 3] = [7, -8, 9];
static BORROWED: &[(u8, f32); 2] = &[(1, 0.5), (2, -4.0)];
const POINTS: &[Vec3] = &[Vec3::UP, Vec3 { x: 3.0, y: 0.0, z: 4.0 }];
const CORNERS: [Vec3; 2] = [Vec3::UP, Vec3 { x: 1.0, y: 2.0, z: 3.0 }];
const NOTHING: [i32; 0] = [];

#[device]
fn doubled(x: &i32) -> i32 {
    x * 2
}

same_as_rust!(loops_over_constants, -2..3, |k: i32| -> (i32, f32, Vec3) {
    let (mut whole, mut real, mut point) = (0, 0.0, Vec3::UP);
    for x in SLICE {
        whole += x * k - x.abs() + -x;
    }
    for &x in SLICE {
        whole = whole * 2 + x.min(k);
    }
    for x in SLICE {
        whole += *x + doubled(x);
    }
    for x in ARRAY {
        whole += doubled(&x) + x.max(k);
    }
    for x in ARRAY {
        let x = &(x + 1);
        whole += *x;
    }
    for x in NOTHING {
        whole += x;
    }
    for (_, weight) in BORROWED {
        real += weight * 3.0;
    }
    for p in POINTS {
        real += p.x + p.dot(point);
    }
    for corner in CORNERS {
        point += corner * real;
    }
    (whole, real, point)
});

#[test]
fn constants_in_closures_and_parallel_loops() {
    #[kernel]
    fn total(#[reduce(add)] sum: &mut i32) {
        #[parallel]
        for x in SLICE {
            *sum += x;
        }
    }
    everywhere(|device| {
        let (mut sum, mut out) = (0, [0; 2]);
        total(&mut sum).run_on(device)?;
        let launch = gpu!(|i| {
            for x in SLICE {
                out[i] += x * i as i32;
            }
            for &x in SLICE {
                out[i] += x;
            }
            for x in ARRAY {
                out[i] += doubled(&x);
            }
        });
        launch.over(2).run_on(device)?;
        assert_eq!((sum, out), (4, [20, 24]));
        Ok(())
    });
}

#[device]
#[derive(Clone, Copy)]
struct Set<T>([T; 3]);

#[device]
impl<T: PartialEq + Copy> Set<T> {
    fn contains(&self, value: &T) -> bool {
        self.0.contains(value)
    }
}

same_as_rust!(an_array_field_contains, [0.0, -0.0, 1.0, 2.0, f32::NAN], |k: f32| -> (bool, bool) {
    let (sets, wanted) = ((Set([0.0, 2.0, f32::NAN]), 0), &k);
    (sets.0.contains(wanted), Set([Vec3::UP; 3]).contains(&(Vec3::UP * k)))
});

#[device]
fn checked<T: Int>(a: T, b: T) -> [Option<T>; 6] {
    let shift = b.checked_ilog2().unwrap_or(40);
    [
        a.checked_add(b),
        a.checked_mul(b),
        a.checked_rem_euclid(b),
        a.checked_neg(),
        T::checked_pow(a, 3),
        a.checked_shl(shift),
    ]
}

#[device]
#[derive(Clone, Copy)]
struct Limit<T>(T);

#[device]
impl<T: Int> Limit<T> {
    fn room(self, used: T) -> Option<T> {
        self.0.checked_sub(used)
    }
}

same_as_rust!(checked_methods_in_a_generic_impl, [0, 9, 10], |k: u8| -> Option<u8> {
    Limit(9u8).room(k)
});

same_as_rust!(checked_methods_of_generic_integers, [-128, -1, 0, 5, 127], |k: i8| -> (
    [Option<i8>; 6],
    [Option<u32>; 6]
) {
    (checked(k, -1), checked(7, k as u32))
});

/// Its methods differ from the standard ones of their names.
#[device]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Rank(u32);

#[device]
impl Rank {
    fn cmp(&self, other: &Self) -> Ordering {
        other.0.cmp(&self.0)
    }

    fn partial_cmp(&self, _: &Self) -> Option<Ordering> {
        None
    }

    fn from(x: u32) -> Self {
        Self(x + 1)
    }

    fn into(self) -> f32 {
        self.0 as f32 / 2.0
    }

    fn cast<T: Scalar>(&self) -> T {
        (self.0 + 10).cast()
    }
}

#[device]
#[derive(Clone, Copy)]
struct Unordered(i32);

#[device]
impl Unordered {
    fn cmp(self, other: &i32) -> i32 {
        self.0 - other
    }
}

#[device]
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Derived(u8, [u8; 2]);

type Wide = u64;

same_as_rust!(own_methods_with_standard_names, 0..4, |k: u32| -> (i8, bool, f32, i64, i32, u32) {
    let (a, b) = (Rank::from(k), Rank(2));
    let most = [a, b].iter().max_by(|a, b| Rank::cmp(a, b)).unwrap().0;
    (
        a.cmp(&b) as i8,
        a.partial_cmp(&b).is_none(),
        a.into(),
        a.cast::<i64>(),
        Unordered(9).cmp(&2),
        most,
    )
});

same_as_rust!(standard_methods_on_unseen_types, 0..4, |k: u8| -> (i8, i8, i8, u64, f32, bool) {
    let (a, b) = (Derived(1, [k, 0]), Derived(1, [2, 0]));
    let (wide, most): (u64, _) = (a.0.into(), [a, b].iter().max_by(|a, b| a.cmp(b)).copied());
    let order = a.partial_cmp(&b).unwrap() as i8;
    (a.cmp(&b) as i8, a.1.cmp(&b.1) as i8, order, wide + Wide::from(k), b.0.cast(), most == Some(a))
});

#[test]
fn conversions_of_unseen_types_in_a_local_array() {
    const START: u8 = 3;
    #[kernel]
    fn total(size: Derived, out: &mut [u32]) {
        let len: usize = size.0.into();
        #[local]
        let tile = [START.cast::<u32>(); len];
        out[0] = tile.iter().sum();
    }
    everywhere(|device| {
        let mut out = [0];
        total(Derived(5, [0; 2]), &mut out).over(1).group(1).run_on(device)?;
        assert_eq!(out, [15]);
        Ok(())
    });
}

#[device]
#[derive(Clone, Copy, Debug, PartialEq)]
struct Unit(f32);

#[device]
impl Unit {
    fn fill(out: &mut [f32], at: usize) {
        out[at] = 1.0;
    }
}

#[device]
impl Default for Unit {
    fn default() -> Self {
        Self(1.0)
    }
}

same_as_rust!(defaults, [2.0], |k: f32| -> (Vec3, Material, Unit, (u8, [f32; 2]), i64, Rank) {
    let v = Vec3 { y: k, ..Default::default() };
    (v, Material::default(), Unit::default(), Default::default(), i64::default(), Rank::default())
});

#[test]
fn an_unmarked_default_that_hides_the_derived_one() {
    #[device]
    #[derive(Clone, Copy, Default)]
    struct Hidden(u8);
    impl Hidden {
        fn default() -> Self {
            Self(1)
        }
    }
    let mut out = [0];
    let launch = gpu!(|i| out[i] = Hidden::default().0).over(1);
    assert_error(launch.run(), ErrorKind::Refused, &["`default`"]);
}

faults_as_rust!(operators_by_their_paths, [0, 3, 100], |k: i8| -> (i8, Vec3) {
    let v = Add::add(Vec3::UP, Mul::mul(k as f32, Vec3::UP));
    (Neg::neg([k, k, 1].into_iter().fold(0, Add::add)), Sub::sub(&v, &Vec3::UP))
});

#[device]
fn scaled(values: &[impl Scalar], by: impl Float) -> f64 {
    values[0].cast::<f64>() * by.cast::<f64>()
}

same_as_rust!(impl_trait_parameters, 0..3, |k: u8| -> f64 { scaled(&[k], 0.5f32) });

#[test]
fn captures_as_the_errors_advise() {
    #[device]
    fn put(out: &mut [f32], values: &[f32], v: &Vec3) {
        out[0] = values[1] + v.z;
    }
    everywhere(|device| {
        let (values, v, out) = (&[1.0, 2.0][..], &POINTS[1], &mut [0.0; 2][..]);
        let launch = gpu!(|_| {
            put(&mut out, &values, &v);
            out[1] = Vec3::len(&v);
        });
        launch.over(1).run_on(device)?;
        assert_eq!(out, [6.0, 5.0]);
        gpu!(|i| Unit::fill(&mut out, i)).over(1).run_on(device)?;
        assert_eq!(out, [1.0, 5.0]);
        Ok(())
    });
}
