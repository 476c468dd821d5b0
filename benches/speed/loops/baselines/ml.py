"""The loops of ml.rs in CUDA, and as library calls."""

import torch
import torch.nn.functional as F

from harness import COLUMN_SUM, Ways, kernel, loop, noise, steps, zeros


@loop
def softmax(n: int, m: int = 1024) -> Ways:
    x, y = 8 * noise(1, n, m), zeros(n, m)
    by_row = kernel(
        "int n, int m, const float* x, float* y",
        """int i = X; if (i >= n) return;
        float top = -INF, sum = 0;
        for (int j = 0; j < m; j++) top = fmaxf(top, x[i*m+j]);
        for (int j = 0; j < m; j++) { float e = expf(x[i*m+j] - top); y[i*m+j] = e; sum += e; }
        for (int j = 0; j < m; j++) y[i*m+j] /= sum;""",
    )
    return Ways(steps(y, by_row((n,), n, m, x, y)), lambda: x.softmax(1))


@loop
def layernorm(n: int, m: int = 768) -> Ways:
    x, gain, bias, y = noise(1, n, m), noise(2, m, low=0.5), noise(3, m), zeros(n, m)
    by_row = kernel(
        "int n, int m, const float* x, const float* gain, const float* bias, float* y",
        """int i = X; if (i >= n) return;
        float mean = 0, var = 0;
        for (int j = 0; j < m; j++) mean += x[i*m+j];
        mean /= m;
        for (int j = 0; j < m; j++) { float d = x[i*m+j] - mean; var += d * d; }
        float scale = 1 / sqrtf(var / m + 1e-5f);
        for (int j = 0; j < m; j++) y[i*m+j] = (x[i*m+j] - mean) * scale * gain[j] + bias[j];""",
    )
    return Ways(steps(y, by_row((n,), n, m, x, gain, bias, y)), lambda: F.layer_norm(x, (m,), gain, bias))


@loop
def linear(n: int, batch: int = 256) -> Ways:
    x, w, bias, y = noise(1, batch, n), noise(2, n, n), noise(3, n), zeros(batch, n)
    layer = kernel(
        "int batch, int n, const float* x, const float* w, const float* bias, float* y",
        """int i = Y, j = X; if (i >= batch || j >= n) return;
        float sum = bias[j];
        for (int k = 0; k < n; k++) sum += x[i*n+k] * w[j*n+k];
        y[i*n+j] = sum;""",
    )
    return Ways(steps(y, layer((n, batch), batch, n, x, w, bias, y)), lambda: F.linear(x, w, bias))


@loop
def matvec(n: int) -> Ways:
    a, x, y = noise(1, n, n), noise(2, n), zeros(n)
    product = kernel(
        "int n, const float* a, const float* x, float* y",
        """int i = X; if (i >= n) return;
        float sum = 0;
        for (int j = 0; j < n; j++) sum += a[i*n+j] * x[j];
        y[i] = sum;""",
    )
    return Ways(steps(y, product((n,), n, a, x, y)), lambda: a @ x)


@loop
def bmm(n: int, batch: int = 64) -> Ways:
    a, b, c = noise(1, batch, n, n), noise(2, batch, n, n), zeros(batch, n, n)
    products = kernel(
        "int n, const float* a, const float* b, float* c",
        """int p = Z, i = Y, j = X; if (i >= n || j >= n) return;
        float sum = 0;
        for (int k = 0; k < n; k++) sum += a[(p*n+i)*n+k] * b[(p*n+k)*n+j];
        c[(p*n+i)*n+j] = sum;""",
    )
    return Ways(steps(c, products((n, n, batch), n, a, b, c)), lambda: torch.bmm(a, b))


@loop
def conv2d(batch: int, ch: int = 64, n: int = 56) -> Ways:
    src, w, out = noise(1, batch, ch, n, n), noise(2, ch, ch, 3, 3), zeros(batch, ch, n, n)
    direct = kernel(
        "int ch, int n, const float* src, const float* w, float* out",
        """int plane = Z, y = Y, x = X, b = plane / ch, co = plane % ch;
        if (y >= n || x >= n) return;
        float sum = 0;
        for (int ci = 0; ci < ch; ci++)
            for (int ky = 0; ky < 3; ky++)
                for (int kx = 0; kx < 3; kx++) {
                    int sy = y + ky, sx = x + kx;
                    if (sy >= 1 && sy <= n && sx >= 1 && sx <= n)
                        sum += src[((b*ch+ci)*n+sy-1)*n+sx-1] * w[((co*ch+ci)*3+ky)*3+kx];
                }
        out[(plane*n+y)*n+x] = sum;""",
    )
    plain = steps(out, direct((n, n, batch * ch), ch, n, src, w, out))
    return Ways(plain, lambda: F.conv2d(src, w, padding=1))


@loop
def transpose(n: int) -> Ways:
    a, b = noise(1, n, n), zeros(n, n)
    flip = kernel(
        "int n, const float* a, float* b",
        "int i = Y, j = X; if (i < n && j < n) b[i*n+j] = a[j*n+i];",
    )
    return Ways(steps(b, flip((n, n), n, a, b)), lambda: b.copy_(a.T))


@loop
def colsum(n: int) -> Ways:
    a, sums = noise(1, n, n), zeros(n)
    columns = kernel("int n, const float* a, float* sums", COLUMN_SUM + "sums[j] = sum;")
    return Ways(steps(sums, columns((n,), n, a, sums)), lambda: a.sum(0))
