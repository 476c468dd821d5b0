//! The host's side of a graph's array, which snapshots and plans share until one changes it.
#![deny(unsafe_code)]

use crate::value::bytes_of;
use crate::{Error, ErrorKind, Result, Scalar};
use std::any::Any;
use std::sync::Arc;

trait Elements: Any + Send + Sync {
    fn bytes(&self) -> &[u8];
    fn start(&mut self) -> *mut u8;
    /// A copy with this many elements, of which any new ones are zeros.
    fn resized(&self, len: usize) -> Result<Arc<dyn Elements>>;
}

impl<T: Scalar> Elements for Vec<T> {
    fn bytes(&self) -> &[u8] {
        bytes_of(self)
    }

    fn start(&mut self) -> *mut u8 {
        self.as_mut_ptr().cast()
    }

    fn resized(&self, len: usize) -> Result<Arc<dyn Elements>> {
        let mut copy = Self::new();
        copy.try_reserve_exact(len).map_err(|error| Error::new(ErrorKind::OutOfMemory, error))?;
        copy.extend_from_slice(self);
        copy.resize(len, T::ZERO);
        Ok(Arc::new(copy))
    }
}

/// A `Vec` of the array's type. An empty one stands for zeros that nobody has looked at.
#[derive(Clone)]
pub struct HostData(Arc<dyn Elements>);

impl HostData {
    pub fn of<T: Scalar>(data: Vec<T>) -> Self {
        Self(Arc::new(data))
    }

    pub fn zeros<T: Scalar>() -> Self {
        Self::of(Vec::<T>::new())
    }

    /// Empty for zeros.
    pub fn bytes(&self) -> &[u8] {
        self.0.bytes()
    }

    /// The address of all `len` elements, which are then this owner's alone.
    pub fn start_mut(&mut self, len: usize) -> Result<*mut u8> {
        if Arc::strong_count(&self.0) > 1 || (self.bytes().is_empty() && len > 0) {
            self.0 = self.0.resized(len)?;
        }
        Ok(Arc::get_mut(&mut self.0).map_or(std::ptr::null_mut(), Elements::start))
    }

    pub fn slice<T: Scalar>(&mut self, len: usize) -> Result<&[T]> {
        if self.bytes().is_empty() {
            self.start_mut(len)?;
        }
        Ok((&*self.0 as &dyn Any).downcast_ref::<Vec<T>>().map_or(&[], Vec::as_slice))
    }

    pub fn slice_mut<T: Scalar>(&mut self, len: usize) -> Result<&mut [T]> {
        self.start_mut(len)?;
        let elements =
            Arc::get_mut(&mut self.0).and_then(|it| (it as &mut dyn Any).downcast_mut::<Vec<T>>());
        Ok(elements.map_or(&mut [], Vec::as_mut_slice))
    }
}
