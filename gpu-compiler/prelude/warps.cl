uint $shuffle(uint word, uint lane) {
    uint found;
    asm volatile("shfl.sync.idx.b32 %0, %1, %2, 31, 0xffffffff;" : "=r"(found) : "r"(word), "r"(lane));
    return found;
}

uint $shuffle_width(Fault* fault) { return 32; }

// NVIDIA's first compiler ends `while (x >= a) x++` after one iteration, if `x` starts at `a` and could
// wrap. This keeps it from counting a loop's iterations by a test, and its second compiler leaves no trace.
uint $exit_test(uint holds) {
    asm("" : "+r"(holds));
    return holds;
}

void $device_fence(void) { asm volatile("membar.gl;" : : : "memory"); }

// In place of `visible_iteration`, for one addition. NVIDIA's first compiler keeps a loop for the
// `asm`, and its second for the count, which the thread uses as it ends: the event is only a
// profiler's.
void $counted_iteration(Fault* fault) {
    asm volatile("");
    fault->iterations++;
}

void $use_iterations(Fault* fault) {
    if (fault->iterations == UINT_MAX) asm volatile("pmevent 0;");
}
