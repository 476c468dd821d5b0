// The plain loops as one would write them by hand, with no checks. The CUDA baselines are this
// same text. Every kernel takes two inputs, an output and three sizes.
#define ARGUMENTS __global const float* restrict a, __global const float* restrict b, \
    __global float* restrict out, int n, int m, int side

__kernel void saxpy(ARGUMENTS) {
    uint i = get_global_id(0);
    if (i < n) out[i] += 2.0f * a[i];
}

// Each group leaves one partial sum.
#define LEAVE_GROUP_SUM(mine) \
    LOCAL float sums[256]; \
    uint rank = get_local_id(0); \
    sums[rank] = mine; \
    for (uint gap = 128; gap > 0; gap /= 2) { \
        barrier(CLK_LOCAL_MEM_FENCE); \
        if (rank < gap) sums[rank] += sums[rank + gap]; \
    } \
    if (rank == 0) out[get_group_id(0)] = sums[0]

__kernel void sum(ARGUMENTS) {
    float mine = 0;
    for (uint i = get_global_id(0); i < n; i += get_global_size(0)) mine += a[i];
    LEAVE_GROUP_SUM(mine);
}

// Each group counts in bins of its own, in local memory.
__kernel void histogram(ARGUMENTS) {
    LOCAL uint counts[256];
    uint rank = get_local_id(0);
    counts[rank] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = get_global_id(0); i < n; i += get_global_size(0)) atomic_add(counts + (uint)(a[i] * 256.0f), 1u);
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add((__global uint*)out + rank, counts[rank]);
}

__kernel void matmul(ARGUMENTS) {
    uint column = get_global_id(0), row = get_global_id(1), size = n;
    if (column >= size || row >= size) return;
    float total = 0;
    for (uint k = 0; k < size; k++) total += a[row * size + k] * b[k * size + column];
    out[row * size + column] = total;
}

__kernel void blur(ARGUMENTS) {
    int column = get_global_id(0), row = get_global_id(1), reach = side / 2;
    if (column >= n || row >= m) return;
    float total = 0;
    for (int down = -reach; down <= reach; down++) {
        for (int right = -reach; right <= reach; right++) {
            int y = min(max(row + down, 0), m - 1), x = min(max(column + right, 0), n - 1);
            total += a[y * n + x] * b[(down + reach) * side + right + reach];
        }
    }
    out[row * n + column] = total;
}

__kernel void nbody(ARGUMENTS) {
    uint i = get_global_id(0);
    if (i >= n) return;
    float x = a[3 * i], y = a[3 * i + 1], z = a[3 * i + 2], fx = 0, fy = 0, fz = 0;
    for (int j = 0; j < n; j++) {
        float dx = a[3 * j] - x, dy = a[3 * j + 1] - y, dz = a[3 * j + 2] - z;
        float inverse = 1.0f / sqrt(dx * dx + dy * dy + dz * dz + 0.01f);
        float pull = inverse * inverse * inverse;
        fx += dx * pull;
        fy += dy * pull;
        fz += dz * pull;
    }
    out[3 * i] = fx;
    out[3 * i + 1] = fy;
    out[3 * i + 2] = fz;
}

__kernel void primes(ARGUMENTS) {
    int i = get_global_id(0), number = i + 2;
    if (i >= n) return;
    float prime = 1;
    for (int divisor = 2; divisor < number; divisor++) {
        if (number % divisor == 0) prime = 0;
    }
    out[i] = prime;
}

__kernel void fir(ARGUMENTS) {
    int i = get_global_id(0);
    if (i >= n) return;
    float total = 0;
    for (int k = 0; k < side; k++) total += a[i + k] * b[k];
    out[i] = total;
}

__kernel void stencil(ARGUMENTS) {
    int x = get_global_id(0) + 1, y = get_global_id(1) + 1, at = y * n + x;
    if (x < n - 1 && y < m - 1) out[at] = 0.25f * (a[at - n] + a[at - 1] + a[at + 1] + a[at + n]);
}
