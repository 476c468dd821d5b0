$T $add($T a, $T b) { return a + b; }
$T $sub($T a, $T b) { return a - b; }
$T $mul($T a, $T b) { return a * b; }
$T $div($T a, $T b) { return a / b; }
$T $rem($T a, $T b) { return fmod(a, b); }
$T $neg($T a) { return -a; }
$T $abs($T a) { return fabs(a); }
$T $min($T a, $T b) { return fmin(a, b); }
$T $max($T a, $T b) { return fmax(a, b); }
$T $clamp($T a, $T low, $T high) { return a < low ? low : a > high ? high : a; }
uchar $bounds_unordered($T a, $T low, $T high) { return !(low <= high); }
$T $round_ties_even($T a) { return rint(a); }
$T $fract($T a) { return a - trunc(a); }
$T $signum($T a) { return a != a ? a : copysign(($T)1, a); }
$T $copysign($T a, $T b) { return copysign(a, b); }
$T $mul_add($T a, $T b, $T c) { return fma(a, b, c); }
$T $recip($T a) { return $div(1, a); }
$T $div_sqrt($T a, $T b) { return $div(a, $sqrt(b)); }
$T $to_degrees($T a) { return a * $DEGREES; }
$T $to_radians($T a) { return a * $RADIANS; }
$T $exp_m1($T a) { return expm1(a); }
$T $ln($T a) { return log(a); }
$T $ln_1p($T a) { return log1p(a); }
$T $log($T a, $T base) { return log(a) / log(base); }
$T $powf($T a, $T b) { return pow(a, b); }
$T $hypot($T a, $T b) { return hypot(a, b); }
$T $atan2($T a, $T b) { return atan2(a, b); }
$T $floor($T a) { return floor(a); }
$T $ceil($T a) { return ceil(a); }
$T $round($T a) { return round(a); }
$T $trunc($T a) { return trunc(a); }
$T $sqrt($T a) { return sqrt(a); }
$T $cbrt($T a) { return cbrt(a); }
$T $exp($T a) { return exp(a); }
$T $exp2($T a) { return exp2(a); }
$T $log2($T a) { return log2(a); }
$T $log10($T a) { return log10(a); }
$T $sin($T a) { return sin(a); }
$T $cos($T a) { return cos(a); }
$T $tan($T a) { return tan(a); }
$T $asin($T a) { return asin(a); }
$T $acos($T a) { return acos(a); }
$T $atan($T a) { return atan(a); }
$T $sinh($T a) { return sinh(a); }
$T $cosh($T a) { return cosh(a); }
$T $tanh($T a) { return tanh(a); }
$T $asinh($T a) { return asinh(a); }
$T $acosh($T a) { return acosh(a); }
$T $atanh($T a) { return atanh(a); }
uchar $is_nan($T a) { return a != a; }
uchar $is_infinite($T a) { return fabs(a) > $MAX; }
uchar $is_finite($T a) { return fabs(a) <= $MAX; }
uchar $is_normal($T a) { return $is_finite(a) && fabs(a) >= $MIN_POSITIVE; }
uchar $is_subnormal($T a) { return ($to_bits(a) << 1) - 1 < ($to_bits($MIN_POSITIVE) << 1) - 1; }
uchar $is_sign_negative($T a) { return $to_bits(a) >> ($BITS - 1); }
$U $to_ordered_bits($T a) { return $to_bits(a) ^ ($is_sign_negative(a) ? ~($U)0 : ($U)1 << ($BITS - 1)); }
uchar $is_sign_positive($T a) { return !$is_sign_negative(a); }
$T $next_down($T a) { return -$next_up(-a); }

$T $next_up($T a) {
    if (a != a || a > $MAX) return a;
    $U bits = $to_bits(a);
    return $from_bits(bits << 1 == 0 ? 1 : $is_sign_negative(a) ? bits - 1 : bits + 1);
}

$T $midpoint($T a, $T b) {
    $T half_of = 0.5f, safe = $MAX * half_of;
    return fabs(a) <= safe && fabs(b) <= safe ? $add(a, b) * half_of : a * half_of + b * half_of;
}

$T $div_euclid($T a, $T b) {
    $T quotient = trunc($div(a, b));
    return $rem(a, b) < 0 ? (b > 0 ? quotient - 1 : quotient + 1) : quotient;
}

$T $rem_euclid($T a, $T b) {
    $T remainder = $rem(a, b);
    return remainder < 0 ? remainder + fabs(b) : remainder;
}

// Squares and multiplies in Rust's order, with the reciprocal last. `pown` rounds differently.
$T $powi($T base, int exponent) {
    $T result = 1;
    for (uint rest = exponent < 0 ? 0u - (uint)exponent : (uint)exponent; rest != 0; rest >>= 1) {
        if (rest & 1) result *= base;
        base *= base;
    }
    return exponent < 0 ? $recip(result) : result;
}

ushort $to_half($T a) {
    ushort half_bits;
    uint bits = as_uint((float)a);
    vstore_half_rte((float)a, 0, (half*)&half_bits);
    return (bits & 0x7fffffffu) <= 0x7f800000u ? half_bits : (ushort)((bits >> 16 & 0x8000) | 0x7e00 | (bits >> 13 & 0x3ff));
}
