//! 24 ordinary loops, beside the same loops in CUDA and rayon, and beside the vendor's libraries.
//!
//! They stand for loops that a user wrote, so their text and sizes are not to be changed for speed.

#![allow(clippy::needless_range_loop, reason = "the rayon loops mirror the kernels")]

pub mod bench;
pub mod data;
pub mod list;
pub mod ml;
pub mod others;
mod polybench;
pub mod python;
pub mod suite;

use crate::Outcome;
use crate::options::Options;
use crate::rayon_build::Build;
use crate::table::{Summary, Table};
use gpu_runtime::prelude::*;
use python::Way;
use suite::Suite;

const CUDA: &str = Way::Plain.column();
const LIBRARY: &str = Way::Library.column();

const SUITE: Suite = Suite {
    loops: &list::LOOPS,
    // CUDA contracts multiplies and adds, which moves the edge of the Mandelbrot set.
    tolerance: |name, _| if name == "mandelbrot" { 1e-4 } else { 1e-5 },
};

pub fn on_gpu(table: &mut Table, device: &Device, options: &Options) -> Outcome {
    table.summarise(Summary {
        mean: &[(CUDA, 3.0), (LIBRARY, 0.7)],
        worst: &[(CUDA, 0.85)],
        first: Some(600.0),
    });
    SUITE.run(table, device, options);
    table.note_mean_without(LIBRARY, &["transpose", "kmeans"]);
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
