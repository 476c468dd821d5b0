// Keeps a work-item's first fault.
void $fail(Fault* fault, uint site, ulong first, ulong second) {
    if (fault->site == 0) {
        fault->site = site + 1;
        fault->first = first;
        fault->second = second;
    }
}

bool $in_bounds(ulong index, ulong len, Fault* fault, uint site) {
    if (index >= len) $fail(fault, site, index, len);
    return index < len;
}

// The first fault to arrive fills the launch's record. UINT_MAX stands for an earlier launch's.
void $report(Fault* fault) {
    if (fault->site == 0 || fault->site == UINT_MAX) return;
    __global uint* record = fault->records + 8 * (fault->slot + 1);
    if (atomic_cmpxchg(record, 0u, fault->site) == 0u) {
        record[1] = fault->task;
        ((__global ulong*)record)[1] = fault->first;
        ((__global ulong*)record)[2] = fault->second;
        atomic_or(fault->records + fault->slot / 32, 1u << (fault->slot % 32));
    }
}

// Whether a launch whose results this one reads has faulted.
bool $upstream_failed(volatile __global uint* records, ulong slots) {
    return slots != 0 && ((records[0] | (ulong)records[1] << 32) & slots) != 0;
}

// A fault is reported ahead of a barrier, before others can fault on what it has spoilt.
void $report_and_wait(Fault* fault) {
    $report(fault);
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
}

bool $any_in_group(Fault* fault, bool mine) {
    if (mine) atomic_or(fault->vote, 1u);
    $report_and_wait(fault);
    bool any_item = *fault->vote != 0u;
    barrier(CLK_LOCAL_MEM_FENCE);
    return any_item;
}

uint $rank(void) {
    return (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0);
}

uint $group_items(void) {
    return get_local_size(0) * get_local_size(1) * get_local_size(2);
}
