$T $div($T a, $T b) { return native_divide(a, b); }
$T $sqrt($T a) { return native_sqrt(a); }
$T $div_sqrt($T a, $T b) { return a * native_rsqrt(b); }
