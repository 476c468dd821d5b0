//! Operations that are written out in simpler ones. Drivers' compilers recognise these, and use other instructions.

use crate::integers::operands;
use crate::{RunOn, everywhere};
use gpu_runtime::prelude::*;

/// Each expression gets its own operands, so that no two share a part.
macro_rules! idioms {
    ($ty:ident $wide:ident) => {
        idioms!(@with $ty |a, b| [
            a.saturating_add(b),
            a.saturating_sub(b),
            a.saturating_add(1),
            a.saturating_sub(2),
            if a > b { a.wrapping_sub(b) } else { 0 },
            if a == 0 { 0 } else { a.wrapping_sub(1) },
            if a.wrapping_add(b) < a { $ty::MAX } else { a.wrapping_add(b) },
            a.max(b).wrapping_sub(b),
            a.wrapping_sub(a.min(b)),
            a.min(!b).wrapping_add(b),
            a.max(3).wrapping_sub(3),
            a.wrapping_add((a != $ty::MAX) as $ty),
            a.wrapping_sub((a != 0) as $ty),
            match a.overflowing_add(b) { (sum, false) => sum, _ => $ty::MAX },
            match a.overflowing_sub(b) { (rest, false) => rest, _ => 0 },
            (a as $wide).wrapping_add(b as $wide).clamp($ty::MIN as $wide, $ty::MAX as $wide) as $ty,
            (a as $wide).wrapping_sub(b as $wide).clamp($ty::MIN as $wide, $ty::MAX as $wide) as $ty,
            (a as i64).wrapping_add(b as i64).clamp(i8::MIN as i64, i8::MAX as i64) as $ty,
            ((a as $wide).wrapping_add(b as $wide).wrapping_add(1) >> 1) as $ty,
            ((a as $wide).wrapping_mul(b as $wide) >> ($ty::BITS / 2)) as $ty,
            a.max(b).wrapping_sub(a.min(b)),
            if a < 1 { a.wrapping_neg() } else { a },
            (a.wrapping_neg() as i64 >> 20) as $ty,
            ((!a).wrapping_add(1) as i32 >> 20) as $ty,
            ((a as i32).wrapping_neg() as i8 as i32 >> 20) as $ty,
            ((if a < 1 { a.wrapping_neg() } else { a }) as i32 >> 20) as $ty,
            (a.wrapping_neg() as f32 / 4.0) as $ty,
            (a.wrapping_neg() < b) as $ty,
            (a.wrapping_neg() > $ty::MAX / 2) as $ty,
            (a.wrapping_neg() == b) as $ty,
            (0u32.wrapping_sub(a as u32) & 0xffff == b as u32) as $ty,
            (a.wrapping_div($ty::MAX.wrapping_mul(2).wrapping_add(1)) as i32 >> 20) as $ty,
            ((a as u64 >> 8 & 1) * 63) as $ty,
            (((a as u64 >> 7) as u32 % 2) as u64 * 63) as $ty,
            (((a as u64 ^ 5) & 3) >> 1).wrapping_mul(b as u64) as $ty,
            ((a as u64).wrapping_add(b as u64) % 4 % 2).wrapping_mul(b as u64) as $ty,
            ((a as u64 & b as u64 >> 1 & 5 & 1) * 63) as $ty,
            ((a.wrapping_neg() ^ b.wrapping_neg()) as i32 >> 20) as $ty,
            ((a.wrapping_neg() & b.wrapping_neg()) as i32 >> 20) as $ty,
            (a.wrapping_neg() == b.wrapping_add(1)) as $ty,
            (((a as u64).wrapping_mul(3) << 63 >> 63) * 63) as $ty,
            ((a as i64 >> 1).rem_euclid(2) * 63) as $ty,
            ((a as u64 >> 4 & 1).wrapping_neg() & b as u64) as $ty,
            (a as u64 >> 4 & 1 == 1) as $ty,
            a.count_ones() as $ty,
            (a as u32 & 0xff).trailing_zeros() as $ty,
            a.leading_zeros() as $ty,
            (a.swap_bytes() as i64 >> 9) as $ty,
            a.reverse_bits() >> 1,
            a.rotate_left(b as u32) >> 1,
            a % 75 ^ a.wrapping_add(b) % 75,
            a.checked_div(b).unwrap_or(7),
            a.wrapping_neg() >> 1,
            a.wrapping_neg() / 3,
            a.wrapping_neg().max(b),
            (a > b) as $ty ^ ((a < b) as $ty).wrapping_neg(),
            a << 3 | b >> ($ty::BITS - 3),
            a.wrapping_shl(b as u32) | a.wrapping_shr((b as u32).wrapping_neg()),
            (b != 0 && a.wrapping_mul(b).wrapping_div(b) != a) as $ty,
            (a & a.wrapping_sub(1) == 0) as $ty,
            { let mut count: $ty = 0; for _ in a & 63..b & 63 { count += 1 } count },
            { let mut count: $ty = 0; for _ in 5..b & 63 { count += 1 } count },
            { let (mut rest, mut count): ($ty, $ty) = (a & 63, 0); while rest > b & 63 { rest -= 1; count += 1 } count },
            { let (mut rest, mut count): ($ty, $ty) = (a, 0); while rest != 0 { rest &= rest.wrapping_sub(1); count += 1 } count },
            { let (mut rest, mut count): ($ty, $ty) = (a, 0); while rest > 0 { rest >>= 1; count += 1 } count },
            { let mut at: $ty = 0; while at < 9 && a.wrapping_add(at) >= a { at += 1 } at },
            { let mut at: $ty = 0; while at < b & 63 && !(a.wrapping_add(at) < a) { at += 1 } at },
            { let (mut x, mut count): ($ty, $ty) = (a, 0); while count < 9 && x <= a { x = x.wrapping_sub(3); count += 1 } count }
        ]);
    };
    (@with $ty:ident |$a:ident, $b:ident| [$($value:expr),*]) => {
        #[test]
        #[allow(unused, clippy::all)]
        fn $ty() {
            #[kernel]
            fn apply_all(items: usize, pairs: &[($ty, $ty)], results: &mut [$ty]) {
                let mut at = global_id(0);
                $(let ($a, $b) = pairs[at]; results[at] = $value; at += items;)*
            }
            let all: &[(&str, fn($ty, $ty) -> $ty)] = &[$((stringify!($value), |$a, $b| $value)),*];
            let pairs = Vec::from_iter(operands().map(|(a, b)| (a as $ty, b as $ty)));
            everywhere(|device| {
                let mut results = vec![0; all.len() * pairs.len()];
                apply_all(pairs.len(), &pairs.repeat(all.len()), &mut results).over(pairs.len()).run_on(device)?;
                let wrong = all.iter().zip(results.chunks(pairs.len())).filter_map(|((text, plain), found)| {
                    let (&(a, b), found) = pairs.iter().zip(found).find(|&(&(a, b), found)| plain(a, b) != *found)?;
                    Some(format!("{text} is {found:#x} for {a:#x} and {b:#x}, not {:#x}\n", plain(a, b)))
                });
                let wrong = String::from_iter(wrong);
                assert!(wrong.is_empty(), "{wrong}");
                Ok(())
            });
        }
    };
}

idioms!(i8 i32);
idioms!(u8 i32);
idioms!(i16 i32);
idioms!(u16 i32);
idioms!(i32 i64);
idioms!(u32 i64);
idioms!(i64 i64);
idioms!(u64 u64);

// A loop also ends at a `return`, and at a fault.
crate::same_as_rust!(
    a_loop_returns_once_a_sum_has_wrapped,
    [5, u32::MAX - 3],
    |start: u32| -> u32 { first_that_wraps(start, start % 50 + 7) }
);

#[device]
fn first_that_wraps(start: u32, most: u32) -> u32 {
    for step in 0..most {
        if start.wrapping_add(step) < start {
            return step;
        }
    }
    most
}

crate::same_as_rust!(a_loop_asserts_that_no_sum_has_wrapped, [5, 9], |start: u32| -> u32 {
    let mut count = 0u32;
    for step in 0..start % 50 + 7 {
        assert!(start.wrapping_add(step) >= start);
        count = count.wrapping_mul(3).wrapping_add(1);
    }
    count
});
