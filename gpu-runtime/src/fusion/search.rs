//! Finds the runs of steps that can be fused, in time that is linear in their number.
//!
//! It goes through the list once for each kind of fusion, and takes runs that are as long as they can be.
//! What one pass has fused is a single launch to the next, so candidates are nested.
#![deny(unsafe_code)]

use super::candidate::Candidate;
use super::instances;
use super::temporaries::Lives;
use super::written::{Memory, Place, SetUp, Sketch, Written};
use crate::kernel::{Instance, Role, TermOrder};
use crate::launch::{Options, ProvedLaunch};
use crate::value::Words;
use crate::{Device, Extent};
use gpu_compiler::fusion::{Array, Group, Kind, Member, Reason, Recipe};
use gpu_compiler::proof::{Question, Survey};
use std::ops::Range;

/// Those that are the likeliest to be faster come first.
pub const KINDS: [Kind; 2] = [Kind::Chain(1), Kind::Chain(4)];
/// The most steps in one candidate.
const MOST_STEPS: usize = 32;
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

/// Some steps that can be one launch, or why one step cannot be fused.
struct Unit {
    steps: Range<usize>,
    launch: Result<Surveyed, String>,
}

struct Surveyed {
    set_up: SetUp,
    places: Vec<Place>,
    is_unknown: Vec<bool>,
    survey: Survey,
    /// Where the words of each of its steps start.
    first_words: Vec<usize>,
    /// `None` if it has no reduction.
    is_afresh: Option<bool>,
    /// `None` if it has no float total.
    term_order: Option<TermOrder>,
}

/// How some units are to be fused.
struct Proposal {
    recipe: Recipe,
    size: [usize; 3],
    places: Vec<Place>,
    is_afresh: Option<bool>,
    term_order: Option<TermOrder>,
}

struct Search<'a> {
    device: &'a Device,
    lives: &'a Lives,
    found: Found,
    kernels: Vec<&'static Instance>,
}

pub fn search(written: Vec<Written>, lives: &Lives, device: &Device, kinds: &[Kind]) -> Found {
    let count = written.len();
    let found = Found { written, candidates: Vec::new(), reasons: vec![None; count] };
    let mut search = Search { device, lives, found, kernels: Vec::new() };
    let alone = |at: usize| Unit { steps: at..at + 1, launch: search.surveyed(at) };
    let mut units = Vec::from_iter((0..count).map(alone));
    for &kind in kinds {
        units = search.pass(units, kind);
    }
    for Unit { steps, .. } in units.iter().filter(|it| it.steps.len() == 1) {
        search.found.written[steps.start].assumed = None;
    }
    search.found.candidates.sort_by_key(|it| (it.steps.start, std::cmp::Reverse(it.steps.end)));
    search.found
}

fn survey(set_up: &SetUp, places: &[Place], is_unknown: &[bool]) -> Result<Survey, String> {
    let SetUp { instance, ref words, size } = *set_up;
    let (lens, items) = (&Vec::from_iter(places.iter().map(|it| it.len)), size.map(|it| 0..it));
    let question = Question { words, lens, size, items, group: [1; 3], passes: 0..1 };
    Survey::new(instance, &question, is_unknown).ok_or_else(|| Reason::Size.to_string())
}

/// The order of a launch's float totals on a device, if another kernel could be given it.
pub fn term_order(sketch: &Sketch, device: &Device) -> Option<TermOrder> {
    let request = sketch.request();
    let launch = ProvedLaunch::foreseen(&request, sketch.instance.setup_on_device())?;
    launch.with_first_job(|job| device.backend().term_order(job).ok()?)?
}

/// What all agree on that have one, or else why they cannot be fused.
fn agreed<T: PartialEq>(
    mut all: impl Iterator<Item = T>,
    reason: impl ToString,
) -> Result<Option<T>, String> {
    let first = all.next();
    all.all(|it| Some(it) == first).then_some(first).ok_or_else(|| reason.to_string())
}

