// `mem_fence` orders only a group's accesses. It stands in on CPUs and simulators, where that is all
// the same; other devices with no later C are refused. Since every atomic access reads and writes,
// acquiring and releasing makes them sequentially consistent.
void $device_fence(void) {
#if __OPENCL_C_VERSION__ >= 200
    atomic_work_item_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE, memory_order_acq_rel, memory_scope_device);
#else
    mem_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
#endif
}

uint $shuffle(uint word, uint lane) {
#if !defined(HAS_SHUFFLES)
    return word;
#elif defined(cl_intel_subgroups)
    return intel_sub_group_shuffle(word, lane);
#elif defined(cl_khr_subgroup_shuffle) && __OPENCL_C_VERSION__ >= 200
    return sub_group_shuffle(word, lane);
#else
    return word;
#endif
}

// A driver may deal out its threads in any way. Unless each sub-group is a run of them, none is used.
uint $shuffle_width(Fault* fault) {
#if defined(HAS_SHUFFLES) && (defined(cl_intel_subgroups) || (defined(cl_khr_subgroup_shuffle) && __OPENCL_C_VERSION__ >= 200))
    __local uint* agreed = (__local uint*)fault->exchange;
    uint width = get_max_sub_group_size();
    if (fault->rank == 0) *agreed = width;
    barrier(CLK_LOCAL_MEM_FENCE);
    uint place = get_sub_group_id() * width + get_sub_group_local_id();
    if (popcount(width) != 1 || place != fault->rank) atomic_min(agreed, 1u);
    barrier(CLK_LOCAL_MEM_FENCE);
    width = *agreed;
    barrier(CLK_LOCAL_MEM_FENCE);
    return width;
#else
    return 1;
#endif
}
