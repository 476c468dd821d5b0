// From NVIDIA's Ampere on, a copy to local memory goes on by itself and takes no register.
$INLINE void $copy_aligned(__local uint* into, const __global uint* from, uint bytes) {
    uint to = $LOCAL_ADDRESS(into);
    if (bytes == 16) asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" : : "r"(to), "l"(from) : "memory");
    if (bytes == 8) asm volatile("cp.async.ca.shared.global [%0], [%1], 8;" : : "r"(to), "l"(from) : "memory");
    if (bytes == 4) asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" : : "r"(to), "l"(from) : "memory");
}

$INLINE void $end_copies(void) { asm volatile("cp.async.commit_group;" : : : "memory"); }

$INLINE void $await_copies(uint later) {
    if (later == 0) asm volatile("cp.async.wait_group 0;" : : : "memory");
    else if (later == 1) asm volatile("cp.async.wait_group 1;" : : : "memory");
    else asm volatile("cp.async.wait_group 2;" : : : "memory");
}
