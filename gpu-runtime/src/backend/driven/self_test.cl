typedef struct { KEPT uint first; KEPT uint second; } Pair;

// Each answer is one that some driver has got wrong without an error.
__kernel void self_test(__global const uint* in, __global uint* out) {
    // The dialect's first line.
    float a = as_float(in[0]), b = as_float(in[1]), infinity = as_float(in[2]), nan = as_float(in[3]);
    out[0] = as_uint(a * a + b);
    float undefined = infinity * ZERO + (a + ZERO);
    out[1] = (as_uint(undefined) & 0x7fffffffu) > 0x7f800000u;
    out[2] = nan != nan;
    out[3] = as_uint((a + 1e8f) - 1e8f);
    out[4] = (int)(in[4] + 1u) > (int)in[4];
    out[5] = (uint)((ulong)in[4] * in[4] >> 32);
    uint state = 1;
    for (uint at = 0; at < in[5]; at++) state = state * 5u + at;
    out[6] = state;
    out[7] = as_uint(as_float(in[6]) + ZERO);
    out[8] = as_uint(ZERO - as_float(in[7]));
    Pair pair, pairs[2];
    for (uint at = 0; at < 2; at++) pair.first = in[5] + at, pair.second = at, pairs[at] = pair;
    out[9] = pairs[in[7]].first;
}
