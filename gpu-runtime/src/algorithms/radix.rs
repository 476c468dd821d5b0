//! Sorts on a GPU: a stable pass for each byte of the keys, from the lowest.
//!
//! A pass counts the digits of each tile, scans those counts digit by digit, and moves each tile's
//! keys to their places. A tile is first sorted in local memory, half a byte at a time, so that
//! neighbouring threads store neighbouring elements.
#![deny(unsafe_code)]

use super::lister::{ArrayName, Lister};
use super::tiles::{THREADS, load_tile};
use crate::value::Value;
use crate::{Element, Int, Scalar, barrier, global_id, group_id, local_id, work_group};
use gpu_macros::{device, kernel};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// The keys of a thread. It is odd, as a scan's is, and half a byte can count them.
const ITEMS: usize = 15;
const TILE: usize = THREADS * ITEMS;
/// Each thread looks after one.
const DIGITS: usize = THREADS;
/// The tiles whose counts are scanned together, before the totals of such bands are.
const BAND: usize = 128;
/// A thread scans 16 counters, and two more after those keep threads to different banks.
const COUNTERS: usize = 18 * THREADS;

/// The bits to flip in a key, so that keys are in the order of their unsigned bits.
#[derive(Clone, Copy)]
pub struct Flips {
    /// In a key whose highest bit is clear, and in one whose is set.
    masks: [u64; 2],
    bits: u32,
}

impl Flips {
    #[inline(always)]
    pub fn of<K: Scalar>() -> Self {
        let (ty, bits) = (K::TYPE, K::TYPE.bits());
        let sign = u64::from(ty.is_signed() || ty.is_float()) << (bits - 1);
        Self { masks: [sign, if ty.is_float() { u64::MAX >> (64 - bits) } else { sign }], bits }
    }

    #[inline(always)]
    pub fn ordered<K: Scalar>(key: K) -> u64 {
        let (Self { masks, bits }, word) = (Self::of::<K>(), K::word(key));
        let negative = ((word << (64 - bits)) as i64 >> 63) as u64;
        (word & (u64::MAX >> (64 - bits))) ^ masks[0] ^ (negative & (masks[0] ^ masks[1]))
    }

    /// The key that has these ordered bits.
    #[inline(always)]
    pub fn key<K: Scalar>(ordered: u64) -> K {
        let Self { masks, bits } = Self::of::<K>();
        K::from_words(&mut &[ordered ^ masks[usize::from(ordered >> (bits - 1) == 0)]][..])
    }
}

/// Calls a function with the unsigned integer of a type's size as its first generic argument.
macro_rules! with_bits {
    ($ty:ty, $function:ident$(::<$generic:ident>)?($($argument:expr),*)) => {
        if const { size_of::<$ty>() == 1 } {
            $function::<u8, $($generic)?>($($argument),*)
        } else if const { size_of::<$ty>() == 2 } {
            $function::<u16, $($generic)?>($($argument),*)
        } else if const { size_of::<$ty>() == 4 } {
            $function::<u32, $($generic)?>($($argument),*)
        } else {
            $function::<u64, $($generic)?>($($argument),*)
        }
    };
}

pub fn keys<K: Scalar>(steps: &mut Lister) {
    fn alone<B: Int>(steps: &mut Lister, flips: Flips) {
        let no_values = steps.scratch::<u8>(0);
        passes::<B, u8, false>(steps, flips, no_values);
    }
    with_bits!(K, alone(steps, Flips::of::<K>()));
}

/// A value that is as large as an integer moves in each pass. Another moves once, at the end.
pub fn pairs<K: Scalar, V: Element>(steps: &mut Lister) {
    fn carrying<B: Int, V: Int>(steps: &mut Lister, flips: Flips, values: ArrayName<V>) {
        passes::<B, V, true>(steps, flips, values);
    }
    fn as_bits<V: Int, K: Scalar>(steps: &mut Lister) {
        let values = steps.argument::<V>(1);
        with_bits!(K, carrying::<V>(steps, Flips::of::<K>(), values));
    }
    if const { matches!(size_of::<V::Stored>(), 1 | 2 | 4 | 8) && !<V::Stored as Value>::HAS_PADDING }
    {
        with_bits!(V::Stored, as_bits::<K>(steps));
    } else {
        let mut values = steps.argument::<V>(1);
        let (len, mut origins, mut copy) =
            (values.len(), steps.scratch::<u64>(values.len()), steps.scratch::<V>(values.len()));
        steps.add(set_aside::<V>(&values, &mut copy, &mut origins).over(len));
        with_bits!(K, carrying::<u64>(steps, Flips::of::<K>(), origins));
        steps.add(take_back::<V>(&origins, &copy, &mut values).over(len));
    }
}

