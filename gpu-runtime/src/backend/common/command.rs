//! What a driver is asked to do, in terms that every driver has.
#![deny(unsafe_code)]

use std::ffi::c_void;

/// The two ends of a copy.
#[derive(Clone, Copy)]
pub struct CopyCommand {
    /// A block's handle.
    pub memory: *mut c_void,
    pub at: usize,
    pub host: *mut u8,
    pub bytes: usize,
    pub is_upload: bool,
}

/// The threads of a kernel's command.
#[derive(Clone, Copy)]
pub struct Grid {
    pub dimensions: usize,
    pub threads: [usize; 3],
    pub group: [usize; 3],
}

impl Grid {
    /// With no more dimensions than the threads need.
    pub fn new(threads: [usize; 3], group: [usize; 3]) -> Self {
        let dimensions = threads.iter().rposition(|size| *size > 1).unwrap_or(0) + 1;
        Self { dimensions, threads, group }
    }
}

/// The local arguments that a launch sizes.
#[derive(Clone, Default)]
pub struct LocalArguments {
    /// The position of the first.
    pub first: usize,
    pub bytes: smallvec::SmallVec<[usize; 2]>,
}

impl LocalArguments {
    pub fn total(&self) -> usize {
        self.bytes.iter().copied().fold(0, usize::saturating_add)
    }
}
