//! An algorithm for some types and lengths, apart from its arrays.
#![deny(unsafe_code)]

use super::host::Host;
use super::lister::Lister;
use crate::array::ArgumentKind;
use crate::body::is_int;
use crate::device::{Access, Use};
use crate::{Device, DeviceKind, Error, Number, Result};
use std::any::Any;
use std::sync::Arc;

/// What an algorithm does with an array.
#[derive(Clone, Copy, PartialEq)]
pub enum Usage {
    Read,
    /// It sets every element, and reads none.
    Set,
    Change,
    /// It sets as many of the first elements as its last argument counts.
    SetFirst,
}

#[derive(Clone, Copy)]
pub struct Param {
    pub name: &'static str,
    pub usage: Usage,
    pub len: usize,
    pub element_bytes: usize,
}

#[derive(Clone)]
pub struct Outline {
    pub name: &'static str,
    pub params: Vec<Param>,
    /// The implementation for a GPU, which lists its launches and their scratch arrays.
    pub kernels: fn(&mut Lister),
    pub on_host: fn(&mut Host) -> Result<()>,
    /// The scratch bytes that `on_host` takes for each element of the first argument.
    pub host_scratch: usize,
    /// What the two implementations need besides the arrays.
    pub given: Option<Arc<dyn Any + Send + Sync>>,
    /// Whether a test wants the kernels on any device.
    pub is_forced: bool,
    /// Whether an integer sum that does not fit is a fault.
    pub checks_overflow: bool,
}

impl Outline {
    pub fn given<T: Copy + 'static>(&self) -> T {
        let given = self.given.as_ref().and_then(|it| it.downcast_ref());
        *given.expect("an algorithm mistakes its own argument")
    }

    /// Whether sums of this type must be checked for overflow.
    pub fn checks<T: Number>(&self) -> bool {
        self.checks_overflow && is_int::<T>()
    }

    /// Whether the device gets the kernels, and not the host's implementation.
    pub fn has_kernels_on(&self, device: &Device) -> bool {
        self.is_forced || matches!(device.kind(), DeviceKind::Gpu | DeviceKind::Accelerator)
    }

    /// What it does with the buffers among its arguments.
    pub fn uses<'a>(
        &self,
        arrays: impl Iterator<Item = ArgumentKind<'a>>,
    ) -> impl Iterator<Item = Use<'a>> {
        self.params.iter().zip(arrays).filter_map(|(param, array)| {
            let ArgumentKind::Buffer(part) = array else { return None };
            Some(match param.usage {
                Usage::Read => Use(part, Access::Read),
                Usage::Set => Use::rewriting(part),
                Usage::Change | Usage::SetFirst => Use(part, Access::Change),
            })
        })
    }

    /// The error, said to be this algorithm's.
    pub fn named(&self, error: &Error) -> Error {
        error.within(format_args!("`{}`", self.name))
    }

    /// Whether its outputs may turn out to be too short.
    pub fn may_lack_room(&self) -> bool {
        self.check_room(self.params[0].len).is_err()
    }

    /// Refuses outputs that are too short for a result of this many elements.
    pub fn check_room(&self, count: usize) -> Result<()> {
        match self.params.iter().find(|it| it.usage == Usage::SetFirst && it.len < count) {
            Some(Param { name, len, .. }) => Err(Error::refused(format_args!(
                "`{name}` is too short for the result: it has {len} elements, and {count} are needed"
            ))),
            None => Ok(()),
        }
    }
}
