// The matmul, tuned by hand. It follows plain.cl where the device has local memory enough for it.

#define EACH(i, count) _Pragma("unroll") for (int i = 0; i < count; i++)
#define SPREAD(four, into) { float4 all = four; (into)[0] = all.x; (into)[1] = all.y; (into)[2] = all.z; (into)[3] = all.w; }

// A group of 256 makes 128 x 128 results, and a thread 8 x 8. A stage has 16 steps of the sum, and
// the next is fetched while one is used. It has the plain loop's bits. n is a multiple of 128.
__kernel __attribute__((reqd_work_group_size(256, 1, 1))) void matmul_blocked(ARGUMENTS) {
    LOCAL __attribute__((aligned(16))) float staged_a[2 * 16 * 132];
    LOCAL __attribute__((aligned(16))) float staged_b[2 * 16 * 128];
    uint rank = get_local_id(0), left = get_group_id(0) * 128, top = get_group_id(1) * 128, size = n;
    uint x = rank % 16 * 4, y = rank / 16 * 4;
    uint a_row = rank / 4, a_step = rank % 4 * 4, b_step = rank / 32, b_column = rank % 32 * 4;
    a += (top + a_row) * size + a_step;
    b += b_step * size + left + b_column;
    float totals[8][8] = {{0}};
    float4 next_a[2], next_b[2];
#define FETCH(k) EACH(h, 2) { \
        next_a[h] = *(__global const float4*)(a + h * 64 * size + (k)); \
        next_b[h] = *(__global const float4*)(b + ((k) + h * 8) * size); \
    }
#define STORE(stage) EACH(h, 2) { \
        float steps[4]; \
        SPREAD(next_a[h], steps); \
        EACH(j, 4) staged_a[((stage) * 16 + a_step + j) * 132 + a_row + h * 64] = steps[j]; \
        *(LOCAL float4*)(staged_b + ((stage) * 16 + b_step + h * 8) * 128 + b_column) = next_b[h]; \
    }
    FETCH(0);
    STORE(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint k = 16, stage = 0; k <= size; k += 16, stage ^= 1) {
        if (k < size) FETCH(k);
        EACH(q, 16) {
            float from_a[8], from_b[8];
            EACH(h, 2) {
                SPREAD(*(LOCAL float4*)(staged_a + (stage * 16 + q) * 132 + y + h * 64), from_a + 4 * h);
                SPREAD(*(LOCAL float4*)(staged_b + (stage * 16 + q) * 128 + x + h * 64), from_b + 4 * h);
            }
            EACH(i, 8) EACH(j, 8) totals[i][j] += from_a[i] * from_b[j];
        }
        if (k < size) STORE(stage ^ 1);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    EACH(i, 8) EACH(j, 8) out[(top + y + i / 4 * 64 + i % 4) * size + left + x + j / 4 * 64 + j % 4] = totals[i][j];
}
