// Gives the first work-item the group's total. PoCL 3 copies all that follows a loop of barriers,
// so with several totals a tree would take it minutes to build.
$T $group_total(__local ulong* scratch, $T value) {
    __local $T* values = (__local $T*)scratch;
    values[$rank()] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint at = $rank() == 0 ? 1 : UINT_MAX; at < $group_items(); at++) value = $OP(value, values[at]);
    barrier(CLK_LOCAL_MEM_FENCE);
    return value;
}
