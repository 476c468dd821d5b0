//! Loops after PolyBench's definitions. Each has its kernels, then the same loops in rayon.

use super::bench::{Bench, Measured};
use super::data::{noise, signed};
use crate::Outcome;
use crate::rayon_build::{Build, each, rows};
use gpu_runtime::prelude::*;
use std::hint::black_box;

pub fn gemm<T: Float>(bench: &Bench, n: usize) -> Outcome<Measured> {
    #[kernel]
    fn product<T: Float>(n: usize, alpha: T, beta: T, a: &[T], b: &[T], c: &mut [T]) {
        #[parallel]
        for i in 0..n {
            #[parallel]
            for j in 0..n {
                c[i * n + j] *= beta;
                for k in 0..n {
                    c[i * n + j] += alpha * a[i * n + k] * b[k * n + j];
                }
            }
        }
    }
    let [a, b, c] =
        [1, 2, 3].map(|seed| signed(seed, n * n).iter().map(|x| x.cast()).collect::<Vec<T>>());
    let (alpha, beta) = black_box((1.5f32.cast::<T>(), 0.75f32.cast::<T>()));
    let (a_buffer, b_buffer) = (bench.upload(&a)?, bench.upload(&b)?);
    bench.measure(
        [c],
        |[c], submit| submit(product(n, alpha, beta, &a_buffer, &b_buffer, c)),
        |[c], build| {
            rows!(build, c, n, |i, c| {
                for j in 0..n {
                    c[j] *= beta;
                    for k in 0..n {
                        c[j] += alpha * a[i * n + k] * b[k * n + j];
                    }
                }
            })
        },
    )
}

/// The whole square, so that a library's matmul does the same work.
pub fn syrk(bench: &Bench, n: usize) -> Outcome<Measured> {
    #[kernel]
    fn update(n: usize, alpha: f32, beta: f32, a: &[f32], c: &mut [f32]) {
        #[parallel]
        for i in 0..n {
            #[parallel]
            for j in 0..n {
                c[i * n + j] *= beta;
                for k in 0..n {
                    c[i * n + j] += alpha * a[i * n + k] * a[j * n + k];
                }
            }
        }
    }
    let (a, (alpha, beta)) = (signed(1, n * n), black_box((1.5, 0.75)));
    let a_buffer = bench.upload(&a)?;
    bench.measure(
        [signed(2, n * n)],
        |[c], submit| submit(update(n, alpha, beta, &a_buffer, c)),
        |[c], build| {
            rows!(build, c, n, |i, c| {
                for j in 0..n {
                    c[j] *= beta;
                    for k in 0..n {
                        c[j] += alpha * a[i * n + k] * a[j * n + k];
                    }
                }
            })
        },
    )
}

pub fn atax(bench: &Bench, n: usize) -> Outcome<Measured> {
    #[kernel]
    fn forward(n: usize, a: &[f32], x: &[f32], tmp: &mut [f32]) {
        #[parallel]
        for i in 0..n {
            tmp[i] = 0.0;
            for j in 0..n {
                tmp[i] += a[i * n + j] * x[j];
            }
        }
    }
    #[kernel]
    fn back(n: usize, a: &[f32], tmp: &[f32], y: &mut [f32]) {
        #[parallel]
        for j in 0..n {
            y[j] = 0.0;
            for i in 0..n {
                y[j] += a[i * n + j] * tmp[i];
            }
        }
    }
    let (a, x) = (signed(1, n * n), signed(2, n));
    let (a_buffer, x_buffer) = (bench.upload(&a)?, bench.upload(&x)?);
    bench.measure(
        [vec![0.0; n], vec![0.0; n]],
        |[y, tmp], submit| {
            submit(forward(n, &a_buffer, &x_buffer, tmp))?;
            submit(back(n, &a_buffer, &*tmp, y))
        },
        |[y, tmp], build| {
            each!(build, tmp, |i, tmp| *tmp = (0..n).map(|j| a[i * n + j] * x[j]).sum());
            each!(build, y, |j, y| *y = (0..n).map(|i| a[i * n + j] * tmp[i]).sum());
        },
    )
}

pub fn gesummv(bench: &Bench, n: usize) -> Outcome<Measured> {
    #[kernel]
    fn both(n: usize, alpha: f32, beta: f32, a: &[f32], b: &[f32], x: &[f32], y: &mut [f32]) {
        #[parallel]
        for i in 0..n {
            let (mut s, mut t) = (0.0, 0.0);
            for j in 0..n {
                s += a[i * n + j] * x[j];
                t += b[i * n + j] * x[j];
            }
            y[i] = alpha * s + beta * t;
        }
    }
    let (a, b, x) = (signed(1, n * n), signed(2, n * n), signed(3, n));
    let (a_buffer, b_buffer, x_buffer) = (bench.upload(&a)?, bench.upload(&b)?, bench.upload(&x)?);
    let (alpha, beta) = black_box((1.5, 0.75));
    bench.measure(
        [vec![0.0; n]],
        |[y], submit| submit(both(n, alpha, beta, &a_buffer, &b_buffer, &x_buffer, y)),
        |[y], build| {
            each!(build, y, |i, y| {
                let (mut s, mut t) = (0.0, 0.0);
                for j in 0..n {
                    s += a[i * n + j] * x[j];
                    t += b[i * n + j] * x[j];
                }
                *y = alpha * s + beta * t;
            })
        },
    )
}

