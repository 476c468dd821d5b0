//! A function as the macros hand it over, and the places in it where a body can fault.
#![deny(unsafe_code)]

use gpu_compiler::{Unit, ir};
use once_cell::race::OnceBox;

/// A kernel, closure or helper, whatever its types are.
pub struct Definition {
    bytes: &'static [u8],
    /// Whether its crate has debug assertions.
    pub(crate) is_debug: bool,
    /// Read when a fault or a race first needs one.
    sites: OnceBox<Vec<ir::Site>>,
}

impl Definition {
    pub const fn new(bytes: &'static [u8], is_debug: bool) -> Self {
        Self { bytes, is_debug, sites: OnceBox::new() }
    }

    pub(crate) fn unit(&self) -> Unit {
        Unit::from_bytes(self.bytes)
    }
}

/// A place where Rust could panic, by its number in a function.
#[derive(Clone, Copy)]
pub struct Site(pub &'static Definition, pub usize);

impl Site {
    pub(crate) fn details(self) -> &'static ir::Site {
        &self.0.sites.get_or_init(|| Box::new(self.0.unit().sites))[self.1]
    }
}
