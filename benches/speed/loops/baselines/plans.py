"""The workloads of plans/workloads.rs in CUDA, as library calls and through `torch.compile`."""

import functools

import torch
import torch.nn.functional as F

from harness import DEVICE, Ways, arange, compiled, kernel, loop, noise, steps, zeros

NEAR = "__device__ int near(int at, int k, int len) { return min(max(at + k - 1, 0), len - 1); }"


def each(n, statement, out, a, b=None):
    launch = kernel(
        "int n, const float* a, const float* b, float* out",
        f"int i = X; if (i < n) {statement};",
    )
    return launch((n,), n, a, a if b is None else b, out)


def shifted(src, dy, dx):
    """Each element's neighbour, where the edge repeats."""
    h, w = src.shape
    return src[(arange(h) + dy).clamp(0, h - 1)[:, None], (arange(w) + dx).clamp(0, w - 1)]


@loop
def adam(n: int) -> Ways:
    g, weights, means, squares = noise(1, n), noise(2, n), noise(3, n), noise(4, n, low=0.0)
    squared, spreads, moves = zeros(n), zeros(n), zeros(n)
    first, second, step = 1 - 0.9**7, 1 - 0.999**7, torch.tensor(7.0, device=DEVICE)

    def whole(g, weights, means, squares):
        means.copy_(0.9 * means + 0.1 * g)
        squares.copy_(0.999 * squares + 0.001 * g * g)
        weights.copy_(0.9999 * weights - 0.01 * (means / first / ((squares / second).sqrt() + 1e-8)))
        return weights

    def called():
        options = dict(lr=0.01, beta1=0.9, beta2=0.999, weight_decay=0.01, eps=1e-8)
        arrays = [weights], [g], [means], [squares], [], [step]
        torch._fused_adamw_(*arrays, **options, amsgrad=False, maximize=False)
        return weights

    return Ways(
        plain=steps(
            weights,
            each(n, "out[i] = 0.9f * out[i] + 0.1f * a[i]", means, g),
            each(n, "out[i] = a[i] * b[i]", squared, g),
            each(n, "out[i] = 0.999f * out[i] + 0.001f * a[i]", squares, squared),
            each(n, f"out[i] = sqrtf(a[i] / {second}f) + 1e-8f", spreads, squares),
            each(n, f"out[i] = a[i] / {first}f / b[i]", moves, means, spreads),
            each(n, "out[i] = 0.9999f * out[i] - 0.01f * a[i]", weights, moves),
        ),
        library=called,
        compiled=compiled(whole, g, weights, means, squares),
    )


@loop
def row_norm(rows: int) -> Ways:
    w = 1000
    x, out, means, variances = noise(1, rows, w, low=0.0), zeros(rows, w), zeros(rows), zeros(rows)

    def mean(term, x, means):
        launch = kernel(
            "int rows, int w, const float* x, float* means",
            f"""if (X >= rows) return;
            float sum = 0;
            for (int i = X * w; i < X * w + w; i++) sum += {term};
            means[X] = sum / w;""",
        )
        return launch((rows,), rows, w, x, means)

    def whole(x):
        centred = x - x.mean(1, keepdim=True)
        return centred / ((centred * centred).mean(1, keepdim=True) + 1e-5).sqrt()

    return Ways(
        plain=steps(
            out,
            mean("x[i]", x, means),
            each(rows * w, f"out[i] = a[i] - b[i / {w}]", out, x, means),
            mean("x[i] * x[i]", out, variances),
            each(rows * w, f"out[i] /= sqrtf(a[i / {w}] + 1e-5f)", out, variances),
        ),
        library=functools.partial(F.layer_norm, x, (w,)),
        compiled=compiled(whole, x),
    )


