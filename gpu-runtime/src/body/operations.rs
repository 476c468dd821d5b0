//! The small functions that any CPU body may call: literals, casts, loop counts and fields.

use crate::value::{ScalarType, Value};
use gpu_compiler::Reduction;
use gpu_compiler::ir::{LENGTH, ONLY_VARIANT};

/// A float literal, from its bits in both widths.
#[inline(always)]
pub fn float<T: Value>(single: u32, double: u64) -> T {
    match size_of::<T>() {
        4 => T::of_f32(f32::from_bits(single)),
        _ => T::of_f64(f64::from_bits(double)),
    }
}

/// `value as usize`. For a float, one test of its bits spares the usual case the saturation.
#[inline(always)]
pub fn to_index<T: Value>(value: T) -> usize {
    const LIMIT: f32 = (1u64 << 31) as f32;
    let word = T::word(value);
    match T::SCALAR_TYPE {
        // SAFETY: floats without a sign are in the order of their bits, so it is in `0..2^31`.
        Some(ScalarType::F32) if word < LIMIT.to_bits().into() => unsafe {
            f32::from_bits(word as u32).to_int_unchecked::<i64>() as usize
        },
        // SAFETY: as above.
        Some(ScalarType::F64) if word < f64::from(LIMIT).to_bits() => unsafe {
            f64::from_bits(word).to_int_unchecked::<i64>() as usize
        },
        Some(ScalarType::F32 | ScalarType::F64) => saturated(value),
        _ => T::convert(value),
    }
}

#[cold]
fn saturated<T: Value>(value: T) -> usize {
    T::convert(value)
}

#[inline(always)]
pub fn neutral<T: Value>(operation: Reduction) -> T {
    match T::SCALAR_TYPE {
        Some(ty) => T::from_words(&mut &[ty.neutral(operation)][..]),
        None => T::from_words(&mut &T::describe().neutral(operation)[..]),
    }
}

/// How many iterations a `for` loop has; one short if that is 2^64, which cannot finish anyway.
#[inline(always)]
pub fn iterations<T: Value>(start: T, end: T, inclusive: bool, step: u64) -> u64 {
    let distance = T::word(end).wrapping_sub(T::word(start));
    match inclusive {
        true if start <= end => (distance / step).saturating_add(1),
        false if start < end => (distance - 1) / step + 1,
        _ => 0,
    }
}

/// A constant's address. Bodies only read through it.
#[inline(always)]
pub fn address<C, T>(constant: &'static C) -> *mut T {
    std::ptr::from_ref(constant).cast_mut().cast()
}

#[inline(always)]
pub fn field<T: Value, F>(tuple: *mut T, position: usize) -> *mut F {
    tuple.wrapping_byte_add(T::FIELD_OFFSETS[position]).cast()
}

/// # Safety
/// `F` must be the field's type.
#[inline(always)]
pub unsafe fn read_field<T: Value, F: Value>(tuple: &T, position: usize) -> F {
    match position {
        ONLY_VARIANT => F::ZEROED,
        // SAFETY: nothing is written.
        LENGTH => F::of_u64(unsafe { T::lend(std::ptr::from_ref(tuple).cast_mut()) }.len as u64),
        // SAFETY: the caller's promise.
        _ => unsafe { *field(std::ptr::from_ref(tuple).cast_mut(), position) },
    }
}

/// # Safety
/// `F` must be the field's type.
#[inline(always)]
pub unsafe fn write_field<T: Value, F: Value>(tuple: &mut T, position: usize, value: F) {
    if position != ONLY_VARIANT {
        // SAFETY: the caller's promise.
        unsafe { *field(tuple, position) = value }
    }
}

/// The value of a constant, as kernels hold it.
///
/// # Safety
/// `C` must be the user's type for `T`.
#[inline(always)]
pub unsafe fn stored<C, T: Value>(constant: &C) -> T {
    // SAFETY: the caller's promise.
    T::from_user(unsafe { &*std::ptr::from_ref(constant).cast() })
}
