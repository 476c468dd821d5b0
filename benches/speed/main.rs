//! Times our kernels beside hand-written OpenCL, CUDA and rayon, and prints the ratios.
//!
//! `cargo bench` runs everything, and `cargo bench -- matmul blur` only the rows with those words.
//! Every result that is timed is also verified, against the same loop in plain Rust.

mod cuda;
#[cfg(feature = "timely")]
mod dataflow;
mod large;
mod on_opencl;
mod on_threads;
mod overheads;
mod soak;
mod table;
mod workloads;

use gpu_runtime::prelude::*;
use table::Table;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

fn main() -> Outcome {
    let table =
        &mut Table::new(std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect());
    let device = Device::preferred()?;
    println!("host: {} threads", rayon::current_num_threads());
    if device.is_opencl() {
        table.section(&format!("{device}, {}", device.driver()), device.kind() == DeviceKind::Gpu);
        on_opencl::run(table, &device)?;
        overheads::run(table, &device)?;
        large::run(table, &device)?;
        soak::run(table, &device)?;
        #[cfg(feature = "timely")]
        dataflow::run(table, &device)?;
    }
    table.section("threads", true);
    on_threads::run(table)
}
