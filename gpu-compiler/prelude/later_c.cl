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

uint $sub_group_size(void) {
#if defined(HAS_SHUFFLES) && (defined(cl_intel_subgroups) || (defined(cl_khr_subgroup_shuffle) && __OPENCL_C_VERSION__ >= 200))
    return get_max_sub_group_size();
#else
    return 1;
#endif
}

uint $place_in_sub_groups(void) {
#if defined(HAS_SHUFFLES) && (defined(cl_intel_subgroups) || (defined(cl_khr_subgroup_shuffle) && __OPENCL_C_VERSION__ >= 200))
    return get_sub_group_id() * get_max_sub_group_size() + get_sub_group_local_id();
#else
    return 0;
#endif
}
