//! Marked items for `program.rs`, which is another crate.

use gpu_runtime::prelude::*;

#[device]
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span {
    start: u8,
    pub len: u32,
}

#[device]
impl Span {
    pub fn new(start: u8, len: u32) -> Self {
        Self { start, len }
    }
}

#[device]
impl std::ops::Add<u32> for Span {
    type Output = Self;

    fn add(self, more: u32) -> Self {
        Self { len: self.len + more, ..self }
    }
}

#[device]
pub trait Ending {
    fn end(&self) -> u32;
}

#[device]
impl Ending for Span {
    fn end(&self) -> u32 {
        u32::from(self.start) + self.len
    }
}
