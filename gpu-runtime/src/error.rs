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
    /// [`Device::racecheck`](crate::Device::racecheck) saw two work-items collide.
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

/// An error whose text names the cause. A fault's has Rust's own message and the source line.
#[derive(Clone, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    message: Arc<str>,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self { kind, message: message.to_string().into() }
    }

    pub(crate) fn refused(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Refused, message)
    }

    /// The same error, said to have happened in `place`.
    pub(crate) fn within(&self, place: impl fmt::Display) -> Self {
        Self::new(self.kind, format_args!("{place}: {self}"))
    }

    /// The same error, with why the way round it is closed too.
    pub(crate) fn because(&self, reason: &Self) -> Self {
        Self::new(self.kind, format_args!("{self}, and it cannot run in batches: {reason}"))
    }

    /// Tells a fault from a refusal, a missing device, a failed build and a lack of memory.
    #[must_use]
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

/// Readable too, since this is what `fn main() -> Result<()>` and `unwrap` print.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind)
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
