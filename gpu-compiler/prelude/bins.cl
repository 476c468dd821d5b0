// For a bin that no other thread reaches.
void $update_own(__global $T* bin, $T value) {
    *bin = $OP(*bin, value);
}

// NVIDIA's own addition needs no second try, but takes denormal numbers for zero. Beside a term of
// 2^-100 or more, a denormal bin is lost in rounding, and no sum is denormal.
void $add_single(volatile __global $T* bin, $T value) {
    if (fabs(value) < 7.9e-31f) $update(bin, value);
    else asm volatile("red.global.add.f32 [%0], %1;" : : "l"(bin), "f"(value) : "memory");
}

void $add_double(volatile __global $T* bin, $T value) {
    asm volatile("red.global.add.f64 [%0], %1;" : : "l"(bin), "d"(value) : "memory");
}

// Adds to a narrow bin by adding to its word, and then takes back what has spilt into the higher
// bins there. The array has `left` elements from this one on, and what follows it is left alone.
void $add_in_word(volatile $SPACE $T* bin, $T value, ulong left) {
    uint skew = (uint)((size_t)bin & 3), shift = 8 * skew, term = ($U)value, spilt = 0, mask = ($U)~0u;
    if (left < (4 - skew) / sizeof($T)) {
        $update(bin, value);
        return;
    }
    volatile $SPACE uint* word = (volatile $SPACE uint*)((volatile $SPACE uchar*)bin - skew);
    do {
        // As a negative number, a large term seldom spills.
        term = (term > mask / 2 ? term | ~mask : term) << shift;
        uint before = atomic_add(word, term), after = before + term;
        shift += $BITS;
        for (uint at = shift; at < 32; at += $BITS) {
            uint own = ((spilt >> at) + (after >> at) - (before >> at)) & mask;
            spilt = (spilt & ~(mask << at)) | own << at;
        }
        term = (0 - (spilt >> shift % 32)) & mask;
    } while (shift < 32 && spilt >> shift != 0);
}
