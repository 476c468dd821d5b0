// Schedules written by hand, with no checks. Each has its plain loop's bits, and sizes that are
// multiples of its blocks.
#pragma OPENCL FP_CONTRACT OFF

#define SCHEDULE_INTO(type, name) __kernel __attribute__((reqd_work_group_size(256, 1, 1))) void name( \
    __global const float* restrict a, __global const float* restrict b, __global type* restrict out, uint n, uint m)
#define SCHEDULE(name) SCHEDULE_INTO(float, name)
#define LOCAL __local
#define STAGE __local __attribute__((aligned(16)))
#define MEET barrier(CLK_LOCAL_MEM_FENCE)
#define EACH(i, count) _Pragma("unroll") for (int i = 0; i < count; i++)
#define SPREAD(four, into) { float4 all = four; (into)[0] = all.x; (into)[1] = all.y; (into)[2] = all.z; (into)[3] = all.w; }

// A group of 256 makes 128 x 128 results, and a thread 8 x 8. A stage has 16 steps of the sum, and
// the next is fetched while one is used.
SCHEDULE(matmul) {
    STAGE float staged_a[2 * 16 * 132];
    STAGE float staged_b[2 * 16 * 128];
    uint rank = get_local_id(0), left = get_group_id(0) * 128, top = get_group_id(1) * 128;
    uint x = rank % 16 * 4, y = rank / 16 * 4;
    uint a_row = rank / 4, a_step = rank % 4 * 4, b_step = rank / 32, b_column = rank % 32 * 4;
    a += (top + a_row) * n + a_step;
    b += b_step * n + left + b_column;
    float totals[8][8] = {{0}};
    float4 next_a[2], next_b[2];
#define FETCH(k) EACH(h, 2) { \
        next_a[h] = *(__global const float4*)(a + h * 64 * n + (k)); \
        next_b[h] = *(__global const float4*)(b + ((k) + h * 8) * n); \
    }
#define STORE(stage) EACH(h, 2) { \
        float steps[4]; \
        SPREAD(next_a[h], steps); \
        EACH(j, 4) staged_a[((stage) * 16 + a_step + j) * 132 + a_row + h * 64] = steps[j]; \
        *(LOCAL float4*)(staged_b + ((stage) * 16 + b_step + h * 8) * 128 + b_column) = next_b[h]; \
    }
    FETCH(0);
    STORE(0);
    MEET;
    for (uint k = 16, stage = 0; k <= n; k += 16, stage ^= 1) {
        if (k < n) FETCH(k);
        EACH(q, 16) {
            float from_a[8], from_b[8];
            EACH(h, 2) {
                SPREAD(*(LOCAL float4*)(staged_a + (stage * 16 + q) * 132 + y + h * 64), from_a + 4 * h);
                SPREAD(*(LOCAL float4*)(staged_b + (stage * 16 + q) * 128 + x + h * 64), from_b + 4 * h);
            }
            EACH(i, 8) EACH(j, 8) totals[i][j] += from_a[i] * from_b[j];
        }
        if (k < n) STORE(stage ^ 1);
        MEET;
    }
    EACH(i, 8) EACH(j, 8) out[(top + y + i / 4 * 64 + i % 4) * n + left + x + j / 4 * 64 + j % 4] = totals[i][j];
}

// A group has 16 rows. All threads stage 256 terms of each, and the first 16 combine them in order.
#define COMBINE(update) if (rank < 16) EACH(q, 64) { \
        float terms[4]; \
        SPREAD(*(LOCAL float4*)(staged + rank * 260 + 4 * q), terms); \
        EACH(j, 4) { float term = terms[j]; update; } \
    }

SCHEDULE(matvec) {
    STAGE float staged[16 * 260];
    uint rank = get_local_id(0), top = get_group_id(0) * 16;
    a += top * m + rank;
    b += rank;
    float total = 0, next[16];
    EACH(row, 16) next[row] = a[row * m] * b[0];
    for (uint k = 256; k <= m; k += 256) {
        EACH(row, 16) staged[row * 260 + rank] = next[row];
        MEET;
        if (k < m) EACH(row, 16) next[row] = a[row * m + k] * b[k];
        COMBINE(total += term);
        MEET;
    }
    if (rank < 16) out[top + rank] = total;
}

SCHEDULE(softmax) {
    STAGE float staged[16 * 260];
    LOCAL float greatest[16], totals[16];
    uint rank = get_local_id(0), first = get_group_id(0) * 16 * m;
    a += first;
    out += first;
    float mine[16], most = -INFINITY, total = 0;
    EACH(row, 16) mine[row] = -INFINITY;
    for (uint k = rank; k < m; k += 256) EACH(row, 16) mine[row] = fmax(mine[row], a[row * m + k]);
    EACH(row, 16) staged[row * 260 + rank] = mine[row];
    MEET;
    COMBINE(most = fmax(most, term));
    if (rank < 16) greatest[rank] = most;
    MEET;
    for (uint k = rank; k < m; k += 256) {
        EACH(row, 16) staged[row * 260 + rank] = exp(a[row * m + k] - greatest[row]);
        MEET;
        COMBINE(total += term);
        MEET;
    }
    if (rank < 16) totals[rank] = total;
    MEET;
    for (uint k = rank; k < m; k += 256) EACH(row, 16) out[row * m + k] = exp(a[row * m + k] - greatest[row]) / totals[row];
}