@loop
def corners(w: int) -> Ways:
    h = 2 * w // 3 + 1
    src, n = noise(1, h, w, low=0.0), h * w
    across, down, window = [-1, 0, 1, -2, 0, 2, -1, 0, 1], [-1, -2, -1, 0, 0, 0, 1, 2, 1], [1] * 9
    dx, dy, out, products, sums = zeros(h, w), zeros(h, w), zeros(h, w), zeros(3, h, w), zeros(3, h, w)
    slopes = torch.tensor([across, down], dtype=torch.float32, device=DEVICE).view(2, 1, 3, 3)

    def filtered(weights, src, dst):
        launch = kernel(
            "int w, int h, const float* src, float* dst",
            f"""int y = Y, x = X; if (y >= h || x >= w) return;
            const float weights[] = {{{", ".join(map(str, weights))}}};
            float sum = 0;
            for (int k = 0; k < 9; k++) sum += weights[k] * src[near(y, k / 3, h) * w + near(x, k % 3, w)];
            dst[y*w+x] = sum;""",
            NEAR,
        )
        return launch((w, h), w, h, src, dst)

    def measure(xx, yy, xy):
        return xx * yy - xy * xy - 0.04 * (xx + yy) * (xx + yy)

    def convolved():
        dx, dy = F.conv2d(F.pad(src[None, None], (1, 1, 1, 1), mode="replicate"), slopes)[0]
        padded = F.pad(torch.stack([dx * dx, dy * dy, dx * dy])[None], (1, 1, 1, 1), mode="replicate")
        return measure(*F.avg_pool2d(padded, 3, stride=1, divisor_override=1)[0])

    def whole(src):
        def weighted(weights, src):
            return sum(it * shifted(src, k // 3 - 1, k % 3 - 1) for k, it in enumerate(weights) if it)

        dx, dy = weighted(across, src), weighted(down, src)
        return measure(*(weighted(window, it) for it in (dx * dx, dy * dy, dx * dy)))

    factors = (dx, dx), (dy, dy), (dx, dy)
    response = "out[i] = a[i] * a[n+i] - a[2*n+i] * a[2*n+i] - 0.04f * (a[i] + a[n+i]) * (a[i] + a[n+i])"
    return Ways(
        plain=steps(
            out,
            filtered(across, src, dx),
            filtered(down, src, dy),
            *(each(n, "out[i] = a[i] * b[i]", it, *pair) for it, pair in zip(products, factors)),
            *(filtered(window, *pair) for pair in zip(products, sums)),
            each(n, response, out, sums),
        ),
        library=convolved,
        compiled=compiled(whole, src),
    )


@loop
def diffusion(side: int) -> Ways:
    grid, latest, spare = noise(1, side, side, low=0.0), zeros(side, side), zeros(side, side)
    cross = torch.tensor([0, 0.2, 0, 0.2, 0.2, 0.2, 0, 0.2, 0], device=DEVICE).view(1, 1, 3, 3)
    step = kernel(
        "int n, const float* old, float* next",
        """int y = Y, x = X; if (y >= n || x >= n) return;
        float across = old[y*n + near(x, 0, n)] + old[y*n + near(x, 2, n)];
        float down = old[near(y, 0, n)*n + x] + old[near(y, 2, n)*n + x];
        next[y*n+x] = 0.2f * (across + down + old[y*n+x]);""",
        NEAR,
    )
    turns = [grid, *[latest, spare] * 3, latest, grid]

    def convolved(grid):
        for _ in range(8):
            grid = F.conv2d(F.pad(grid[None, None], (1, 1, 1, 1), mode="replicate"), cross)[0, 0]
        return grid

    def whole(grid):
        for _ in range(8):
            across = shifted(grid, 0, -1) + shifted(grid, 0, 1)
            grid = 0.2 * (across + (shifted(grid, -1, 0) + shifted(grid, 1, 0)) + grid)
        return grid

    return Ways(
        plain=steps(grid, *(step((side, side), side, *it) for it in zip(turns, turns[1:]))),
        library=functools.partial(convolved, grid),
        compiled=compiled(whole, grid),
    )
