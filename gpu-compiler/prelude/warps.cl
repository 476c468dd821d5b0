uint $shuffle(uint word, uint lane) {
    uint found;
    asm volatile("shfl.sync.idx.b32 %0, %1, %2, 31, 0xffffffff;" : "=r"(found) : "r"(word), "r"(lane));
    return found;
}

uint $shuffle_width(Fault* fault) { return 32; }

void $device_fence(void) { asm volatile("membar.gl;" : : : "memory"); }
