//! The error of every fallible operation.
#![deny(unsafe_code)]

use std::fmt;
use std::sync::Arc;

/// The result of a launch, a copy or a search for a device.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, in broad terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The kernel did something that panics in Rust.
    Fault,
    /// Two work-items collided on an element, so that the result could depend on their timing.
    Race,
    /// The request cannot be carried out as it stands, and no work was started.
    Refused,
    /// No device matches what was asked for.
    NoDevice,
    /// The driver could not build the program.
    Build,
    /// The device or the host has too little memory.
    OutOfMemory,
    /// The driver failed, or lost the device.
    Driver,
}

/// An error whose text names the cause. A fault's has Rust's own message, the source line, the
/// kernel and the work-item.
#[derive(Clone, PartialEq, Eq)]
pub struct Error(Arc<Details>);

#[derive(PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    message: String,
    place: Option<FaultPlace>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct FaultPlace {
    pub file: &'static str,
    pub line: usize,
    pub work_item: Option<[usize; 3]>,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self(Arc::new(Details { kind, message: message.to_string(), place: None }))
    }

    pub(crate) fn placed(kind: ErrorKind, message: String, place: FaultPlace) -> Self {
        Self(Arc::new(Details { kind, message, place: Some(place) }))
    }

    pub(crate) fn refused(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Refused, message)
    }

    pub(crate) fn out_of_memory(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::OutOfMemory, message)
    }

    /// The same error, said to have happened in `place`.
    pub(crate) fn within(&self, place: impl fmt::Display) -> Self {
        Self(Arc::new(Details { message: format!("{place}: {self}"), ..*self.0 }))
    }

    /// The same error, found once work may have started. It is then too late to refuse.
    pub(crate) fn too_late(self) -> Self {
        if self.kind() == ErrorKind::Refused { Self::new(ErrorKind::Fault, self) } else { self }
    }

    /// Tells a fault from a refusal, a missing device, a failed build and a lack of memory.
    #[must_use]
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The source file of a fault, or of the access that showed a race.
    #[must_use]
    pub fn file(&self) -> Option<&'static str> {
        self.0.place.map(|place| place.file)
    }

    /// The line in that file.
    #[must_use]
    pub fn line(&self) -> Option<usize> {
        self.0.place.map(|place| place.line)
    }

    /// The global ids of a work-item that had a fault or a race, with 0 for the dimensions that it lacks.
    ///
    /// The innermost `#[parallel]` loop is dimension 0, and iterations are counted from 0. A fault
    /// ahead of those loops may have no work-item.
    #[must_use]
    pub fn work_item(&self) -> Option<[usize; 3]> {
        self.0.place?.work_item
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

/// Readable too, since this is what `fn main() -> Result<()>` and `unwrap` print.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.0.kind)
    }
}

impl std::error::Error for Error {}

/// Refuses more bytes of `what` than are allowed.
pub fn limit(what: &str, asked: usize, allowed: usize) -> Result<()> {
    if asked <= allowed {
        return Ok(());
    }
    Err(Error::refused(format_args!(
        "too much {what}: {asked} bytes are asked for, and {allowed} are allowed"
    )))
}

/// As `Vec::with_capacity`, but a lack of memory is an error.
pub fn try_with_capacity<T>(len: usize) -> Result<Vec<T>> {
    let mut room = Vec::new();
    room.try_reserve_exact(len).map_err(Error::out_of_memory).map(|()| room)
}
