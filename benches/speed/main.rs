//! Times our kernels beside CUDA, the vendor's libraries, hand-written OpenCL and rayon, and
//! verifies what it times. benches/README.md has the commands and the method.

mod algorithms;
mod applications;
mod by_hand;
mod chart;
mod cuda;
mod decode;
mod further;
mod helpers;
mod idioms;
mod jobs;
mod kernels;
mod loops;
mod obstacles;
mod options;
mod pairs;
mod plans;
mod products;
mod races;
mod rayon_baselines;
mod rayon_build;
mod results;
mod sections;
mod soak;
mod table;
mod timing;
mod variations;
mod vec3;
mod verify;
mod workloads;

use clap::Parser;
use gpu_runtime::prelude::*;
use options::Options;
use results::Results;
use sections::{APPLICATIONS, LOOPS, ON_CUDA, ON_OPENCL, ON_THREADS, ON_VULKAN};
use std::time::Instant;
use table::{Means, Table};

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// The words of the sections whose means are printed side by side, with their captions.
const HEADLINES: [(&str, &str); 2] = [
    (LOOPS.word, "24 mostly dense loops, on which the schedules were tuned"),
    (APPLICATIONS.word, "16 workloads from applications, on which they were tuned too"),
];

fn has_driver(device: &Device) -> bool {
    device.is_opencl() || device.is_cuda() || device.is_vulkan()
}

fn main() -> Outcome {
    let (options, caches) = (Options::parse(), tempfile::tempdir()?);
    // Empty caches, ours and the drivers', so that first launches build and the autotuner starts afresh.
    for variable in ["GPU_RUNTIME_CACHE", "CUDA_CACHE_PATH", "POCL_CACHE_DIR"] {
        // SAFETY: there is no other thread yet.
        unsafe { std::env::set_var(variable, caches.path().join(variable)) };
    }

    if options.results.is_some() && !options.row_words().is_empty() {
        return Err("--results replaces whole sections, so no word can pick rows".into());
    }
    let mut results = options.results.as_deref().map(Results::open).transpose()?;
    let mut sections = Vec::new();
    if options.wants_place("gpu") {
        let device = Device::preferred()?;
        if has_driver(&device) {
            open(&device)?;
            // NVIDIA's cards seem to slow their clock between bursts of work, unless OpenCL or CUDA has them open.
            if device.is_vulkan() {
                jobs::on_vulkan::same_card_through_opencl(&device).iter().try_for_each(open)?;
            }
            let all = match (device.is_cuda(), device.is_vulkan()) {
                (true, _) => ON_CUDA,
                (_, true) => ON_VULKAN,
                _ => ON_OPENCL,
            };
            sections.extend(all.iter().map(|section| (section, device.clone())));
        } else {
            eprintln!("The GPU's sections are skipped: the preferred device is {device}.");
        }
    }
    if options.wants_place("threads") {
        sections.extend(ON_THREADS.iter().map(|section| (section, Device::threads())));
    }

    let (mut has_rows, mut failures, mut headlines) = (false, 0, Vec::new());
    for (section, device) in sections {
        if !options.wants_subject(section.word) {
            continue;
        }
        let (mut table, start) =
            (Table::new(section, &device, options.row_words()), Instant::now());
        if let Err(error) = (section.fill)(&mut table, &device, &options) {
            table.fail(section.title, &*error);
        }
        if !table.is_empty() {
            println!("{table}");
            eprintln!("That took {:.0} s.\n", start.elapsed().as_secs_f64());
            has_rows = true;
            if let Some(results) = results.as_mut().filter(|_| table.failures() == 0) {
                table.hide_targets();
                results.replace(&table.to_string())?;
            }
        }
        failures += table.failures();
        let headline = HEADLINES.iter().find(|it| it.0 == section.word && has_driver(&device));
        headlines.extend(headline.map(|it| (it.1, table)));
    }
    if headlines.len() == HEADLINES.len() && options.row_words().is_empty() {
        print!("{}", Means(&headlines));
    }
    if let (Some(path), Some(results)) = (&options.chart, &results) {
        std::fs::write(path, chart::draw(results)?)?;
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
