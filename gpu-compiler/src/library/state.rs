//! What each thread keeps beside a kernel's own variables. The library calls it `fault`.

use crate::ScalarType::{self, U32, U64};
use crate::template::Space;

/// Its scalars. An entry point sets the first three, and the others start as zero.
pub const MEMBERS: [(&str, ScalarType); 19] = [
    // The checks that the launch asks for, its fault record and its task.
    ("checks", U64),
    ("record", U32),
    ("task", U32),
    // The first fault: its check and lane, the kernel's call that it was in, and its message's values.
    ("site", U32),
    ("failed_call", U32),
    ("first", U64),
    ("second", U64),
    // The kernel's call that is under way, the lane whose code runs, and a count of loops' iterations.
    ("call", U32),
    ("lane", U32),
    ("iterations", U32),
    // The first lane's work-item, and how the others lie.
    ("x", U64),
    ("y", U64),
    ("z", U64),
    ("across", U32),
    ("down", U32),
    ("stride", U32),
    // For collectives: the thread's number, the size of its group, and that of a sub-group that shuffles.
    ("rank", U32),
    ("items", U32),
    ("width", U32),
];

/// Memory that it leads to.
#[derive(Clone, Copy, PartialEq)]
pub enum Memory {
    /// The fault records.
    Records,
    Log,
    /// One word, through which a group learns of a fault.
    Vote,
    /// Where collectives combine their values.
    Exchange,
    /// The words of a message after the first two.
    More,
}

impl Memory {
    pub const ALL: [Self; 5] = [Self::Records, Self::Log, Self::Vote, Self::Exchange, Self::More];

    pub fn name(self) -> &'static str {
        ["records", "log", "vote", "exchange", "more"][self as usize]
    }

    pub fn space(self) -> Space {
        match self {
            Self::Records | Self::Log => Space::Global,
            Self::Vote | Self::Exchange => Space::Local,
            Self::More => Space::Private,
        }
    }
}
