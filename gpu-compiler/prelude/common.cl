// Keeps a thread's first fault. The site shares a word with the lane, so that a check in a lane
// costs no more than one in a lone work-item. The kernel's call is in the top 13 bits of `site` if
// the helper was inlined, and otherwise of `fault->call`; either is a constant to the compiler.
void $fail(Fault* fault, uint site, ulong first, ulong second) {
    if (fault->site == 0) {
        fault->site = (site + 1) << 13 | fault->lane;
        uint call = (site | fault->call) >> 19;
        if (call != 0) fault->failed_call = call;
        fault->first = first;
        fault->second = second;
    }
}

// Whether the launch asks for this check. A tuned variant asks for all that it has.
bool $checks(Fault* fault, uint site) { return fault->checks >> site % 64 & 1; }

bool $in_bounds(ulong index, ulong len, Fault* fault, uint site) {
    bool fails = $checks(fault, site) && index >= len;
    if (fails) $fail(fault, site, index, len);
    return !fails;
}


void $start(Fault* fault, ulong x, ulong y, ulong z, ulong across, ulong down, ulong stride) {
    fault->x = x;
    fault->y = y;
    fault->z = z;
    fault->across = across;
    fault->down = down;
    fault->stride = stride;
}

void $enter(Fault* fault, uint lane) { fault->lane = lane; }

// These begin an iteration of a loop that may never end. Most compilers remove such a loop unless
// it has an effect.
void $plain_iteration(Fault* fault) {}

void $visible_iteration(Fault* fault) {
    if (++fault->iterations == 0) mem_fence(CLK_GLOBAL_MEM_FENCE);
}

// UINT_MAX stands for a fault that needs no report.
void $abandon(Fault* fault) { fault->site = UINT_MAX; }

void $resume(Fault* fault) { fault->site = 0; }

// The first fault to arrive fills the launch's record.
void $report(Fault* fault) {
    if (fault->site == 0 || fault->site == UINT_MAX) return;
    __global uint* record = fault->records + 12 * (fault->record + 1);
    if (atomic_cmpxchg(record, 0u, fault->failed_call << 19 | fault->site >> 13) == 0u) {
        uint lane = fault->site & 8191;
        __global ulong* words = (__global ulong*)record;
        record[1] = fault->task;
        words[1] = fault->first;
        words[2] = fault->second;$MORE_WORDS
        words[3] = fault->x + lane % fault->across * fault->stride;
        words[4] = fault->y + lane / fault->across % fault->down;
        words[5] = fault->z + lane / fault->across / fault->down;
        atomic_or(fault->records + fault->record / 32, 1u << (fault->record % 32));
    }
    $abandon(fault);
}

// Starts a line in the log, and gives the place for its values. It gives 0 if there is no room, or if
// a fault has stopped the work-item.
__global ulong* $line(Fault* fault, uint site, uint len) {
    if (fault->site != 0) return 0;
    uint at = atomic_or(fault->log, 0u);
    if (at < $LOG_WORDS) at = atomic_add(fault->log, 4 + len);
    __global ulong* lines = (__global ulong*)fault->log + 2;
    if (at + 4 + len > $LOG_WORDS) {
        if (at < $LOG_WORDS) lines[at] = 0;
        if (atomic_add(fault->log + 1, 1u) == UINT_MAX) atomic_add(fault->log + 2, 1u);
        return 0;
    }
    lines[at] = (ulong)fault->task << 32 | len << 20 | (site + 1);
    lines[at + 1] = fault->x + fault->lane % fault->across * fault->stride;
    lines[at + 2] = fault->y + fault->lane / fault->across % fault->down;
    lines[at + 3] = fault->z + fault->lane / fault->across / fault->down;
    return lines + at + 4;
}

// Whether a launch whose results this one reads has faulted.
bool $upstream_failed(volatile __global uint* records, ulong upstream) {
    return upstream != 0 && ((records[0] | (ulong)records[1] << 32) & upstream) != 0;
}

// Whether any thread of the group has had a fault.
bool $vote(Fault* fault) {
    if (fault->site != 0) atomic_or(fault->vote, 1u);
    $report(fault);
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    bool any_thread = *fault->vote != 0u;
    barrier(CLK_LOCAL_MEM_FENCE);
    return any_thread;
}

// Readies a thread for the collectives.
void $join_group(Fault* fault, __local ulong* exchange, uint x, uint y, uint z, uint across, uint down, uint deep) {
    fault->exchange = exchange;
    fault->rank = (z * down + y) * across + x;
    fault->items = across * down * deep;
    fault->width = $shuffle_width(fault);
}
