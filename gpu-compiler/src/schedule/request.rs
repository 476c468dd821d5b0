//! What is asked of the pipeline, and what that gives a printer.

use super::{Facts, GroupCount, Mapping, Variant};
use crate::Target;
use crate::ir::{Program, SiteId};

/// What a program is to hold.
pub struct Request<'a> {
    /// One entry point for each.
    pub variants: &'a [Variant],
    /// The checks that the tuned variants keep, in order.
    pub kept: &'a [SiteId],
    /// What the mapped variants take for granted. With none, that is only that no other check can fail.
    pub facts: Option<&'a Facts>,
    /// The device.
    pub target: Target,
    /// If given, the entry points take groups of no other size.
    pub only_group: Option<[usize; 3]>,
    /// Whether to show the Rust lines. A program that is built has none, so that moving a kernel in
    /// its file does not change it.
    pub has_comments: bool,
}

impl<'a> Request<'a> {
    /// For variants that keep these checks, and suit any launch that proves the others.
    pub fn new(variants: &'a [Variant], kept: &'a [SiteId], target: Target) -> Self {
        Self { variants, kept, facts: None, target, only_group: None, has_comments: false }
    }
}

/// The code of one entry point, at the stage [`Lowered`](crate::ir::Stage::Lowered).
pub struct Lowered {
    /// The entry point is its last function.
    pub program: Program,
    /// `None` for the entry point that finishes the `#[reduce]` scalars.
    pub variant: Option<Variant>,
    /// Whether it looks at its thread's fault.
    pub can_fault: bool,
    /// How many groups it needs, if it is mapped.
    pub groups: Option<GroupCount>,
}

impl Lowered {
    pub(crate) fn mapping(&self) -> Option<Mapping> {
        self.variant?.schedule().mapping
    }
}
