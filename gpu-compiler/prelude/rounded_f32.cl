// The driver's own, which may be a few ulp out. They are given only ordinary numbers.
float $rough_div(float a, float b) { return a / b; }
float $rough_sqrt(float a) { return sqrt(a); }

// From the bits of a positive, finite number: its significand, shifted to have exactly 24 bits.
uint $significand(uint bits) {
    return bits < 0x800000u ? bits << (clz(bits) - 8) : (bits & 0x7fffffu) | 0x800000u;
}

// The biased exponent that goes with that. A denormal's is below 1.
int $exponent(uint bits) { return bits < 0x800000u ? 9 - (int)clz(bits) : (int)(bits >> 23); }

// Correctly rounded. The driver estimates 25 bits of the quotient, and the remainder, which is
// small enough to be exact in wrapping integers, corrects them.
float $div(float a, float b) {
    uint top = as_uint(a) & 0x7fffffffu, bottom = as_uint(b) & 0x7fffffffu, infinity = 0x7f800000u;
    uint sign = (as_uint(a) ^ as_uint(b)) & 0x80000000u;
    bool is_huge = top == infinity || bottom == 0, is_tiny = top == 0 || bottom == infinity;
    if (top > infinity || bottom > infinity || (is_huge && is_tiny)) return as_float(0x7fc00000u);
    if (is_huge || is_tiny) return as_float(sign | (is_huge ? infinity : 0));

    uint x = $significand(top), y = $significand(bottom), is_less = x < y;
    int exponent = $exponent(top) - $exponent(bottom) + 127 - (int)is_less;
    x <<= is_less;
    uint quotient = (uint)($rough_div((float)x, (float)y) * 0x1p24f);
    quotient += (int)floor($rough_div((float)as_int((x << 24) - quotient * y), (float)y));
    int rest = as_int((x << 24) - quotient * y);
    quotient += (rest >= (int)y) - (rest < 0);

    // One bit is rounded off, or more if the result is denormal. A tie goes to the even side.
    uint dropped = clamp(2 - exponent, 1, 26), kept = quotient >> dropped;
    uint breaks_tie = (x << 24) != quotient * y || (kept & 1) != 0;
    kept = (quotient + (1u << (dropped - 1)) - 1 + breaks_tie) >> dropped;
    return as_float(sign | min(((uint)max(exponent - 1, 0) << 23) + kept, infinity));
}

// Correctly rounded, in the way of `div`. A root is never denormal, and never a tie.
float $sqrt(float a) {
    uint bits = as_uint(a);
    if (bits << 1 == 0 || bits == 0x7f800000u) return a;
    if (bits > 0x7f800000u) return as_float(0x7fc00000u);

    int exponent = $exponent(bits), shift = 2 - (exponent & 1);
    uint x = $significand(bits) << shift, root = (uint)($rough_sqrt((float)x) * 0x1p12f);
    root += (int)floor($rough_div((float)as_int((x << 24) - root * root), (float)(2 * root)));
    int rest = as_int((x << 24) - root * root);
    root += (rest > (int)(2 * root)) - (rest < 0);
    return as_float(((uint)(exponent + 126 - shift) / 2 << 23) + (root + 1) / 2);
}
