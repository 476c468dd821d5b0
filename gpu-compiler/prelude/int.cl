$T $add($T a, $T b) { return ($T)(($W)a + ($W)b); }
$T $sub($T a, $T b) { return ($T)(($W)a - ($W)b); }
$T $mul($T a, $T b) { return ($T)(($W)a * ($W)b); }
$T $div($T a, $T b) { return ($T)(a / b); }
$T $rem($T a, $T b) { return ($T)(a % b); }
$T $neg($T a) { return ($T)(($W)0 - ($W)a); }
$T $not($T a) { return ($T)~a; }
$T $nand($T a, $T b) { return ($T)~(a & b); }
$T $shl($T a, ulong count) { return ($T)(($W)a << ((uint)count & ($BITS - 1))); }
$T $shr($T a, ulong count) { return ($T)(a >> ((uint)count & ($BITS - 1))); }
$T $wrapping_shl($T a, uint count) { return $shl(a, count); }
$T $wrapping_shr($T a, uint count) { return $shr(a, count); }
$T $unbounded_shl($T a, uint count) { return count < $BITS ? $shl(a, count) : 0; }
$T $unbounded_shr($T a, uint count) { return count < $BITS ? $shr(a, count) : a < 0 ? ($T)-1 : 0; }
$T $offset($T a, ulong distance) { return ($T)(($W)a + ($W)distance); }
$U $abs_diff($T a, $T b) { return ($U)(a < b ? $sub(b, a) : $sub(a, b)); }

ulong $iterations($T start, $T end, ulong step) {
    return start < end && step != 0 ? ((ulong)($U)$sub(end, start) - 1) / step + 1 : 0;
}

// One short for a loop of 2^64 iterations, which cannot finish anyway.
ulong $iterations_through($T start, $T end, ulong step) {
    if (start > end || step == 0) return 0;
    ulong later = (ulong)($U)$sub(end, start) / step;
    return later + (later != ULONG_MAX);
}

uchar $shift_overflows($T a, ulong count) { return count >= $BITS; }
uchar $divides_by_zero($T a, $T b) { return b == 0; }
uchar $log_undefined($T a) { return a < 1; }
uchar $log_argument_undefined($T a, $T base) { return a < 1; }
uchar $log_base_undefined($T a, $T base) { return base < 2; }

$T $wrapping_div($T a, $T b) { return $div_overflows(a, b) ? a : $div(a, b); }
$T $wrapping_rem($T a, $T b) { return $div_overflows(a, b) ? 0 : $rem(a, b); }
$T $wrapping_div_euclid($T a, $T b) { return $div_overflows(a, b) ? a : $div_euclid(a, b); }
$T $wrapping_rem_euclid($T a, $T b) { return $div_overflows(a, b) ? 0 : $rem_euclid(a, b); }
$T $saturating_add($T a, $T b) { return !$add_overflows(a, b) ? $add(a, b) : b < 0 ? $MIN : $MAX; }
$T $saturating_sub($T a, $T b) { return !$sub_overflows(a, b) ? $sub(a, b) : b < 0 ? $MAX : $MIN; }
$T $saturating_div($T a, $T b) { return $div_overflows(a, b) ? $MAX : $div(a, b); }

$T $saturating_mul($T a, $T b) {
    return !$mul_overflows(a, b) ? $mul(a, b) : (a < 0) != (b < 0) ? $MIN : $MAX;
}

$T $pow($T base, uint exponent) {
    $T result = 1;
    for (; exponent != 0; exponent >>= 1) {
        if (exponent & 1) result = $mul(result, base);
        base = $mul(base, base);
    }
    return result;
}

uchar $pow_overflows($T base, uint exponent) {
    $T result = 1;
    uchar overflows = 0;
    for (; exponent != 0; exponent >>= 1) {
        if (exponent & 1) {
            overflows |= $mul_overflows(result, base);
            result = $mul(result, base);
        }
        overflows |= exponent > 1 && $mul_overflows(base, base);
        base = $mul(base, base);
    }
    return overflows;
}

$T $saturating_pow($T base, uint exponent) {
    if (!$pow_overflows(base, exponent)) return $pow(base, exponent);
    return base < 0 && (exponent & 1) ? $MIN : $MAX;
}

$T $isqrt($T a) {
    $W rest = ($U)a, root = 0;
    for ($W bit = ($W)1 << ($BITS - 2); bit != 0; bit >>= 2) {
        bool fits = rest >= root + bit;
        if (fits) rest -= root + bit;
        root = (root >> 1) + (fits ? bit : 0);
    }
    return ($T)root;
}

uint $ilog($T a, $T base) {
    uint digits = 0;
    for (; a >= base; a /= base) digits++;
    return digits;
}

uint $ilog2($T a) { return $BITS - 1 - $leading_zeros(a); }
uint $ilog10($T a) { return $ilog(a, 10); }
uint $count_ones($T a) { return popcount(($W)($U)a); }
uint $count_zeros($T a) { return $count_ones($not(a)); }
uint $leading_zeros($T a) { return (uint)clz(($W)($U)a) - (8 * (uint)sizeof($W) - $BITS); }
uint $leading_ones($T a) { return $leading_zeros($not(a)); }
uint $trailing_zeros($T a) { return $count_ones($not(a) & $sub(a, 1)); }
uint $trailing_ones($T a) { return $trailing_zeros($not(a)); }

$T $rotate_left($T a, uint count) {
    $W bits = ($U)a;
    return ($T)(bits << (count & ($BITS - 1)) | bits >> ((0u - count) & ($BITS - 1)));
}

$T $rotate_right($T a, uint count) { return $rotate_left(a, 0u - count); }
$T $swap_bytes($T a) { return $from_be_bytes($to_le_bytes(a)); }
$T $to_be($T a) { return $swap_bytes(a); }
$T $from_be($T a) { return $swap_bytes(a); }
$T $to_le($T a) { return a; }
$T $from_le($T a) { return a; }

$T $reverse_bits($T a) {
    $W bits = ($U)$swap_bytes(a), all = ~($W)0;
    bits = (bits & all / 17) << 4 | (bits >> 4 & all / 17);
    bits = (bits & all / 5) << 2 | (bits >> 2 & all / 5);
    return ($T)((bits & all / 3) << 1 | (bits >> 1 & all / 3));
}
