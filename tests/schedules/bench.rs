//! Stands for the benchmark's `Bench`, and shows each launch to a function in place of running it.

use crate::Outcome;
use crate::rayon_build::Build;
use gpu_runtime::prelude::*;
use gpu_runtime::{Element, Result};

/// The error with which a loop ends once all its launches have been seen, so that it verifies nothing.
pub const SEEN: &str = "the launches have been seen";

pub struct Bench<'a>(pub &'a dyn Fn(Launch) -> Result<()>);

pub enum Measured {}

pub trait Output: Element + Clone {
    type Number: Number;

    fn numbers(all: Vec<Self>) -> Vec<Self::Number>;
}

impl Bench<'_> {
    pub fn approximate(&self) -> &Self {
        self
    }

    pub fn upload<T: Element>(&self, data: &[T]) -> Result<Buffer<T>> {
        self.zeroed(data.len())
    }

    pub fn zeroed<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        Buffer::zeroed(&Device::threads(), len)
    }

    pub fn measure<T: Element, const N: usize>(
        &self,
        start: [Vec<T>; N],
        mut ours: impl FnMut(&mut [Buffer<T>; N], &mut dyn FnMut(Launch) -> Result<()>) -> Result<()>,
        _rayon: impl FnMut(&mut [Vec<T>; N], Build),
    ) -> Outcome<Measured> {
        ours(&mut start.map(|it| self.upload(&it).unwrap()), &mut |launch| self.0(launch))?;
        Err(SEEN.into())
    }
}
