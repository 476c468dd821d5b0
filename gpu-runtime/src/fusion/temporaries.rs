//! The memory of the arrays that live only while some steps run. Those whose lives do not overlap share it.
#![deny(unsafe_code)]

use super::written::{Memory, Place, Written};
use crate::Device;
use crate::device::Storage;
use crate::steps::{Source, Step, TaskResult};
use crate::value::Words;
use gpu_macros::kernel;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// From the first step that uses each temporary to the last, by its position among the plan's arrays.
pub type Lives = BTreeMap<usize, Range<usize>>;

#[kernel]
fn clear(words: &mut [u64]) {
    #[parallel]
    for word in words.iter_mut() {
        *word = 0;
    }
}

pub struct Temporaries {
    pub lives: Lives,
    all: BTreeMap<usize, Temporary>,
}

struct Temporary {
    /// A multiple of 8.
    bytes: usize,
    /// Whether its first step sets all its elements.
    is_replaced: bool,
    /// `None` if no step that may still run has it.
    storage: Option<Storage>,
}

/// The positions of the plan's arrays among some places.
fn given(places: &[Place]) -> impl Iterator<Item = Option<usize>> {
    places.iter().map(|it| if let Memory::Given(at) = it.memory { Some(at) } else { None })
}

/// Takes launches, each with the steps that it stands for.
fn lives_in<'a>(
    launches: impl Iterator<Item = (Range<usize>, &'a [Place])>,
    is_temporary: impl Fn(usize) -> bool,
) -> Lives {
    let mut lives = Lives::new();
    for (steps, places) in launches {
        for array in given(places).flatten().filter(|it| is_temporary(*it)) {
            let life = lives.entry(array).or_insert(steps.clone());
            *life = life.start.min(steps.start)..life.end.max(steps.end);
        }
    }
    lives
}

impl Temporaries {
    /// `bytes_of` gives the size of each array that is a temporary.
    pub fn new(written: &[Written], bytes_of: &dyn Fn(usize) -> Option<usize>) -> Self {
        let steps = written.iter().enumerate().map(|(at, it)| (at..at + 1, &it.sketch.places[..]));
        let lives = lives_in(steps, |array| bytes_of(array).is_some());
        let temporary = |&array: &usize| {
            let bytes = bytes_of(array)?.checked_next_multiple_of(8).unwrap_or(usize::MAX);
            Some((array, Temporary { bytes, is_replaced: false, storage: None }))
        };
        let mut temporaries = Self { all: lives.keys().filter_map(temporary).collect(), lives };
        written.iter().enumerate().for_each(|(at, step)| _ = temporaries.look_at(at, step));
        temporaries
    }

    /// Finds which temporaries need no clearing ahead of a step, and says whether that has changed.
    pub fn look_at(&mut self, at: usize, step: &Written) -> bool {
        let (mut replaces, mut has_changed) = (None, false);
        for (param, array) in given(&step.sketch.places).enumerate() {
            let is_first = |it: &usize| self.lives.get(it).is_some_and(|life| life.start == at);
            if let Some(temporary) = array.filter(is_first).and_then(|it| self.all.get_mut(&it)) {
                let is_replaced = replaces.get_or_insert_with(|| step.sketch.replaces())[param];
                has_changed |=
                    std::mem::replace(&mut temporary.is_replaced, is_replaced) != is_replaced;
            }
        }
        has_changed
    }

    /// Gives memory to those that some launches have, any of which may run. The error has a step's number.
    pub fn allocate<'a>(
        &mut self,
        launches: impl Iterator<Item = (Range<usize>, &'a [Place])>,
        device: &Device,
    ) -> TaskResult<()> {
        let mut lives = Vec::from_iter(lives_in(launches, |array| self.all.contains_key(&array)));
        lives.sort_by_key(|(_, life)| life.start);
        let (blocks, homes) =
            share(lives.iter().map(|(array, life)| (self.all[array].bytes, life)));

        // What is no longer needed is freed first.
        let held = self.all.values_mut().filter_map(|it| it.storage.take());
        let mut spare = BTreeMap::from_iter(held.map(|it| ((it.memory.bytes, it.identity()), it)));
        let mut reuse = |bytes: &usize| {
            let key = *spare.range((*bytes, 0)..=(*bytes, usize::MAX)).next()?.0;
            spare.remove(&key)
        };
        let mut storages = Vec::from_iter(blocks.iter().map(&mut reuse));
        drop(spare);
        for ((array, life), home) in lives.into_iter().zip(homes) {
            let new = || {
                let failed = format_args!("{} bytes for a temporary", blocks[home]).to_string();
                Storage::allocate(device, blocks[home], 1, false)
                    .map_err(|error| (life.start, error.within(failed)))
            };
            let storage = storages[home].take().map_or_else(new, Ok)?;
            storages[home] = Some(storage.clone());
            self.all.entry(array).and_modify(|it| it.storage = Some(storage));
        }
        Ok(())
    }

    /// Where an array is, if it is a temporary.
    pub fn source(&self, place: Place) -> Option<Source> {
        let Memory::Given(array) = place.memory else { return None };
        let storage = self.all.get(&array)?.storage.clone()?;
        Some(Source::Shared { storage, offset: 0, len: place.len })
    }

    /// The steps that must come ahead of a launch which starts at step `first`. They are kernels, since
    /// any other command would keep a driver from replaying the list.
    pub fn clearings(&self, first: usize, places: &[Place], task: usize) -> Vec<Step> {
        let clearing = |array: usize| {
            let temporary = self.all.get(&array).filter(|it| !it.is_replaced)?;
            let storage =
                temporary.storage.clone().filter(|_| self.lives[&array].start >= first)?;
            let arrays = vec![Source::Shared { storage, offset: 0, len: temporary.bytes / 8 }];
            let request = clear(&mut [0u64; 0]).request;
            let (instance, options) = (request.instance, request.options);
            Some(Step { task, instance, words: Words::new(), options, arrays })
        };
        given(places).flatten().filter_map(clearing).collect()
    }
}

/// Takes the bytes and the life of each array, in the order of their starts. Gives the bytes of each
/// block of memory, and each array's block.
fn share<'a>(arrays: impl Iterator<Item = (usize, &'a Range<usize>)>) -> (Vec<usize>, Vec<usize>) {
    let (mut blocks, mut homes) = (Vec::<usize>::new(), Vec::new());
    // The blocks by the ends of their arrays' lives, and by their sizes.
    let (mut taken, mut free) = (BTreeSet::<(usize, usize)>::new(), BTreeSet::new());
    for (bytes, life) in arrays {
        while let Some(&(_, block)) = taken.first().filter(|it| it.0 <= life.start) {
            taken.pop_first();
            free.insert((blocks[block], block));
        }
        let nearest = free.range((bytes, 0)..).next().or(free.last()).copied();
        let block = nearest.and_then(|it| free.take(&it)).map_or(blocks.len(), |it| it.1);
        blocks.resize(blocks.len().max(block + 1), 0);
        blocks[block] = blocks[block].max(bytes);
        taken.insert((life.end, block));
        homes.push(block);
    }
    (blocks, homes)
}
