//! All that a user asked of one launch, and the checks that need no device.
#![deny(unsafe_code)]

use super::Progress;
use crate::array::ArgumentKind;
use crate::body::Printout;
use crate::device::{Access, Claim, Part, Use, chosen_by_environment};
use crate::kernel::{ArrayParam, Instance, Role};
use crate::value::Words;
use crate::{Device, Error, Extent, Result, limit};
use gpu_compiler::ir::SiteId;
use gpu_compiler::proof::Proof;
use std::sync::Arc;

/// The most that the arrays and tuples of one work-item may take, on any device.
const PRIVATE_BYTES: usize = 256 << 10;

pub struct Request<'a> {
    pub instance: &'static Instance,
    /// The scalars of the arguments that are values.
    pub words: Words,
    pub arrays: ArrayArguments<'a>,
    pub options: Options,
}

/// A list that allocates only if it is long. Unlike a `SmallVec`, it lets `'a` be shortened.
pub struct ArrayArguments<'a> {
    few: [ArgumentKind<'a>; 8],
    many: Vec<ArgumentKind<'a>>,
    len: usize,
}

impl<'a> ArrayArguments<'a> {
    #[inline]
    pub fn push(&mut self, argument: ArgumentKind<'a>) {
        match self.few.get_mut(self.len) {
            Some(place) => *place = argument,
            None if self.many.is_empty() => {
                self.many.extend(self.few.into_iter().chain([argument]))
            }
            None => self.many.push(argument),
        }
        self.len += 1;
    }
}

impl<'a> std::ops::Deref for ArrayArguments<'a> {
    type Target = [ArgumentKind<'a>];

    fn deref(&self) -> &Self::Target {
        if self.many.is_empty() { &self.few[..self.len] } else { &self.many }
    }
}

pub type ProgressCallback = Arc<dyn Fn(Progress) + Send + Sync>;

#[derive(Clone, Default)]
pub struct Options {
    pub range: Option<Extent>,
    pub group: Option<Extent>,
    pub device: Option<Device>,
    pub passes: usize,
    pub batch: Option<usize>,
    pub across: Option<Vec<Device>>,
    pub progress: Option<ProgressCallback>,
    pub is_profiled: bool,
    pub is_exact: bool,
    pub is_afresh: bool,
    /// Whether what the kernel prints is thrown away.
    pub is_muted: bool,
    #[cfg(feature = "testing")]
    pub force: Option<crate::variant::Force>,
    /// Why the launch would not mean what Rust means.
    pub refusal: Option<&'static str>,
}

impl Options {
    pub fn is_split(&self) -> bool {
        self.batch.is_some() || self.across.is_some()
    }

    pub fn group_size(&self) -> Option<[usize; 3]> {
        self.group.map(|group| group.size)
    }

    /// Makes sure that a device can run a kernel with these options and checks, and builds it if need be.
    pub fn prepare(
        &self,
        instance: &'static Instance,
        device: &Device,
        unproved: &[SiteId],
    ) -> Result<()> {
        device.check_exactness(instance, self.is_exact)?;
        device.backend().prepare(instance, self.group_size(), unproved)
    }
}

impl<'a> Request<'a> {
    /// A request with no arguments yet.
    #[inline]
    pub fn new(instance: &'static Instance, options: Options) -> Self {
        let arrays =
            ArrayArguments { few: [ArgumentKind::unplaced(0); 8], many: Vec::new(), len: 0 };
        Self { instance, words: Words::new(), arrays, options }
    }

    pub fn of(
        instance: &'static Instance,
        words: &Words,
        arrays: impl Iterator<Item = ArgumentKind<'a>>,
        options: Options,
    ) -> Self {
        let mut request = Self { words: words.clone(), ..Self::new(instance, options) };
        arrays.for_each(|array| request.arrays.push(array));
        request
    }

    /// Each array with its parameter.
    pub fn named_arrays(&self) -> impl Iterator<Item = (&'static ArrayParam, ArgumentKind<'a>)> {
        self.instance.arrays.iter().zip(self.arrays.iter().copied())
    }

    pub fn buffers(&self) -> impl Iterator<Item = (&'static ArrayParam, Part<'a>)> {
        self.named_arrays().filter_map(|(param, argument)| match argument {
            ArgumentKind::Buffer(part) => Some((param, part)),
            _ => None,
        })
    }

    pub fn buffer_bytes(&self) -> usize {
        self.buffers().map(|(param, part)| part.len * param.element.size()).sum()
    }

    #[inline]
    pub fn claim(&self) -> Result<Claim> {
        Claim::of(self.buffers().map(|(param, part)| (part, param.role != Role::Read)))
    }

