//! Structs, enums, methods, operators and traits that are marked `#[device]`.

use crate::{faults_as_rust, same_as_rust};
use gpu_runtime::prelude::*;
use std::ops::{Add, AddAssign, Mul, MulAssign, Neg, Sub};

#[device]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Vec3 {
    pub x: f32,
    pub y: f32,
    pub z: f32,
}

#[device]
impl Vec3 {
    pub const UP: Self = Self { x: 0.0, y: 1.0, z: 0.0 };

    pub fn new(x: f32, y: f32, z: f32) -> Self {
        Self { x, y, z }
    }

    pub fn dot(self, other: Self) -> f32 {
        self.x * other.x + self.y * other.y + self.z * other.z
    }

    pub fn len(&self) -> f32 {
        self.dot(*self).sqrt()
    }

    pub fn flatten(&mut self) -> f32 {
        std::mem::replace(&mut self.y, 0.0)
    }

    fn abs(self) -> Self {
        Self::new(self.x.abs(), self.y.abs(), self.z.abs())
    }

    fn min(self, other: Self) -> Self {
        Self { x: self.x.min(other.x), ..other }
    }
}

#[device]
impl Add for Vec3 {
    type Output = Self;
    fn add(self, other: Self) -> Self::Output {
        Self::new(self.x + other.x, self.y + other.y, self.z + other.z)
    }
}

#[device]
impl Sub<&Vec3> for &Vec3 {
    type Output = Vec3;
    fn sub(self, other: &Vec3) -> Vec3 {
        *self + -*other
    }
}

#[device]
impl Mul<f32> for Vec3 {
    type Output = Self;
    fn mul(self, k: f32) -> Self {
        Self { x: self.x * k, y: self.y * k, z: self.z * k }
    }
}

#[device]
impl Mul<Vec3> for f32 {
    type Output = Vec3;
    fn mul(self, v: Vec3) -> Vec3 {
        v * self
    }
}

#[device]
impl Mul<Vec3> for bool {
    type Output = Vec3;
    fn mul(self, v: Vec3) -> Vec3 {
        v * f32::from(self)
    }
}

#[device]
impl Neg for Vec3 {
    type Output = Self;
    fn neg(self) -> Self {
        -1.0 * self
    }
}

#[device]
impl AddAssign for Vec3 {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

#[device]
impl MulAssign<f32> for Vec3 {
    fn mul_assign(&mut self, k: f32) {
        (self.x, self.y, self.z) = (self.x * k, self.y * k, self.z * k);
    }
}

#[device]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Material {
    #[default]
    Matte,
    Metal(f32),
    Glass {
        index: f32,
        is_thin: bool,
    },
}

#[device]
impl Material {
    pub fn numbered(number: u32) -> Self {
        match number % 3 {
            0 => Self::Matte,
            1 => Self::Metal(number as f32),
            _ => Self::Glass { is_thin: number % 2 == 1, index: 1.5 },
        }
    }

    pub fn polish(&mut self) {
        match self {
            Self::Metal(roughness) => *roughness *= 0.5,
            Self::Glass { is_thin: true, .. } => *self = Self::Matte,
            Self::Glass { index, .. } => *self = Self::Metal(*index),
            Self::Matte => {}
        }
    }
}

same_as_rust!(methods_and_constants, [-2.0, 0.0, 0.3], |k: f32| -> (Vec3, f32, f32, bool) {
    let mut v = Vec3::new(k, 2.0 * k, -1.0).abs().min(Vec3 { z: k, ..Vec3::UP });
    let height = v.flatten() + Vec3::flatten(&mut v) + Vec3::UP.y;
    let Vec3 { x, z: depth, .. } = v;
    (v, height + x * depth, v.len() + Vec3::len(&Vec3::UP), v != Vec3::new(0.0, 0.0, 0.0))
});

same_as_rust!(operators, [-2.0, 0.0, 0.3], |k: f32| -> (Vec3, Vec3) {
    let mut v = 2.0 * Vec3::new(k, 1.0, 3.0) + -Vec3::UP * k;
    v *= 0.1;
    v += (k < 0.1) * v;
    v.x -= v.y;
    let all = [v, Vec3::UP, v * k];
    (&v - &Vec3::UP, all.iter().fold(v, |total, &each| total + each))
});

