//! What all scalars have.

fn min(a: T, b: T) -> T { if b < a { b } else { a } }
fn max(a: T, b: T) -> T { if b < a { a } else { b } }
fn least(a: T, b: T) -> T { if b < a { b } else { a } }
fn greatest(a: T, b: T) -> T { if b > a { b } else { a } }
fn clamp(a: T, low: T, high: T) -> T { a.max(low).min(high) }
fn bounds_cross(a: T, low: T, high: T) -> bool { low > high }
fn guard(a: T, b: T) -> T { a }

fn bits_of(a: T) -> U { if IS_FLOAT { a.to_bits() } else { a as U } }
fn of_bits(bits: U) -> T { if IS_FLOAT { T::from_bits(bits) } else { bits as T } }
fn to_word(a: T) -> u64 { bits_of(a) as u64 }
fn from_word(word: u64) -> T { of_bits(word as U) }

fn to_le_bytes(a: T) -> Bytes {
    let bits = bits_of(a);
    let mut bytes: Bytes;
    for at in 0..T::BITS / 8 { bytes[at] = (bits >> 8 * at) as u8; }
    bytes
}

fn to_be_bytes(a: T) -> Bytes {
    let bits = bits_of(a);
    let mut bytes: Bytes;
    for at in 0..T::BITS / 8 { bytes[at] = (bits >> T::BITS - 8 - 8 * at) as u8; }
    bytes
}

fn from_le_bytes(bytes: Bytes) -> T {
    let mut bits: W = 0;
    for at in 0..T::BITS / 8 { bits |= (bytes[at] as W) << 8 * at; }
    of_bits(bits as U)
}

fn from_be_bytes(bytes: Bytes) -> T {
    let mut bits: W = 0;
    for at in 0..T::BITS / 8 { bits = bits << 8 | bytes[at] as W; }
    of_bits(bits as U)
}

fn to_ne_bytes(a: T) -> Bytes { a.to_le_bytes() }
fn from_ne_bytes(bytes: Bytes) -> T { T::from_le_bytes(bytes) }
