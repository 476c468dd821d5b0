// In some loops Intel's vectoriser multiplies by the rounded reciprocal of a constant divisor. The
// shift gives a zero that it cannot see.
$T $div($T a, $T b) {
#ifdef cl_intel_vec_len_hint
    b = as_$T(as_$U(b) ^ (get_work_dim() >> 2));
#endif
    return a / b;
}
