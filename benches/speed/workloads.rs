//! The plain loops that are timed. Most come with one element in plain Rust, which results are
//! verified against.

use gpu_runtime::prelude::*;
use rayon::prelude::*;

pub const BINS: usize = 256;
pub const TILE: usize = 16;

/// Numbers from 0 up to 1. The CUDA baselines make the same ones.
pub fn numbers(len: usize, seed: u32) -> Vec<f32> {
    let number = |at: usize| {
        let mixed = (at as u32).wrapping_add(seed).wrapping_mul(0x9E37_79B1);
        ((mixed ^ (mixed >> 15)).wrapping_mul(0x85EB_CA77) >> 8) as f32 / 16_777_216.0
    };
    (0..len).into_par_iter().map(number).collect()
}

#[kernel]
pub fn saxpy(a: f32, x: &[f32], y: &mut [f32]) {
    #[parallel]
    for i in 0..y.len() {
        y[i] += a * x[i];
    }
}

#[kernel]
pub fn sum(x: &[f32], #[reduce(add)] total: &mut f32) {
    #[parallel]
    for i in 0..x.len() {
        *total += x[i];
    }
}

pub fn exact_sum(x: &[f32]) -> f32 {
    x.par_iter().map(|value| f64::from(*value)).sum::<f64>() as f32
}

#[kernel]
pub fn histogram(x: &[f32], #[reduce(add)] bins: &mut [u32]) {
    #[parallel]
    for i in 0..x.len() {
        bins[(x[i] * 256.0) as usize] += 1;
    }
}

#[kernel]
pub fn matmul(a: &[f32], b: &[f32], n: usize, product: &mut [f32]) {
    #[parallel]
    for row in 0..n {
        #[parallel]
        for column in 0..n {
            let mut sum = 0.0;
            for k in 0..n {
                sum += a[row * n + k] * b[k * n + column];
            }
            product[row * n + column] = sum;
        }
    }
}

#[kernel]
pub fn tiled_matmul(a: &[f32], b: &[f32], n: usize, product: &mut [f32]) {
    #[local]
    let mut a_tile = [0.0f32; TILE * TILE];
    #[local]
    let mut b_tile = [0.0f32; TILE * TILE];
    let (column, row, x, y) = (global_id(0), global_id(1), local_id(0), local_id(1));
    let mut sum = 0.0;
    for start in (0..n).step_by(TILE) {
        a_tile[y * TILE + x] = a[row * n + start + x];
        b_tile[y * TILE + x] = b[(start + y) * n + column];
        barrier();
        for k in 0..TILE {
            sum += a_tile[y * TILE + k] * b_tile[k * TILE + x];
        }
        barrier();
    }
    product[row * n + column] = sum;
}

pub fn product_at(a: &[f32], b: &[f32], n: usize, at: usize) -> f32 {
    let (row, column) = (at / n, at % n);
    (0..n).fold(0.0, |sum, k| sum + a[row * n + k] * b[k * n + column])
}

#[kernel]
pub fn blur(
    image: &[f32],
    filter: &[f32],
    width: i32,
    height: i32,
    side: i32,
    blurred: &mut [f32],
) {
    #[parallel]
    for row in 0..height {
        #[parallel]
        for column in 0..width {
            let mut sum = 0.0;
            for down in -side / 2..=side / 2 {
                for right in -side / 2..=side / 2 {
                    let y = (row + down).max(0).min(height - 1);
                    let x = (column + right).max(0).min(width - 1);
                    let weight = filter[((down + side / 2) * side + right + side / 2) as usize];
                    sum += image[(y * width + x) as usize] * weight;
                }
            }
            blurred[(row * width + column) as usize] = sum;
        }
    }
}

