uchar $add_overflows($T a, $T b) { return ($add(a, b) < a) != (b < 0); }
uchar $sub_overflows($T a, $T b) { return ($sub(a, b) > a) != (b < 0); }
uchar $neg_overflows($T a) { return a == $MIN; }
uchar $div_overflows($T a, $T b) { return a == $MIN && b == -1; }
uchar $add_mixed_overflows($T a, $OTHER_SIGN b) { return b > ($U)$sub($MAX, a); }
uchar $sub_mixed_overflows($T a, $OTHER_SIGN b) { return b > ($U)$sub(a, $MIN); }

// From the magnitudes, since drivers have got the signed `mul_hi` and `mad_sat` wrong.
uchar $mul_overflows($T a, $T b) {
    $U x = $unsigned_abs(a), y = $unsigned_abs(b), low = ($U)(($W)x * y);
    return mul_hi(x, y) != 0 || low > ((a < 0) != (b < 0) ? ($U)$MIN : ($U)$MAX);
}

$T $abs($T a) { return a < 0 ? $neg(a) : a; }
$U $unsigned_abs($T a) { return ($U)$abs(a); }
$U $cast_unsigned($T a) { return ($U)a; }
$T $signum($T a) { return (a > 0) - (a < 0); }
uchar $is_positive($T a) { return a > 0; }
uchar $is_negative($T a) { return a < 0; }
$T $saturating_abs($T a) { return a == $MIN ? $MAX : $abs(a); }
$T $saturating_neg($T a) { return a == $MIN ? $MAX : $neg(a); }
$T $wrapping_add_unsigned($T a, $OTHER_SIGN b) { return $add(a, ($T)b); }
$T $wrapping_sub_unsigned($T a, $OTHER_SIGN b) { return $sub(a, ($T)b); }
$T $saturating_add_unsigned($T a, $OTHER_SIGN b) { return $add_mixed_overflows(a, b) ? $MAX : $add(a, ($T)b); }
$T $saturating_sub_unsigned($T a, $OTHER_SIGN b) { return $sub_mixed_overflows(a, b) ? $MIN : $sub(a, ($T)b); }
$T $div_euclid($T a, $T b) { return $rem(a, b) < 0 ? $sub($div(a, b), $signum(b)) : $div(a, b); }
$T $rem_euclid($T a, $T b) { return $rem(a, b) < 0 ? $add($rem(a, b), $abs(b)) : $rem(a, b); }

$T $midpoint($T a, $T b) {
    $T below = $add($shr(a ^ b, 1), a & b);
    return $add(below, (below < 0) & (a ^ b));
}
