//! Times and verifies one loop.

use crate::Outcome;
use crate::rayon_build::Build;
use crate::table::{Baseline, Row, describe_variant};
use crate::timing::{host_medians, median, once};
use crate::verify::verify_all;
use gpu_runtime::prelude::*;
use gpu_runtime::testing::{Force, with_variant};
use gpu_runtime::{Element, Result};
use rayon::prelude::*;
use std::cell::RefCell;
use std::rc::Rc;

pub struct Bench<'a> {
    device: &'a Device,
    /// How far an element may be from plain Rust's, as a share of the greatest.
    tolerance: f32,
    /// Set if the launches are to be the tasks of a plan.
    graph: Option<Rc<RefCell<Graph>>>,
}

pub struct Measured {
    /// It still lacks its name and the baselines from Python.
    pub row: Row,
    pub checksum: f64,
}

/// An element of a result.
pub trait Output: Element + Clone {
    type Number: Number;

    /// The fields of all the elements, in order.
    fn numbers(all: Vec<Self>) -> Vec<Self::Number>;
}

impl<T: Number> Output for T {
    type Number = T;

    fn numbers(all: Vec<T>) -> Vec<T> {
        all
    }
}

/// Takes each launch of a loop, in order.
pub type Submit<'a> = &'a mut dyn FnMut(Launch) -> Result<()>;

impl<'a> Bench<'a> {
    pub fn new(device: &'a Device) -> Self {
        Self { device, tolerance: 0.0, graph: None }
    }

    /// For a loop with `exp` or `ln`, whose last bits are the driver's, or with a total of floats.
    pub fn approximate(&self) -> Self {
        Self { tolerance: 1e-5, graph: self.graph.clone(), ..*self }
    }

    pub fn for_plans(&self) -> Self {
        Self { graph: Some(Rc::default()), ..*self }
    }

    pub fn temporary<T: Element>(&self, len: usize) -> GraphArray<T> {
        let graph = self.graph.as_ref().expect("only a plan has temporaries");
        graph.borrow_mut().temporary("temporary", len)
    }

    pub fn upload<T: Element>(&self, data: &[T]) -> Result<Buffer<T>> {
        Buffer::from_slice(self.device, data)
    }

    pub fn zeroed<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        Buffer::zeroed(self.device, len)
    }

    /// Times `ours`, and on threads `rayon` too. Then runs each once from `start`, which has the
    /// arrays that are written, and compares every element. The checksum is of the first array.
    pub fn measure<T: Output, const N: usize>(
        &self,
        start: [Vec<T>; N],
        mut ours: impl FnMut(&mut [Buffer<T>; N], Submit) -> Result<()>,
        rayon: impl FnMut(&mut [Vec<T>; N], Build),
    ) -> Outcome<Measured> {
        let upload = || -> Outcome<[Buffer<T>; N]> {
            let buffers = start.iter().map(|it| self.upload(it)).collect::<Result<Vec<_>>>()?;
            buffers.try_into().map_err(|_| "not one buffer for each array".into())
        };
        if let Some(graph) = &self.graph {
            let mut state = upload()?;
            let row = crate::plans::measure(graph.take(), &upload()?, &mut state, ours)?;
            return self.verify(row, &start, &state, vec![Build::widest()], rayon);
        }
        let mut run = |state: &mut [Buffer<T>; N], submit: Submit| -> Outcome {
            ours(state, submit)?;
            Ok(self.device.sync()?)
        };
        let rayon = RefCell::new(rayon);
        let enqueue: Submit = &mut |launch| launch.enqueue();

        let (mut row, mut state, mut builds) = (Row::default(), upload()?, Build::all());
        if crate::has_driver(self.device) {
            let mut longest = 0f64;
            run(&mut state, &mut |launch| {
                once(|| launch.run()).map(|it| longest = longest.max(it))
            })?;
            (row.first, row.ours) = (Some(longest), median(|| run(&mut state, enqueue))?);
            let untuned: Submit = &mut |launch| with_variant(launch, Force::Untuned).enqueue();
            row.baselines.push(Baseline::new("ours untuned", median(|| run(&mut state, untuned))?));
            builds = vec![Build::widest()];
        } else {
            let mut works: Vec<Box<dyn FnMut() -> Outcome>> =
                vec![Box::new(|| run(&mut state, enqueue))];
            for &build in &builds {
                let (mut arrays, rayon) = (start.clone(), &rayon);
                works.push(Box::new(move || {
                    rayon.borrow_mut()(std::hint::black_box(&mut arrays), build);
                    Ok(())
                }));
            }
            let times = host_medians(&mut works)?;
            let baseline = |(build, time): (&Build, &f64)| Baseline::new(build.column(), *time);
            row.ours = times[0];
            row.baselines = builds.iter().zip(&times[1..]).map(baseline).collect();
        }

        // The autotuner has settled by now, so these are the variants that were timed.
        let mut variants = Vec::new();
        run(&mut state, &mut |launch| {
            let variant = describe_variant(&launch.run()?);
            if !variants.contains(&variant) {
                variants.push(variant);
            }
            Ok(())
        })?;
        row.variant = variants.join("; ");

        state = upload()?;
        run(&mut state, enqueue)?;
        self.verify(row, &start, &state, builds, rayon.into_inner())
    }

    /// Compares what one run has made of `start` with the same in rayon.
    fn verify<T: Output, const N: usize>(
        &self,
        row: Row,
        start: &[Vec<T>; N],
        state: &[Buffer<T>; N],
        builds: Vec<Build>,
        mut rayon: impl FnMut(&mut [Vec<T>; N], Build),
    ) -> Outcome<Measured> {
        let results = state.iter().map(|it| it.to_vec().map(T::numbers));
        let results = results.collect::<Result<Vec<_>>>()?;
        for build in builds {
            let mut wanted = start.clone();
            rayon(&mut wanted, build);
            for (number, (given, wanted)) in results.iter().zip(wanted).enumerate() {
                let what = format!("array {number}, beside {}", build.column());
                verify_all(&what, given, &T::numbers(wanted), self.tolerance)?;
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