    /// What the launch does with each buffer, given a proof of all its passes if there is one.
    #[inline]
    pub fn uses(&self, proof: Option<&Proof>) -> impl Iterator<Item = Use<'a>> {
        self.named_arrays().enumerate().filter_map(move |(at, (param, argument))| {
            let ArgumentKind::Buffer(part) = argument else { return None };
            let overwritten = proof.map(|it| &it.footprints[at]).filter(|it| it.is_overwritten);
            Some(match param.role {
                Role::Read => Use(part, Access::Read),
                Role::Total(_) | Role::Bins(_) if self.options.is_afresh => Use::rewriting(part),
                _ => Use(
                    part,
                    overwritten.map_or(Access::Change, |it| Access::Rewrite(it.window.clone())),
                ),
            })
        })
    }

    /// Whether it has no fault to inherit or to overwrite, which spares it a look at its uses.
    #[inline]
    pub fn has_sound_buffers(&self) -> bool {
        self.arrays.iter().all(|array| match array {
            ArgumentKind::Buffer(part) => part.storage.spoilage.is_sound(),
            _ => true,
        })
    }

    /// The buffers that it only reads. They must be sound before its setup runs.
    pub fn inputs(&self) -> impl Iterator<Item = Use<'a>> {
        self.uses(None).filter(|it| matches!(it.1, Access::Read))
    }

    /// What takes the launch's lines, if it prints.
    #[inline]
    pub fn printout(&self) -> Option<Arc<Printout>> {
        let new = || Arc::new(Printout::new(self.instance.title(), self.options.is_muted));
        self.instance.prints.then(new)
    }

    /// An error about this launch.
    pub fn refusal(&self, message: impl std::fmt::Display) -> Error {
        self.in_kernel(&Error::refused(message))
    }

    pub fn in_kernel(&self, error: &Error) -> Error {
        error.within(format_args!("kernel `{}`", self.instance.name()))
    }

    pub fn check(&self) -> Result<()> {
        self.check_arguments()?;
        let group = self.options.group.as_ref();
        group.map_or(Ok(()), Extent::check_group).map_err(|error| self.in_kernel(&error))
    }

    /// Checks all that a plan cannot change later.
    pub fn check_arguments(&self) -> Result<()> {
        self.options.refusal.map_or(Ok(()), |refusal| Err(self.refusal(refusal)))?;
        limit("private memory", self.instance.private_bytes, PRIVATE_BYTES)
            .map_err(|error| self.in_kernel(&error))?;

        for (param, argument) in self.named_arrays() {
            let (name, len) = (&param.name, argument.len());
            if matches!(param.role, Role::Total(_)) && len != 1 {
                return Err(self.refusal(format_args!(
                    "`{name}` is one value, so its array must have length 1, not {len}"
                )));
            }
        }
        match (self.options.range, self.instance.options.dimensions) {
            (Some(range), Some(ids)) if range.dimensions != ids => Err(self.refusal(format_args!(
                "it takes {ids} ids, so its range needs {ids} dimensions, and {range:?} has {}",
                range.dimensions
            ))),
            _ => Ok(()),
        }
    }

    /// The device that the buffers, `.on(..)` or the environment bind the launch to, if any does.
    pub fn bound_device(&self) -> Result<Option<Device>> {
        let arrays = self.named_arrays().map(|(param, argument)| (param.name.as_str(), argument));
        match device_of_arrays(arrays, self.options.device.as_ref())
            .map_err(|it| self.in_kernel(&it))?
        {
            None if self.options.across.is_none() => Ok(chosen_by_environment()?.cloned()),
            bound => Ok(bound),
        }
    }
}

/// The one device that `.on(..)` and the buffers among some named arrays agree on, if they name any.
pub fn device_of_arrays<'a>(
    arrays: impl Iterator<Item = (&'a str, ArgumentKind<'a>)>,
    asked: Option<&'a Device>,
) -> Result<Option<Device>> {
    let mut bound = asked.map(|device| (device, None));
    for (name, argument) in arrays {
        let here = match argument {
            ArgumentKind::Buffer(part) => part.storage.device(),
            ArgumentKind::Graph(_) => {
                return Err(Error::refused(format_args!(
                    "`{name}` belongs to a graph; pass the launch to `Graph::task`"
                )));
            }
            _ => continue,
        };
        let (there, by) = *bound.get_or_insert((here, Some(name)));
        if here != there {
            let by = by.map_or("`.on(..)` asks for".to_owned(), |other| format!("`{other}` is on"));
            return Err(Error::refused(format_args!(
                "the buffer `{name}` is on the device {here}, and {by} another device, {there}"
            )));
        }
    }
    Ok(bound.map(|(device, _)| device.clone()))
}
