//! What a launch does about each array whose elements its work-items may share.

use super::Doubt;
use crate::ir::Role;
use crate::kernel::Pattern;
use crate::{Kernel, Reduction};

/// How the work-items of a launch keep out of each other's way in one array.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Sharing {
    /// None touches what another writes, or the array's type makes that safe.
    Apart,
    /// They only accumulate into it, so it is reduced as if it were marked.
    Reduced(Reduction),
    /// They may collide, and one of the stores then stays.
    Unchecked,
    /// The launch looks for collisions as it runs.
    Checked,
}

/// Gives the sharing of each of the kernel's arrays, and leaves the doubts that must be checked.
pub fn resolve(kernel: &Kernel, words: &[u64], doubts: &mut Vec<Doubt>) -> Vec<Sharing> {
    let mut sharing = vec![Sharing::Apart; kernel.arrays.len()];
    let pattern = |doubt: &Doubt| kernel.usage(doubt.array).pattern;
    // The stores that stay in two arrays could be those of different items.
    let has_one_scatter =
        || doubts.iter().filter(|it| pattern(it) == Pattern::OneStore).count() == 1;
    for doubt in doubts.iter() {
        sharing[doubt.array] = match (!kernel.options.allow_races).then(|| pattern(doubt)) {
            None | Some(Pattern::OneValue) => Sharing::Unchecked,
            Some(Pattern::OneStore) if has_one_scatter() => Sharing::Unchecked,
            Some(Pattern::Updates(updates)) => Sharing::Reduced(updates.reduction),
            Some(Pattern::OneStore | Pattern::Other) => Sharing::Checked,
        };
    }
    doubts.retain(|it| sharing[it.array] == Sharing::Checked);
    let checks_local = kernel.options.is_debug && !kernel.options.allow_races;
    for (id, array) in kernel.arrays.iter().enumerate().filter(|_| checks_local) {
        if let (Role::Local(_), Some(len)) = (array.role, array.local_len)
            && !kernel.usage(id).is_atomic
        {
            sharing[id] = Sharing::Checked;
            doubts.push(Doubt::whole(id, 0..len.given(words)));
        }
    }
    sharing
}

/// The order of a float sum goes by the proof, and must not depend on earlier launches.
pub fn may_be_cleared(kernel: &Kernel, doubts: &[Doubt]) -> bool {
    !doubts.is_empty() && !kernel.has_order() && kernel.is_oblivious()
}