pub fn blurred_at(
    image: &[f32],
    filter: &[f32],
    [width, height, side]: [i32; 3],
    at: usize,
) -> f32 {
    let (row, column, mut sum) = (at as i32 / width, at as i32 % width, 0.0);
    for down in -side / 2..=side / 2 {
        for right in -side / 2..=side / 2 {
            let y = (row + down).max(0).min(height - 1);
            let x = (column + right).max(0).min(width - 1);
            let weight = filter[((down + side / 2) * side + right + side / 2) as usize];
            sum += image[(y * width + x) as usize] * weight;
        }
    }
    sum
}

macro_rules! nbody {
    ($(#[$kernel:meta] $name:ident)*) => {$(
        #[$kernel]
        pub fn $name(positions: &[f32], forces: &mut [f32]) {
            let bodies = positions.len() / 3;
            #[parallel]
            for i in 0..bodies {
                let (x, y, z) = (positions[3 * i], positions[3 * i + 1], positions[3 * i + 2]);
                let (mut fx, mut fy, mut fz) = (0.0, 0.0, 0.0);
                for j in 0..bodies {
                    let dx = positions[3 * j] - x;
                    let dy = positions[3 * j + 1] - y;
                    let dz = positions[3 * j + 2] - z;
                    let inverse = 1.0 / (dx * dx + dy * dy + dz * dz + 0.01).sqrt();
                    let pull = inverse * inverse * inverse;
                    fx += dx * pull;
                    fy += dy * pull;
                    fz += dz * pull;
                }
                forces[3 * i] = fx;
                forces[3 * i + 1] = fy;
                forces[3 * i + 2] = fz;
            }
        }
    )*};
}

nbody!(#[kernel] nbody #[kernel(fast_math)] fast_nbody);

pub fn force_on(positions: &[f32], body: usize) -> [f32; 3] {
    let own = &positions[3 * body..3 * body + 3];
    positions.chunks_exact(3).fold([0.0; 3], |[fx, fy, fz], other| {
        let (dx, dy, dz) = (other[0] - own[0], other[1] - own[1], other[2] - own[2]);
        let inverse = 1.0 / (dx * dx + dy * dy + dz * dz + 0.01).sqrt();
        let pull = inverse * inverse * inverse;
        [fx + dx * pull, fy + dy * pull, fz + dz * pull]
    })
}

#[kernel]
pub fn primes(is_prime: &mut [f32]) {
    #[parallel]
    for i in 0..is_prime.len() {
        let number = i as i32 + 2;
        let mut prime = 1.0;
        for divisor in 2..number {
            if number % divisor == 0 {
                prime = 0.0;
            }
        }
        is_prime[i] = prime;
    }
}

pub fn primality_at(at: usize) -> f32 {
    let number = at as i32 + 2;
    (2..number).fold(1.0, |prime, divisor| if number % divisor == 0 { 0.0 } else { prime })
}

#[kernel]
pub fn stencil(grid: &[f32], width: usize, height: usize, next: &mut [f32]) {
    #[parallel]
    for y in 1..height - 1 {
        #[parallel]
        for x in 1..width - 1 {
            let at = y * width + x;
            next[at] = 0.25 * (grid[at - width] + grid[at - 1] + grid[at + 1] + grid[at + width]);
        }
    }
}

pub fn stencil_at(grid: &[f32], width: usize, at: usize) -> f32 {
    let is_inside =
        at >= width && at + width < grid.len() && (1..width - 1).contains(&(at % width));
    if is_inside {
        0.25 * (grid[at - width] + grid[at - 1] + grid[at + 1] + grid[at + width])
    } else {
        0.0
    }
}

#[kernel]
pub fn fir(signal: &[f32], taps: &[f32], filtered: &mut [f32]) {
    #[parallel]
    for i in 0..filtered.len() {
        let mut sum = 0.0;
        for k in 0..taps.len() {
            sum += signal[i + k] * taps[k];
        }
        filtered[i] = sum;
    }
}

pub fn filtered_at(signal: &[f32], taps: &[f32], at: usize) -> f32 {
    signal[at..].iter().zip(taps).fold(0.0, |sum, (value, tap)| sum + value * tap)
}
