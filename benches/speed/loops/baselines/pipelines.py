"""The workloads of applications/pipelines.rs in CUDA, as library calls and through `torch.compile`."""

import functools

import torch
import torch.nn.functional as F

from harness import DEVICE, Ways, arange, compiled, kernel, loop, noise, steps, zeros
from irregular import cube, sparse, spmv, starts_of


@loop
def chain(n: int) -> Ways:
    x, gate, target, y, loss = noise(1, n), noise(2, n, low=0.0), noise(3, n), zeros(n), zeros(1)

    def each(statement, other=x):
        launch = kernel("int n, const float* x, float* y", f"int i = X; if (i < n) {statement};")
        return launch((n,), n, other, y)

    squared_error = kernel(
        "int n, const float* x, const float* target, float* loss",
        "float d = X < n ? x[X] - target[X] : 0; reduce_add(loss, d * d);",
    )

    def whole(x, gate, target):
        y = ((x * 3 + 0.25).tanh() * gate + x).clamp(-0.75, 0.75)
        return F.mse_loss(y, target, reduction="sum")

    return Ways(
        plain=steps(
            loss,
            each("y[i] = x[i] * 3 + 0.25f"),
            each("y[i] = tanhf(y[i])"),
            each("y[i] *= x[i]", gate),
            each("y[i] += x[i]"),
            each("y[i] = fminf(fmaxf(y[i], -0.75f), 0.75f)"),
            loss.zero_,
            squared_error((n,), n, y, target, loss),
        ),
        library=functools.partial(whole, x, gate, target),
        compiled=compiled(whole, x, gate, target),
    )


@loop
def unsharp(w: int) -> Ways:
    h, weights = 2 * w // 3 + 1, [it / 256 for it in (1, 8, 28, 56, 70, 56, 28, 8, 1)]
    taps, src = torch.tensor(weights, device=DEVICE), noise(1, h, w, low=0.0)
    across, blurred, dst = zeros(h, w), zeros(h, w), zeros(h, w)

    def blur(index, src, dst):
        launch = kernel(
            "int w, int h, int count, const float* taps, const float* src, float* dst",
            f"""int y = Y, x = X, radius = count / 2; if (y >= h || x >= w) return;
            float sum = 0;
            for (int k = 0; k < count; k++) sum += taps[k] * src[{index}];
            dst[y*w+x] = sum;""",
        )
        return launch((w, h), w, h, 9, taps, src, dst)

    sharpen = kernel(
        "int n, float amount, const float* src, const float* blurred, float* dst",
        "if (X < n) dst[X] = fminf(fmaxf(src[X] + amount * (src[X] - blurred[X]), 0.0f), 1.0f);",
    )

    def convolved():
        padded = F.pad(src[None, None], (4, 4, 4, 4), mode="replicate")
        blurred = F.conv2d(F.conv2d(padded, taps.view(1, 1, 1, 9)), taps.view(1, 1, 9, 1))
        return torch.lerp(src, blurred[0, 0], -0.5).clamp_(0, 1)

    def shifted(src):
        across = sum(it * src[:, (arange(w) + k - 4).clamp(0, w - 1)] for k, it in enumerate(weights))
        blurred = sum(it * across[(arange(h) + k - 4).clamp(0, h - 1)] for k, it in enumerate(weights))
        return (src + 0.5 * (src - blurred)).clamp(0, 1)

    return Ways(
        plain=steps(
            dst,
            blur("y * w + min(max(x + k - radius, 0), w - 1)", src, across),
            blur("min(max(y + k - radius, 0), h - 1) * w + x", across, blurred),
            sharpen((h * w,), h * w, 0.5, src, blurred, dst),
        ),
        library=convolved,
        compiled=compiled(shifted, src),
    )


@loop
def cg(side: int) -> Ways:
    n, (cx, cy, cz) = side**3, cube(side).unbind(1)
    by = torch.tensor([-side * side, -side, -1, 0, 1, side, side * side], device=DEVICE)
    exists = torch.stack([cz > 0, cy > 0, cx > 0, cx >= 0, *(it < side - 1 for it in (cx, cy, cz))], 1)
    starts, columns = starts_of(exists.sum(1)), (arange(n)[:, None] + by)[exists].int()
    values = torch.where(by == 0, 6.0, -1.0).expand(n, 7)[exists]
    matrix, p, r, x, q = sparse(starts, columns, values), noise(1, n), noise(1, n), zeros(n), zeros(n)
    rr, sums = r.dot(r), zeros(2)
    pq, new = sums
    dot = kernel(
        "int n, const float* a, const float* b, float* sum", "reduce_add(sum, X < n ? a[X] * b[X] : 0);"
    )
    axpy = kernel(
        "int n, float sign, const float* above, const float* under, const float* x, float* y",
        "if (X < n) y[X] += sign * *above / *under * x[X];",
    )
    redirect = kernel(
        "int n, const float* next, const float* old, const float* r, float* p",
        "if (X < n) p[X] = r[X] + *next / *old * p[X];",
    )

    def update(q, p, r, x, rr):
        alpha = rr / (p * q).sum()
        x += alpha * p
        r -= alpha * q
        new = (r * r).sum()
        p.copy_(r + new / rr * p)
        rr.copy_(new)
        return p

    def called():
        q = matrix @ p
        alpha = rr / p.dot(q)
        x.addcmul_(alpha, p)
        r.addcmul_(alpha, q, value=-1)
        new = r.dot(r)
        torch.addcmul(r, new / rr, p, out=p)
        rr.copy_(new)
        return p

    fused = compiled(update)
    return Ways(
        plain=steps(
            p,
            sums.zero_,
            spmv(starts, columns, values, p, q),
            dot((n,), n, p, q, pq),
            axpy((n,), n, 1, rr, pq, p, x),
            axpy((n,), n, -1, rr, pq, q, r),
            dot((n,), n, r, r, new),
            redirect((n,), n, new, rr, r, p),
            lambda: rr.copy_(new),
        ),
        library=called,
        compiled=lambda: fused(matrix @ p, p, r, x, rr),
    )
