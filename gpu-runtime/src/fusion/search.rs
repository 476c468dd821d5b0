//! Finds the runs of steps that can be fused, in time that is linear in their number.
//!
//! It goes through the list once for each kind of fusion, and takes runs that are as long as they can be.
//! What one pass has fused is a single launch to the next, so candidates are nested.
#![deny(unsafe_code)]

use super::candidate::Candidate;
use super::chunks::chunked;
use super::segment::{Run, Segment, Surveyed, survey};
use super::written::{AfterSetup, Place, Sketch, Written};
use super::{Fusing, FusionOptions, instances, notes};
use crate::kernel::{Instance, TermOrder};
use crate::launch::{Chunked, Options};
use crate::{Device, Extent};
use gpu_compiler::fusion::{Kind, Reason, Recipe, Room};
use std::ops::Range;
use std::sync::Arc;

/// The passes for a device that has a driver. Those that are the likeliest to be faster come first.
const KINDS: [Kind; 7] = [
    Kind::Chain(1),
    Kind::Chain(4),
    Kind::Tiles,
    Kind::Producer,
    Kind::Folds,
    Kind::ChainWithNotes,
    Kind::Blocks,
];
/// A smaller picture stays in a cache, and has too few tiles to fill a GPU.
const LEAST_TILED_CELLS: usize = 1 << 18;
/// The most kernels that one search has built.
const MOST_KERNELS: usize = 64;

pub struct Found {
    /// The steps as the search saw them, with what the candidates take for granted.
    pub written: Vec<Written>,
    /// In order, each ahead of those inside it.
    pub candidates: Vec<Candidate>,
    /// For each step, why no candidate has both it and the one before.
    pub reasons: Vec<Option<String>>,
}

/// How some segments are to be fused.
enum Proposal {
    Kernel(Box<FusedKernel>),
    Chunks(Chunked),
}

struct FusedKernel {
    recipe: Recipe,
    size: [usize; 3],
    is_afresh: Option<bool>,
    term_order: Option<TermOrder>,
}

struct Search<'a> {
    device: &'a Device,
    /// The steps of each life of a temporary.
    lives: &'a [Range<usize>],
    room: Room,
    is_forced: bool,
    found: Found,
    kernels: Vec<&'static Instance>,
}

/// Also starts the candidates' builds.
pub fn search(
    mut written: Vec<Written>,
    lives: &[Range<usize>],
    device: &Device,
    fusing: Fusing,
) -> Found {
    let alone = |(at, step)| Segment { steps: at..at + 1, launch: Surveyed::of(step, device) };
    let mut segments = Vec::from_iter(written.iter_mut().enumerate().map(alone));
    // A fused step finds a fault's task by counting steps, and an algorithm may have none.
    for at in (1..written.len()).filter(|at| written[*at].task > written[at - 1].task + 1) {
        segments[at].launch = Err("one follows an algorithm that has nothing to do".to_owned());
    }
    let found = Found { reasons: vec![None; written.len()], written, candidates: Vec::new() };
    let (is_forced, options) = match fusing {
        #[cfg(feature = "testing")]
        Fusing::Forced(options) => (true, options),
        _ => (false, FusionOptions::default()),
    };
    let limits = device.limits();
    let room = Room {
        argument_bytes: device.backend().argument_bytes(),
        local_bytes: options.local_bytes.min(limits.local_bytes / 8 * 7),
        most_threads: limits.max_group_items.min(limits.max_group_size[0]),
        compute_units: limits.compute_units,
        least_tiled_cells: if is_forced { 0 } else { LEAST_TILED_CELLS },
    };
    let mut search = Search { device, lives, room, is_forced, found, kernels: Vec::new() };
    if device.backend().queues_work() {
        for (_, kind) in KINDS.into_iter().enumerate().filter(|it| options.kinds >> it.0 & 1 == 1) {
            segments = search.pass(segments, Some(kind));
        }
    } else {
        segments = search.pass(segments, None);
    }
    let Found { written, candidates, .. } = &mut search.found;
    let mut is_assumed = vec![false; written.len()];
    candidates.iter().for_each(|it| is_assumed[it.assumed.clone()].fill(true));
    written.iter_mut().zip(is_assumed).filter(|it| !it.1).for_each(|it| it.0.assumed = None);
    if is_forced {
        candidates.retain(|candidate| segments.iter().any(|it| it.steps == candidate.steps));
    }
    #[cfg(feature = "testing")]
    for free in candidates.iter_mut().filter(|it| !it.sketch.instance.has_float_total()) {
        free.sketch.options.force = options.variant.or(free.sketch.options.force);
    }
    candidates.iter_mut().for_each(|it| it.start_build(device, is_forced));
    candidates.sort_by_key(Candidate::order);
    search.found
}

/// The value that all have, or `None` if there are none. If two differ, it fails with the reason.
fn agreed<T: PartialEq>(
    mut all: impl Iterator<Item = T>,
    reason: impl ToString,
) -> Result<Option<T>, String> {
    let first = all.next();
    all.all(|it| Some(it) == first).then_some(first).ok_or_else(|| reason.to_string())
}

