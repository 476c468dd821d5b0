//! The copies of `#[reduce]` arrays that the groups of a CPU driver have.
//!
//! Such a group is one thread, which updates its copy without atomics. The copies are in global
//! memory, so that a second command can combine them. An only group takes the array itself.
#![deny(unsafe_code)]

use super::driver::{Driver, Handle};
use super::memory::Owned;
use crate::backend::Job;
use crate::backend::cpu::copies_for;
use crate::kernel::Role;
use gpu_compiler::abi::OWN_BINS_GAP;
use std::sync::Arc;

/// Beyond one for each compute unit, a group's work must repay its copy this many times.
const SPARE_GROUP_WORK: usize = 16;

/// The bytes of one group's copy of a `#[reduce]` array.
fn copy_bytes(job: &Job, id: usize) -> usize {
    (job.arrays[id].len + OWN_BINS_GAP) * job.instance.arrays[id].element.size()
}

/// How many groups with copies the job is worth, of which `usual` would share its work out best.
/// `None` if they had better update the arrays through atomics.
pub fn groups(job: &Job, usual: usize, compute_units: usize) -> Option<usize> {
    let arrays = job.instance.arrays.iter().enumerate();
    let copied =
        arrays.filter(|(_, it)| matches!(it.role, Role::Bins(_)) && !it.is_updated_in_place);
    let bytes: usize = copied.map(|(id, _)| copy_bytes(job, id)).sum();
    let (repaid, is_enough) = copies_for(job, bytes, compute_units);
    let spare = copies_for(job, bytes.saturating_mul(SPARE_GROUP_WORK), usual).0;
    is_enough.then_some(repaid.max(spare))
}

/// The memory that a device keeps for copies, with a block for each `#[reduce]` array of a job.
pub struct OwnBins<D: Driver>(Vec<Option<Owned<D>>>);

impl<D: Driver> Default for OwnBins<D> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<D: Driver> OwnBins<D> {
    /// Room for each group's copy of the array `id`, which has this `number` among the job's
    /// `#[reduce]` arrays. `None` if the device has none.
    pub fn room(
        &mut self,
        driver: &Arc<D>,
        job: &Job,
        (number, id): (usize, usize),
        groups: usize,
    ) -> Option<Handle> {
        if groups == 1 {
            return Some(std::ptr::null_mut());
        }
        let bytes = copy_bytes(job, id) * groups;
        self.0.resize_with(self.0.len().max(number + 1), || None);
        let held = self.0[number].take().filter(|it| it.capacity >= bytes);
        self.0[number] = held.or_else(|| Owned::new(driver, bytes).ok());
        self.0[number].as_ref().map(|it| it.handle)
    }
}
