//! Times and verifies one loop.

use crate::Outcome;
use crate::rayon_build::Build;
use crate::table::{Baseline, Row, describe_variant};
use crate::timing::{host_medians, median, once};
use crate::verify::verify_all;
use gpu_runtime::Result;
use gpu_runtime::prelude::*;
use rayon::prelude::*;

pub struct Bench<'a> {
    device: &'a Device,
    /// How far an element may be from plain Rust's, as a share of the greatest.
    tolerance: f32,
}

pub struct Measured {
    /// It has no name yet, and on OpenCL no baselines.
    pub row: Row,
    pub checksum: f64,
}

/// Takes each launch of a loop, in order.
pub type Submit<'a> = &'a mut dyn FnMut(Launch) -> Result<()>;

impl<'a> Bench<'a> {
    pub fn new(device: &'a Device) -> Self {
        let is_exact = !crate::has_driver(device) || device.limits().rounds_division_correctly;
        Self { device, tolerance: if is_exact { 0.0 } else { 1e-5 } }
    }

    /// For a loop with `exp` or `ln`, whose last bits are the driver's.
    pub fn approximate(&self) -> Self {
        Self { tolerance: 1e-5, ..*self }
    }

    pub fn upload<T: Scalar>(&self, data: &[T]) -> Result<Buffer<T>> {
        Buffer::from_slice(self.device, data)
    }

    /// Times `ours`, and on threads `rayon` too. Then runs each once from `start`, which has the
    /// arrays that are written, and compares every element. The checksum is of the first array.
    pub fn measure<T: Number, const N: usize>(
        &self,
        start: [Vec<T>; N],
        ours: impl Fn(&mut [Buffer<T>; N], Submit) -> Result<()>,
        rayon: impl Fn(&mut [Vec<T>; N], Build),
    ) -> Outcome<Measured> {
        let upload = || -> Outcome<[Buffer<T>; N]> {
            let buffers = start.iter().map(|it| self.upload(it)).collect::<Result<Vec<_>>>()?;
            Ok(buffers.try_into().expect("one buffer for each array"))
        };
        let run = |state: &mut [Buffer<T>; N]| -> Outcome {
            ours(state, &mut |launch| launch.enqueue())?;
            Ok(self.device.sync()?)
        };

        let (mut row, mut state, mut builds) = (Row::default(), upload()?, Build::all());
        if crate::has_driver(self.device) {
            let mut longest = 0f64;
            ours(&mut state, &mut |launch| {
                once(|| launch.run()).map(|it| longest = longest.max(it))
            })?;
            (row.first, row.ours) = (Some(longest), median(|| run(&mut state))?);
            builds = vec![Build::widest()];
        } else {
            let mut works: Vec<Box<dyn FnMut() -> Outcome>> = vec![Box::new(|| run(&mut state))];
            for &build in &builds {
                let (mut arrays, rayon) = (start.clone(), &rayon);
                works.push(Box::new(move || {
                    rayon(std::hint::black_box(&mut arrays), build);
                    Ok(())
                }));
            }
            let times = host_medians(&mut works)?;
            let baseline = |(build, time): (&Build, &f64)| Baseline::new(build.column(), *time);
            row.ours = times[0];
            row.baselines = builds.iter().zip(&times[1..]).map(baseline).collect();
        }

        // The tuner has settled by now, so these are the variants that were timed.
        let mut variants = Vec::new();
        ours(&mut state, &mut |launch| {
            let variant = describe_variant(&launch.run()?);
            if !variants.contains(&variant) {
                variants.push(variant);
            }
            Ok(())
        })?;
        row.variant = variants.join("; ");

        state = upload()?;
        run(&mut state)?;
        let results = state.iter().map(Buffer::to_vec).collect::<Result<Vec<_>>>()?;
        for build in builds {
            let mut wanted = start.clone();
            rayon(&mut wanted, build);
            for (number, (given, wanted)) in results.iter().zip(&wanted).enumerate() {
                let what = format!("array {number}, beside {}", build.column());
                verify_all(&what, given, wanted, self.tolerance)?;
            }
        }
        Ok(Measured { row, checksum: checksum(&results[0]) })
    }
}

/// The weights make it depend on the elements' places. `baselines/harness.py` has the same one.
fn checksum<T: Number>(array: &[T]) -> f64 {
    let term = |(at, value): (usize, &T)| value.cast::<f64>().abs() * (1 + at % 251) as f64;
    array.par_iter().enumerate().map(term).sum()
}
