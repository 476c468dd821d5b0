$T $shuffled($T value, uint lane) {
    ulong word = $to_word(value), high = $BITS > 32 ? $shuffle((uint)(word >> 32), lane) : 0;
    return $from_word(high << 32 | $shuffle((uint)word, lane));
}

// At each level a thread has the total of its block, and gets that of the sibling block: by a
// shuffle while both are in one sub-group, and then through two areas of local memory in turn.
$T $total_of_group($T total, bool is_exclusive, Fault* fault) {
    uint rank = fault->rank, items = fault->items, width = fault->width;
    $T before = 0;
    for (uint size = 1; size < width; size *= 2) {
        uint sibling = (rank ^ size) & -size;
        $T other = $shuffled(total, sibling & (width - 1));
        if (rank & size) before = $OP(other, before);
        if (sibling < items) total = $OP(total, other);
    }
    __local $T *area = (__local $T*)fault->exchange, *next = area + (items + width - 1) / width;
    for (uint size = width, block = rank / width; size < items; size *= 2, block /= 2) {
        if ((rank & (size - 1)) == 0) area[block] = total;
        barrier(CLK_LOCAL_MEM_FENCE);
        if ((block ^ 1) * size < items) {
            $T other = area[block ^ 1];
            if (block & 1) before = $OP(other, before);
            total = $OP(total, other);
        }
        __local $T* used = area;
        area = next;
        next = used;
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    return is_exclusive ? before : total;
}

// The same tree where one thread runs the group. The first value of a block stands for its total.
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

$T $broadcast($T value, ulong source, Fault* fault) {
    __local $T* area = (__local $T*)fault->exchange;
    if (fault->rank == source) *area = value;
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    value = *area;
    barrier(CLK_LOCAL_MEM_FENCE);
    return value;
}