impl Search<'_> {
    /// With no kind it finds what the host can run in chunks.
    fn pass(&mut self, segments: Vec<Segment>, kind: Option<Kind>) -> Vec<Segment> {
        let (mut left, mut done) = (segments.into_iter(), Vec::new());
        while left.len() > 0 {
            let segments = left.as_slice();
            let fused = self
                .longest(segments, kind)
                .map(|(run, proposal)| (run.launches.len(), self.add(&run, proposal)));
            match fused {
                Some((count, Ok(segment))) => done.extend(left.nth(count - 1).and(Some(segment))),
                Some((count, Err(reason))) => {
                    for segment in &segments[1..count] {
                        self.found.reasons[segment.steps.start] = Some(reason.clone());
                    }
                    done.extend(left.by_ref().take(count));
                }
                None => done.extend(left.next()),
            }
        }
        done
    }

    /// The longest run that starts some segments and can be fused.
    fn longest<'u>(
        &mut self,
        segments: &'u [Segment],
        kind: Option<Kind>,
    ) -> Option<(Run<'u>, Proposal)> {
        // Of stencils that take turns at two arrays, only an odd number can be fused.
        let (is_tiled, mut longest, mut has_missed) = (kind == Some(Kind::Tiles), None, false);
        for count in 2..=segments.len() {
            let next = segments.get(count).filter(|_| is_tiled);
            let run = Run::of(&segments[..count], next, self.lives, self.room);
            match run.and_then(|run| self.propose(&run, kind).map(|it| (run, it))) {
                Ok(longer) => (longest, has_missed) = (Some(longer), false),
                Err(_) if has_missed => break,
                Err(reason) => {
                    self.found.reasons[segments[count - 1].steps.start].get_or_insert(reason);
                    has_missed = true;
                    if !is_tiled {
                        break;
                    }
                }
            }
        }
        longest
    }

    fn propose(
        &self,
        Run { launches, group, .. }: &Run,
        kind: Option<Kind>,
    ) -> Result<Proposal, String> {
        let Some(kind) = kind else {
            return chunked(group, launches, self.is_forced).map(Proposal::Chunks);
        };
        let (recipe, size) = group.recipe(kind).map_err(|it| it.to_string())?;
        let starts = launches.iter().filter_map(|it| it.is_afresh);
        let is_afresh = agreed(starts, "only some of their reductions start afresh")?;
        let term_order =
            agreed(launches.iter().filter_map(|it| it.term_order), Reason::TotalOrder)?;
        Ok(Proposal::Kernel(Box::new(FusedKernel { recipe, size, is_afresh, term_order })))
    }

    /// Adds a candidate, and gives the segment that it is to later passes.
    fn add(&mut self, run: &Run, proposal: Proposal) -> Result<Segment, String> {
        match proposal {
            Proposal::Kernel(kernel) => self.add_kernel(run, *kernel),
            Proposal::Chunks(chunked) => Ok(self.add_chunks(run, chunked)),
        }
    }

    fn add_chunks(&mut self, run: &Run, chunked: Chunked) -> Segment {
        let (words, instance) = (run.words(), run.launches[0].after_setup.instance);
        let passed = run.places.iter().zip(&chunked.arrays).filter(|it| it.1.is_none());
        let (places, options) =
            (passed.map(|it| *it.0).collect(), Options { passes: 1, ..Options::default() });
        let sketch = Sketch { instance, words, options, places, chunked: Some(Arc::new(chunked)) };
        self.add_last(run, sketch)
    }

    /// Adds a candidate that no later pass can take further.
    fn add_last(&mut self, run: &Run, sketch: Sketch) -> Segment {
        self.found.candidates.push(Candidate::new(run, sketch, None, self.device));
        Segment { steps: run.steps.clone(), launch: Err(Reason::Groups.to_string()) }
    }

    fn add_kernel(&mut self, run: &Run, kernel: FusedKernel) -> Result<Segment, String> {
        let FusedKernel { recipe, size, is_afresh, term_order } = kernel;
        let members = run.launches.iter().map(|it| (it.after_setup.instance, it.first_words.len()));
        let may_add = self.kernels.len() < MOST_KERNELS;
        let instance = instances::fused(&Vec::from_iter(members), &recipe, term_order, may_add)?;
        if !self.kernels.iter().any(|it| std::ptr::eq(*it, instance)) {
            self.kernels.push(instance);
        }

        let (mut words, mut places) = (run.words(), Vec::<Place>::new());
        words.push(0);
        for (place, is_removed) in run.places.iter().zip(&recipe.is_removed) {
            if *is_removed { words.push(place.len as u64) } else { places.push(*place) }
        }
        places.extend(recipe.leaves_notes().then(|| notes::place(run.launches.len())));
        let options = Options {
            range: Some(Extent { size, dimensions: recipe.dimensions }),
            group: recipe.threads.map(Extent::from),
            passes: 1,
            is_afresh: is_afresh == Some(true),
            ..Options::default()
        };
        let sketch = Sketch { instance, words, options, places, chunked: None };
        if instance.is_grouped {
            return Ok(self.add_last(run, sketch));
        }

        let mut is_unknown =
            Vec::from_iter(run.launches.iter().flat_map(|it| it.is_unknown.clone()));
        is_unknown.resize(instance.values.len(), false);
        let (after_setup, places) =
            (AfterSetup { instance, words: sketch.words.clone(), size }, sketch.places.clone());
        let survey = survey(&after_setup, &places, &is_unknown)?;
        // The prover must see for itself that the fused work-items are apart.
        if survey.proof.shared_array().is_some() || instance.needs_guards(&survey.proof) {
            return Err(Reason::Guards.to_string());
        }
        self.found.candidates.push(Candidate::new(run, sketch, Some(&survey.proof), self.device));
        let (steps, first_words) = (run.steps.clone(), run.first_words());
        let launch = Surveyed {
            after_setup,
            places,
            is_unknown,
            survey,
            first_words,
            is_afresh,
            term_order,
        };
        Ok(Segment { steps, launch: Ok(launch) })
    }
}
