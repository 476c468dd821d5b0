"""The loops of polybench.rs in CUDA, and as library calls."""

import re

import torch

from harness import COLUMN_SUM, Ways, kernel, loop, noise, steps, zeros


@loop
def gemm(n: int, real: str = "float") -> Ways:
    a, b, c = (noise(seed, n, n).to(getattr(torch, real)) for seed in (1, 2, 3))
    product = kernel(
        re.sub(r"\bT\b", real, "int n, T alpha, T beta, const T* a, const T* b, T* c"),
        """int i = Y, j = X; if (i >= n || j >= n) return;
        c[i*n+j] *= beta;
        for (int k = 0; k < n; k++) c[i*n+j] += alpha * a[i*n+k] * b[k*n+j];""",
    )
    plain = steps(c, product((n, n), n, 1.5, 0.75, a, b, c))
    return Ways(plain, lambda: c.addmm_(a, b, alpha=1.5, beta=0.75))


@loop
def gemm_f64(n: int) -> Ways:
    return gemm(n, "double")


@loop
def syrk(n: int) -> Ways:
    a, c = noise(1, n, n), noise(2, n, n)
    update = kernel(
        "int n, float alpha, float beta, const float* a, float* c",
        """int i = Y, j = X; if (i >= n || j >= n) return;
        c[i*n+j] *= beta;
        for (int k = 0; k < n; k++) c[i*n+j] += alpha * a[i*n+k] * a[j*n+k];""",
    )
    plain = steps(c, update((n, n), n, 1.5, 0.75, a, c))
    return Ways(plain, lambda: c.addmm_(a, a.T, alpha=1.5, beta=0.75))


@loop
def atax(n: int) -> Ways:
    a, x, tmp, y = noise(1, n, n), noise(2, n), zeros(n), zeros(n)
    forward = kernel(
        "int n, const float* a, const float* x, float* tmp",
        """int i = X; if (i >= n) return;
        tmp[i] = 0;
        for (int j = 0; j < n; j++) tmp[i] += a[i*n+j] * x[j];""",
    )
    back = kernel(
        "int n, const float* a, const float* tmp, float* y",
        """int j = X; if (j >= n) return;
        y[j] = 0;
        for (int i = 0; i < n; i++) y[j] += a[i*n+j] * tmp[i];""",
    )
    return Ways(steps(y, forward((n,), n, a, x, tmp), back((n,), n, a, tmp, y)), lambda: a.T @ (a @ x))


@loop
def gesummv(n: int) -> Ways:
    a, b, x, y = noise(1, n, n), noise(2, n, n), noise(3, n), zeros(n)
    both = kernel(
        "int n, float alpha, float beta, const float* a, const float* b, const float* x, float* y",
        """int i = X; if (i >= n) return;
        float s = 0, t = 0;
        for (int j = 0; j < n; j++) { s += a[i*n+j] * x[j]; t += b[i*n+j] * x[j]; }
        y[i] = alpha * s + beta * t;""",
    )
    plain = steps(y, both((n,), n, 1.5, 0.75, a, b, x, y))
    return Ways(plain, lambda: (b @ x).addmv_(a, x, alpha=1.5, beta=0.75))


@loop
def covariance(n: int) -> Ways:
    data, mean, cov = noise(1, n, n, low=0.0), zeros(n), zeros(n, n)
    means = kernel("int n, const float* a, float* mean", COLUMN_SUM + "mean[j] = sum / n;")
    centre = kernel(
        "int n, const float* mean, float* data",
        "int i = Y, j = X; if (i < n && j < n) data[i*n+j] -= mean[j];",
    )
    products = kernel(
        "int n, const float* data, float* cov",
        """int i = Y, j = X; if (i >= n || j >= n || j < i) return;
        float sum = 0;
        for (int k = 0; k < n; k++) sum += data[k*n+i] * data[k*n+j];
        cov[i*n+j] = cov[j*n+i] = sum / (n - 1);""",
    )
    first = means((n,), n, data, mean), centre((n, n), n, mean, data)
    return Ways(steps(cov, *first, products((n, n), n, data, cov)), lambda: torch.cov(data.T))


@loop
def jacobi2d(n: int) -> Ways:
    a, b, size = noise(1, n, n), noise(2, n, n), (n - 2,) * 2
    sweep = kernel(
        "int n, const float* a, float* b",
        """int i = Y + 1, j = X + 1, p = i*n+j; if (i >= n-1 || j >= n-1) return;
        b[p] = 0.2f * (a[p] + a[p-1] + a[p+1] + a[p+n] + a[p-n]);""",
    )
    return Ways(steps(a, *[sweep(size, n, a, b), sweep(size, n, b, a)] * 20))


@loop
def heat3d(n: int) -> Ways:
    a, b, size = noise(1, n, n, n), noise(2, n, n, n), (n - 2,) * 3
    sweep = kernel(
        "int n, const float* a, float* b",
        """int i = Z + 1, j = Y + 1, k = X + 1, p = (i*n+j)*n+k; if (j >= n-1 || k >= n-1) return;
        b[p] = 0.125f * (a[p+n*n] - 2 * a[p] + a[p-n*n]) + 0.125f * (a[p+n] - 2 * a[p] + a[p-n])
             + 0.125f * (a[p+1] - 2 * a[p] + a[p-1]) + a[p];""",
    )
    return Ways(steps(a, *[sweep(size, n, a, b), sweep(size, n, b, a)] * 10))


@loop
def fdtd2d(n: int) -> Ways:
    hz, ex, ey = (noise(seed, n, n) for seed in (1, 2, 3))
    step_ey = kernel(
        "int n, float source, const float* hz, float* ey",
        """int i = Y, j = X, p = i*n+j; if (i >= n || j >= n) return;
        if (i == 0) ey[p] = source; else ey[p] -= 0.5f * (hz[p] - hz[p-n]);""",
    )
    step_ex = kernel(
        "int n, const float* hz, float* ex",
        "int i = Y, j = X + 1, p = i*n+j; if (i < n && j < n) ex[p] -= 0.5f * (hz[p] - hz[p-1]);",
    )
    step_hz = kernel(
        "int n, const float* ex, const float* ey, float* hz",
        """int i = Y, j = X, p = i*n+j; if (i >= n-1 || j >= n-1) return;
        hz[p] -= 0.7f * (ex[p+1] - ex[p] + ey[p+n] - ey[p]);""",
    )
    rest = step_ex((n - 1, n), n, hz, ex), step_hz((n - 1, n - 1), n, ex, ey, hz)
    launches = [it for t in range(20) for it in (step_ey((n, n), n, t, hz, ey), *rest)]
    return Ways(steps(hz, *launches))


@loop
def floyd(n: int) -> Ways:
    weights, d = noise(1, n, n, low=0.0), zeros(n, n)
    copy = kernel("int n, const float* from, float* to", "int i = X; if (i < n) to[i] = from[i];")
    relax = kernel(
        "int n, int k, float* d",
        """int i = Y, j = X; if (i >= n || j >= n) return;
        float via = d[i*n+k] + d[k*n+j];
        if (via < d[i*n+j]) d[i*n+j] = via;""",
    )
    relaxations = [relax((n, n), n, k, d) for k in range(n)]
    return Ways(steps(d, copy((n * n,), n * n, weights, d), *relaxations))
