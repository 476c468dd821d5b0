//! `From`, `Index`, `IndexMut`, `Sum` and `Product` of vectors.

use super::lanes::{Numbers, Vector};
use crate::device;
use crate::value::Number;

#[device]
impl<V: Vector<T>, T: Number> Numbers<V, T> {
    pub fn from_pair(lanes: (T, T)) -> V {
        V::of(lanes.0, lanes.1, lanes.0, lanes.0)
    }

    pub fn from_triple(lanes: (T, T, T)) -> V {
        V::of(lanes.0, lanes.1, lanes.2, lanes.0)
    }

    pub fn from_quadruple(lanes: (T, T, T, T)) -> V {
        V::of(lanes.0, lanes.1, lanes.2, lanes.3)
    }

    pub fn to_pair(vector: V) -> (T, T) {
        let (x, y, _, _) = vector.lanes();
        (x, y)
    }

    pub fn to_triple(vector: V) -> (T, T, T) {
        let (x, y, z, _) = vector.lanes();
        (x, y, z)
    }

    pub fn to_quadruple(vector: V) -> (T, T, T, T) {
        vector.lanes()
    }

    pub fn sum_start(_total: V, _term: V) -> V {
        Self::splat(T::ZERO)
    }

    pub fn product_start(_total: V, _factor: V) -> V {
        Self::splat(T::ONE)
    }

    pub fn index(vector: &V, at: usize) -> T {
        assert!(at < V::LANES, "index out of bounds");
        let (x, y, z, w) = vector.lanes();
        match at {
            0 => x,
            1 => y,
            2 => z,
            _ => w,
        }
    }

    pub fn index_mut(vector: &mut V, at: usize) -> T {
        Self::index(vector, at)
    }

    pub fn set(vector: &mut V, at: usize, value: T) {
        assert!(at < V::LANES, "index out of bounds");
        let (mut x, mut y, mut z, mut w) = vector.lanes();
        match at {
            0 => x = value,
            1 => y = value,
            2 => z = value,
            _ => w = value,
        }
        *vector = V::of(x, y, z, w);
    }
}
