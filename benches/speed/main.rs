//! Times our kernels beside CUDA, the vendor's libraries, hand-written OpenCL and rayon, and
//! verifies what it times. The tables go to standard output, as docs/performance.md has them.

mod algorithms;
mod applications;
mod by_hand;
mod chart;
mod cuda;
#[cfg(feature = "timely")]
mod dataflow;
mod decode;
mod further;
mod helpers;
mod idioms;
mod large;
mod loops;
mod on_cuda;
mod on_opencl;
mod on_threads;
mod options;
mod overheads;
mod products;
mod races;
mod rayon_baselines;
mod rayon_build;
mod soak;
mod table;
mod timing;
mod twins;
mod vec3;
mod verify;
mod workloads;

use clap::Parser;
use gpu_runtime::prelude::*;
use options::Options;
use std::time::Instant;
use table::{Means, Table};

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// Its word on the command line, its title, and what fills its table.
type Section = (&'static str, &'static str, fn(&mut Table, &Device, &Options) -> Outcome);

const ON_OPENCL: [Section; 13] = [
    ("loops", "The 24 loops", loops::on_gpu),
    ("applications", "Applications", applications::run),
    ("further", "Further loops", |table, device, _| further::run(table, device)),
    ("hand", "Schedules by hand", |table, device, _| by_hand::run(table, device)),
    ("model", "A language model", decode::run),
    ("kernels", "More kernels", on_opencl::run),
    ("helpers", "Helpers", |table, device, _| helpers::run(table, device)),
    ("idioms", "Slices, iterators and structs", |table, device, _| idioms::run(table, device)),
    ("races", "Checking for races", |table, device, _| races::run(table, device)),
    ("algorithms", "Algorithms", algorithms::run),
    ("products", "Products with other bits", products::run),
    ("jobs", "Launches, copies and whole jobs", |table, device, _| jobs(table, device)),
    ("memory", "Memory", |table, device, _| soak::run(table, device)),
];

const ON_CUDA: [Section; 8] = [
    ("loops", "The 24 loops", loops::on_gpu),
    ("applications", "Applications", applications::run),
    ("further", "Further loops", |table, device, _| further::run(table, device)),
    ("model", "A language model", decode::run),
    ("races", "Checking for races", |table, device, _| races::run(table, device)),
    ("algorithms", "Algorithms", algorithms::run),
    ("products", "Products with other bits", products::run),
    ("jobs", "Launches", |table, device, _| on_cuda::run(table, device)),
];

const ON_THREADS: [Section; 7] = [
    ("loops", "The 24 loops", loops::on_threads),
    ("applications", "Applications", applications::run),
    ("kernels", "More kernels", |table, _, _| on_threads::run(table)),
    ("helpers", "Helpers", |table, device, _| helpers::run(table, device)),
    ("idioms", "Slices, iterators and structs", |table, device, _| idioms::run(table, device)),
    ("races", "Checking for races", |table, device, _| races::run(table, device)),
    ("algorithms", "Algorithms", algorithms::run),
];

/// The sections whose means are printed side by side, and whether the schedules were tuned on them.
const HEADLINES: [(&str, &str); 2] = [
    ("loops", "24 mostly dense loops, on which the schedules were tuned"),
    ("applications", "16 workloads from applications, on which nothing was tuned"),
];

fn has_driver(device: &Device) -> bool {
    device.is_opencl() || device.is_cuda()
}

fn jobs(table: &mut Table, device: &Device) -> Outcome {
    overheads::run(table, device)?;
    large::run(table, device)?;
    #[cfg(feature = "timely")]
    dataflow::run(table, device)?;
    Ok(())
}

fn main() -> Outcome {
    let (options, caches) = (Options::parse(), tempfile::tempdir()?);
    // Empty caches, ours and the drivers', so that first launches build and the tuner starts afresh.
    for variable in ["GPU_RUNTIME_CACHE", "CUDA_CACHE_PATH", "POCL_CACHE_DIR"] {
        // SAFETY: there is no other thread yet.
        unsafe { std::env::set_var(variable, caches.path().join(variable)) };
    }

    if options.chart.is_some() && !(options.wants_subject("loops") && options.wants_place("gpu")) {
        return Err("the chart is of the section `loops gpu`".into());
    }
    let mut sections = Vec::new();
    if options.wants_place("gpu") {
        let device = Device::preferred()?;
        if has_driver(&device) {
            open(&device)?;
            let all = if device.is_cuda() { &ON_CUDA[..] } else { &ON_OPENCL };
            sections.extend(all.iter().map(|section| (*section, device.clone())));
        } else {
            eprintln!("The GPU's sections are skipped: the preferred device is {device}.");
        }
    }
    if options.wants_place("threads") {
        sections.extend(ON_THREADS.map(|section| (section, Device::threads())));
    }

    let (mut has_rows, mut failures, mut headlines) = (false, 0, Vec::new());
    for ((word, title, fill), device) in sections {
        if !options.wants_subject(word) {
            continue;
        }
        let (mut table, start) = (Table::new(title, &device, options.row_words()), Instant::now());
        if let Err(error) = fill(&mut table, &device, &options) {
            table.fail(title, &*error);
        }
        if !table.is_empty() {
            println!("{table}");
            eprintln!("That took {:.0} s.\n", start.elapsed().as_secs_f64());
            has_rows = true;
        }
        failures += table.failures();
        let headline = HEADLINES.iter().find(|it| it.0 == word && has_driver(&device));
        headlines.extend(headline.map(|it| (it.1, table)));
    }
    if headlines.len() == HEADLINES.len() && options.row_words().is_empty() {
        print!("{}", Means(&headlines));
    }
    match (failures, has_rows) {
        (0, true) => Ok(()),
        (0, false) => Err("those words pick nothing; see --help".into()),
        _ => Err(format!("{failures} failed; see above").into()),
    }
}

/// Gets the device's connection and self-test out of the first kernel's time.
fn open(device: &Device) -> Outcome {
    let mut flag = [0u32];
    gpu!(|i| flag[i] = 1).over(1).on(device).run()?;
    Ok(())
}
