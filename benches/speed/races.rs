//! Times correct loops whose items are not proved apart, beside the same loops under `allow_races`.
//! That option is used here only to show what the check costs.

use crate::table::{Baseline, Row, Table, describe_variant};
use crate::timing::{host_medians, job_median};
use crate::verify::require;
use crate::{Outcome, has_driver};
use gpu_runtime::prelude::*;
use gpu_runtime::{Element, Result};

/// Declares each kernel in two modules: as it is, and with `allow_races`.
macro_rules! both_ways {
    ($($kernel:item)*) => {
        mod checked {
            use super::*;
            $(#[kernel] $kernel)*
        }
        mod unchecked {
            use super::*;
            $(#[kernel(allow_races)] $kernel)*
        }
    };
}

both_ways! {
    pub fn place(at: &[u32], points: &mut [(f32, f32, f32)]) {
        #[parallel]
        for (i, place) in at.iter().enumerate() {
            points[*place as usize] = (i as f32, 1.0, 2.0);
        }
    }

    pub fn step(at: &[u32], states: &mut [u32]) {
        #[parallel]
        for place in at {
            let state = &mut states[*place as usize];
            *state = state.wrapping_mul(1_664_525).wrapping_add(1);
        }
    }

    pub fn relax(n: usize, k: usize, d: &mut [u32]) {
        #[parallel]
        for i in 0..n {
            #[parallel]
            for j in 0..n {
                d[i * n + j] = d[i * n + j].min(d[i * n + k] + d[k * n + j]);
            }
        }
    }

    pub fn transpose(n: usize, a: &mut [u32]) {
        #[parallel]
        for i in 0..n {
            #[parallel]
            for j in 0..i {
                (a[i * n + j], a[j * n + i]) = (a[j * n + i], a[i * n + j]);
            }
        }
    }
}

type Way<'a, T> = &'a dyn Fn(&mut Buffer<T>) -> Result<Report>;

/// Each way starts from `start`, of which `plain` makes the right result.
fn compare<T: Element + PartialEq>(
    (table, device): (&mut Table, &Device),
    work: String,
    start: impl FnOnce() -> Vec<T>,
    ways: [Way<T>; 2],
    plain: impl FnOnce(&mut [T]),
) -> Outcome {
    if !table.wants(&work) {
        return Ok(());
    }
    let start = start();
    let fresh = || Buffer::from_slice(device, &start);
    let (mut ours, mut theirs) = (fresh()?, fresh()?);
    let times = match has_driver(device) {
        true => vec![job_median(|| ways[0](&mut ours))?, job_median(|| ways[1](&mut theirs))?],
        false => host_medians(&mut [
            Box::new(|| Ok(ways[0](&mut ours).map(drop)?)),
            Box::new(|| Ok(ways[1](&mut theirs).map(drop)?)),
        ])?,
    };
    (ours, theirs) = (fresh()?, fresh()?);
    let variant = describe_variant(&ways[0](&mut ours)?);
    ways[1](&mut theirs)?;
    let mut right = start.clone();
    plain(&mut right);
    require(ours.to_vec()? == right && theirs.to_vec()? == right, &work)?;
    let baselines = vec![Baseline::new("unchecked", times[1]).within(2.5)];
    table.push(Row { work, first: None, ours: times[0], baselines, variant });
    Ok(())
}

pub fn run(table: &mut Table, device: &Device) -> Outcome {
    let (len, n) = if device.kind() == DeviceKind::Gpu { (1 << 24, 4096) } else { (1 << 22, 1024) };
    // Each step maps the numbers below a power of two onto themselves.
    let shuffled =
        |i: u32| [0; 3].iter().fold(i, |it, _| (it ^ it >> 9).wrapping_mul(0x9E37_79B1) % len);
    let at = Vec::from_iter((0..len).map(shuffled));
    let on_device = &Buffer::from_slice(device, &at)?;
    let numbers =
        |len: usize| move || Vec::from_iter((0..len as u32).map(|i| 1 + shuffled(i) % 1000));
    compare(
        (table, device),
        format!("scatter of 12-byte elements, {len}"),
        || vec![(0.0, 0.0, 0.0); at.len()],
        [&|it| checked::place(on_device, it).run(), &|it| unchecked::place(on_device, it).run()],
        |points| {
            at.iter().enumerate().for_each(|(i, it)| points[*it as usize] = (i as f32, 1.0, 2.0))
        },
    )?;
    compare(
        (table, device),
        format!("update in place by a permutation, {len}"),
        numbers(at.len()),
        [&|it| checked::step(on_device, it).run(), &|it| unchecked::step(on_device, it).run()],
        |states| states.iter_mut().for_each(|it| *it = it.wrapping_mul(1_664_525).wrapping_add(1)),
    )?;
    compare(
        (table, device),
        format!("a step of Floyd and Warshall's, {n} x {n}"),
        numbers(n * n),
        [&|it| checked::relax(n, n / 3, it).run(), &|it| unchecked::relax(n, n / 3, it).run()],
        |d| {
            (0..n * n)
                .for_each(|at| d[at] = d[at].min(d[at / n * n + n / 3] + d[n / 3 * n + at % n]))
        },
    )?;
    compare(
        (table, device),
        format!("transposing in place, {n} x {n}"),
        numbers(n * n),
        [&|it| checked::transpose(n, it).run(), &|it| unchecked::transpose(n, it).run()],
        |a| (0..n * n).filter(|at| at % n < at / n).for_each(|at| a.swap(at, at % n * n + at / n)),
    )
}
