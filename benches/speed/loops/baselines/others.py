"""The loops of others.rs in CUDA, and as library calls."""

import torch
import torch.nn.functional as F

from harness import DEVICE, Ways, hashes, kernel, loop, noise, steps, zeros


@loop
def kmeans(n: int, k: int = 64, dims: int = 32) -> Ways:
    points, centres, labels = noise(1, n, dims), noise(2, k, dims), zeros(n, dtype=torch.int32)
    assign = kernel(
        "int n, int k, int dims, const float* points, const float* centres, int* labels",
        """int i = X, best = 0; if (i >= n) return;
        float least = INF;
        for (int c = 0; c < k; c++) {
            float dist = 0;
            for (int d = 0; d < dims; d++) {
                float diff = points[i*dims+d] - centres[c*dims+d];
                dist += diff * diff;
            }
            if (dist < least) { least = dist; best = c; }
        }
        labels[i] = best;""",
    )
    plain = steps(labels, assign((n,), n, k, dims, points, centres, labels))
    return Ways(plain, lambda: F.linear(points, -2 * centres, centres.square().sum(1)).argmin(1))


@loop
def spmv(n: int) -> Ways:
    lens = 1 + hashes(1, n) % 63
    starts, row = F.pad(lens.cumsum(0), (1, 0)), torch.repeat_interleave(lens)
    count, band = len(row), (n // lens)[row]
    cols = (torch.arange(count, device=DEVICE) - starts[row]) * band + hashes(2, count) % band
    starts, cols, values, x, y = starts.int(), cols.int(), noise(3, count), noise(4, n), zeros(n)
    csr = kernel(
        "int n, const int* starts, const int* cols, const float* values, const float* x, float* y",
        """int i = X; if (i >= n) return;
        float sum = 0;
        for (int p = starts[i]; p < starts[i+1]; p++) sum += values[p] * x[cols[p]];
        y[i] = sum;""",
    )
    matrix = torch.sparse_csr_tensor(starts, cols, values, (n, n))
    return Ways(steps(y, csr((n,), n, starts, cols, values, x, y)), lambda: torch.mv(matrix, x))


@loop
def grey(n: int) -> Ways:
    rgb, out = (hashes(1, 3 * n) >> 24).byte(), zeros(n, dtype=torch.uint8)
    luma = kernel(
        "int n, const unsigned char* rgb, unsigned char* out",
        "int i = X; if (i < n) out[i] = (77 * rgb[3*i] + 150 * rgb[3*i+1] + 29 * rgb[3*i+2]) >> 8;",
    )
    return Ways(steps(out, luma((n,), n, rgb, out)))


@loop
def life(n: int) -> Ways:
    cells, out = (hashes(1, n * n) >> 31).byte(), zeros(n, n, dtype=torch.uint8)
    step = kernel(
        "int n, const unsigned char* cells, unsigned char* next",
        """int y = Y, x = X, around = 0; if (y >= n || x >= n) return;
        for (int dy = 0; dy < 3; dy++)
            for (int dx = 0; dx < 3; dx++)
                if (dy != 1 || dx != 1) around += cells[(y+n+dy-1) % n * n + (x+n+dx-1) % n];
        next[y*n+x] = around == 3 || (around == 2 && cells[y*n+x] == 1);""",
    )
    return Ways(steps(out, step((n, n), n, cells, out)))


@loop
def blackscholes(n: int) -> Ways:
    (spot, strike, years), call = (noise(seed, n, low=0.5) for seed in (1, 2, 3)), zeros(n)
    price = kernel(
        """int n, float rate, float vol, const float* spot, const float* strike,
        const float* years, float* call""",
        """int i = X; if (i >= n) return;
        float spread = vol * sqrtf(years[i]);
        float d1 = (logf(spot[i] / strike[i]) + (rate + 0.5f * vol * vol) * years[i]) / spread;
        float p1 = 0.5f * (1 + erff(d1 * 0.70710678f));
        float p2 = 0.5f * (1 + erff((d1 - spread) * 0.70710678f));
        call[i] = spot[i] * p1 - strike[i] * expf(-rate * years[i]) * p2;""",
    )
    return Ways(steps(call, price((n,), n, 0.02, 0.3, spot, strike, years, call)))


@loop
def mandelbrot(n: int) -> Ways:
    out = zeros(n, n, dtype=torch.int32)
    escape = kernel(
        "int n, int limit, int* out",
        """int y = Y, x = X, count = 0; if (y >= n || x >= n) return;
        float cr = 3.0f * x / n - 2, ci = 3.0f * y / n - 1.5f, re = 0, im = 0;
        while (count < limit && re * re + im * im <= 4) {
            float next = re * re - im * im + cr;
            im = 2 * re * im + ci;
            re = next;
            count++;
        }
        out[y*n+x] = count;""",
    )
    return Ways(steps(out, escape((n, n), n, 256, out)))
