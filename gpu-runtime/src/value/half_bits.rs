//! Converts between `f32` and the bits of an IEEE half-precision number, in ways that vectorise.
#![deny(unsafe_code)]

/// The difference of the two formats' exponent biases, in the place of an `f32`'s exponent.
const REBIAS: u32 = (127 - 15) << 23;
/// The least normal half, as an `f32`.
const LEAST_NORMAL: u32 = REBIAS + (1 << 23);
const INFINITY: u32 = 0x7f80_0000;

#[inline(always)]
pub fn widen(half: u16) -> f32 {
    let (sign, rest) = (u32::from(half & 0x8000) << 16, u32::from(half & 0x7fff));
    let subnormal = f32::from_bits((rest << 13) + LEAST_NORMAL) - f32::from_bits(LEAST_NORMAL);
    let magnitude = match rest {
        ..0x0400 => subnormal.to_bits(),
        0x0400..0x7c00 => (rest << 13) + REBIAS,
        _ => rest << 13 | INFINITY | u32::from(rest > 0x7c00) << 22,
    };
    f32::from_bits(sign | magnitude)
}

/// Rounds to the nearest, and ties to even.
#[inline(always)]
pub fn narrow(value: f32) -> u16 {
    const TOO_LARGE: u32 = 65536f32.to_bits();
    let (sign, rest) = (value.to_bits() >> 16 & 0x8000, value.abs().to_bits());
    // The last place of 0.5 is that of a subnormal half, so the sum rounds to one.
    let subnormal = (value.abs() + 0.5).to_bits().wrapping_sub(0.5f32.to_bits());
    let magnitude = match rest {
        ..LEAST_NORMAL => subnormal,
        LEAST_NORMAL..TOO_LARGE => (rest - REBIAS + 0xfff + (rest >> 13 & 1)) >> 13,
        TOO_LARGE..=INFINITY => 0x7c00,
        _ => 0x7e00 | (rest >> 13 & 0x3ff),
    };
    (sign | magnitude) as u16
}

/// The value of a `bf16`'s bits. A NaN becomes quiet.
#[inline(always)]
pub fn widen_brain(bits: u16) -> f32 {
    f32::from_bits(u32::from(bits) << 16 | u32::from(bits & 0x7fff > 0x7f80) << 22)
}