// A group has 32 columns, and stages 256 rows of them at a time.
SCHEDULE(column_sums) {
    STAGE float staged[256 * 32];
    uint rank = get_local_id(0), left = get_group_id(0) * 32;
    a += rank / 32 * n + left + rank % 32;
    float total = 0, next[32];
    EACH(i, 32) next[i] = a[8 * i * n];
    for (uint k = 256; k <= m; k += 256) {
        EACH(i, 32) staged[i * 256 + rank] = next[i];
        MEET;
        if (k < m) EACH(i, 32) next[i] = a[(k + 8 * i) * n];
        if (rank < 32) EACH(row, 256) total += staged[row * 32 + rank];
        MEET;
    }
    if (rank < 32) out[left + rank] = total;
}

// A filter of 31 x 31. A group stages the window of 128 x 16 pixels, and a thread makes 8 neighbours.
SCHEDULE(blur) {
    STAGE float window[46 * 164];
    STAGE float filter[31 * 32];
    int rank = get_local_id(0), left = get_group_id(0) * 128, top = get_group_id(1) * 16;
    for (int i = rank; i < 46 * 160; i += 256) {
        int y = clamp(top + i / 160 - 15, 0, (int)m - 1), x = clamp(left + i % 160 - 15, 0, (int)n - 1);
        window[i / 160 * 164 + i % 160] = a[y * n + x];
    }
    for (int i = rank; i < 31 * 31; i += 256) filter[i / 31 * 32 + i % 31] = b[i];
    MEET;
    int x = rank / 16 * 8, y = rank % 16;
    float totals[8] = {0};
    for (int down = 0; down < 31; down++) {
        float pixels[40], weights[32];
        EACH(j, 10) SPREAD(*(LOCAL float4*)(window + (y + down) * 164 + x + 4 * j), pixels + 4 * j);
        EACH(j, 8) SPREAD(*(LOCAL float4*)(filter + down * 32 + 4 * j), weights + 4 * j);
        EACH(right, 31) EACH(j, 8) totals[j] += pixels[j + right] * weights[right];
    }
    EACH(j, 8) out[(top + y) * n + left + x + j] = totals[j];
}

// 3 x 3, from 64 channels to 64. A thread makes one pixel in 16 of them.
SCHEDULE(convolve) {
    STAGE float weights[576 * 16];
    uint rank = get_local_id(0), at = get_group_id(0) * 256 + rank, x = at % n, y = at / n, planes = get_group_id(1);
    for (uint i = rank; i < 576 * 16; i += 256) weights[i] = b[(planes % 4 * 16 + i % 16) * 576 + i / 16];
    MEET;
    if (y >= n) return;
    a += planes / 4 * 64 * n * n + at;
    float totals[16] = {0};
#define IS_INSIDE(tap) (y + tap / 3 - 1 < n && x + tap % 3 - 1 < n)
    for (uint channel = 0; channel < 64; channel++, a += n * n) {
        float pixels[9];
        EACH(tap, 9) pixels[tap] = IS_INSIDE(tap) ? a[(tap / 3 - 1) * (int)n + tap % 3 - 1] : 0;
        EACH(tap, 9) if (IS_INSIDE(tap)) EACH(h, 4) {
            float four[4];
            SPREAD(*(LOCAL float4*)(weights + (channel * 9 + tap) * 16 + 4 * h), four);
            EACH(j, 4) totals[4 * h + j] += pixels[tap] * four[j];
        }
    }
    EACH(j, 16) out[(planes * 16 + j) * n * n + at] = totals[j];
}

// n centres, at most 64, in 32 dimensions. They are staged, and a point stays in registers.
SCHEDULE_INTO(uint, nearest_centres) {
    STAGE float centres[64 * 32];
    uint rank = get_local_id(0), i = get_global_id(0), best = 0;
    float point[32], least = INFINITY;
    EACH(j, 8) centres[j * 256 + rank] = b[j * 256 + rank];
    EACH(j, 8) SPREAD(*(__global const float4*)(a + i * 32 + 4 * j), point + 4 * j);
    MEET;
    for (uint centre = 0; centre < n; centre++) {
        float distance = 0;
        EACH(h, 8) {
            float four[4];
            SPREAD(*(LOCAL float4*)(centres + centre * 32 + 4 * h), four);
            EACH(j, 4) { float gap = point[4 * h + j] - four[j]; distance += gap * gap; }
        }
        if (distance < least) { least = distance; best = centre; }
    }
    out[i] = best;
}

SCHEDULE(transpose) {
    STAGE float staged[64 * 65];
    uint x = get_local_id(0) % 64, y = get_local_id(0) / 64, left = get_group_id(0) * 64, top = get_group_id(1) * 64;
    EACH(j, 16) staged[(y + 4 * j) * 65 + x] = a[(top + y + 4 * j) * n + left + x];
    MEET;
    EACH(j, 16) out[(left + y + 4 * j) * n + top + x] = staged[x * 65 + y + 4 * j];
}
