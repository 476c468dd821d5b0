//! 16 workloads from applications, beside the same loops in CUDA, the libraries and `torch.compile`.
//!
//! They stand for code that a user wrote, so their text and sizes are not to be changed for speed.

mod assorted;
pub mod data;
mod inference;
mod irregular;
mod list;
mod pipelines;

use crate::Outcome;
use crate::loops::python::Way;
use crate::loops::suite::Suite;
use crate::options::Options;
use crate::table::{Summary, Table};
use gpu_runtime::prelude::*;

fn tolerance(name: &str, way: Way) -> f64 {
    match (name, way) {
        // These round their activations to 16 bits, or draw other random numbers.
        ("q4_matvec" | "swiglu", Way::Library)
        | ("attn_decode" | "monte_carlo", Way::Library | Way::Compiled) => 1e-2,
        // CUDA adds a hundred thousand parts to one `f32`.
        ("chain", Way::Plain) => 1e-3,
        _ => 1e-4,
    }
}

pub fn run(table: &mut Table, device: &Device, options: &Options) -> Outcome {
    if crate::has_driver(device) {
        table.summarise(Summary::default());
    }
    // Some of the plain Rust is sequential, or another algorithm, so it is no baseline.
    Suite { loops: &list::WORKLOADS, tolerance, times_rayon: false }.run(table, device, options);
    Ok(())
}
