//! `Device::threads()` beside the same work arranged by hand in rayon.

use crate::rayon_build::Build;
use crate::table::{Baseline, Row, Summary, Table, describe_variant};
use crate::timing::host_medians;
use crate::verify::verify_all;
use crate::workloads::*;
use crate::{Outcome, rayon_baselines as by_hand};
use gpu_runtime::prelude::*;
use std::hint::black_box;

const TINY_LAUNCHES: &str = "saxpy, 1000 launches of 1000";
const STREAM: usize = 1 << 24;

type Fill<'a> = dyn Fn(&mut [f32]) + 'a;

/// What one row of the table computes.
struct Work<'a> {
    name: &'a str,
    /// The elements of the output, which starts as zeros.
    len: usize,
    /// How far rayon's elements may be from ours; 0 means equality.
    tolerance: f32,
    /// A column, and our least speed-up over it.
    target: Option<(&'static str, f64)>,
    matrixmultiply: Option<&'a Fill<'a>>,
}

impl<'a> Work<'a> {
    fn new(name: &'a str, len: usize) -> Self {
        let target = Some((Build::DEFAULT_COLUMN, 0.9));
        Self { name, len, tolerance: 0.0, target, matrixmultiply: None }
    }

    /// Verifies each baseline's first result against ours, and then times them all.
    fn compare(
        &self,
        table: &mut Table,
        ours: impl Fn(&mut [f32]) -> gpu_runtime::Result<Report>,
        rayon: impl Fn(Build, &mut [f32]),
    ) -> Outcome {
        if !table.wants(self.name) {
            return Ok(());
        }
        let mut baselines: Vec<(_, _, Box<Fill>)> = Vec::new();
        for build in Build::all() {
            let rayon = &rayon;
            baselines.push((build.column(), self.tolerance, Box::new(move |it| rayon(build, it))));
        }
        if let Some(fill) = self.matrixmultiply {
            baselines.push(("matrixmultiply", 1e-5, Box::new(fill)));
        }

        let mut our_result = vec![0.0; self.len];
        let variant = describe_variant(&ours(&mut our_result)?);
        let mut works: Vec<Box<dyn FnMut() -> Outcome>> = Vec::new();
        for (column, tolerance, fill) in &baselines {
            let mut result = vec![0.0; self.len];
            fill(&mut result);
            verify_all(
                &format!("{}, beside {column}", self.name),
                &our_result,
                &result,
                *tolerance,
            )?;
            works.push(Box::new(move || {
                fill(black_box(&mut result));
                Ok(())
            }));
        }
        works.push(Box::new(|| Ok(ours(&mut our_result).map(drop)?)));
        let times = host_medians(&mut works)?;

        let target = |column| self.target.filter(|it| it.0 == column).map(|it| it.1);
        let baseline = |(&(column, ..), &time): (&(_, _, _), &f64)| {
            Baseline::new(column, time).at_least(target(column))
        };
        table.push(Row {
            work: self.name.into(),
            first: None,
            ours: times[baselines.len()],
            baselines: baselines.iter().zip(&times).map(baseline).collect(),
            variant,
        });
        Ok(())
    }
}

pub fn run(table: &mut Table) -> Outcome {
    table.summarise(Summary::default());
    let (threads, x, y) = (&Device::threads(), numbers(STREAM, 1), numbers(STREAM, 2));
    let n = black_box(768);
    let (a, b) = (&x[..n * n], &y[..n * n]);
    let work = Work {
        target: Some((Build::AVX2_COLUMN, 1.3)),
        matrixmultiply: Some(&|out| by_hand::library_matmul(a, b, n, out)),
        ..Work::new("matmul, 768", n * n)
    };
    work.compare(
        table,
        |out| matmul(a, b, n, out).on(threads).run(),
        |build, out| by_hand::matmul(build, a, b, n, out),
    )?;

    let (shape @ [width, height, side], filter) = (black_box([768, 768, 15]), &y[..225]);
    Work::new("blur, 768 x 768, 15 x 15", n * n).compare(
        table,
        |out| blur(a, filter, width, height, side, out).on(threads).run(),
        |build, out| by_hand::blur(build, a, filter, shape, out),
    )?;

    let taps = black_box(&y[..101]);
    Work::new("filter, 1,000,003 x 101 taps", 1_000_003).compare(
        table,
        |out| fir(&x, taps, out).on(threads).run(),
        |build, out| by_hand::fir(build, &x, taps, out),
    )?;

    let (side, grid) = (black_box(2001), &x[..2001 * 2001]);
    Work::new("stencil, 2001 x 2001", grid.len()).compare(
        table,
        |out| stencil(grid, side, side, out).on(threads).run(),
        |build, out| by_hand::stencil(build, grid, side, out),
    )?;

    let positions = &x[..3 * 8192];
    Work::new("n-body, 8192", positions.len()).compare(
        table,
        |out| nbody(positions, out).on(threads).run(),
        |build, out| by_hand::nbody(build, positions, out),
    )?;

    Work::new("primes, 20,000", 20_000).compare(
        table,
        |out| primes(out).on(threads).run(),
        by_hand::primes,
    )?;
    streams(table, &x)?;
    table.note_mean_without(Build::AVX2_COLUMN, &[TINY_LAUNCHES]);
    Ok(())
}

fn streams(table: &mut Table, x: &[f32]) -> Outcome {
    let threads = &Device::threads();
    for (name, len, launches) in [("saxpy, 2^24", STREAM, 1), (TINY_LAUNCHES, 1000, 1000)] {
        let ours = |y: &mut [f32]| {
            let mut launch = || saxpy(2.0, x, &mut *y).on(threads).run();
            (1..launches).try_for_each(|_| launch().map(drop))?;
            launch()
        };
        // So few elements are one task, which rayon runs in place: that row shows a launch's cost.
        let work = Work::new(name, len);
        Work { target: work.target.filter(|_| launches == 1), ..work }.compare(
            table,
            ours,
            |build, y| {
                (0..launches).for_each(|_| by_hand::saxpy(build, 2.0, x, y));
            },
        )?;
    }

    Work { tolerance: 1e-5, ..Work::new("sum, 2^24", 1) }.compare(
        table,
        |out| sum(x, &mut out[0]).on(threads).run(),
        |build, out| out[0] += by_hand::sum(build, x),
    )?;

    let store = |bins: [u32; BINS], out: &mut [f32]| out.copy_from_slice(&bins.map(|it| it as f32));
    let ours = |out: &mut [f32]| {
        let mut bins = [0; BINS];
        histogram(x, &mut bins).on(threads).run().inspect(|_| store(bins, out))
    };
    Work::new("histogram, 2^24", BINS)
        .compare(table, ours, |build, out| store(by_hand::histogram(build, x), out))
}