impl Search<'_> {
    fn surveyed(&mut self, step: usize) -> Result<Surveyed, String> {
        let written = &mut self.found.written[step];
        let (sketch, is_unknown) = (&written.sketch, written.unknown_values());
        let Sketch { instance, options, places, .. } = sketch;
        let refuse = |reason: &str| Err(reason.to_owned());
        if !written.is_launch {
            return refuse("one is an algorithm");
        } else if instance.is_grouped {
            return Err(Reason::Groups.to_string());
        } else if options.passes != 1 || options.group.is_some() || options.progress.is_some() {
            return refuse("one has its own passes, group or progress");
        } else if !written.has_steady_range() {
            return refuse("the range of one keeps changing");
        }
        let Some(set_up) = sketch.set_up(self.device) else {
            return refuse("one has no work-items, or `let`s that must run by themselves");
        };
        let mut order = None;
        if instance.has_float_total() {
            // The order goes by the launch's cost and checks, which its integers may decide.
            order = term_order(sketch, self.device).filter(|_| !is_unknown.contains(&true));
            order.ok_or_else(|| Reason::TotalOrder.to_string())?;
        }
        let surveyed = Surveyed {
            survey: survey(&set_up, places, &is_unknown)?,
            set_up: set_up.clone(),
            places: places.clone(),
            is_unknown,
            first_words: vec![0],
            is_afresh: instance.reduces().then_some(options.is_afresh),
            term_order: order,
        };
        written.assumed = Some(set_up);
        Ok(surveyed)
    }

    fn pass(&mut self, units: Vec<Unit>, kind: Kind) -> Vec<Unit> {
        let (mut done, mut run, mut proposal) = (Vec::new(), Vec::new(), None);
        for unit in units {
            let first_step = unit.steps.start;
            run.push(unit);
            match (run.len() > 1).then(|| self.propose(&run, kind)) {
                None => {}
                Some(Ok(longer)) => proposal = Some(longer),
                Some(Err(reason)) => {
                    self.found.reasons[first_step].get_or_insert(reason);
                    let next = run.split_off(run.len() - 1);
                    done.extend(self.fuse(std::mem::replace(&mut run, next), proposal.take()));
                }
            }
        }
        done.extend(self.fuse(run, proposal));
        done
    }

    fn propose(&self, units: &[Unit], kind: Kind) -> Result<Proposal, String> {
        let launches = launches_of(units)?;
        let steps = steps_of(units);
        if steps.len() > MOST_STEPS {
            return Err(Reason::Size.to_string());
        }
        let (mut places, mut members) = (Vec::<Place>::new(), Vec::new());
        for Surveyed { set_up, places: own, survey, .. } in &launches {
            let position = |place: &Place| {
                places.iter().position(|it| it == place).unwrap_or_else(|| {
                    places.push(*place);
                    places.len() - 1
                })
            };
            let arrays = own.iter().map(position).collect();
            members.push(Member { kernel: set_up.instance, size: set_up.size, survey, arrays });
        }
        for launch in &launches {
            for (param, place) in launch.set_up.instance.arrays.iter().zip(&launch.places) {
                let is_aliased = || places.iter().any(|it| it != place && it.overlaps(*place));
                if param.role != Role::Read && is_aliased() {
                    return Err(format!("another view overlaps `{}`", param.name));
                }
            }
        }
        let array = |place: &Place| {
            let life =
                if let Memory::Given(at) = place.memory { self.lives.get(&at) } else { None };
            Array {
                len: place.len,
                is_zeros: life.is_some_and(|it| it.start >= steps.start),
                is_needed: life.is_none_or(|it| it.end > steps.end),
            }
        };
        let group = Group { members, arrays: places.iter().map(array).collect() };
        let (recipe, size) = group.recipe(kind).map_err(|it| it.to_string())?;
        let starts = launches.iter().filter_map(|it| it.is_afresh);
        Ok(Proposal {
            recipe,
            size,
            places,
            is_afresh: agreed(starts, "only some of their reductions start afresh")?,
            term_order: agreed(launches.iter().filter_map(|it| it.term_order), Reason::TotalOrder)?,
        })
    }

    /// The units as one, or else as they are.
    fn fuse(&mut self, units: Vec<Unit>, proposal: Option<Proposal>) -> Vec<Unit> {
        let Some(proposal) = proposal else { return units };
        match self.follow(&units, proposal) {
            Ok(launch) => vec![Unit { steps: steps_of(&units), launch: Ok(launch) }],
            Err(reason) => {
                for unit in &units[1..] {
                    self.found.reasons[unit.steps.start] = Some(reason.clone());
                }
                units
            }
        }
    }

    /// Makes the candidate.
    fn follow(&mut self, units: &[Unit], proposal: Proposal) -> Result<Surveyed, String> {
        let Proposal { recipe, size, places: all, is_afresh, term_order } = proposal;
        let launches = launches_of(units)?;
        let members = launches.iter().zip(units).map(|it| (it.0.set_up.instance, it.1.steps.len()));
        let may_add = self.kernels.len() < MOST_KERNELS;
        let instance = instances::fused(&Vec::from_iter(members), &recipe, term_order, may_add)?;
        if !self.kernels.iter().any(|it| std::ptr::eq(*it, instance)) {
            self.kernels.push(instance);
        }

        let (mut words, mut is_unknown, mut first_words) = (Words::new(), Vec::new(), Vec::new());
        for launch in &launches {
            first_words.extend(launch.first_words.iter().map(|it| words.len() + it));
            words.extend_from_slice(&launch.set_up.words);
            is_unknown.extend(&launch.is_unknown);
        }
        words.push(0);
        let mut places = Vec::new();
        for (place, is_removed) in all.into_iter().zip(&recipe.is_removed) {
            if *is_removed { words.push(place.len as u64) } else { places.push(place) }
        }
        is_unknown.resize(instance.values.len(), false);

        let set_up = SetUp { instance, words: words.clone(), size };
        let survey = survey(&set_up, &places, &is_unknown)?;
        // The prover must see for itself that the fused work-items are apart.
        if survey.proof.shared_array().is_some() || instance.needs_guards(&survey.proof) {
            return Err(Reason::Guards.to_string());
        }
        let options = Options {
            range: Some(Extent { size, dimensions: recipe.dimensions }),
            passes: 1,
            is_afresh: is_afresh == Some(true),
            ..Options::default()
        };
        let sketch = Sketch { instance, words, options, places: places.clone() };
        let candidate = Candidate::new(steps_of(units), sketch, first_words.clone(), &survey.proof);
        self.found.candidates.push(candidate);
        Ok(Surveyed { set_up, places, is_unknown, survey, first_words, is_afresh, term_order })
    }
}

fn steps_of(units: &[Unit]) -> Range<usize> {
    units[0].steps.start..units[units.len() - 1].steps.end
}

fn launches_of(units: &[Unit]) -> Result<Vec<&Surveyed>, String> {
    units.iter().map(|it| it.launch.as_ref().map_err(String::clone)).collect()
}
