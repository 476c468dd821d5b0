//! A request with its range worked out and proved: what every way of running a kernel submits.

use super::setup::run_setup;
use super::{Request, repeat};
use crate::Result;
use crate::backend::{Bound, Job, Ran};
use crate::device::Session;
use crate::kernel::PerInstance;
use crate::proof::{Footprint, Proof, Proofs, Question};
use crate::range::{Extent, Tile};
use crate::value::Words;
use smallvec::SmallVec;
use std::ops::Range;
use std::sync::Arc;

static PROOFS: PerInstance<Proofs> = PerInstance::new();

pub struct Task<'a> {
    pub request: &'a Request<'a>,
    pub lens: SmallVec<[usize; 8]>,
    /// All the passes, or only the first if each has its own setup.
    pub first: Step,
}

/// Passes that have the same range and values.
pub struct Step {
    words: Words,
    pub range: Extent,
    passes: Range<usize>,
    /// Whether the range or the values came from the elements of a buffer.
    has_read_buffers: bool,
    /// `None` if there is nothing to do.
    pub proof: Option<Arc<Proof>>,
}

impl<'a> Task<'a> {
    /// Runs the kernel's setup, which may fault.
    pub fn new(request: &'a Request<'a>) -> Result<Self> {
        request.check()?;
        let lens: SmallVec<[usize; 8]> = request.arrays.iter().map(|array| array.len()).collect();
        let count = request.options.passes;
        let passes =
            if request.instance.kernel.setup_reads_pass { 0..count.min(1) } else { 0..count };
        Ok(Self { first: Step::new(request, &lens, passes)?, request, lens })
    }

    /// Whether passes after the first may have another range.
    fn varies(&self) -> bool {
        self.first.passes.end < self.request.options.passes
    }

    pub fn is_empty(&self) -> bool {
        self.first.proof.is_none() && !self.varies()
    }

    /// How all the passes together use an array.
    pub fn footprint(&self, array: usize) -> Footprint {
        match &self.first.proof {
            _ if self.varies() => {
                Footprint::whole(self.lens[array], self.request.instance.arrays[array].role)
            }
            Some(proof) => proof.footprints[array].clone(),
            None => Footprint { window: 0..0, is_written: false, is_overwritten: false },
        }
    }

    /// How some of the work-items use the arrays.
    pub fn footprints_of(&self, tile: Tile) -> Vec<Footprint> {
        Proof::new(self.request.instance, &self.first.question(self.request, &self.lens, tile))
            .footprints
    }

    /// Submits every pass over `part` of the range, or over all of it. Gives the first pass's
    /// variant and the time of all.
    ///
    /// # Safety
    /// The arrays must be on the session's device, hold the footprints, and outlive the work.
    pub unsafe fn submit(
        &self,
        session: &mut Session,
        arrays: &[Bound],
        part: Option<Tile>,
        number: usize,
    ) -> Result<Option<Ran>> {
        let (Request { instance, options, .. }, mut total) = (self.request, None::<Ran>);
        let is_repeatable =
            part.is_none() && !self.first.has_read_buffers && repeat::is_possible(self.request);
        // Says whether later passes are worth running.
        let mut submit = |step: &Step| -> Result<bool> {
            let Some(proof) = &step.proof else { return Ok(true) };
            for pass in step.passes.clone() {
                let job = Job {
                    instance,
                    words: &step.words,
                    arrays,
                    size: step.range.size,
                    tile: part.unwrap_or_else(|| step.range.tile()),
                    group: options.group_size(),
                    pass,
                    proof,
                    repeatable: is_repeatable.then_some(step.range),
                    is_timed: options.is_profiled,
                    forced_variant: options.forced_variant,
                };
                // SAFETY: the caller's promise; the proof is for these words, lengths and passes.
                let ran = unsafe { session.submit(&job, number) }?;
                total.get_or_insert(Ran { time: Default::default(), ..ran }).time += ran.time;
                if ran.has_faulted {
                    return Ok(false);
                }
            }
            Ok(true)
        };
        let (mut goes_on, mut later) =
            (submit(&self.first)?, self.first.passes.end..options.passes);
        while goes_on && let Some(pass) = later.next() {
            goes_on = submit(&Step::new(self.request, &self.lens, pass..pass + 1)?)?;
        }
        Ok(total)
    }
}

impl Step {
    fn new(request: &Request, lens: &[usize], passes: Range<usize>) -> Result<Self> {
        let Request { instance, words, arrays, options } = request;
        let unknown = Extent { size: [0; 3], dimensions: instance.kernel.dimensions.unwrap_or(1) };
        let (words, range, has_read_buffers) = if instance.kernel.has_setup && !passes.is_empty() {
            // SAFETY: a request's arguments suit its instance.
            let setup = unsafe { run_setup(instance, words, arrays, passes.start) }?;
            (setup.words, Extent { size: setup.size, ..unknown }, setup.has_read_buffers)
        } else {
            (Words::from_slice(words), options.range.unwrap_or(unknown), false)
        };
        range
            .check(options.group, instance.is_grouped())
            .map_err(|error| request.in_kernel(&error))?;
        let mut step = Self { words, range, passes, has_read_buffers, proof: None };
        if range.items() > 0 && !step.passes.is_empty() {
            step.proof = Some(
                PROOFS.get(instance).answer(instance, &step.question(request, lens, range.tile())),
            );
        }
        Ok(step)
    }

    fn question<'b>(&'b self, request: &Request, lens: &'b [usize], tile: Tile) -> Question<'b> {
        let group = request
            .options
            .group_size()
            .filter(|_| request.instance.is_grouped())
            .unwrap_or([1; 3]);
        Question {
            words: &self.words,
            lens,
            size: self.range.size,
            tile,
            group,
            passes: self.passes.clone(),
        }
    }
}
