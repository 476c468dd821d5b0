//! What comparisons give.

use super::lanes::Vector;
use crate::device;
use glam::{BVec3A, BVec4A};
use std::marker::PhantomData;

pub struct Masks<M>(PhantomData<M>);

lanewise! {
    impl[M: Vector<bool>] Masks<M> {
        fn both(a: M, b: M) -> M = a & b;
        fn either(a: M, b: M) -> M = a | b;
        fn only_one(a: M, b: M) -> M = a ^ b;
        fn opposite(a: M) -> M = !a;
    }
}

#[device]
impl<M: Vector<bool>> Masks<M> {
    pub fn splat(value: bool) -> M {
        M::of(value, value, value, value)
    }

    pub fn any(mask: M) -> bool {
        let (x, y, z, w) = mask.lanes();
        x | y | z | w
    }

    pub fn all(mask: M) -> bool {
        let (x, y, z, w) = mask.lanes();
        x & y & z & w
    }

    pub fn bitmask(mask: M) -> u32 {
        let (x, y, z, w) = mask.lanes();
        (x as u32 | (y as u32) << 1 | (z as u32) << 2 | (w as u32) << 3) & ((1 << M::LANES) - 1)
    }

    pub fn test(mask: M, index: usize) -> bool {
        assert!(index < M::LANES, "index out of bounds");
        Self::bitmask(mask) >> index & 1 == 1
    }
}

// The tables give these two the helpers of the plain masks that stand in for them.

#[device]
impl Vector<bool> for BVec3A {
    const LANES: usize = 3;

    fn lanes(self) -> (bool, bool, bool, bool) {
        let bits = self.bitmask();
        (bits & 1 != 0, bits & 2 != 0, bits & 4 != 0, bits & 1 != 0)
    }

    fn of(x: bool, y: bool, z: bool, _w: bool) -> Self {
        Self::new(x, y, z)
    }
}

#[device]
impl Vector<bool> for BVec4A {
    const LANES: usize = 4;

    fn lanes(self) -> (bool, bool, bool, bool) {
        let bits = self.bitmask();
        (bits & 1 != 0, bits & 2 != 0, bits & 4 != 0, bits & 8 != 0)
    }

    fn of(x: bool, y: bool, z: bool, w: bool) -> Self {
        Self::new(x, y, z, w)
    }
}
