//! The passes of a launch that have the same range and values, and so one setup and one proof.
#![deny(unsafe_code)]

use super::setup::run_setup;
use super::{Request, proofs};
use crate::body::{Printout, Setup};
use crate::device::{Submission, listed};
use crate::kernel::{Instance, SetupOnDevice};
use crate::range::{Extent, Tile};
use crate::value::Words;
use crate::{Device, Result};
use gpu_compiler::proof::{Proof, Question};
use smallvec::SmallVec;
use std::ops::Range;
use std::sync::Arc;

pub struct Passes {
    pub words: Words,
    pub range: Extent,
    pub numbers: Range<usize>,
    /// Whether the range or the values came from the elements of a buffer.
    pub has_read_buffers: bool,
    /// The length of the array in which a prologue leaves its results.
    results: Option<usize>,
    /// `None` if there is nothing to do.
    pub proof: Option<Arc<Proof>>,
    pub prologue_proof: Option<Arc<Proof>>,
}

impl Passes {
    pub const PROLOGUE_TILE: Tile = Tile { start: [0; 3], end: [1; 3] };

    pub fn new(
        request: &Request,
        on_device: Option<&SetupOnDevice>,
        submission: Option<&Submission>,
        numbers: Range<usize>,
        printout: Option<&Printout>,
    ) -> Result<Self> {
        let Request { instance, words, options, .. } = request;
        let unknown = Extent { size: [0; 3], dimensions: instance.options.dimensions.unwrap_or(1) };
        let (mut words, range, has_read_buffers) = if instance.has_setup() && !numbers.is_empty() {
            let setup = setup(request, on_device.is_some(), submission, numbers.clone(), printout)?;
            (setup.words, Extent { size: setup.size, ..unknown }, setup.has_read_buffers)
        } else {
            (Words::from_slice(words), options.range.unwrap_or(unknown), false)
        };
        range
            .check(options.group, instance.is_grouped)
            .map_err(|error| request.in_kernel(&error))?;
        if instance.has_sized_arrays() {
            // The body computes the lengths again, and prints what that prints.
            words = run_setup(request, 0..1, false, None)?.words;
        }
        let prologue = on_device.and_then(|it| it.prologue.as_ref());
        let results = prologue.map(|(_, words)| *words);
        let (proof, prologue_proof) = (None, None);
        let mut this =
            Self { words, range, numbers, has_read_buffers, results, proof, prologue_proof };
        if range.items() > 0 && !this.numbers.is_empty() {
            let may_widen = may_widen(request);
            let prove = |kernel, tile| {
                this.ask(request, kernel, tile, |it| proofs::answer(kernel, it, may_widen))
            };
            (this.proof, this.prologue_proof) = (
                Some(prove(on_device.map_or(instance, |it| &it.nest), range.tile())),
                prologue.map(|(kernel, _)| prove(kernel, Self::PROLOGUE_TILE)),
            );
        }
        Ok(this)
    }

    /// A proof for one pass over some of its work-items, which may leave less in doubt than its own.
    pub fn proof_of(
        &self,
        request: &Request,
        kernel: &Instance,
        tile: Tile,
        pass: usize,
    ) -> Arc<Proof> {
        self.ask(request, kernel, tile, |question| {
            let passes = if kernel.reads_pass { pass..pass + 1 } else { self.numbers.clone() };
            let items = question.items.clone();
            proofs::answer(kernel, &Question { items, passes, ..*question }, false)
        })
    }

    /// Puts the question about some of its work-items.
    pub fn ask<T>(
        &self,
        request: &Request,
        kernel: &Instance,
        tile: Tile,
        answer: impl FnOnce(&Question) -> T,
    ) -> T {
        let lens: SmallVec<[usize; 8]> =
            request.arrays.iter().map(|it| it.len()).chain(self.results).collect();
        answer(&Question {
            words: &self.words,
            lens: &lens,
            size: self.range.size,
            items: tile.ranges(),
            group: request.options.group_size().filter(|_| kernel.is_grouped).unwrap_or([1; 3]),
            passes: self.numbers.clone(),
        })
    }
}

/// Whether the request may take the proof of a family of launches, whose footprints are wider.
fn may_widen(request: &Request) -> bool {
    let is_in_place = || {
        let is_on_host = |bound: Option<Device>| {
            !bound.as_ref().unwrap_or(&listed()[0]).backend().has_own_memory()
        };
        !request.options.is_split() && request.bound_device().is_ok_and(is_on_host)
    };
    // The order of a float sum goes by the proof, and must not depend on earlier launches.
    !request.instance.has_order()
        // Only a launch's own footprint tells what it mends.
        && request.buffers().all(|(_, part)| part.storage.spoilage.fault().is_none())
        && (request.buffers().count() == request.arrays.len() || is_in_place())
}

fn setup(
    request: &Request,
    is_on_device: bool,
    submission: Option<&Submission>,
    passes: Range<usize>,
    printout: Option<&Printout>,
) -> Result<Setup> {
    // With no work-item to run, or with a fault that an unread one may precede, the host does all.
    if is_on_device
        && let Ok(setup) = run_setup(request, passes.clone(), true, None)
        && !setup.size.contains(&0)
    {
        return Ok(setup);
    }
    // Spoilt data could keep a `let` going forever.
    if let Some(submission) = submission.filter(|_| !request.instance.setup_reads.is_empty()) {
        submission.check_unspoilt()?;
    }
    run_setup(request, passes, false, printout)
}
