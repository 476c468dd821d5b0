//! The checks that a body makes, and the errors that they give.
#![deny(unsafe_code)]

use crate::value::ScalarType;
use crate::{Error, ErrorKind};

/// A place where Rust could panic.
pub struct Site {
    pub file: &'static str,
    pub line: usize,
    /// `\u{1}` and `\u{2}` stand for the two values that a fault records.
    pub message: &'static str,
    /// The slot of those values.
    pub slot: usize,
    /// The primitive that tells whether it faults; empty for indexing and assertions.
    pub predicate: &'static str,
    /// Whether the profile of the kernel's crate has this check.
    pub active: bool,
    /// Whether the fast variants leave it out.
    pub provable: bool,
}

impl Site {
    /// The fault at this site. Only scalars are recorded, so other values have no type here.
    pub(crate) fn fault(&self, ty: Option<ScalarType>, values: [u64; 2]) -> Error {
        let [first, second] =
            values.map(|word| ty.map_or_else(|| "..".to_owned(), |ty| ty.show(word)));
        let message = self.message.replace('\u{1}', &first).replace('\u{2}', &second);
        Error::new(
            ErrorKind::Fault,
            format_args!("kernel panicked at {}:{}: {message}", self.file, self.line),
        )
    }
}