fn passes<K: Int, V: Int, const HAS_VALUES: bool>(
    steps: &mut Lister,
    flips: Flips,
    values: ArrayName<V>,
) {
    let keys = steps.argument::<K>(0);
    let tiles = keys.len().div_ceil(TILE);
    let (mut from, mut into) =
        ((keys, values), (steps.scratch::<K>(keys.len()), steps.scratch::<V>(values.len())));
    let bands = tiles.div_ceil(BAND);
    let (mut counts, mut in_band) =
        (steps.scratch::<u16>(tiles * DIGITS), steps.scratch::<u32>(tiles * DIGITS));
    let (mut of_bands, mut starts) =
        (steps.scratch::<u32>(bands * DIGITS), steps.scratch::<usize>(bands * DIGITS));
    let mut totals = steps.scratch::<usize>(DIGITS);
    // The keys must end where they began, so those of one byte get a second pass, of zeros.
    for shift in (0..flips.bits.max(16)).step_by(8).filter(|_| keys.len() > 1) {
        let [clear, set] = flips.masks.map(|mask| (mask >> shift) as u32);
        steps.add_groups(tiles, count_digits::<K>((shift, clear, set), &from.0, &mut counts));
        steps.add_groups(
            bands,
            scan_columns::<u16, u32>(BAND, &counts, &mut in_band, &mut of_bands),
        );
        steps.add_groups(1, scan_columns::<u32, usize>(bands, &of_bands, &mut starts, &mut totals));
        let moves = move_by_digit::<K, V, HAS_VALUES>(
            (shift, clear, set),
            &counts,
            &in_band,
            &starts,
            &totals,
            &from.0,
            &from.1,
            &mut into.0,
            &mut into.1,
        );
        steps.add_groups(tiles, moves);
        (from, into) = (into, from);
    }
}

#[kernel]
fn set_aside<V: Element>(values: &[V], copy: &mut [V], origins: &mut [u64]) {
    let at = global_id(0);
    (copy[at], origins[at]) = (values[at], at as u64);
}

#[kernel]
fn take_back<V: Element>(origins: &[u64], copy: &[V], values: &mut [V]) {
    values[global_id(0)] = copy[(origins[global_id(0)] as usize).min(copy.len() - 1)];
}

/// `pass` is the digit's shift, and its part of the two [`Flips`].
#[device]
fn digit<K: Int>(key: K, pass: (u32, u32, u32)) -> u32 {
    let flips = if key.cast::<u64>() >> (K::BITS - 1) != 0 { pass.2 } else { pass.1 };
    ((key.cast::<u64>() >> pass.0) as u32 ^ flips) & 255
}

/// Leaves a row for each tile, with a count for each digit.
#[kernel]
fn count_digits<K: Int>(pass: (u32, u32, u32), keys: &[K], counts: &mut [u16]) {
    #[local]
    let bins = [const { AtomicU32::new(0) }; DIGITS];
    let (me, first) = (local_id(0), group_id(0) * TILE);
    let (own, held) = (load_tile::<K, ITEMS>(keys, first, me), (keys.len() - first).min(TILE));
    for item in 0..ITEMS {
        bins[digit(own[item], pass) as usize]
            .fetch_add((item * THREADS + me < held).into(), Relaxed);
    }
    barrier();
    counts[group_id(0) * DIGITS + me] = bins[me].load(Relaxed) as u16;
}

/// Each group takes this many rows, and each thread sums its digit's column of them.
#[kernel]
fn scan_columns<C: Int, S: Int>(rows: usize, counts: &[C], starts: &mut [S], totals: &mut [S]) {
    let (me, first, mut sum) = (local_id(0), group_id(0) * rows, S::ZERO);
    for batch in 0..rows.div_ceil(ITEMS) {
        let own = load_tile::<C, ITEMS>(counts, (first + batch * ITEMS) * DIGITS, me);
        for item in 0..ITEMS {
            let at = (first + batch * ITEMS + item) * DIGITS + me;
            if (batch * ITEMS + item < rows) & (at < starts.len()) {
                (starts[at], sum) = (sum, sum.wrapping_add(own[item].cast::<S>()));
            }
        }
    }
    totals[group_id(0) * DIGITS + me] = sum;
}

/// Puts 32 bits of each element of a tile into local memory.
#[device]
fn stage<T: Int>(own: &[T], me: usize, shift: u32, tile: &mut [u32]) {
    for item in 0..ITEMS {
        tile[item * THREADS + me] = (own[item].cast::<u64>() >> shift) as u32;
    }
}

