//! Lowers an algorithm for a GPU to steps, over its arguments and scratch arrays.
#![deny(unsafe_code)]

use super::outline::Outline;
use super::tiles::THREADS;
use crate::array::{ArgumentKind, ArrayKey, device_array};
use crate::launch::Request;
use crate::steps::{Source, Step, Steps};
use crate::{Element, Launch, Unranged};
use std::marker::PhantomData;

/// Names an argument or a scratch array.
#[derive(Clone, Copy)]
pub struct ArrayName<T>(ArrayKey, PhantomData<T>);

impl<T> ArrayName<T> {
    pub fn len(&self) -> usize {
        self.0.len
    }
}

device_array!(write ArrayName<T>, |handle| ArgumentKind::Graph(handle.0));

pub struct Lister<'a> {
    pub outline: &'a Outline,
    /// The length and the element's size of each argument, and then of each scratch array.
    shapes: Vec<(usize, usize)>,
    /// Each has the positions of its arrays among those.
    launches: Vec<(Step, Vec<usize>)>,
}

impl Outline {
    /// Adds its launches to a list, as those of one task.
    pub fn lower(&self, task: usize, arguments: impl Iterator<Item = Source>, into: &mut Steps) {
        let shapes = self.params.iter().map(|it| (it.len, it.element_bytes)).collect();
        let mut lister = Lister { outline: self, shapes, launches: Vec::new() };
        (self.kernels)(&mut lister);
        let scratch = &lister.shapes[self.params.len()..];
        let bytes = Vec::from_iter(scratch.iter().map(|(len, size)| len.saturating_mul(*size)));
        let places = into.share_scratch(task, &bytes).into_iter().zip(scratch);
        let sources = Vec::from_iter(
            arguments.chain(places.map(|(at, it)| Source::Scratch { at, len: it.0 })),
        );
        for (step, arrays) in lister.launches {
            let arrays = arrays.into_iter().map(|at| sources[at].clone()).collect();
            into.list.push(Step { task, arrays, ..step });
        }
    }

    /// Its launches by themselves.
    pub fn steps(&self) -> Steps {
        let mut steps = Steps::default();
        self.lower(0, (0..self.params.len()).map(Source::Given), &mut steps);
        steps
    }
}

impl Lister<'_> {
    /// An argument, whose elements may be taken as the bits of an integer of their size.
    pub fn argument<T: Element>(&self, index: usize) -> ArrayName<T> {
        let (len, element_bytes) = self.shapes[index];
        assert_eq!(element_bytes, size_of::<T::Stored>(), "an algorithm mistakes its own argument");
        ArrayName(ArrayKey { graph: u64::MAX, index, len }, PhantomData)
    }

    /// A new array, which holds anything at first.
    pub fn scratch<T: Element>(&mut self, len: usize) -> ArrayName<T> {
        self.shapes.push((len, size_of::<T::Stored>()));
        self.argument(self.shapes.len() - 1)
    }

    pub fn add(&mut self, launch: Launch) {
        let Request { instance, words, arrays, options } = launch.request;
        let index = |array: &ArgumentKind| {
            if let ArgumentKind::Graph(key) = array { Some(key.index) } else { None }
        };
        let step = Step { task: 0, instance, words, options, arrays: Vec::new(), chunked: None };
        self.launches.push((step, arrays.iter().filter_map(index).collect()));
    }

    pub fn add_groups(&mut self, groups: usize, launch: Launch<Unranged>) {
        self.add(launch.over(groups.saturating_mul(THREADS)).group(THREADS));
    }
}
