//! The shapes of interleaved bodies, and the small functions that only those call.

use super::Flow;
use crate::range::ids_of;
use crate::value::Value;
use std::hint::black_box;
use std::mem::MaybeUninit;

/// How many work-items a wide body runs at once: four AVX2 registers of `f32`, which is enough
/// independent work to hide the latency of an addition.
pub const LANES: usize = 32;
/// The lanes for work-items whose elements lie far apart. More streams would evict each other.
pub const FEW_LANES: usize = 8;
/// The rows of a block. Each has 64 bytes of lanes, so that an accumulator takes eight registers.
pub const BLOCK_ROWS: usize = 4;

/// A variable's value in each lane. A struct lies field by field, so that each field is a vector,
/// unless it has padding, which a copy need not keep.
#[derive(Clone, Copy)]
pub struct Spread<T: Copy, const COLUMNS: usize, const ROWS: usize>(
    MaybeUninit<[[T; COLUMNS]; ROWS]>,
);

impl<T: Value, const COLUMNS: usize, const ROWS: usize> Spread<T, COLUMNS, ROWS> {
    pub const ZEROED: Self = Self(MaybeUninit::zeroed());

    #[inline(always)]
    pub fn get(&self, row: usize, lane: usize) -> T {
        assert!(row < ROWS && lane < COLUMNS);
        let (all, at) = (self.0.as_ptr(), row * COLUMNS + lane);
        // SAFETY: the lane exists, and holds zeros or what `set` wrote.
        unsafe {
            if T::HAS_PADDING {
                all.cast::<T>().add(at).read()
            } else {
                T::read_spread(all.cast(), COLUMNS * ROWS, at)
            }
        }
    }

    #[inline(always)]
    pub fn set(&mut self, row: usize, lane: usize, value: T) {
        assert!(row < ROWS && lane < COLUMNS);
        let (all, at) = (self.0.as_mut_ptr(), row * COLUMNS + lane);
        // SAFETY: the lane exists.
        unsafe {
            if T::HAS_PADDING {
                all.cast::<T>().add(at).write(value)
            } else {
                T::write_spread(all.cast(), COLUMNS * ROWS, at, value)
            }
        }
    }
}

/// Runs a region for each row. It is written out, since LLVM would not unroll a loop this large,
/// and the lanes' variables would then stay in memory.
#[inline(always)]
pub fn each_row<const ROWS: usize>(mut region: impl FnMut(usize) -> Flow) -> Flow {
    const { assert!(ROWS == 1 || ROWS == 4) };
    if const { ROWS > 1 } {
        region(0)?;
        region(1)?;
        region(2)?;
    }
    region(ROWS - 1)
}

/// The lanes of a row. If `is_rare`, the loop over them is kept from being unrolled or vectorised.
#[inline(always)]
pub fn lane_count(lanes: usize, is_rare: bool) -> usize {
    if is_rare { black_box(lanes).min(lanes) } else { lanes }
}

/// Whether a flag has this value in every lane.
#[inline(always)]
pub fn all_are<const COLUMNS: usize, const ROWS: usize>(
    flags: &[[bool; COLUMNS]; ROWS],
    wanted: bool,
) -> bool {
    *flags == [[wanted; COLUMNS]; ROWS]
}

pub const fn is_int<T: Value>() -> bool {
    use crate::value::ScalarType::{Bool, F32, F64};
    !matches!(T::SCALAR_TYPE, None | Some(Bool | F32 | F64))
}

/// What must be added to `from` to give `to`, in the wrapping arithmetic of their type.
#[inline(always)]
pub fn distance<T: Value>(from: T, to: T) -> u64 {
    T::word(to).wrapping_sub(T::word(from)) & (u64::MAX >> (64 - 8 * size_of::<T>().clamp(1, 8)))
}

/// Whether an integer rises by exactly `rise` from the first lane to the last, with no wrapping.
#[inline(always)]
pub fn rises_by<T: Value>(first: T, last: T, rise: u64) -> bool {
    let does_not_wrap = size_of::<T>() < size_of::<u64>() || first <= last;
    does_not_wrap & (T::word(last).wrapping_sub(T::word(first)) == rise)
}

/// `a < b`, for integers that may be named by different types.
#[inline(always)]
pub fn is_below<A: Value, B: Value>(a: A, b: B) -> bool {
    a < A::of_u64(B::word(b))
}

/// A divisor that cannot fault. If that is not the one given, it clears `holds`.
#[inline(always)]
pub fn positive<T: Value>(divisor: T, holds: &mut bool) -> T {
    *holds &= divisor > T::ZEROED;
    if divisor > T::ZEROED { divisor } else { T::of_u64(1) }
}

/// An integer plus `rise`, with wrapping.
#[inline(always)]
pub fn advanced<T: Value>(first: T, rise: u64) -> T {
    T::of_u64(T::word(first).wrapping_add(rise))
}

/// Combines a group's values in the tree that `work_group` states. The total is left in the first,
/// or if `is_exclusive` each gets that of those before it.
#[inline]
pub fn total_of_lanes<T: Value>(values: &mut [T], is_exclusive: bool, combine: impl Fn(T, T) -> T) {
    // The first value of a block stands for its total.
    for size in (0..values.len().next_power_of_two().ilog2()).map(|level| 1 << level) {
        for (first, second) in
            values.chunks_mut(2 * size).filter_map(|it| it.split_at_mut_checked(size))
        {
            let (left, Some(right)) = (first[0], second.first_mut()) else { continue };
            first[0] = combine(left, std::mem::replace(right, T::ZEROED));
            if is_exclusive {
                second.iter_mut().for_each(|it| *it = combine(left, *it));
            }
        }
    }
    if is_exclusive {
        values[0] = T::ZEROED;
    }
}

/// If a result of a group's integer sum does not fit: the local ids of the first item whose term
/// takes the running sum out of its type.
pub fn overflowing_item<T: Value>(
    values: &[T],
    is_exclusive: bool,
    group: [usize; 3],
) -> Option<[usize; 3]> {
    let (least, most) = T::SCALAR_TYPE.filter(|it| it.is_int())?.limits();
    let wide = |value: T| match least {
        0 => i128::from(T::convert::<u64>(value)),
        _ => i128::from(T::convert::<i64>(value)),
    };
    let (mut sum, mut first) = (0, None);
    for (rank, value) in values[..values.len() - usize::from(is_exclusive)].iter().enumerate() {
        sum += wide(*value);
        first = first.or((!(least..=most).contains(&sum)).then_some(rank));
    }
    let rank = first.filter(|_| is_exclusive || !(least..=most).contains(&sum))?;
    Some(ids_of(rank, group))
}
