uchar $eq($T a, $T b) { return a == b; }
uchar $ne($T a, $T b) { return a != b; }
uchar $lt($T a, $T b) { return a < b; }
uchar $le($T a, $T b) { return a <= b; }
uchar $gt($T a, $T b) { return a > b; }
uchar $ge($T a, $T b) { return a >= b; }
$T $and($T a, $T b) { return a & b; }
$T $or($T a, $T b) { return a | b; }
$T $xor($T a, $T b) { return a ^ b; }
$T $min($T a, $T b) { return b < a ? b : a; }
$T $max($T a, $T b) { return b < a ? a : b; }
$T $clamp($T a, $T low, $T high) { return $min($max(a, low), high); }
uchar $bounds_cross($T a, $T low, $T high) { return low > high; }
$U $to_bits($T a) { return as_$U(a); }
$T $from_bits($U a) { return as_$T(a); }
ulong $to_word($T a) { return $to_bits(a); }
$T $from_word(ulong a) { return $from_bits(($U)a); }

$BYTES $to_le_bytes($T a) {
    $BYTES bytes;
    for (int i = 0; i < $BITS / 8; i++) bytes.at[i] = (uchar)($to_bits(a) >> (8 * i));
    return bytes;
}

$BYTES $to_be_bytes($T a) {
    $BYTES bytes;
    for (int i = 0; i < $BITS / 8; i++) bytes.at[i] = (uchar)($to_bits(a) >> ($BITS - 8 - 8 * i));
    return bytes;
}

$T $from_le_bytes($BYTES bytes) {
    $W bits = 0;
    for (int i = 0; i < $BITS / 8; i++) bits |= ($W)bytes.at[i] << (8 * i);
    return $from_bits(($U)bits);
}

$T $from_be_bytes($BYTES bytes) {
    $W bits = 0;
    for (int i = 0; i < $BITS / 8; i++) bits = bits << 8 | bytes.at[i];
    return $from_bits(($U)bits);
}

$BYTES $to_ne_bytes($T a) { return $to_le_bytes(a); }
$T $from_ne_bytes($BYTES bytes) { return $from_le_bytes(bytes); }

$T $load(const $SPACE $T* array, ulong len, ulong index, Fault* fault, uint site) {
    return $in_bounds(index, len, fault, site) ? array[index] : ($T)0;
}

void $store($T value, $SPACE $T* array, ulong len, ulong index, Fault* fault, uint site) {
    if ($in_bounds(index, len, fault, site)) array[index] = value;
}

// Any operation, atomically, on a value of up to 32 bits. Returns the earlier value. An update that
// would change nothing is not made, so that most of those to a hot minimum need no second try.
$T $update(volatile $SPACE $T* element, $T value) {
    uint skew = $BITS < 32 ? (uint)((size_t)element & 3) : 0;
    volatile $SPACE uint* word = (volatile $SPACE uint*)((volatile $SPACE uchar*)element - skew);
    uint shift = 8 * skew, mask = (uint)($U)~0u << shift, seen = 0, expected;
    bool is_seen = false;
    do {
        expected = seen;
        uint changed = $to_bits($OP($from_bits(($U)(expected >> shift)), value));
        changed = (expected & ~mask) | changed << shift;
        if (!is_seen || changed != expected) seen = atomic_cmpxchg(word, expected, changed);
        is_seen = true;
    } while (seen != expected);
    return $from_bits(($U)(seen >> shift));
}

$T $update_wide(volatile $SPACE $T* element, $T value) {
    ulong seen = 0, expected;
    bool is_seen = false;
    do {
        expected = seen;
        ulong changed = $to_bits($OP($from_bits(expected), value));
        if (!is_seen || changed != expected) {
            seen = atom_cmpxchg((volatile $SPACE ulong*)element, expected, changed);
        }
        is_seen = true;
    } while (seen != expected);
    return $from_bits(seen);
}

$T $least($T a, $T b) { return b < a ? b : a; }

$T $greatest($T a, $T b) { return b > a ? b : a; }

$T $guard($T a, $T b) { return a; }
