//! What only the macros ask of a unit, mostly for its CPU bodies.

#![cfg(feature = "host")]

mod epilogues;
mod polynomial;
mod runs;
mod slopes;
mod variants;

pub use epilogues::{Results, results_to_copy};
pub use polynomial::{Polynomial, is_arithmetic};
pub use runs::{Limit, Probe, Runs, Straight, Test, has_runs};
pub use slopes::Slope;
pub use variants::{Variants, operators_in_loops};

use crate::ir::{Block, Site, SiteId, Ty};
use crate::sorted::Set;

/// What is known of a unit beside its function.
#[derive(Clone, Copy)]
pub struct UnitInfo<'a> {
    /// Its checks.
    pub sites: &'a [Site],
    /// Those that cannot fail unless an earlier one has, and that fast bodies leave out.
    pub implied_sites: &'a Set<SiteId>,
    /// A guess from the source, on which only speed may depend.
    pub looks_float: &'a dyn Fn(Ty) -> bool,
}

/// Visits the body of each outermost loop.
fn each_loop<'a>(block: &'a Block, visit: &mut impl FnMut(&'a Block)) {
    for stmt in block {
        for inner in stmt.blocks() {
            if stmt.is_loop() { visit(inner) } else { each_loop(inner, visit) }
        }
    }
}
