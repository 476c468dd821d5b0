// Copies a run of 4, 8 or 16 bytes into a tile. Its elements that are not on the device are left out.
$INLINE void $copy_run(__local uint* into, const __global $T* array, uint first, uint held_from, uint held_count, uint bytes, bool is_plain) {
    uint count = bytes / sizeof($T), at = first - held_from;
    if (is_plain || ((at < held_count) & (at + count <= held_count) & ((size_t)(array + first) % bytes == 0))) {
        $copy_aligned(into, (const __global uint*)(array + first), bytes);
        return;
    }
    #pragma unroll 1
    for (uint next = 0; next < count; next++) {
        if (at + next < held_count) ((__local $T*)into)[next] = array[first + next];
    }
}

$INLINE void $copy_aligned(__local uint* into, const __global uint* from, uint bytes) {
    if (bytes == 16) *(__local uint4*)into = *(const __global uint4*)from;
    else for (uint next = 0; next < bytes / 4; next++) into[next] = from[next];
}

void $end_copies(void) {}

void $await_copies(uint later) {}
