//! Blurs a picture with a 31 x 31 filter, as a graph with a task for each plane, and prints their
//! profile.

mod picture;

use clap::{Parser, ValueEnum};
use gpu_runtime::prelude::*;
use picture::Picture;
use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

type Outcome<T> = Result<T, Box<dyn Error>>;

const FILTER_WIDTH: i32 = 31;

#[derive(Parser)]
#[command(about = "Blurs a JPEG or PNG with a 31 x 31 filter")]
struct Options {
    /// The picture; without one, a small picture of rings is made
    file: Option<PathBuf>,
    /// Where to write the result, as a PNG or JPEG
    #[arg(short, long, default_value = "blurred.png")]
    output: PathBuf,
    /// A kind of device, such as gpu or threads, or part of a name
    #[arg(short, long, conflicts_with = "policy")]
    device: Option<String>,
    /// Measure the devices, and use the best
    #[arg(short, long)]
    policy: Option<Goal>,
    /// Also time the blur on sequential, threads and each other device
    #[arg(short, long)]
    compare: bool,
    /// Write the profile here, as a trace that Perfetto opens
    #[arg(short, long)]
    trace: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Goal {
    Warm,
    EndToEnd,
}

#[kernel]
fn blur(plane: &[f32], filter: &[f32], width: i32, height: i32, blurred: &mut [f32]) {
    let reach = FILTER_WIDTH / 2;
    #[parallel]
    for row in 0..height {
        #[parallel]
        for column in 0..width {
            let mut sum = 0.0;
            for down in 0..FILTER_WIDTH {
                for right in 0..FILTER_WIDTH {
                    let y = (row + down - reach).clamp(0, height - 1);
                    let x = (column + right - reach).clamp(0, width - 1);
                    sum += plane[(y * width + x) as usize]
                        * filter[(down * FILTER_WIDTH + right) as usize];
                }
            }
            blurred[(row * width + column) as usize] = sum;
        }
    }
}

/// A Gaussian whose weights add up to 1.
fn filter() -> Vec<f32> {
    let line = (0..FILTER_WIDTH).map(|at| (-((at - FILTER_WIDTH / 2).pow(2) as f32) / 72.0).exp());
    let total = line.clone().sum::<f32>().powi(2);
    line.clone().flat_map(|a| line.clone().map(move |b| a * b / total)).collect()
}

fn graph(picture: &Picture) -> Outcome<(Snapshot, Vec<GraphArray<f32>>)> {
    let [width, height] = picture.size();
    let mut graph = Graph::new();
    let filter = graph.array("filter", filter(), Upload::First, Download::OnDemand);
    let mut outputs = Vec::new();
    for (channel, name) in picture.channels().iter().enumerate() {
        let plane = graph.input(&format!("sharp {name}"), picture.plane(channel));
        let mut blurred = graph.output(&format!("blurred {name}"), width * height);
        graph.task(
            name,
            blur(&plane, &filter, width.try_into()?, height.try_into()?, &mut blurred),
        )?;
        outputs.push(blurred);
    }
    Ok((graph.snapshot(), outputs))
}

fn compare(snapshot: &Snapshot) -> gpu_runtime::Result<()> {
    let mut slowest = None;
    for device in Device::all().iter().rev() {
        let mut plan = snapshot.plan();
        plan.on(device).warm_up()?;
        let start = Instant::now();
        plan.execute()?;
        let seconds = start.elapsed().as_secs_f64();
        println!(
            "{:>10.1} ms {:>8.1}x  {device}",
            seconds * 1e3,
            *slowest.get_or_insert(seconds) / seconds
        );
    }
    Ok(())
}

fn run(options: Options) -> Outcome<()> {
    let mut picture = match &options.file {
        Some(path) => Picture::open(path)?,
        None => Picture::rings(160, 120),
    };
    let (snapshot, outputs) = graph(&picture)?;
    let mut plan = snapshot.plan();
    if let Some(word) = &options.device {
        plan.on(&Device::find(word)?);
    }
    match options.policy {
        Some(Goal::Warm) => println!("{}", plan.choose_device(Policy::FastestWarm)?),
        Some(Goal::EndToEnd) => println!("{}", plan.choose_device(Policy::FastestEndToEnd)?),
        None => {}
    }

    let execution = plan.profile(true).execute()?;
    println!("device: {}", execution.device());
    let profile = execution.profile().ok_or("the execution has no profile")?;
    print!("{profile}");
    if let Some(path) = &options.trace {
        std::fs::write(path, profile.chrome_trace())
            .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    }

    for (channel, output) in outputs.iter().enumerate() {
        picture.set_plane(channel, plan.host(output)?);
    }
    let [width, height] = picture.size();
    picture.save(&options.output)?;
    println!("wrote {}, {width} x {height}", options.output.display());
    if options.compare {
        compare(&snapshot)?;
    }
    Ok(())
}

fn main() -> ExitCode {
    run(Options::parse()).map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
