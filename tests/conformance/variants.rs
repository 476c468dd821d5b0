//! Each variant gives Rust's bits, edges included.

use crate::devices::thinning;
use crate::{RunOn, everywhere, has_fast_variants};
use gpu_runtime::prelude::*;
use gpu_runtime::testing::{Force, with_variant};

#[device]
fn at(x: usize, y: usize, width: usize) -> usize {
    y * width + x
}

#[kernel]
fn weigh(image: &[f32], weights: &[f32], width: usize, height: usize, out: &mut [f32]) {
    let (x, y) = (global_id(0), global_id(1));
    if x >= width || y >= height {
        return;
    }
    let (mut sum, mut k) = (0.0, 0);
    while k < weights.len() {
        sum += image[at((x + k).min(width - 1), y, width)] * weights[k];
        k += 1;
    }
    out[at(x, y, width)] = sum;
}

/// Runs each variant, and requires that an interleaved one was among them where there is one.
fn each_variant(
    device: &Device,
    mut run: impl FnMut(Force) -> gpu_runtime::Result<Report>,
) -> gpu_runtime::Result<()> {
    let variants = Force::UNMAPPED
        .into_iter()
        .map(|force| Ok(run(force)?.variant().unwrap()))
        .collect::<gpu_runtime::Result<Vec<_>>>()?;
    assert!(!variants[0].is_fast());
    assert_eq!(variants[2].is_interleaved(), has_fast_variants(device), "{variants:?}");
    Ok(())
}

#[test]
fn a_guarded_loop_in_two_dimensions() {
    let (width, height) = (263, 11);
    let image: Vec<f32> = (0..width * height).map(|i| (i as f32).sin()).collect();
    let weights = [0.1, 0.7, 0.3];
    let pixel = |i: usize| {
        (0..3).fold(0.0, |sum, k| {
            sum + image[at((i % width + k).min(width - 1), i / width, width)] * weights[k]
        })
    };
    let right: Vec<f32> = (0..width * height).map(pixel).collect();
    everywhere(|device| {
        each_variant(device, |variant| {
            let mut out = vec![0.0; right.len()];
            let launch =
                weigh(&image, &weights, width, height, &mut out).over([width + 30, height + 6]);
            with_variant(launch, variant)
                .run_on(device)
                .inspect(|_| assert!(out == right, "{variant:?}"))
        })
    });
}

#[test]
fn a_stream_with_a_reduction() {
    #[kernel]
    fn scale(x: &mut [i64], #[reduce(add)] total: &mut i64) {
        #[parallel]
        for i in 3..x.len() {
            x[i] *= 3;
            *total += x[i];
        }
    }
    everywhere(|device| {
        each_variant(device, |variant| {
            let (mut x, mut total): (Vec<i64>, _) = ((0..1100).collect(), 0);
            let report = with_variant(scale(&mut x, &mut total), variant).run_on(device)?;
            assert!(x[..3] == [0, 1, 2] && x[3..].iter().copied().eq((3..1100).map(|i| 3 * i)));
            assert_eq!(total, x[3..].iter().sum::<i64>());
            Ok(report)
        })
    });
}

#[test]
fn autotuning_runs_each_launch_once() {
    everywhere(|device| {
        let mut x = Buffer::<u32>::zeroed(device, 4_000_000 / thinning().pow(3))?;
        let len = x.len();
        (0..12).try_for_each(|_| gpu!(|i| x[i] += 1).over(len).enqueue())?;
        assert!(x.to_vec()?.iter().all(|count| *count == 12));
        Ok(())
    });
}