/// Computes one triangle and mirrors it, as PolyBench does.
pub fn covariance(bench: &Bench, n: usize) -> Outcome<Measured> {
    #[kernel]
    fn means(n: usize, data: &[f32], mean: &mut [f32]) {
        #[parallel]
        for j in 0..n {
            let mut sum = 0.0;
            for i in 0..n {
                sum += data[i * n + j];
            }
            mean[j] = sum / n as f32;
        }
    }
    #[kernel]
    fn centre(n: usize, mean: &[f32], data: &mut [f32]) {
        #[parallel]
        for i in 0..n {
            #[parallel]
            for j in 0..n {
                data[i * n + j] -= mean[j];
            }
        }
    }
    #[kernel]
    fn products(n: usize, data: &[f32], cov: &mut [f32]) {
        #[parallel]
        for i in 0..n {
            #[parallel]
            for j in 0..n {
                if j >= i {
                    let mut sum = 0.0;
                    for k in 0..n {
                        sum += data[k * n + i] * data[k * n + j];
                    }
                    cov[i * n + j] = sum / (n - 1) as f32;
                    cov[j * n + i] = sum / (n - 1) as f32;
                }
            }
        }
    }
    bench.measure(
        [vec![0.0; n * n], noise(1, n * n, 0.0), vec![0.0; n]],
        |[cov, data, mean], submit| {
            submit(means(n, &*data, mean))?;
            submit(centre(n, &*mean, data))?;
            submit(products(n, &*data, cov))
        },
        |[cov, data, mean], build| {
            each!(build, mean, |j, mean| *mean =
                (0..n).map(|i| data[i * n + j]).sum::<f32>() / n as f32);
            rows!(build, data, n, |_, row| (0..n).for_each(|j| row[j] -= mean[j]));
            rows!(build, cov, n, |i, cov| {
                for j in i..n {
                    let sum: f32 = (0..n).map(|k| data[k * n + i] * data[k * n + j]).sum();
                    cov[j] = sum / (n - 1) as f32;
                }
            });
            (0..n).for_each(|i| (0..i).for_each(|j| cov[i * n + j] = cov[j * n + i]));
        },
    )
}

/// 20 steps of two sweeps.
pub fn jacobi2d(bench: &Bench, n: usize) -> Outcome<Measured> {
    #[kernel]
    fn sweep(n: usize, a: &[f32], b: &mut [f32]) {
        #[parallel]
        for i in 1..n - 1 {
            #[parallel]
            for j in 1..n - 1 {
                let p = i * n + j;
                b[p] = 0.2 * (a[p] + a[p - 1] + a[p + 1] + a[p + n] + a[p - n]);
            }
        }
    }
    let in_rayon = |build: Build, a: &[f32], b: &mut [f32]| {
        rows!(build, &mut b[n..(n - 1) * n], n, |i, b| {
            for j in 1..n - 1 {
                let p = (i + 1) * n + j;
                b[j] = 0.2 * (a[p] + a[p - 1] + a[p + 1] + a[p + n] + a[p - n]);
            }
        })
    };
    bench.measure(
        [signed(1, n * n), signed(2, n * n)],
        |[a, b], submit| {
            (0..20).try_for_each(|_| {
                submit(sweep(n, &*a, b))?;
                submit(sweep(n, &*b, a))
            })
        },
        |[a, b], build| {
            for _ in 0..20 {
                in_rayon(build, a, b);
                in_rayon(build, b, a);
            }
        },
    )
}

/// 10 steps of two sweeps.
pub fn heat3d(bench: &Bench, n: usize) -> Outcome<Measured> {
    #[kernel]
    fn sweep(n: usize, a: &[f32], b: &mut [f32]) {
        #[parallel]
        for i in 1..n - 1 {
            #[parallel]
            for j in 1..n - 1 {
                #[parallel]
                for k in 1..n - 1 {
                    let p = (i * n + j) * n + k;
                    b[p] = 0.125 * (a[p + n * n] - 2.0 * a[p] + a[p - n * n])
                        + 0.125 * (a[p + n] - 2.0 * a[p] + a[p - n])
                        + 0.125 * (a[p + 1] - 2.0 * a[p] + a[p - 1])
                        + a[p];
                }
            }
        }
    }
    let in_rayon = |build: Build, a: &[f32], b: &mut [f32]| {
        rows!(build, &mut b[n * n..(n - 1) * n * n], n * n, |i, b| {
            for j in 1..n - 1 {
                for k in 1..n - 1 {
                    let p = ((i + 1) * n + j) * n + k;
                    b[j * n + k] = 0.125 * (a[p + n * n] - 2.0 * a[p] + a[p - n * n])
                        + 0.125 * (a[p + n] - 2.0 * a[p] + a[p - n])
                        + 0.125 * (a[p + 1] - 2.0 * a[p] + a[p - 1])
                        + a[p];
                }
            }
        })
    };
    bench.measure(
        [signed(1, n * n * n), signed(2, n * n * n)],
        |[a, b], submit| {
            (0..10).try_for_each(|_| {
                submit(sweep(n, &*a, b))?;
                submit(sweep(n, &*b, a))
            })
        },
        |[a, b], build| {
            for _ in 0..10 {
                in_rayon(build, a, b);
                in_rayon(build, b, a);
            }
        },
    )
}

