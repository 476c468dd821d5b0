void $group_fence(void) { mem_fence(CLK_GLOBAL_MEM_FENCE); }
