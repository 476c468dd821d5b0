//! Loops of the 24's families, with other operators, layouts, types and styles. Each takes three
//! sizes, two inputs and an output.

use gpu_runtime::prelude::*;

#[kernel]
pub fn min_plus(m: usize, n: usize, k: usize, a: &[f32], b: &[f32], out: &mut [f32]) {
    #[parallel]
    for i in 0..m {
        #[parallel]
        for j in 0..n {
            out[i * n + j] = f32::INFINITY;
            for l in 0..k {
                let via = a[i * k + l] + b[l * n + j];
                if via < out[i * n + j] {
                    out[i * n + j] = via;
                }
            }
        }
    }
}

#[kernel]
pub fn byte_product(m: usize, n: usize, k: usize, a: &[i8], b: &[i8], out: &mut [i32]) {
    #[parallel]
    for at in 0..m * n {
        let (i, j) = (at / n, at % n);
        let mut sum = 0;
        for l in 0..k {
            sum += a[i * k + l] as i32 * b[j * k + l] as i32;
        }
        out[at] = sum;
    }
}

#[device]
fn city_blocks(a: &[f64], b: &[f64], from: usize, to: usize, k: usize) -> f64 {
    let mut sum = 0.0;
    for l in 0..k {
        sum += (a[from + l] - b[to + l]).abs();
    }
    sum
}

#[kernel]
pub fn distances(m: usize, n: usize, k: usize, a: &[f64], b: &[f64], out: &mut [f64]) {
    let (j, i) = (global_id(0), global_id(1));
    if i >= m || j >= n {
        return;
    }
    out[i * n + j] = city_blocks(a, b, i * k, j * k, k);
}

#[kernel]
pub fn column_major(m: usize, n: usize, k: usize, a: &[f32], b: &[f32], out: &mut [f32]) {
    #[parallel]
    for i in 0..m {
        #[parallel]
        for j in 0..n {
            let mut sum = 0.0;
            for l in 0..k {
                sum += a[l * m + i] * b[j * k + l];
            }
            out[j * m + i] = sum.max(0.0);
        }
    }
}

#[kernel]
pub fn triangular(m: usize, n: usize, k: usize, a: &[f32], b: &[f32], out: &mut [f32]) {
    #[parallel]
    for i in 0..m {
        #[parallel]
        for j in 0..n {
            let mut sum = 0.0;
            for l in 0..=i {
                sum += a[i * k + l] * b[l * n + j];
            }
            out[i * n + j] = sum;
        }
    }
}

/// `m` signals of `n` samples and `k` channels, last; five taps, to as many channels.
#[kernel]
pub fn channels_last(m: usize, n: usize, k: usize, a: &[f32], b: &[f32], out: &mut [f32]) {
    #[parallel]
    for signal in 0..m {
        #[parallel]
        for x in 0..n - 4 {
            #[parallel]
            for to in 0..k {
                let mut sum = 0.0;
                for tap in 0..5 {
                    for from in 0..k {
                        sum += a[(signal * n + x + tap) * k + from] * b[(tap * k + from) * k + to];
                    }
                }
                out[(signal * n + x) * k + to] = sum;
            }
        }
    }
}

#[kernel]
pub fn dilate(m: usize, n: usize, k: usize, a: &[u8], b: &[u8], out: &mut [u8]) {
    #[parallel]
    for y in 0..m {
        #[parallel]
        for x in 0..n {
            let mut top = 0;
            for dy in 0..k {
                for dx in 0..k {
                    if y + dy < m && x + dx < n {
                        top = top.max(a[(y + dy) * n + x + dx] & b[dy * k + dx]);
                    }
                }
            }
            out[y * n + x] = top;
        }
    }
}

#[kernel]
pub fn nearest(m: usize, n: usize, k: usize, a: &[f32], b: &[f32], out: &mut [u32]) {
    #[parallel]
    for i in 0..m {
        let (mut best, mut most) = (0, f32::NEG_INFINITY);
        for j in 0..n {
            let mut score = 0.0;
            for l in 0..k {
                score += a[i * k + l] * b[j * k + l];
            }
            if score > most {
                (best, most) = (j, score);
            }
        }
        out[i] = best as u32;
    }
}

#[kernel]
pub fn rms_norm(m: usize, n: usize, _k: usize, a: &[f64], b: &[f64], out: &mut [f64]) {
    #[parallel]
    for i in 0..m {
        let mut sum = 0.0;
        for j in 0..n {
            sum += a[i * n + j] * a[i * n + j];
        }
        let scale = 1.0 / (sum / n as f64).sqrt();
        for j in 0..n {
            out[i * n + j] = a[i * n + j] * scale * b[j];
        }
    }
}

#[kernel]
pub fn row_argmax(m: usize, n: usize, _k: usize, a: &[i16], b: &[i16], out: &mut [u32]) {
    #[parallel]
    for i in 0..m {
        let (mut best, mut most) = (0, i16::MIN);
        for j in 0..n {
            if a[i * n + j] ^ b[j] > most {
                most = a[i * n + j] ^ b[j];
                best = j;
            }
        }
        out[i] = best as u32;
    }
}

#[kernel]
pub fn running_sums(m: usize, n: usize, _k: usize, a: &[f32], b: &[f32], out: &mut [f32]) {
    #[parallel]
    for i in 0..m {
        let mut sum = b[i];
        for j in 0..n {
            sum += a[i * n + j];
            out[i * n + j] = sum;
        }
    }
}

#[kernel]
pub fn column_spread(m: usize, n: usize, _k: usize, a: &[f32], b: &[f32], out: &mut [f32]) {
    #[parallel]
    for j in 0..n {
        let (mut least, mut most) = (b[j], b[j]);
        for i in 0..m {
            least = least.min(a[i * n + j]);
            most = most.max(a[i * n + j]);
        }
        out[j] = most - least;
    }
}

#[kernel]
pub fn swap_axes(m: usize, n: usize, k: usize, a: &[u16], b: &[u16], out: &mut [u16]) {
    #[parallel]
    for i in 0..m {
        #[parallel]
        for j in 0..n {
            #[parallel]
            for l in 0..k {
                out[(i * k + l) * n + j] = a[(i * n + j) * k + l] ^ b[i];
            }
        }
    }
}

#[kernel]
pub fn reduced_rows(
    m: usize,
    n: usize,
    _k: usize,
    a: &[i32],
    b: &[i32],
    #[reduce(add)] out: &mut [i32],
) {
    #[parallel]
    for i in 0..m {
        #[parallel]
        for j in 0..n {
            out[i] += a[i * n + j] * b[j];
        }
    }
}

macro_rules! long_rows {
    ($(#[$kernel:meta] $name:ident)*) => {$(
        #[$kernel]
        pub fn $name(n: usize, a: &[f32], out: &mut [f32]) {
            #[parallel]
            for i in 0..out.len() {
                let mut sum = 0.0;
                for j in 0..n {
                    sum += a[i * n + j];
                }
                out[i] = sum;
            }
        }
    )*};
}

long_rows!(#[kernel] long_rows #[kernel(reorder)] reordered_rows);
