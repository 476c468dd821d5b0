$T $add($T a, $T b) { return a + b; }
$T $sub($T a, $T b) { return a - b; }
$T $mul($T a, $T b) { return a * b; }
$T $div($T a, $T b) { return a / b; }
$T $rem($T a, $T b) { return fmod(a, b); }
$T $neg($T a) { return -a; }
$T $abs($T a) { return fabs(a); }
$T $min($T a, $T b) { return fmin(a, b); }
$T $max($T a, $T b) { return fmax(a, b); }
$T $round_ties_even($T a) { return rint(a); }
$T $copysign($T a, $T b) { return copysign(a, b); }
$T $mul_add($T a, $T b, $T c) { return fma(a, b, c); }
$T $exp_m1($T a) { return expm1(a); }
$T $ln($T a) { return log(a); }
$T $ln_1p($T a) { return log1p(a); }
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
$T $rough_div($T a, $T b) { return a / b; }
$T $rough_sqrt($T a) { return sqrt(a); }
$U $to_bits($T a) { return as_$U(a); }
$T $from_bits($U a) { return as_$T(a); }

ushort $nearest_half($T a) {
    ushort bits;
    vstore_half_rte((float)a, 0, (half*)&bits);
    return bits;
}
