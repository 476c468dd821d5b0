//! The loops and their sizes.

use super::bench::{Bench, Measured};
use super::{ml, others, polybench};
use crate::Outcome;

/// Its name, its code, and its `n` on a GPU, on threads, and on any other OpenCL device.
pub type Loop = (&'static str, fn(&Bench, usize) -> Outcome<Measured>, [usize; 3]);

pub const LOOPS: [Loop; 24] = [
    ("gemm", polybench::gemm::<f32>, [2000, 400, 70]),
    ("gemm_f64", polybench::gemm::<f64>, [2000, 400, 70]),
    ("syrk", polybench::syrk, [1500, 400, 70]),
    ("atax", polybench::atax, [8000, 2000, 300]),
    ("gesummv", polybench::gesummv, [8000, 2000, 300]),
    ("covariance", polybench::covariance, [2000, 400, 70]),
    ("jacobi2d", polybench::jacobi2d, [4000, 800, 70]),
    ("heat3d", polybench::heat3d, [256, 80, 20]),
    ("fdtd2d", polybench::fdtd2d, [4000, 700, 70]),
    ("floyd", polybench::floyd, [2000, 400, 70]),
    ("softmax", ml::softmax, [32768, 2048, 70]),
    ("layernorm", ml::layernorm, [32768, 4096, 70]),
    ("linear", ml::linear, [4096, 512, 70]),
    ("matvec", ml::matvec, [4096, 4096, 300]),
    ("bmm", ml::bmm, [256, 96, 20]),
    ("conv2d", ml::conv2d, [32, 1, 1]),
    ("transpose", ml::transpose, [8000, 2000, 300]),
    ("colsum", ml::colsum, [8000, 2000, 300]),
    ("kmeans", others::kmeans, [1_000_000, 30_000, 1000]),
    ("spmv", others::spmv, [1_000_000, 200_000, 1000]),
    ("grey", others::grey, [64_000_000, 8_000_000, 10_000]),
    ("life", others::life, [8000, 1000, 70]),
    ("blackscholes", others::blackscholes, [32_000_000, 500_000, 10_000]),
    ("mandelbrot", others::mandelbrot, [4096, 512, 70]),
];
