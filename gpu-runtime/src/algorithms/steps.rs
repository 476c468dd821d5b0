//! The form of an algorithm for a GPU: a list of launches, over its arguments and scratch arrays.

use super::recipe::Recipe;
use super::tiles::THREADS;
use crate::array::{ArgumentKind, ArrayKey, device_array};
use crate::body::is_int;
use crate::device::{Part, Storage, Submission};
use crate::kernel::Instance;
use crate::launch::{Options, Request, submit_in};
use crate::profile::Probe;
use crate::value::Words;
use crate::{Device, Element, Launch, Number, Result, Unranged};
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

struct Step {
    instance: &'static Instance,
    words: Words,
    options: Options,
    arrays: Vec<usize>,
}

pub struct Steps {
    /// The length and the element's size of each argument, and then of each scratch array.
    shapes: Vec<(usize, usize)>,
    arguments: usize,
    launches: Vec<Step>,
    checks_overflow: bool,
}

/// Steps that have their programs and their scratch memory, so that little can stop them.
pub struct Ready {
    steps: Steps,
    scratch: Vec<Storage>,
}

impl Steps {
    pub fn of(recipe: &Recipe) -> Self {
        let shapes = recipe.params.iter().map(|it| (it.len, it.element_bytes)).collect();
        let mut steps = Self {
            shapes,
            arguments: recipe.params.len(),
            launches: Vec::new(),
            checks_overflow: recipe.checks_overflow,
        };
        (recipe.forms.kernels)(&mut steps);
        steps
    }

    /// An argument, whose elements may be taken as the bits of an integer of their size.
    pub fn argument<T: Element>(&self, index: usize) -> ArrayName<T> {
        let (len, element_bytes) = self.shapes[index];
        assert_eq!(element_bytes, size_of::<T::Stored>(), "an algorithm mistakes its own argument");
        ArrayName(ArrayKey { graph: u64::MAX, index, len }, PhantomData)
    }

    /// Whether sums of this type must be checked for overflow.
    pub fn checks<T: Number>(&self) -> bool {
        self.checks_overflow && is_int::<T>()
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
        self.launches.push(Step {
            instance,
            words,
            options,
            arrays: arrays.iter().filter_map(index).collect(),
        });
    }

    pub fn add_groups(&mut self, groups: usize, launch: Launch<Unranged>) {
        self.add(launch.over(groups.saturating_mul(THREADS)).group(THREADS));
    }

    pub fn scratch_bytes(&self) -> usize {
        self.shapes[self.arguments..]
            .iter()
            .map(|(len, size)| len.saturating_mul(*size))
            .fold(0, usize::saturating_add)
    }

    pub fn build(&self, device: &Device, probe: Probe) -> Result<()> {
        probe.build(device, || {
            self.launches.iter().try_for_each(|it| it.options.prepare(it.instance, device))
        })
    }

    pub fn ready(self, device: &Device, probe: Probe) -> Result<Ready> {
        let allocate = |&(len, size): &(usize, usize)| Storage::allocate(device, len, size, false);
        let scratch = self.shapes[self.arguments..].iter().map(allocate).collect::<Result<_>>();
        let scratch = scratch.map_err(|error| {
            error.within(format_args!("{} bytes of scratch memory", self.scratch_bytes()))
        })?;
        self.build(device, probe).map(|()| Ready { steps: self, scratch })
    }
}

impl Ready {
    pub fn scratch_bytes(&self) -> usize {
        self.steps.scratch_bytes()
    }

    /// Queues the launches as task `number`.
    ///
    /// # Safety
    /// The arguments must be the recipe's, on the submission's device, and nothing else may use them
    /// meanwhile. One that is written must not overlap another.
    pub unsafe fn submit(
        &self,
        submission: &mut Submission,
        arguments: &[Part],
        number: usize,
        probe: Probe,
    ) -> Result<()> {
        self.steps.launches.iter().try_for_each(|step| {
            let mut request = Request::new(
                step.instance,
                Options { is_profiled: probe.is_on(), ..step.options.clone() },
            );
            request.words.clone_from(&step.words);
            for &index in &step.arrays {
                let scratch =
                    || self.scratch[index - arguments.len()].first(self.steps.shapes[index].0);
                request.arrays.push(ArgumentKind::Buffer(
                    arguments.get(index).copied().unwrap_or_else(scratch),
                ));
            }
            // SAFETY: the caller's promise, and a launch was given each handle by a borrow.
            unsafe { submit_in(submission, &request, number, probe) }.map(drop)
        })
    }
}
