// For a bin that no other thread reaches.
void $update_own(__global $T* bin, $T value) {
    *bin = $OP(*bin, value);
}

// NVIDIA's own addition needs no second try, but takes denormal numbers for zero.
void $add_single(__global $T* bin, $T value) {
    if ($is_tiny_term(value)) $update(bin, value);
    else asm volatile("red.global.add.f32 [%0], %1;" : : "l"(bin), "f"(value) : "memory");
}

void $add_double(__global $T* bin, $T value) {
    asm volatile("red.global.add.f64 [%0], %1;" : : "l"(bin), "d"(value) : "memory");
}

// In local memory NVIDIA's addition keeps denormal numbers.
void $add_locally(__local $T* bin, $T value) {
    uint at = $LOCAL_ADDRESS(bin);
    if ($BITS == 32) asm volatile("red.shared.add.f32 [%0], %1;" : : "r"(at), "f"((float)value) : "memory");
    else asm volatile("red.shared.add.f64 [%0], %1;" : : "r"(at), "d"((double)value) : "memory");
}

// The threads of a warp that come here together with one element make one addition. Each gets the
// earlier value that it would have had in the order of the threads.
$T $add_together(__global $T* element, $T value) {
    uint all, peers, before, lower = 0, sum = 0, first = 0;
    asm volatile("activemask.b32 %0;" : "=r"(all));
    asm volatile("match.any.sync.b64 %0, %1, %2;" : "=r"(peers) : "l"(element), "r"(all));
    asm("mov.u32 %0, %%lanemask_lt;" : "=r"(before));
    uint bits;
    asm volatile("redux.sync.or.b32 %0, %1, %2;" : "=r"(bits) : "r"((uint)value), "r"(all));
    for (; bits != 0; bits &= bits - 1) {
        uint bit = bits & (0 - bits), having;
        asm volatile("{ .reg .pred has; setp.ne.u32 has, %1, 0; vote.sync.ballot.b32 %0, has, %2; }" : "=r"(having) : "r"((uint)value & bit), "r"(all));
        sum += popcount(having & peers) * bit, lower += popcount(having & peers & before) * bit;
    }
    if ((peers & before) == 0) first = atomic_add(element, ($T)sum);
    asm volatile("shfl.sync.idx.b32 %0, %0, %1, 31, %2;" : "+r"(first) : "r"(popcount((peers & (0 - peers)) - 1)), "r"(all));
    return ($T)(first + lower);
}

// These give the library's updates the word that holds an element.
$T $update($SPACE $T* element, $T value) {
    uint skew = $BITS < 32 ? (uint)((size_t)element & 3) : 0;
    return $update_word(($SPACE $W*)(($SPACE uchar*)element - skew), 8 * skew, value);
}

void $add_in_word($SPACE $T* bin, $T value, ulong left) {
    uint skew = (uint)((size_t)bin & 3);
    $add_to_word(($SPACE uint*)(($SPACE uchar*)bin - skew), 8 * skew, value, left);
}

void $in_halves($SPACE $T* bin, $T value) { $update_halves(($SPACE uint*)bin, value); }
