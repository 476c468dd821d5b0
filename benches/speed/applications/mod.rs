//! 16 workloads from applications, beside the same loops in CUDA, the libraries and `torch.compile`.
//!
//! They stand for code that a user wrote, so their text and sizes are not to be changed for speed.

pub mod assorted;
pub mod data;
pub mod inference;
mod irregular;
mod list;
pub mod pipelines;

use crate::Outcome;
use crate::loops::python::Way;
use crate::loops::suite::Suite;
use crate::options::Options;
use crate::rayon_build::Build;
use crate::table::{Summary, Table};
use gpu_runtime::prelude::*;

pub fn tolerance(name: &str, way: Way) -> f64 {
    match (name, way) {
        // These round their activations to 16 bits, or draw other random numbers.
        ("q4_matvec" | "swiglu", Way::Library)
        | ("attn_decode" | "monte_carlo", Way::Library | Way::Compiled) => 1e-2,
        // CUDA adds a hundred thousand parts to one `f32`.
        ("chain", Way::Plain) => 1e-3,
        _ => 1e-4,
    }
}

/// On threads no row is to be far behind rayon.
pub fn summary(device: &Device) -> Summary {
    let worst: &[_] =
        if crate::has_driver(device) { &[] } else { &[(Build::DEFAULT_COLUMN, 0.85)] };
    Summary { worst, ..Summary::default() }
}

pub fn run(table: &mut Table, device: &Device, options: &Options) -> Outcome {
    table.summarise(summary(device));
    Suite { loops: &list::WORKLOADS, tolerance }.run(table, device, options);
    Ok(())
}
