// In some loops Intel's vectoriser rearranges an operation that is repeated with one operand, which
// changes its rounding. The shift gives a zero that it cannot see, and so hides the operand.
$T $hidden($T a) {
#ifdef cl_intel_vec_len_hint
    a = as_$T(($U)(as_$U(a) ^ (get_work_dim() >> 2)));
#endif
    return a;
}

// With AVX-512, Intel's runtime gives `x` for some `x % x`.
$T $rem($T a, $T b) {
    $T rest = fmod(a, b);
    return fabs(rest) == fabs(b) ? copysign(($T)0, a) : rest;
}
