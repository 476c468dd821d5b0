// libclc's `fma` in software gives some zeros the wrong sign, so it is given no zero.
$T $mul_add($T a, $T b, $T c) {
    if (a == 0 || b == 0) return $add($mul(a, b), c);
    return c == 0 ? $mul(a, b) : fma(a, b, c);
}
