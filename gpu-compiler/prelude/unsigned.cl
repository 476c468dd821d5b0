// NVIDIA's compiler ends a loop after one iteration if `a + counter < a` can leave it.
uchar $add_overflows($T a, $T b) { return b > ($T)~a; }
uchar $sub_overflows($T a, $T b) { return a < b; }
uchar $mul_overflows($T a, $T b) { return mul_hi(a, b) != 0; }
uchar $neg_overflows($T a) { return a != 0; }
uchar $div_overflows($T a, $T b) { return 0; }
uchar $add_mixed_overflows($T a, $OTHER_SIGN b) { return $add_overflows(a, ($T)b) != (b < 0); }
uchar $sub_mixed_overflows($T a, $OTHER_SIGN b) { return $sub_overflows(a, ($T)b) != (b < 0); }
uchar $power_overflows($T a) { return a > $MAX / 2 + 1; }
uchar $multiple_overflows($T a, $T b) { return $mul_overflows($div_ceil(a, b), b); }

$OTHER_SIGN $cast_signed($T a) { return ($OTHER_SIGN)a; }
$T $div_euclid($T a, $T b) { return $div(a, b); }
$T $rem_euclid($T a, $T b) { return $rem(a, b); }
$T $div_ceil($T a, $T b) { return $add($div(a, b), $rem(a, b) != 0); }
$T $midpoint($T a, $T b) { return $add((a ^ b) >> 1, a & b); }
$T $next_multiple_of($T a, $T b) { return $mul($div_ceil(a, b), b); }
$T $next_power_of_two($T a) { return a <= 1 ? 1 : $unbounded_shl(1, $ilog2(a - 1) + 1); }
uchar $is_power_of_two($T a) { return $count_ones(a) == 1; }
uchar $is_multiple_of($T a, $T b) { return b == 0 ? a == 0 : $rem(a, b) == 0; }
$T $wrapping_add_signed($T a, $OTHER_SIGN b) { return $add(a, ($T)b); }
$T $wrapping_sub_signed($T a, $OTHER_SIGN b) { return $sub(a, ($T)b); }

$T $saturating_add_signed($T a, $OTHER_SIGN b) {
    return !$add_mixed_overflows(a, b) ? $add(a, ($T)b) : b < 0 ? 0 : $MAX;
}

$T $saturating_sub_signed($T a, $OTHER_SIGN b) {
    return !$sub_mixed_overflows(a, b) ? $sub(a, ($T)b) : b < 0 ? $MAX : 0;
}

$T $carrying_add_low($T a, $T b, uchar c) { return $add($add(a, b), c); }
uchar $carrying_add_carry($T a, $T b, uchar c) { return $add_overflows(a, b) | $add_overflows($add(a, b), c); }
$T $borrowing_sub_low($T a, $T b, uchar c) { return $sub($sub(a, b), c); }
uchar $borrowing_sub_borrow($T a, $T b, uchar c) { return a < b || $sub(a, b) < c; }
$T $carrying_mul_low($T a, $T b, $T c) { return $add($mul(a, b), c); }
$T $carrying_mul_high($T a, $T b, $T c) { return $add(mul_hi(a, b), $add_overflows($mul(a, b), c)); }
$T $carrying_mul_add_low($T a, $T b, $T c, $T d) { return $add($carrying_mul_low(a, b, c), d); }

$T $carrying_mul_add_high($T a, $T b, $T c, $T d) {
    return $add($carrying_mul_high(a, b, c), $add_overflows($carrying_mul_low(a, b, c), d));
}

uchar $is_ascii($T a) { return a < 128; }
uchar $is_ascii_uppercase($T a) { return a >= 'A' && a <= 'Z'; }
uchar $is_ascii_lowercase($T a) { return a >= 'a' && a <= 'z'; }
uchar $is_ascii_digit($T a) { return a >= '0' && a <= '9'; }
uchar $is_ascii_alphabetic($T a) { return $is_ascii_lowercase(a | 32); }
uchar $is_ascii_alphanumeric($T a) { return $is_ascii_alphabetic(a) || $is_ascii_digit(a); }
uchar $is_ascii_hexdigit($T a) { return $is_ascii_digit(a) || ((a | 32) >= 'a' && (a | 32) <= 'f'); }
uchar $is_ascii_graphic($T a) { return a > 32 && a < 127; }
uchar $is_ascii_punctuation($T a) { return $is_ascii_graphic(a) && !$is_ascii_alphanumeric(a); }
uchar $is_ascii_whitespace($T a) { return a == 32 || a == 9 || a == 10 || a == 12 || a == 13; }
uchar $is_ascii_control($T a) { return a < 32 || a == 127; }
$T $to_ascii_uppercase($T a) { return $is_ascii_lowercase(a) ? a ^ 32 : a; }
$T $to_ascii_lowercase($T a) { return $is_ascii_uppercase(a) ? a ^ 32 : a; }

// Every device has `vload_half`, but not all keep a NaN's bits.
float $of_half($T a) {
    ushort bits = (ushort)a;
    float value = $half_operand(a);
    return (bits & 0x7fff) <= 0x7c00 ? value : as_float((uint)(int)(short)bits << 13 | 0x7fc00000u);
}

// These two may give any NaN for a NaN.
float $half_operand($T a) {
    ushort bits = (ushort)a;
    return vload_half(0, (const half*)&bits);
}

float $brain_operand($T a) { return as_float((uint)a << 16); }

float $of_brain($T a) { return as_float((uint)a << 16 | ((a & 0x7fff) > 0x7f80 ? 0x400000u : 0u)); }
