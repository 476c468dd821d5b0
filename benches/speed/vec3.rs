//! A vector in space.

use crate::loops::bench::Output;
use crate::loops::data::unit;
use gpu_runtime::prelude::*;
use std::ops::{Add, AddAssign, Mul, Sub};

#[device]
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Vec3 {
    pub x: f32,
    pub y: f32,
    pub z: f32,
}

#[device]
impl Vec3 {
    pub const ZERO: Self = Self { x: 0.0, y: 0.0, z: 0.0 };

    pub fn dot(self, other: Self) -> f32 {
        self.x * other.x + self.y * other.y + self.z * other.z
    }
}

#[device]
impl Add for Vec3 {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self { x: self.x + other.x, y: self.y + other.y, z: self.z + other.z }
    }
}

#[device]
impl Sub for Vec3 {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self { x: self.x - other.x, y: self.y - other.y, z: self.z - other.z }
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
impl AddAssign for Vec3 {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Output for Vec3 {
    type Number = f32;

    fn numbers(all: Vec<Self>) -> Vec<f32> {
        all.into_iter().flat_map(|it| [it.x, it.y, it.z]).collect()
    }
}

/// Atom `i` of a shaken cubic lattice with `side` atoms along each edge, 1.1 apart.
pub fn lattice(side: usize, i: usize) -> Vec3 {
    let at = |place: usize, axis| (place as f32 + 0.25 * unit(1, 3 * i + axis)) * 1.1;
    Vec3 { x: at(i % side, 0), y: at(i / side % side, 1), z: at(i / side / side, 2) }
}

/// The Lennard-Jones force on an atom that is `apart` from another.
#[device]
pub fn lennard_jones(apart: Vec3, squared: f32) -> Vec3 {
    let inverse = 1.0 / squared;
    let sixth = inverse * inverse * inverse;
    apart * (24.0 * inverse * sixth * (2.0 * sixth - 1.0))
}
