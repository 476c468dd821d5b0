// The same work, tuned by hand, with no checks. It follows plain.cl in one program.

__kernel void saxpy_wide(ARGUMENTS) {
    uint i = get_global_id(0);
    ((__global float4*)out)[i] += 2.0f * ((__global const float4*)a)[i];
}

__kernel void sum_wide(ARGUMENTS) {
    float4 mine = 0;
    for (uint i = get_global_id(0); i < n / 4; i += get_global_size(0)) mine += ((__global const float4*)a)[i];
    LEAVE_GROUP_SUM((mine.x + mine.y) + (mine.z + mine.w));
}

__kernel void matmul_tiled(ARGUMENTS) {
    LOCAL float from_a[16][16], from_b[16][16];
    uint column = get_global_id(0), row = get_global_id(1), x = get_local_id(0), y = get_local_id(1), size = n;
    float total = 0;
    for (uint start = 0; start < size; start += 16) {
        from_a[y][x] = a[row * size + start + x];
        from_b[y][x] = b[(start + y) * size + column];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (uint k = 0; k < 16; k++) total += from_a[y][k] * from_b[k][x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[row * size + column] = total;
}
