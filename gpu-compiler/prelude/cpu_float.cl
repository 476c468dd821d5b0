// In some loops Intel's vectoriser rearranges a repeated division, which changes its rounding. The
// shift gives a zero that it cannot see, and so hides both operands.
$T $div($T a, $T b) {
#ifdef cl_intel_vec_len_hint
    a = as_$T(as_$U(a) ^ (get_work_dim() >> 2));
    b = as_$T(as_$U(b) ^ (get_work_dim() >> 2));
#endif
    return a / b;
}
