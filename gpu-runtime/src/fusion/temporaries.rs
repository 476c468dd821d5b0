//! The memory of the arrays that live only while some steps run.
//!
//! A step that sets all of a temporary starts a new *life* of it. Lives that do not overlap share memory.
#![deny(unsafe_code)]

use super::written::{Backing, Place, TemporaryUse, Written};
use crate::Device;
use crate::device::Storage;
use crate::steps::{Source, Step, TaskResult};
use crate::value::Words;
use gpu_macros::kernel;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

#[kernel]
fn clear(words: &mut [u64]) {
    #[parallel]
    for word in words.iter_mut() {
        *word = 0;
    }
}

pub struct Temporaries(Vec<Life>);

struct Life {
    /// From the first step that uses it to the last.
    steps: Range<usize>,
    /// A multiple of 8.
    bytes: usize,
    /// Whether its first step sets all its elements.
    is_replaced: bool,
    /// `None` if no launch that may still run has it.
    storage: Option<Storage>,
}

/// The positions of the lives among some places.
fn lives_in(places: &[Place]) -> impl Iterator<Item = usize> {
    places
        .iter()
        .filter_map(|it| if let Backing::Temporary(at) = it.backing { Some(at) } else { None })
}

impl Temporaries {
    /// Finds the lives, and has the steps' places name them.
    pub fn new(written: &mut [Written]) -> Self {
        let (mut lives, mut latest) = (Vec::<Life>::new(), BTreeMap::new());
        for (at, step) in written.iter_mut().enumerate() {
            for &TemporaryUse { param, array, bytes, replaces } in &step.temporaries {
                if replaces || !latest.contains_key(&array) {
                    latest.insert(array, lives.len());
                    let bytes = bytes.checked_next_multiple_of(8).unwrap_or(usize::MAX);
                    lives.push(Life { steps: at..at, bytes, is_replaced: replaces, storage: None });
                }
                lives[latest[&array]].steps.end = at + 1;
                step.sketch.places[param].backing = Backing::Temporary(latest[&array]);
            }
        }
        Self(lives)
    }

    /// The steps of each life.
    pub fn lives(&self) -> Vec<Range<usize>> {
        self.0.iter().map(|it| it.steps.clone()).collect()
    }

    /// Gives memory to the lives that some launches have, any of which may run. Each comes with the steps
    /// that it stands for. The error has a step's number.
    pub fn allocate<'a>(
        &mut self,
        launches: impl Iterator<Item = (Range<usize>, &'a [Place])>,
        device: &Device,
    ) -> TaskResult<()> {
        let mut lives = BTreeMap::<usize, Range<usize>>::new();
        for (steps, places) in launches {
            for at in lives_in(places) {
                let life = lives.entry(at).or_insert(steps.clone());
                *life = life.start.min(steps.start)..life.end.max(steps.end);
            }
        }
        let mut lives = Vec::from_iter(lives);
        lives.sort_by_key(|(_, life)| life.start);
        let (blocks, homes) = share(lives.iter().map(|(at, life)| (self.0[*at].bytes, life)));

        // What is no longer needed is freed first.
        let held = self.0.iter_mut().filter_map(|it| it.storage.take());
        let mut spare = BTreeMap::from_iter(held.map(|it| ((it.memory.bytes, it.identity()), it)));
        let mut reuse = |bytes: &usize| {
            let key = *spare.range((*bytes, 0)..=(*bytes, usize::MAX)).next()?.0;
            spare.remove(&key)
        };
        let mut storages = Vec::from_iter(blocks.iter().map(&mut reuse));
        drop(spare);
        for ((at, life), home) in lives.into_iter().zip(homes) {
            let new = || {
                let failed = format!("{} bytes for a temporary", blocks[home]);
                Storage::allocate(device, blocks[home], 1, false)
                    .map_err(|error| (life.start, error.within(failed)))
            };
            let storage = storages[home].take().map_or_else(new, Ok)?;
            storages[home] = Some(storage.clone());
            self.0[at].storage = Some(storage);
        }
        Ok(())
    }

    /// Where an array is, if it is a temporary.
    pub fn source(&self, place: Place) -> Option<Source> {
        let Backing::Temporary(at) = place.backing else { return None };
        let storage = self.0[at].storage.clone()?;
        Some(Source::Shared { storage, offset: 0, len: place.len })
    }

    /// The steps that must come ahead of a launch which starts at step `first`. They are kernels, since
    /// any other command would keep a driver from replaying the list.
    pub fn clearings(&self, first: usize, places: &[Place], task: usize) -> Vec<Step> {
        let clearing = |at: usize| {
            let life = Some(&self.0[at]).filter(|it| !it.is_replaced && it.steps.start >= first)?;
            let (storage, len) = (life.storage.clone()?, life.bytes / 8);
            let arrays = vec![Source::Shared { storage, offset: 0, len }];
            let request = clear(&mut [0u64; 0]).request;
            let (instance, options) = (request.instance, request.options);
            Some(Step { task, instance, words: Words::new(), options, arrays, chunked: None })
        };
        lives_in(places).filter_map(clearing).collect()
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
