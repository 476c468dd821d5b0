// Updates a 64-bit bin with 32-bit atomics. It is right once all updates are done, since the one
// that overflows the low word carries into the high one.
void $add_in_halves(volatile $SPACE $T* bin, $T value) {
    volatile $SPACE uint* words = (volatile $SPACE uint*)bin;
    uint low = (uint)value, high = (uint)((ulong)value >> 32);
    high += atomic_add(words, low) > ~low;
    if (high != 0) atomic_add(words + 1, high);
}

void $and_in_halves(volatile $SPACE $T* bin, $T value) {
    atomic_and((volatile $SPACE uint*)bin, (uint)value);
    atomic_and((volatile $SPACE uint*)bin + 1, (uint)((ulong)value >> 32));
}

void $or_in_halves(volatile $SPACE $T* bin, $T value) {
    atomic_or((volatile $SPACE uint*)bin, (uint)value);
    atomic_or((volatile $SPACE uint*)bin + 1, (uint)((ulong)value >> 32));
}

void $xor_in_halves(volatile $SPACE $T* bin, $T value) {
    atomic_xor((volatile $SPACE uint*)bin, (uint)value);
    atomic_xor((volatile $SPACE uint*)bin + 1, (uint)((ulong)value >> 32));
}
