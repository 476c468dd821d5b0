//! The passes that make a whole entry point from a nest and a [`Mapping`].

mod ahead;
pub mod alone;
mod effect;
pub mod even;
pub mod fold;
mod grid;
mod held;
mod iteration;
pub mod jam;
mod loops;
mod mask;
pub mod matrix;
mod meet;
pub mod own_bins;
mod owners;
pub mod ragged;
pub mod records;
pub mod rows;
pub mod search;
mod split;
pub mod stage;
mod team;
mod terms;
mod totals;
mod wave;

pub use grid::Grid;

use super::nest::Nest;
use crate::ir::*;
use crate::schedule::{Mapping, Units};
use crate::{Target, Type};

/// Local memory that a driver may want for itself.
const RESERVED_LOCAL_BYTES: usize = 1024;

/// Whether the device has the threads and the local memory for a group of a mapped program.
pub fn fits(program: &Program, mapping: Mapping, target: Target) -> bool {
    let bytes = |array: &Array| match array.role {
        Role::Local(whole) => program.type_of(whole).size().next_multiple_of(16),
        _ => 0,
    };
    // The launch asks for the tiles of warp groups, beyond the limit on what a kernel declares.
    let is_declared =
        |bytes: &usize| !(target.has_warp_groups && *bytes == Units::OfWarpGroups.tile_bytes());
    let local_bytes: usize = program.main().arrays.iter().map(bytes).filter(is_declared).sum();
    local_bytes + RESERVED_LOCAL_BYTES <= target.local_bytes
        && mapping.threads() <= target.most_threads
}

/// Gives the group an array in local memory.
fn add_local(nest: &mut Nest, name: &str, element: Ty, len: usize) -> ArrayId {
    let whole = nest.program.intern(&Type::array(element.scalar().expect("it holds scalars"), len));
    nest.function().add_array(name.to_owned(), element, Role::Local(whole))
}
