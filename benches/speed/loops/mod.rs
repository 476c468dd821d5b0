//! 24 ordinary loops, beside the same loops in CUDA and rayon, and beside the vendor's libraries.
//!
//! They stand for loops that a user wrote, so their text and sizes are not to be changed for speed.

#![allow(clippy::needless_range_loop, reason = "the rayon loops mirror the kernels")]

pub mod bench;
pub mod data;
pub mod ml;
pub mod others;
mod polybench;
pub mod python;
pub mod suite;

use crate::options::Options;
use crate::rayon_build::Build;
use crate::table::{Summary, Table};
use crate::{Outcome, chart};
use gpu_runtime::prelude::*;
use python::Way;
use suite::{Loop, Suite};

const CUDA: &str = Way::Plain.column();
const LIBRARY: &str = Way::Library.column();

const LOOPS: [Loop; 24] = [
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

const SUITE: Suite = Suite {
    loops: &LOOPS,
    // CUDA fuses multiplies and adds, which moves the edge of the Mandelbrot set.
    tolerance: |name, _| if name == "mandelbrot" { 1e-4 } else { 1e-5 },
    times_rayon: true,
};

pub fn on_gpu(table: &mut Table, device: &Device, options: &Options) -> Outcome {
    table.summarise(Summary {
        mean: &[(CUDA, 3.0), (LIBRARY, 0.7)],
        worst: &[(CUDA, 0.85)],
        first: Some(600.0),
    });
    SUITE.run(table, device, options);
    if let Some(path) = options.chart.as_ref().filter(|_| !table.is_empty()) {
        let panels = [(CUDA, "The plain loop in CUDA"), (LIBRARY, "The vendor's library")];
        std::fs::write(path, chart::draw(table, device.name(), panels)?)?;
    }
    Ok(())
}

pub fn on_threads(table: &mut Table, device: &Device, options: &Options) -> Outcome {
    table.summarise(Summary {
        mean: &[(Build::DEFAULT_COLUMN, 2.2)],
        worst: &[(Build::DEFAULT_COLUMN, 0.9)],
        first: None,
    });
    SUITE.run(table, device, options);
    Ok(())
}