same_as_rust!(enums, 0..7, |number: u32| -> (Material, f32, bool) {
    let mut material = Material::numbered(number);
    let shine = match material {
        Material::Metal(roughness) if roughness > 2.0 => roughness,
        Material::Glass { index, is_thin: false } => index,
        Material::Matte | Material::Metal(_) => 0.5,
        _ => 0.0,
    };
    material.polish();
    (material, shine, material == Material::Metal(0.5) || matches!(material, Material::Matte))
});

same_as_rust!(alternatives_bind_names, 0..7, |number: u32| -> (f32, f32) {
    let material = Material::numbered(number);
    let by_value = match material {
        Material::Metal(k) | Material::Glass { index: k, .. } if k < 2.0 => k,
        _ => -1.0,
    };
    let (Material::Glass { index: k, is_thin: true } | Material::Metal(k)) =
        &Material::Metal(by_value)
    else {
        unreachable!()
    };
    (by_value, k * 2.0)
});

#[device]
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
#[repr(i8)]
enum Level {
    Low = -3,
    #[default]
    Middle,
    High = 40,
}

#[device]
#[derive(Clone, Copy)]
struct Nothing;

#[device]
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
struct Pair<A, B>(A, B);

#[device]
impl<A: Copy, B: Copy> Pair<A, B> {
    fn flipped(self) -> Pair<B, A> {
        Pair(self.1, self.0)
    }
}

#[device]
#[derive(Clone, Copy)]
enum Either<T> {
    Neither,
    One(T),
}

same_as_rust!(
    plain_unit_tuple_and_generic_types,
    0..3,
    |i: usize| -> (i32, u8, Pair<Level, u8>, bool) {
        let level = [Level::Low, Level::Middle, Level::High][i];
        let (Nothing, pair) = (Nothing, Pair(i as u8, level));
        let either = if level > Level::Low { Either::One(pair) } else { Either::Neither };
        let Pair(low, _) = if let Either::One(pair) = either { pair } else { Pair(9, Level::High) };
        (level as i32, low + Level::High as u8 / 2, pair.flipped(), pair < Pair(1, Level::High))
    }
);

#[device]
#[derive(Clone, Copy)]
struct Stack<const N: usize> {
    len: usize,
    items: [u16; N],
}

#[device]
impl<const N: usize> Stack<N> {
    fn push(&mut self, item: u16) {
        self.items[self.len] = item;
        self.len += 1;
    }

    fn pop(&mut self) -> Option<u16> {
        self.len = self.len.checked_sub(1)?;
        Some(self.items[self.len])
    }
}

faults_as_rust!(a_struct_with_an_array, 0..6, |count: u16| -> u32 {
    let (mut stack, mut digits) = (Stack { len: 0, items: [0; 4] }, 0);
    (1..=count).for_each(|item| stack.push(item));
    while let Some(item) = stack.pop() {
        digits = digits * 10 + item as u32;
    }
    digits
});

#[device]
#[derive(Clone, Copy)]
struct Angle(u32);

#[device]
impl PartialEq for Angle {
    fn eq(&self, other: &Self) -> bool {
        self.0 % 360 == other.0 % 360
    }
}

#[device]
impl PartialOrd for Angle {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        (self.0 % 360).partial_cmp(&(other.0 % 360))
    }
}

same_as_rust!(comparisons_that_are_written_out, [0, 10, 370, 400], |x: u32| -> (
    bool,
    bool,
    bool,
    bool
) {
    let (a, b) = (Angle(x), Angle(730));
    (a == b, a != b, a < b, a >= b)
});

#[device]
pub trait Shape: Copy {
    const SIDES: u32;

    fn area(&self) -> f32;

    fn area_per_side(&self) -> f32 {
        self.area() / Self::SIDES as f32
    }
}

#[device]
impl Shape for Vec3 {
    const SIDES: u32 = 6;

    fn area(&self) -> f32 {
        2.0 * (self.x * self.y + self.y * self.z + self.z * self.x)
    }
}

#[device]
impl Shape for f32 {
    const SIDES: u32 = 4;

    fn area(&self) -> f32 {
        self * self
    }

    fn area_per_side(&self) -> f32 {
        -1.0
    }
}

#[device]
trait Scale<K> {
    fn scaled(self, by: K) -> f32;
}

