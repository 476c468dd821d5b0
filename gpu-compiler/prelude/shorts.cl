// NVIDIA's second compiler takes the negation of -32768 in 16 bits to be positive. These keep its first
// from moving any arithmetic to that width.
$T $wrapped(uint a) {
    asm("" : "+r"(a));
    return ($T)a;
}

int $widened($T a) {
    int wide = a;
    asm("" : "+r"(wide));
    return wide;
}
