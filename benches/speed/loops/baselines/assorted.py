"""The workloads of applications/assorted.rs in CUDA, as library calls and through `torch.compile`."""

import functools
import math

import torch

from harness import DEVICE, Ways, arange, compiled, hashes, kernel, loop, noise, steps, zeros


@loop
def particles(n: int, dt: float = 0.05) -> Ways:
    everything = noise(1, n, 7, low=0.0)
    step = kernel(
        "int n, float gx, float gy, float gz, float dt, Particle* all",
        """if (X >= n) return;
        Particle it = all[X];
        Vec3 &p = it.position, &v = it.velocity;
        float drag = 0.1f * sqrtf(v.x * v.x + v.y * v.y + v.z * v.z);
        v.x += (gx - v.x * drag) * dt; v.y += (gy - v.y * drag) * dt; v.z += (gz - v.z * drag) * dt;
        p.x += v.x * dt; p.y += v.y * dt; p.z += v.z * dt;
        if (p.y < 0) { p.y = -p.y; v.y *= -0.8f; }
        it.age += dt;
        all[X] = it;""",
        "struct Particle { Vec3 position, velocity; float age; };",
    )
    return Ways(plain=steps(everything, step((n,), n, 0, -9.8, 0, dt, everything)))


@loop
def fft(n: int, half: int = 2048) -> Ways:
    angles = -math.pi * arange(half).double() / half
    twiddles = torch.stack([angles.cos(), angles.sin()], 1).float()
    signal, pair = noise(1, n, 2 * half, 2), [zeros(n, 2 * half, 2) for _ in range(2)]
    join = kernel(
        "int n, int half, int done, const Complex* twiddles, const Complex* src, Complex* dst",
        """int j = X, k = j % done, row = Y * 2 * half; if (Y >= n || j >= half) return;
        Complex a = src[row+j], b = src[row+j+half], w = twiddles[k * (half / done)];
        float re = b.re * w.re - b.im * w.im, im = b.re * w.im + b.im * w.re;
        dst[row+2*j-k] = {a.re + re, a.im + im};
        dst[row+2*j-k+done] = {a.re - re, a.im - im};""",
        "struct Complex { float re, im; };",
    )
    arrays = [signal] + pair * 6
    passes = (join((half, n), n, half, 1 << it, twiddles, *arrays[it : it + 2]) for it in range(12))
    return Ways(plain=steps(pair[1], *passes), library=functools.partial(torch.fft.fft, torch.view_as_complex(signal)))


@loop
def monte_carlo(n: int, count: int = 50) -> Ways:
    total = zeros(1)
    simulate = kernel(
        "int n, int steps, float spot, float strike, float drift, float volatility, float* total",
        """float price = spot, sum = 0;
        for (int step = 0; step < steps; step++) {
            price *= expf(drift + volatility * normal(7, u64(X) * steps + step));
            sum += price;
        }
        reduce_add(total, X < n ? fmaxf(sum / steps - strike, 0.0f) : 0);""",
        """__device__ float normal(u64 seed, u64 counter) {
            u32 k0 = seed, k1 = seed >> 32, a = counter, b = counter >> 32, c = 0, d = 0;
            for (int round = 0; round < 10; round++, k0 += 0x9E3779B9u, k1 += 0xBB67AE85u) {
                u64 first = u64(a) * 0xD2511F53u, second = u64(c) * 0xCD9E8D57u;
                a = u32(second >> 32) ^ b ^ k0; b = second; c = u32(first >> 32) ^ d ^ k1; d = first;
            }
            float radius = (a >> 8) / 16777216.0f, angle = (b >> 8) / 16777216.0f;
            return sqrtf(-2 * logf(1 - radius)) * cosf(6.2831855f * angle);
        }""",
    )

    # PyTorch draws other numbers, so its sum agrees to about a thousandth.
    def drawn():
        prices = 100 * (0.0006 + 0.03 * torch.randn(count, n, device=DEVICE)).cumsum(0).exp()
        return (prices.mean(0) - 95).relu().sum()

    def drawn_by_path():
        prices = 100 * (0.0006 + 0.03 * torch.randn(n, count, device=DEVICE)).cumsum(1).exp()
        return (prices.mean(1) - 95).relu().sum()

    return Ways(
        plain=steps(total, total.zero_, simulate((n,), n, count, 100, 95, 0.0006, 0.03, total)),
        library=drawn,
        compiled=compiled(drawn_by_path),
    )


@loop
def wavefront(n: int, rows: int = 101, columns: int = 123) -> Ways:
    reads, genes = ((hashes(seed, n * it) >> 30).byte() for seed, it in ((1, rows), (2, columns)))
    best, diagonals = zeros(n, dtype=torch.int32), [zeros(n, rows, dtype=torch.int32) for _ in range(3)]
    sweep = kernel(
        """int n, int diagonal, int first, int end, int rows, int columns, const u8* reads,
        const u8* genes, const int* older, const int* old, int* next, int* best""",
        """int pair = Y, i = first + X, j = diagonal - i, at = pair * rows + i;
        if (pair >= n || i >= end) return;
        int corner = i && j ? older[at-1] : 0, up = i ? old[at-1] : 0, left = j ? old[at] : 0;
        int score = corner + (reads[at] == genes[pair*columns+j] ? 2 : -1);
        next[at] = score = max(max(score, up - 2), max(left - 2, 0));
        if (score > best[pair]) atomicMax(&best[pair], score);""",
    )

    def launch(diagonal):
        first, end = max(diagonal + 1 - columns, 0), min(rows, diagonal + 1)
        three = (diagonals[(diagonal + it) % 3] for it in range(3))
        return sweep((end - first, n), n, diagonal, first, end, rows, columns, reads, genes, *three, best)

    return Ways(plain=steps(best, best.zero_, *map(launch, range(rows + columns - 1))))