/// 20 steps of three sweeps.
pub fn fdtd2d(bench: &Bench, n: usize) -> Outcome<Measured> {
    #[kernel]
    fn step_ey(n: usize, source: f32, hz: &[f32], ey: &mut [f32]) {
        #[parallel]
        for i in 0..n {
            #[parallel]
            for j in 0..n {
                if i == 0 {
                    ey[i * n + j] = source;
                } else {
                    ey[i * n + j] -= 0.5 * (hz[i * n + j] - hz[(i - 1) * n + j]);
                }
            }
        }
    }
    #[kernel]
    fn step_ex(n: usize, hz: &[f32], ex: &mut [f32]) {
        #[parallel]
        for i in 0..n {
            #[parallel]
            for j in 1..n {
                ex[i * n + j] -= 0.5 * (hz[i * n + j] - hz[i * n + j - 1]);
            }
        }
    }
    #[kernel]
    fn step_hz(n: usize, ex: &[f32], ey: &[f32], hz: &mut [f32]) {
        #[parallel]
        for i in 0..n - 1 {
            #[parallel]
            for j in 0..n - 1 {
                let p = i * n + j;
                hz[p] -= 0.7 * (ex[p + 1] - ex[p] + ey[p + n] - ey[p]);
            }
        }
    }
    bench.measure(
        [1, 2, 3].map(|seed| signed(seed, n * n)),
        |[hz, ex, ey], submit| {
            (0..20).try_for_each(|t| {
                submit(step_ey(n, t as f32, &*hz, ey))?;
                submit(step_ex(n, &*hz, ex))?;
                submit(step_hz(n, &*ex, &*ey, hz))
            })
        },
        |[hz, ex, ey], build| {
            for t in 0..20 {
                rows!(build, ey, n, |i, ey| match i {
                    0 => ey.fill(t as f32),
                    _ => (0..n).for_each(|j| ey[j] -= 0.5 * (hz[i * n + j] - hz[(i - 1) * n + j])),
                });
                rows!(build, ex, n, |i, ex| {
                    (1..n).for_each(|j| ex[j] -= 0.5 * (hz[i * n + j] - hz[i * n + j - 1]))
                });
                rows!(build, &mut hz[..(n - 1) * n], n, |i, hz| {
                    for j in 0..n - 1 {
                        let p = i * n + j;
                        hz[j] -= 0.7 * (ex[p + 1] - ex[p] + ey[p + n] - ey[p]);
                    }
                });
            }
        },
    )
}

/// A copy of the weights, then `n` launches. Step `k` never writes row or column `k`.
pub fn floyd(bench: &Bench, n: usize) -> Outcome<Measured> {
    #[kernel]
    fn copy(from: &[f32], to: &mut [f32]) {
        #[parallel]
        for i in 0..to.len() {
            to[i] = from[i];
        }
    }
    // Row and column `k` are read by all, and change only if a cycle is negative. The baseline relies on
    // that too. The section on races shows what it costs to check.
    #[kernel(allow_races)]
    fn relax(n: usize, k: usize, d: &mut [f32]) {
        #[parallel]
        for i in 0..n {
            #[parallel]
            for j in 0..n {
                let via = d[i * n + k] + d[k * n + j];
                if via < d[i * n + j] {
                    d[i * n + j] = via;
                }
            }
        }
    }
    let weights = noise(1, n * n, 0.0);
    let weights_buffer = bench.upload(&weights)?;
    bench.measure(
        [vec![0.0; n * n]],
        |[d], submit| {
            submit(copy(&weights_buffer, d))?;
            (0..n).try_for_each(|k| submit(relax(n, k, d)))
        },
        |[d], build| {
            d.copy_from_slice(&weights);
            for k in 0..n {
                let through = d[k * n..][..n].to_vec();
                rows!(build, d, n, |_, d| {
                    for j in 0..n {
                        let via = d[k] + through[j];
                        if via < d[j] {
                            d[j] = via;
                        }
                    }
                });
            }
        },
    )
}
