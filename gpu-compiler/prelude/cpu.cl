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

// The tree of the library's `total_of_group`, where one thread runs the group. The first value of a
// block stands for its total.
void $total_of_lanes($T* values, ulong items, bool is_exclusive) {
    for (ulong size = 1; size < items; size *= 2) {
        for (ulong second = size; second < items; second += 2 * size) {
            $T left = values[second - size];
            values[second - size] = $OP(left, values[second]);
            values[second] = 0;
            ulong end = is_exclusive ? min(second + size, items) : 0;
            for (ulong at = second; at < end; at++) values[at] = $OP(left, values[at]);
        }
    }
    if (is_exclusive) values[0] = 0;
}
