//! Times two ways to write one loop, which should cost the same.

use crate::Outcome;
use crate::table::{Baseline, Row, Table, describe_variant};
use crate::timing::{host_medians, median, once};
use crate::verify::{verify, verify_all};
use crate::workloads::numbers;
use gpu_runtime::prelude::*;
use gpu_runtime::{Element, Result};

pub type Fill<'a, T = f32> = &'a dyn Fn(&mut Buffer<T>) -> Result<Report>;

/// An element that is some floats in a row.
pub trait Floats: Element {
    fn floats(self) -> impl Iterator<Item = f32>;
}

impl Floats for f32 {
    fn floats(self) -> impl Iterator<Item = f32> {
        std::iter::once(self)
    }
}

/// Seeded numbers, on the host and on the device.
pub fn input(device: &Device, len: usize, seed: u32) -> Result<(Vec<f32>, Buffer<f32>)> {
    let host = numbers(len, seed);
    Buffer::from_slice(device, &host).map(|buffer| (host, buffer))
}

/// How much longer another way to write a loop may take.
pub fn allowance(device: &Device) -> f64 {
    if crate::has_driver(device) { 1.1 } else { 1.5 }
}

/// Both ways fill `len` floats. The second is the baseline, and the target is `factor` times its time.
/// `right` gives one float in plain Rust.
pub fn compare<T: Floats>(
    table: &mut Table,
    device: &Device,
    (baseline, factor): (&'static str, f64),
    (work, len): (String, usize),
    (way, plain_way): (Fill<T>, Fill),
    right: impl Fn(usize) -> f32,
) -> Outcome {
    let outputs = || -> Result<_> {
        Ok((
            Buffer::zeroed(device, len * size_of::<f32>() / size_of::<T>())?,
            Buffer::zeroed(device, len)?,
        ))
    };
    let (mut ours, mut theirs) = outputs()?;
    let (first, times) = if crate::has_driver(device) {
        let first = once(|| way(&mut ours))?;
        (Some(first), vec![median(|| way(&mut ours))?, median(|| plain_way(&mut theirs))?])
    } else {
        let times = host_medians(&mut [
            Box::new(|| Ok(way(&mut ours).map(drop)?)),
            Box::new(|| Ok(plain_way(&mut theirs).map(drop)?)),
        ])?;
        (None, times)
    };
    // The autotuner has settled by now, so these are the variants that were timed.
    (ours, theirs) = outputs()?;
    let variant = describe_variant(&way(&mut ours)?);
    plain_way(&mut theirs)?;
    let result: Vec<f32> = ours.to_vec()?.into_iter().flat_map(T::floats).collect();
    verify(&work, &result, 1e-5, right)?;
    verify_all(&work, &result, &theirs.to_vec()?, 0.0)?;
    let baselines = vec![Baseline::new(baseline, times[1]).within(factor)];
    table.push(Row { work, first, ours: times[0], baselines, variant });
    Ok(())
}
