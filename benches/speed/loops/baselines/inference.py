"""The workloads of applications/inference.rs in CUDA, as library calls and through `torch.compile`."""

import functools
import math

import torch
import torch.nn.functional as F

from harness import Ways, arange, compiled, hashes, kernel, loop, noise, steps, zeros


def random_bytes(seed: int, *shape: int) -> torch.Tensor:
    return hashes(seed, math.prod(shape) // 4).int().view(torch.uint8).view(shape)


@loop
def q4_matvec(n: int, blocks: int = 132) -> Ways:
    scales = ((64 + hashes(1, n * blocks) % 64) / 4096).half().view(n, blocks, 1)
    quants, x, y = random_bytes(2, n, blocks, 16), noise(3, blocks, 32), zeros(n)
    weights = torch.cat([scales.view(torch.uint8), quants], 2)
    project = kernel(
        "int n, int blocks, const Block* weights, const float* x, float* y",
        """int i = X; if (i >= n) return;
        float total = 0;
        for (int b = 0; b < blocks; b++) {
            const Block& block = weights[i*blocks+b];
            float sum = 0;
            for (int j = 0; j < 16; j++)
                sum += ((block.quants[j] & 15) - 8) * x[32*b+j] + ((block.quants[j] >> 4) - 8) * x[32*b+j+16];
            total += sum * from_f16(block.scale);
        }
        y[i] = total;""",
        "struct Block { u16 scale; u8 quants[16]; };",
    )

    # PyTorch's call has a layout of its own, of 20 bytes for a block, and takes `x` in `bf16`.
    @functools.cache
    def repacked():
        w = torch.cat([quants & 15, quants >> 4], 2).view(n, -1)
        w = torch._convert_weight_to_int4pack(w[:, ::2] << 4 | w[:, 1::2], 8)
        return x.view(1, -1).bfloat16(), w, 32, F.pad(scales.bfloat16(), (0, 1)).transpose(0, 1).contiguous()

    def dequantised(scales, quants, x):
        low, high = (quants & 15).float() - 8, (quants >> 4).float() - 8
        return ((low * x[:, :16] + high * x[:, 16:]) * scales.float()).sum((1, 2))

    return Ways(
        plain=steps(y, project((n,), n, blocks, weights, x, y)),
        library=lambda: torch._weight_int4pack_mm(*repacked()),
        compiled=compiled(dequantised, scales, quants, x),
    )


@loop
def attn_decode(n: int, batch: int = 13, group: int = 4, dim: int = 128) -> Ways:
    heads, shared = batch * 32, batch * 32 // group
    frequencies = (10_000 ** (-2 * arange(dim // 2).double() / dim)).float()
    q, keys, values = 16 * noise(1, heads, dim), *(noise(it, shared, n, dim).half() for it in (2, 3))
    turned, scores, out = zeros(heads, dim), zeros(heads, n), zeros(heads, dim)
    rope = kernel(
        "int n, int pairs, int position, const float* frequencies, const float* q, float* out",
        """int i = X; if (i >= n) return;
        float sin, cos;
        sincosf(position * frequencies[i % pairs], &sin, &cos);
        out[2*i] = q[2*i] * cos - q[2*i+1] * sin;
        out[2*i+1] = q[2*i] * sin + q[2*i+1] * cos;""",
    )
    score = kernel(
        "int heads, int n, int dim, int group, const float* q, const u16* keys, float* scores",
        """int head = Y, t = X; if (head >= heads || t >= n) return;
        float sum = 0;
        for (int d = 0; d < dim; d++) sum += q[head*dim+d] * from_f16(keys[(head/group*n+t)*dim+d]);
        scores[head*n+t] = sum / sqrtf(dim);""",
    )
    softmax = kernel(
        "int heads, int n, float* scores",
        """if (X >= heads) return;
        float *row = scores + X * n, top = -INF, sum = 0;
        for (int t = 0; t < n; t++) top = fmaxf(top, row[t]);
        for (int t = 0; t < n; t++) sum += row[t] = expf(row[t] - top);
        for (int t = 0; t < n; t++) row[t] /= sum;""",
    )
    blend = kernel(
        "int heads, int n, int dim, int group, const float* shares, const u16* values, float* out",
        """int head = Y, d = X; if (head >= heads || d >= dim) return;
        float sum = 0;
        for (int t = 0; t < n; t++) sum += shares[head*n+t] * from_f16(values[(head/group*n+t)*dim+d]);
        out[head*dim+d] = sum;""",
    )

    # SDPA takes the queries, and gives its result, in the cache's `f16`.
    def attend(q, frequencies, keys, values):
        angles, (a, b) = (n - 1) * frequencies, q.view(heads, -1, 2).unbind(2)
        sin, cos = angles.sin(), angles.cos()
        q = torch.stack([a * cos - b * sin, a * sin + b * cos], 2).half().view(batch, 32, 1, dim)
        keys, values = keys.view(batch, -1, n, dim), values.view(batch, -1, n, dim)
        return F.scaled_dot_product_attention(q, keys, values, enable_gqa=True)

    pairs = heads * dim // 2
    return Ways(
        plain=steps(
            out,
            rope((pairs,), pairs, dim // 2, n - 1, frequencies, q, turned),
            score((n, heads), heads, n, dim, group, turned, keys, scores),
            softmax((heads,), heads, n, scores),
            blend((dim, heads), heads, n, dim, group, scores, values, out),
        ),
        library=functools.partial(attend, q, frequencies, keys, values),
        compiled=compiled(attend, q, frequencies, keys, values),
    )


@loop
def swiglu(n: int, tokens: int = 3) -> Ways:
    wide = n * 67 // 25
    gate, up, down = ((noise(seed, n * wide) / 4).bfloat16() for seed in (1, 2, 3))
    x, hidden, y = noise(4, tokens, n), zeros(tokens, wide), zeros(tokens, n)
    dot = """__device__ float dot(const u16* w, const float* x, int n) {
        float sum = 0;
        for (int k = 0; k < n; k++) sum += from_bf16(w[k]) * x[k];
        return sum;
    }"""
    widen = kernel(
        "int tokens, int n, int wide, const u16* gate, const u16* up, const float* x, float* hidden",
        """int t = Y, j = X; if (t >= tokens || j >= wide) return;
        float g = dot(gate + j*n, x + t*n, n);
        hidden[t*wide+j] = g / (1 + expf(-g)) * dot(up + j*n, x + t*n, n);""",
        dot,
    )
    narrow = kernel(
        "int tokens, int n, int wide, const u16* down, const float* hidden, float* y",
        """int t = Y, j = X; if (t >= tokens || j >= n) return;
        y[t*n+j] = dot(down + j*wide, hidden + t*wide, wide);""",
        dot,
    )

    # cuBLAS takes the activations in `bf16` too.
    def layer(x, gate, up, down):
        return F.linear(F.silu(F.linear(x, gate)) * F.linear(x, up), down)

    return Ways(
        plain=steps(
            y,
            widen((wide, tokens), tokens, n, wide, gate, up, x, hidden),
            narrow((n, tokens), tokens, n, wide, down, hidden, y),
        ),
        library=functools.partial(layer, x.bfloat16(), gate.view(wide, n), up.view(wide, n), down.view(n, wide)),
    )
