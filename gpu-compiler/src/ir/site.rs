//! Checks, and what their operands are computed from.

use super::{SiteId, Ty};
use crate::operations::Primitive;

/// A place where Rust could panic, or that prints.
#[derive(Clone)]
pub struct Site {
    /// The source file.
    pub file: String,
    /// The line in it.
    pub line: usize,
    /// Rust's message. `\u{1}` and `\u{2}` stand for the two values that a fault records.
    pub message: String,
    /// The type of those values, and of the operation.
    pub ty: Ty,
    /// The primitive that says whether it faults, if it is not an index or an assertion.
    pub predicate: Option<Primitive>,
    /// Whether only a build with debug assertions has it.
    pub debug_only: bool,
    /// What a launch must know in order to prove it.
    pub depends: Depends,
    /// The site that inlining copied this one from, or else its own number.
    pub origin: SiteId,
    /// The kernel's call through which inlining copied it.
    pub call: CallLine,
    /// How the host makes text of its values, if the source has a format for them.
    pub text: Option<SiteText>,
}

/// A line that a site prints, or the message of its fault.
#[derive(Clone, Copy)]
pub struct SiteText {
    /// What makes it.
    pub formatter: Formatter,
    /// Where it is printed. A site that prints is no fault, and its work-item goes on.
    pub stream: Option<Stream>,
}

/// Makes text of the scalars of some values, each in a word.
pub type Format = fn(&[u64]) -> String;

/// A closure that only rustc can compile, since it needs the user's `Debug` and `Display`.
#[derive(Clone, Copy)]
pub enum Formatter {
    /// In a unit: the callee that stands for it.
    Callee(usize),
    /// In a program.
    Linked(Format),
}

/// Standard output or standard error.
#[derive(Clone, Copy, PartialEq)]
#[allow(missing_docs)]
pub enum Stream {
    Out,
    Error,
}

/// The bits of a check's number that hold its site's origin. Those above hold the kernel's call.
const ORIGIN_BITS: u32 = 19;

impl Site {
    /// Where it prints, if it does.
    pub fn stream(&self) -> Option<Stream> {
        self.text?.stream
    }

    /// What makes its text, once it is in a program.
    pub fn format(&self) -> Option<Format> {
        match self.text?.formatter {
            Formatter::Linked(format) => Some(format),
            Formatter::Callee(_) => None,
        }
    }

    /// The number by which a device knows the check.
    pub fn number(&self) -> u32 {
        self.origin as u32 | self.call.bits()
    }

    /// The origin and the call in such a number.
    pub fn parts_of(number: usize) -> (SiteId, CallLine) {
        (number % (1 << ORIGIN_BITS), CallLine((number >> ORIGIN_BITS).checked_sub(1)))
    }
}

/// A line of a kernel that calls a helper, as a position in its
/// [`call_lines`](super::Function::call_lines). A helper's own calls have none.
#[derive(Clone, Copy, Debug, Default)]
pub struct CallLine(pub Option<usize>);

impl CallLine {
    /// Its part of a check's number. A line for which that has no room goes unnamed.
    pub(crate) fn bits(self) -> u32 {
        self.0.and_then(|it| (it as u32 + 1).checked_mul(1 << ORIGIN_BITS)).unwrap_or(0)
    }
}

/// Where an expression stands does not change its value.
impl PartialEq for CallLine {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

/// A line of the user's source.
#[derive(Clone, PartialEq)]
#[allow(missing_docs)]
pub struct SourceLine {
    pub file: String,
    pub line: usize,
}

/// What an integer is computed from: one bit for each parameter of a helper, and [`Self::DATA`].
///
/// A CPU body is compiled before any launch, so this decides which checks it can do without.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, Default)]
pub struct Depends(pub u32);

impl Depends {
    /// Only ids, sizes, constants and a kernel's scalars.
    pub const NOTHING: Self = Self(0);
    /// An element of an array, a float, or anything else that a proof cannot follow.
    pub const DATA: Self = Self(1 << 31);

    /// The parameter at this position. Those from the thirtieth on share a bit.
    pub fn param(position: usize) -> Self {
        Self(1 << position.min(29))
    }

    /// Whether data is among it.
    pub fn is_data(self) -> bool {
        self.0 & Self::DATA.0 != 0
    }

    /// The same in a caller whose arguments depend on these.
    pub fn through(self, arguments: &[Self]) -> Self {
        let used = arguments.iter().enumerate().filter(|(at, _)| self.0 & Self::param(*at).0 != 0);
        used.fold(Self(self.0 & Self::DATA.0), |all, (_, argument)| all | *argument)
    }
}

impl std::ops::BitOr for Depends {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}
