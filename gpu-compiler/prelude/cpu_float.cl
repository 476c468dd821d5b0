// In some loops Intel's vectoriser rearranges an operation that is repeated with one operand, which
// changes its rounding. The shift gives a zero that it cannot see, and so hides the operand.
$T $hidden($T a) {
#ifdef cl_intel_vec_len_hint
    a = as_$T(($U)(as_$U(a) ^ (get_work_dim() >> 2)));
#endif
    return a;
}
