//! A graph's tasks, and how launches and algorithms become them.
#![deny(unsafe_code)]

use super::{Graph, Layout};
use crate::algorithms::Algorithm;
use crate::algorithms::outline::{Outline, Usage};
use crate::array::ArgumentKind;
use crate::device::Part;
use crate::kernel::{Instance, Role};
use crate::launch::Options;
use crate::steps::{Source, Step, Steps};
use crate::value::Words;
use crate::{Device, Error, Launch, Result};

/// What [`Graph::task`] takes: a [`Launch`] that has its range, or an [`Algorithm`]. This trait is sealed.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a task",
    note = "a task is an algorithm, or a launch; one of a work-item kernel or a closure needs `.over(..)`"
)]
pub trait Work {
    #[doc(hidden)]
    fn into_task(self, name: &str, graph: &Graph) -> Result<Sealed>;
}

pub struct Sealed(pub(super) Task);

#[derive(Clone)]
pub struct Task {
    pub name: String,
    pub code: Code,
    pub arrays: Vec<Operand>,
    pub options: Options,
}

#[derive(Clone)]
pub enum Code {
    /// With its scalars.
    Kernel(&'static Instance, Words),
    Algorithm(Outline),
}

#[derive(Clone)]
pub struct Operand {
    /// The parameter's name.
    pub name: &'static str,
    pub element_bytes: usize,
    pub writes: bool,
    pub source: Source,
}

impl Operand {
    /// The position of its array, if that is the graph's own.
    pub fn own(&self) -> Option<usize> {
        if let Source::Given(array) = self.source { Some(array) } else { None }
    }
}

impl Work for Launch<'_> {
    fn into_task(self, name: &str, graph: &Graph) -> Result<Sealed> {
        let request = self.request;
        let arrays = request.named_arrays().map(|(param, it)| {
            (param.name.as_str(), param.element.size(), param.role != Role::Read, it)
        });
        let code = Code::Kernel(request.instance, request.words.clone());
        let task = Task::new(name, code, arrays, request.options.clone(), &graph.0)?;
        request
            .check_arguments()
            .map(|()| Sealed(task))
            .map_err(|error| error.within(format_args!("task `{name}`")))
    }
}

impl Work for Algorithm<'_> {
    fn into_task(self, name: &str, graph: &Graph) -> Result<Sealed> {
        self.refusal.map_or(Ok(()), |error| Err(error.within(format_args!("task `{name}`"))))?;
        let arrays =
            self.outline.params.iter().zip(self.arrays).map(|(param, it)| {
                (param.name, param.element_bytes, param.usage != Usage::Read, it)
            });
        let options = Options { device: self.device, ..Options::default() };
        Task::new(name, Code::Algorithm(self.outline.clone()), arrays, options, &graph.0)
            .map(Sealed)
    }
}

impl Task {
    /// Each argument comes as its parameter's name, its elements' size, whether it is written, and itself.
    fn new<'a>(
        name: &str,
        code: Code,
        arguments: impl Iterator<Item = (&'static str, usize, bool, ArgumentKind<'a>)>,
        options: Options,
        layout: &Layout,
    ) -> Result<Self> {
        let within = |error: Error, array: &str| {
            error.within(format_args!("task `{name}`, argument `{array}`"))
        };
        let (mut arrays, mut device) = (Vec::new(), layout.device.as_ref());
        for (name, element_bytes, writes, argument) in arguments {
            let source = match argument {
                ArgumentKind::Graph(key) => layout.index(key).map(Source::Given),
                ArgumentKind::Buffer(Part { storage, offset, len }) => {
                    match *device.get_or_insert(storage.device()) {
                        there if there == storage.device() => {
                            Ok(Source::Shared { storage: storage.shared(), offset, len })
                        }
                        there => Err(Error::refused(format_args!(
                            "the buffer is on {}, and another that the graph shares is on {there}",
                            storage.device()
                        ))),
                    }
                }
                _ => Err(Error::refused(
                    "a task takes only its graph's arrays and buffers; add the data with `Graph::input`, or pass a `Buffer`",
                )),
            };
            let source = source.map_err(|error| within(error, name))?;
            arrays.push(Operand { name, element_bytes, writes, source });
        }
        let task = Self { name: name.to_owned(), code, arrays, options };
        let is_repeated = |array: usize| task.uses().filter(|other| other.0 == array).count() > 1;
        if let Some(it) =
            task.arrays.iter().find(|it| it.writes && it.own().is_some_and(is_repeated))
        {
            return Err(within(
                Error::refused("the task writes this array, so it cannot be passed twice"),
                it.name,
            ));
        }
        device
            .map_or(Ok(()), |device| task.check_home(device))
            .map_err(|error| task.named(&error))?;
        Ok(task)
    }

    /// Each of the graph's own arrays that it has, with whether it may write it.
    pub fn uses(&self) -> impl Iterator<Item = (usize, bool)> {
        self.arrays.iter().filter_map(|it| Some((it.own()?, it.writes)))
    }

    /// The same for its buffers.
    pub fn shared(&self) -> impl Iterator<Item = (Part<'_>, bool)> {
        self.arrays.iter().filter_map(|it| Some((it.source.shared()?, it.writes)))
    }

    /// Refuses options that would take it away from its buffers, which are on this device.
    pub fn check_home(&self, device: &Device) -> Result<()> {
        let Some(Operand { name, .. }) = self.arrays.iter().find(|it| it.own().is_none()) else {
            return Ok(());
        };
        match &self.options.device {
            _ if self.options.is_split() => Err(Error::refused(format_args!(
                "`{name}` is a buffer, and only host arrays can be split"
            ))),
            Some(other) if other != device => Err(Error::refused(format_args!(
                "the buffer `{name}` is on {device}, so the task cannot run on {other}"
            ))),
            _ => Ok(()),
        }
    }

    /// Whether it runs by itself on a device, and not in the queue with its neighbours.
    pub fn runs_alone(&self, device: &Device) -> bool {
        self.options.is_split()
            || matches!(&self.code, Code::Algorithm(outline) if !outline.has_kernels_on(device))
    }

    /// The devices that run it, in a plan that has this one.
    pub fn runners<'a>(&'a self, device: &'a Device) -> &'a [Device] {
        let alone = std::slice::from_ref(self.options.device.as_ref().unwrap_or(device));
        self.options.across.as_deref().unwrap_or(alone)
    }

    /// Adds its launches to a list, as those of task `number`.
    pub fn lower(&self, number: usize, into: &mut Steps) {
        let arrays = self.arrays.iter().map(|it| it.source.clone());
        match &self.code {
            Code::Algorithm(outline) => {
                let first = into.list.len();
                outline.lower(number, arrays, into);
                for step in &mut into.list[first..] {
                    step.options.is_exact = self.options.is_exact;
                }
            }
            Code::Kernel(instance, words) => into.list.push(Step {
                task: number,
                instance,
                words: words.clone(),
                options: self.options.clone(),
                arrays: arrays.collect(),
                chunked: None,
            }),
        }
    }

    /// The error, said to be this task's.
    pub fn named(&self, error: &Error) -> Error {
        error.within(format_args!("task `{}`", self.name))
    }
}
