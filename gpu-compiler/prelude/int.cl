$T $wrapped($W a) { return ($T)a; }
$T $add($T a, $T b) { return $wrapped(($W)a + ($W)b); }
$T $sub($T a, $T b) { return $wrapped(($W)a - ($W)b); }
$T $mul($T a, $T b) { return $wrapped(($W)a * ($W)b); }
$T $div($T a, $T b) { return $wrapped(a / b); }
$T $rem($T a, $T b) { return ($T)(a % b); }
$T $neg($T a) { return $wrapped(($W)0 - ($W)a); }
$T $not($T a) { return ($T)~a; }
$T $shl($T a, ulong count) { return ($T)(($W)a << ((uint)count & ($BITS - 1))); }
$T $shr($T a, ulong count) { return ($T)(a >> ((uint)count & ($BITS - 1))); }
$T $plain_shr($T a, ulong count) { return ($T)(a >> ((uint)count & ($BITS - 1))); }
$T $mul_high($T a, $T b) { return mul_hi(a, b); }
uint $count_ones($T a) { return popcount(($W)($U)a); }
uint $leading_zeros($T a) { return (uint)clz(($W)($U)a) - (8 * (uint)sizeof($W) - $BITS); }

// Every device has `vload_half`, but not all keep a NaN's bits.
float $half_operand($T a) {
    ushort bits = (ushort)a;
    return vload_half(0, (const half*)&bits);
}
