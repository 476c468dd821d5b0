//! A step as its task gave it, and what fusion may take for granted of it.
#![deny(unsafe_code)]

use super::Surroundings;
use crate::Device;
use crate::array::ArgumentKind;
use crate::kernel::{Instance, Role};
use crate::launch::{Chunked, Options, ProvedLaunch, Request, prepare_to_queue};
use crate::steps::{Source, Step};
use crate::value::Words;
use std::sync::Arc;

/// A value that has changed this often is taken to be any number, and such a range prevents fusion.
const CHANGES_TO_GIVE_UP: u8 = 2;

/// Tells which elements a step's array is, without keeping a buffer alive.
#[derive(Clone, Copy, PartialEq)]
pub struct Place {
    pub backing: Backing,
    pub offset: usize,
    pub len: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Backing {
    /// The position of one of the plan's arrays.
    Given(usize),
    /// A storage's identity.
    Shared(usize),
    Scratch(usize),
    /// The position of one life of a temporary.
    Temporary(usize),
    /// The notes that a fused kernel leaves of its faults.
    Notes,
}

impl Place {
    pub fn of(source: &Source, len_of: &dyn Fn(usize) -> usize) -> Self {
        let (backing, offset, len) = match *source {
            Source::Given(at) => (Backing::Given(at), 0, len_of(at)),
            Source::Shared { ref storage, offset, len } => {
                (Backing::Shared(storage.identity()), offset, len)
            }
            Source::Scratch { at, len } => (Backing::Scratch(at), 0, len),
        };
        Self { backing, offset, len }
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.backing == other.backing
            && self.offset.max(other.offset)
                < (self.offset + self.len).min(other.offset + other.len)
    }
}

/// A launch whose arrays hold nothing yet.
#[derive(Clone)]
pub struct Sketch {
    pub instance: &'static Instance,
    pub words: Words,
    pub options: Options,
    pub places: Vec<Place>,
    pub chunked: Option<Arc<Chunked>>,
}

/// What a device is given for a launch once its setup has run.
#[derive(Clone)]
pub struct AfterSetup {
    pub instance: &'static Instance,
    pub words: Words,
    pub size: [usize; 3],
}

impl Sketch {
    pub fn request(&self) -> Request<'static> {
        let arrays = self.places.iter().map(|it| ArgumentKind::unplaced(it.len));
        Request::of(self.instance, &self.words, arrays, self.options.clone())
    }

    /// `None` if the setup fails, must see elements, or leaves no work-item.
    pub fn after_setup(&self, device: &Device) -> Option<AfterSetup> {
        let request = self.request();
        let on_device = prepare_to_queue(self.instance, &self.options, device).ok()?;
        let launch = ProvedLaunch::foreseen(&request, on_device)?;
        let (instance, passes) = (launch.kernel(), launch.first);
        (passes.proof.is_some() && passes.prologue_proof.is_none()).then_some(AfterSetup {
            instance,
            words: passes.words,
            size: passes.range.size,
        })
    }

    /// For each array, whether the launch sets all its elements and reads none first.
    fn replaces(&self) -> Vec<bool> {
        let request = self.request();
        let launch = ProvedLaunch::foreseen(&request, self.instance.setup_on_device());
        let replaces = |(at, place): (usize, &Place)| {
            let footprint = launch.as_ref().map(|it| it.footprint(at));
            footprint.is_some_and(|it| it.is_overwritten && it.window.len() == place.len)
                || (self.options.is_afresh && self.instance.arrays[at].role.reduction().is_some())
        };
        self.places.iter().enumerate().map(replaces).collect()
    }
}

#[derive(Clone)]
pub struct Written {
    pub task: usize,
    pub sketch: Sketch,
    /// Whether it is all of its task, which is a launch.
    pub is_launch: bool,
    /// Those of its arrays that are temporaries.
    pub temporaries: Vec<TemporaryUse>,
    /// What the candidates take for granted of it, if any has it.
    pub assumed: Option<AfterSetup>,
    /// How often its range has changed under a fused step, and each of its values.
    range_changes: u8,
    value_changes: Vec<u8>,
}

#[derive(Clone, Copy)]
pub struct TemporaryUse {
    /// Its position among the step's arrays, and among the plan's.
    pub param: usize,
    pub array: usize,
    pub bytes: usize,
    /// Whether the step has set all its elements and read none first, with all the scalars so far.
    pub replaces: bool,
}

impl Written {
    pub fn new(step: &Step, plan: &Surroundings) -> Self {
        let &Step { task, instance, ref words, ref options, ref arrays, .. } = step;
        let temporary = |(param, source): (usize, &Source)| {
            let Source::Given(array) = *source else { return None };
            let replaces = instance.arrays[param].role != Role::Read;
            Some(TemporaryUse { param, array, bytes: (plan.temporary_bytes)(array)?, replaces })
        };
        let places = arrays.iter().map(|it| Place::of(it, plan.len_of)).collect();
        let (words, options) = (words.clone(), options.clone());
        let mut written = Self {
            task,
            sketch: Sketch { instance, words, options, places, chunked: None },
            is_launch: (plan.is_launch)(task),
            temporaries: arrays.iter().enumerate().filter_map(temporary).collect(),
            assumed: None,
            range_changes: 0,
            value_changes: vec![0; instance.values.len()],
        };
        written.still_replaces();
        written
    }

    /// Notes the temporaries that it no longer replaces, and says whether there are none.
    pub fn still_replaces(&mut self) -> bool {
        let (mut replaces, mut holds) = (None, true);
        for temporary in self.temporaries.iter_mut().filter(|it| it.replaces) {
            temporary.replaces =
                replaces.get_or_insert_with(|| self.sketch.replaces())[temporary.param];
            holds &= temporary.replaces;
        }
        holds
    }

    pub fn has_steady_range(&self) -> bool {
        self.range_changes < CHANGES_TO_GIVE_UP
    }

    /// For each value, whether fusion must hold whatever it is.
    pub fn unknown_values(&self) -> Vec<bool> {
        self.value_changes.iter().map(|it| *it >= CHANGES_TO_GIVE_UP).collect()
    }

    /// Runs the setup for new scalars. It forgets what was assumed, unless that still holds: a proof
    /// depends on the range and the integers, and never on a float.
    pub fn rerun_setup(&mut self, device: &Device) {
        let Some(old) = self.assumed.take() else { return };
        let is_alike =
            |it: &AfterSetup| it.size == old.size && std::ptr::eq(it.instance, old.instance);
        let Some(new) = self.sketch.after_setup(device).filter(is_alike) else {
            self.range_changes = self.range_changes.saturating_add(1);
            return;
        };
        let (mut words, mut holds) = (old.words.iter().zip(&new.words), true);
        for ((_, ty), changes) in new.instance.values.iter().zip(&mut self.value_changes) {
            let mut differs = false;
            ty.each_scalar(0, &mut |scalar, _| {
                differs |= words.next().is_some_and(|(old, new)| old != new) && !scalar.is_float()
            });
            if differs && *changes < CHANGES_TO_GIVE_UP {
                (*changes, holds) = (*changes + 1, false);
            }
        }
        self.assumed = holds.then_some(new);
    }
}
