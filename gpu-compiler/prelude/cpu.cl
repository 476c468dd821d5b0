// The vectoriser of LLVM 19 and 20 can drop the high half of a value whose low half is used too.
// It cannot follow the value through `asm`, nor through `volatile`, which is slower but portable.
$T $shr($T a, ulong count) {
#if (__clang_major__ == 19 || __clang_major__ == 20) && defined(__x86_64__)
    __asm__("" : "+r"(a));
#elif __clang_major__ == 19 || __clang_major__ == 20
    volatile $T hidden = a;
    a = hidden;
#endif
    return ($T)(a >> ((uint)count & ($BITS - 1)));
}

// For an integer that becomes a float. If Intel's compiler knows it to be small, it can get the
// float's bits wrong.
$T $hidden($T a) {
#ifdef cl_intel_vec_len_hint
    a ^= get_work_dim() >> 2;
#endif
    return a;
}
