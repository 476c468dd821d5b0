// Divides the significands as integers, since Intel's runtime gets some `x % x` wrong with AVX-512.
float $rem(float a, float b) {
    uint top = as_uint(a) & 0x7fffffffu, bottom = as_uint(b) & 0x7fffffffu;
    if (top >= 0x7f800000u || bottom > 0x7f800000u || bottom == 0) return as_float(0x7fc00000u);
    if (top < bottom) return a;
    uint high = max(top >> 23, 1u), low = max(bottom >> 23, 1u);
    ulong divisor = bottom - ((low - 1) << 23), rest = (top - ((high - 1) << 23)) % divisor;
    for (uint left = high - low; left != 0; left -= min(left, 40u)) {
        rest = (rest << min(left, 40u)) % divisor;
    }
    return copysign((uint)rest * as_float(low > 23 ? (low - 23) << 23 : 1u << (low - 1)), a);
}
