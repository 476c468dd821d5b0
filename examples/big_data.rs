//! Smooths a long signal in batches, so that the device never holds more than a budget.

use clap::Parser;
use gpu_runtime::prelude::*;
use indicatif::ProgressBar;
use std::time::Instant;

#[derive(Parser)]
#[command(about = "Smooths a long signal in batches")]
struct Options {
    /// The size of the signal, in MiB
    #[arg(long, default_value_t = 64, value_parser = clap::value_parser!(u32).range(1..))]
    size: u32,
    /// The most that the device may hold, in MiB
    #[arg(long, default_value_t = 8)]
    budget: u32,
}

#[kernel]
fn smooth(signal: &[f32], smoothed: &mut [f32], #[reduce(max)] peak: &mut f32) {
    let last = signal.len() - 1;
    #[parallel]
    for i in 0..signal.len() {
        let value =
            (signal[i.saturating_sub(1)] + 2.0 * signal[i] + signal[(i + 1).min(last)]) / 4.0;
        smoothed[i] = value;
        *peak = (*peak).max(value);
    }
}

fn main() -> gpu_runtime::Result<()> {
    let options = Options::parse();
    let len = ((options.size as usize) << 20) / size_of::<f32>();
    let signal: Vec<f32> = (0..len).map(|i| (i % 1000) as f32).collect();
    let (mut smoothed, mut peak) = (vec![0.0; len], f32::NEG_INFINITY);

    let bar = ProgressBar::new(len as u64);
    let shared_bar = bar.clone();
    let start = Instant::now();
    let report = smooth(&signal, &mut smoothed, &mut peak)
        .batch((options.budget as usize) << 20)
        .progress(move |progress| shared_bar.set_position(progress.done))
        .run()?;
    bar.finish();

    println!("device: {}", report.device());
    println!(
        "{len} samples in {} pieces and {:.1?}; the peak is {peak}",
        report.pieces().len(),
        start.elapsed()
    );
    println!("the device held at most {:.1} MiB", report.peak_bytes() as f64 / f64::from(1 << 20));
    Ok(())
}