#[device]
impl Scale<u8> for Vec3 {
    fn scaled(self, by: u8) -> f32 {
        self.x * by as f32
    }
}

#[device]
impl Scale<f32> for Vec3 {
    fn scaled(self, by: f32) -> f32 {
        self.y * by
    }
}

same_as_rust!(a_generic_trait_twice, [0.5], |k: f32| -> f32 {
    Vec3::new(k, 3.0, 0.0).scaled(2u8) + Vec3::UP.scaled(k)
});

#[device]
fn twice<T: Copy + Add<Output = T>>(value: T) -> T {
    value + value
}

#[device]
fn measured<S: Shape>(shape: S) -> (f32, f32) {
    (S::area(&shape), shape.area_per_side())
}

same_as_rust!(traits, [0.5, 3.0], |k: f32| -> ((f32, f32), (f32, f32), f32) {
    (measured(twice(Vec3::new(k, 1.0, 2.0))), measured(twice(k)), k.area())
});

#[device]
fn next(counter: &mut usize) -> usize {
    *counter += 1;
    *counter
}

#[device]
#[derive(Clone, Copy)]
struct Tally(usize);

#[device]
impl std::ops::AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.0 += other.0;
    }
}

#[device]
fn generic_update<T: Number>(terms: [T; 4]) -> T {
    let (mut all, mut counter) = ([T::ZERO; 4], 0);
    all[next(&mut counter)] += terms[next(&mut counter)];
    all[1]
}

same_as_rust!(
    an_update_s_place_comes_first_but_for_primitives,
    [0],
    |k: usize| -> (usize, usize, u8) {
        let (mut marked, mut fields, mut counter) = ([Tally(0); 5], [Tally(0); 5], k);
        marked[next(&mut counter)] += Tally(next(&mut counter));
        fields[next(&mut counter)].0 += Tally(next(&mut counter)).0;
        (marked[1].0, fields[4].0, generic_update([5, 6, 7, 8]))
    }
);

#[device]
#[derive(Clone, Copy)]
struct Ledger {
    limit: Option<u32>,
    counts: [u32; 3],
    pairs: [(u32, u32); 2],
}

#[device]
impl Ledger {
    fn new(x: u32) -> Self {
        Self { limit: Some(x), counts: [x, 1, 2], pairs: [(1, 2), (3, x)] }
    }

    fn limits(&self) -> [Option<u32>; 2] {
        [self.limit, None]
    }
}

same_as_rust!(ref_mut_changes_what_is_matched, 0..3, |x: u32| -> (u32, u32, u32, u32) {
    let mut ledger = Ledger::new(x);
    let mut limits = ledger.limits();
    if let Some(ref mut limit) = ledger.limit {
        *limit += 1;
    }
    match limits[0] {
        Some(ref mut limit) => *limit += 2,
        None => {}
    }
    let (ref mut first, _) = ledger.pairs[0];
    *first += 3;
    let mut raised = 0;
    if let Some(ref mut value) = x.checked_sub(1) {
        *value += 5;
        raised = *value;
    }
    (ledger.limit.unwrap(), limits[0].unwrap(), ledger.pairs[0].0, raised)
});

#[device]
fn noted(counts: &mut [u32; 3], at: usize) -> usize {
    counts[1] += 7;
    counts[2] += 10;
    at
}

#[device]
fn raise(field: &mut u32, pairs: &mut [(u32, u32)]) {
    *field += 100;
    pairs[0].1 += 200;
}

type Seen = ([u32; 3], [(u32, u32); 2], u32);

same_as_rust!(an_array_in_an_element_keeps_each_store, 0..3, |x: u32| -> Seen {
    let mut ledgers = [Ledger::new(x)];
    let ledger = &mut ledgers[0];
    std::mem::swap(&mut ledger.pairs[0].0, &mut ledger.pairs[1].1);
    let held = &mut ledger.pairs[0].1;
    ledger.pairs[1].0 = 50;
    *held += 9;
    let (left, right) = ledger.pairs.split_at_mut(1);
    raise(&mut left[0].0, right);
    ledger.counts[noted(&mut ledger.counts, 0)] = 5;
    let seen = ledger.counts[noted(&mut ledger.counts, 1)];
    (ledgers[0].counts, ledgers[0].pairs, seen)
});