/// Adds those bits to the elements that are a thread's once the tile is sorted.
#[device]
fn gather(tile: &[u32], words: &[u32], shift: u32, own: &mut [u64]) {
    for item in 0..ITEMS {
        own[item] |= u64::from(tile[(words[item] & 0xfff).min(TILE as u32 - 1) as usize]) << shift;
    }
}

#[device]
fn scatter<T: Int>(
    own: &[u64],
    words: &[u32],
    offsets: &[usize],
    me: usize,
    held: usize,
    out: &mut [T],
) {
    for item in 0..ITEMS {
        let rank = item * THREADS + me;
        let at = offsets[(words[item] >> 16 & 255) as usize].wrapping_add(rank);
        if (rank < held) & (at < out.len()) {
            out[at] = own[item].cast::<T>();
        }
    }
}

/// What is sorted in local memory is a word for each key: its digit from bit 16, and its position.
/// The counts give each key a rank and a place of its own, which no proof can see.
#[kernel(allow_races)]
fn move_by_digit<K: Int, V: Int, const HAS_VALUES: bool>(
    pass: (u32, u32, u32),
    counts: &[u16],
    in_band: &[u32],
    starts: &[usize],
    totals: &[usize],
    keys: &[K],
    values: &[V],
    out_keys: &mut [K],
    out_values: &mut [V],
) {
    #[local]
    let mut tile = [0u32; TILE];
    #[local]
    let mut counters = [0u16; COUNTERS];
    #[local]
    let mut offsets = [0usize; DIGITS];
    let (me, first, row) = (local_id(0), group_id(0) * TILE, group_id(0));
    let (loaded, held) = (load_tile::<K, ITEMS>(keys, first, me), (keys.len() - first).min(TILE));
    for item in 0..ITEMS {
        let at = item * THREADS + me;
        tile[at] = (if at < held { digit(loaded[item], pass) } else { 255 }) << 16 | at as u32;
    }

    // A key goes to its rank in the tile, plus the keys of other tiles that come ahead of its digit.
    let start = starts[row / BAND * DIGITS + me].wrapping_add(in_band[row * DIGITS + me] as usize);
    let of_others = totals[me].wrapping_sub(counts[row * DIGITS + me].into());
    offsets[me] = work_group::wrapping_exclusive_sum(of_others).wrapping_add(start);

    let (mut words, column) = ([0u32; ITEMS], me + me / 16 * 2);
    for half in 0..2u32 {
        let mut counts = 0u64;
        for item in 0..ITEMS {
            let word = tile[me * ITEMS + item];
            let place = (word >> (14 + 4 * half)) & 60;
            words[item] = word & 0xff_ffff | ((counts >> place) as u32) << 28;
            counts = counts.wrapping_add(1 << place);
        }
        for nibble in 0..16 {
            counters[nibble * (COUNTERS / 16) + column] = (counts >> (4 * nibble)) as u16 & 15;
        }
        barrier();
        let (mut sums, mut sum) = ([0u32; 16], 0u32);
        for at in 0..16 {
            (sums[at], sum) = (sum, sum.wrapping_add(counters[18 * me + at].into()));
        }
        let before = work_group::wrapping_exclusive_sum(sum);
        for at in 0..16 {
            counters[18 * me + at] = before.wrapping_add(sums[at]) as u16;
        }
        barrier();
        for item in 0..ITEMS {
            let nibble = (words[item] >> (16 + 4 * half) & 15) as usize;
            let rank = u32::from(counters[nibble * (COUNTERS / 16) + column]) + (words[item] >> 28);
            tile[rank.min(TILE as u32 - 1) as usize] = words[item];
        }
        barrier();
    }
    for item in 0..ITEMS {
        words[item] = tile[item * THREADS + me];
    }

    // The keys are loaded again, to spare registers.
    let (loaded, mut own) = (load_tile::<K, ITEMS>(keys, first, me), [0u64; ITEMS]);
    for part in 0..K::BITS.div_ceil(32) {
        stage(&loaded, me, 32 * part, &mut tile);
        barrier();
        gather(&tile, &words, 32 * part, &mut own);
        barrier();
    }
    let carried =
        if HAS_VALUES { load_tile::<V, ITEMS>(values, first, me) } else { [V::ZERO; ITEMS] };
    scatter(&own, &words, &offsets, me, held, out_keys);
    if HAS_VALUES {
        let mut own = [0u64; ITEMS];
        for part in 0..V::BITS.div_ceil(32) {
            stage(&carried, me, 32 * part, &mut tile);
            barrier();
            gather(&tile, &words, 32 * part, &mut own);
            barrier();
        }
        scatter(&own, &words, &offsets, me, held, out_values);
    }
}
