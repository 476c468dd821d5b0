//! What keeps a GPU's threads from sharing a kernel's loops.

use crate::analysis::may_synchronise;
use crate::ir::*;
use std::fmt;

/// Why a launch on a GPU gets no schedule for its loops.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Unscheduled {
    /// It has work-groups.
    Groups,
    /// It prints.
    Prints,
    /// Its work-items may wait for each other.
    Synchronises,
    /// It is checked for races.
    Watched,
    /// It has a `#[reduce]` scalar whose terms are not stored.
    Total(KeptTotal),
    /// It has a `#[reduce]` array of tuples.
    BinsOfTuples,
    /// A helper was not inlined.
    LargeHelper,
    /// None of its loops has a count that is known as it starts.
    OpenLoops,
    /// Its indices do not fit 32 bits.
    LargeSizes,
}

/// Why a total does not get a kernel of its own.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum KeptTotal {
    /// The launch has other guards.
    IsGuarded,
    /// Storing a term would cost about as much as the work-item.
    ShortItems,
    /// The terms would take too much memory.
    ManyItems,
}

impl Unscheduled {
    /// What holds of every launch of a normalised program.
    pub(crate) fn of(program: &Program) -> Option<Self> {
        let main = program.main();
        let is_counted = |stmt: &Stmt| matches!(stmt, Stmt::For(_, body) if !stmt.has_return() && !body.iter().any(Stmt::breaks));
        let is_of_tuples =
            |it: &Array| it.role.reduction().is_some() && it.element.scalar().is_none();
        let causes = [
            (main.is_grouped(), Self::Groups),
            (program.prints(), Self::Prints),
            (may_synchronise(program), Self::Synchronises),
            (
                main.arrays.iter().any(|it| matches!(it.role, Role::Total(_))),
                Self::Total(KeptTotal::IsGuarded),
            ),
            (main.arrays.iter().any(is_of_tuples), Self::BinsOfTuples),
            (any_stmt(&main.body, &|it| matches!(it, Stmt::Call(_))), Self::LargeHelper),
            (!any_stmt(&main.body, &is_counted), Self::OpenLoops),
        ];
        causes.into_iter().find(|it| it.0).map(|it| it.1)
    }

    /// Whether a launch can still get variants of its own.
    pub(crate) fn allows_mappings(self) -> bool {
        matches!(self, Self::BinsOfTuples | Self::LargeHelper | Self::OpenLoops)
    }
}

impl fmt::Display for Unscheduled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Groups => "it is a work-group kernel",
            Self::Synchronises => {
                "an atomic is not `Relaxed`, or stands in a `while` loop or a very large helper"
            }
            Self::Prints => "it prints",
            Self::Watched => "it looks for races",
            Self::Total(KeptTotal::IsGuarded) => {
                "it has a `#[reduce]` scalar, and is checked for overflow or shares elements"
            }
            Self::Total(KeptTotal::ShortItems) => {
                "it has a `#[reduce]` scalar, and its work-items are short"
            }
            Self::Total(KeptTotal::ManyItems) => {
                "it has a `#[reduce]` scalar, and over 2^24 work-items"
            }
            Self::BinsOfTuples => "it has a `#[reduce]` array of structs or tuples",
            Self::LargeHelper => "it calls a helper that is too large to inline",
            Self::OpenLoops => "each of its loops is a `while`, or may end early",
            Self::LargeSizes => "a size or a `usize` argument is 2^31 or more",
        })
    }
}
