//! Which guards a launch needs, so that no update is lost and no overflow missed.

use super::RaceSite;
use super::marks::MOST_SHORT_OWNERS;
use crate::ir::*;
use crate::kernel::{KeptTotal, Pattern};
use crate::proof::{Footprint, Proof, Sharing};
use crate::{Kernel, Loops, Reduction};

/// All that a guarded kernel depends on.
#[derive(Clone, PartialEq)]
pub struct Guards {
    pub(crate) arrays: Vec<Guard>,
    pub(crate) has_many_owners: bool,
}

/// What is done about one array.
#[derive(Clone, Copy, PartialEq)]
pub enum Guard {
    None,
    Total(Reduction),
    Bins {
        is_in_place: bool,
    },
    Marks,
    /// It is a total, whose terms the work-items store.
    Terms,
}

/// A work-item of this cost, in the proof's units, loses little by storing a term.
const LEAST_COST_FOR_TERMS: f64 = 200.0;
/// The most work-items that store their terms, which limits the memory that those take.
const MOST_TERMS: f64 = (1 << 24) as f64;

/// Why so many work-items of this cost are not to store their terms.
pub fn reason_to_keep_totals(cost: f64, items: f64) -> Option<KeptTotal> {
    let reasons = [
        (cost < LEAST_COST_FOR_TERMS, KeptTotal::ShortItems),
        (items > MOST_TERMS, KeptTotal::ManyItems),
    ];
    reasons.into_iter().find(|it| it.0).map(|it| it.1)
}

impl Kernel {
    /// The operation of a `#[reduce]` array, or of one that a launch reduces as if it were.
    pub fn bin_reduction(&self, array: ArrayId, sharing: Sharing) -> Option<Reduction> {
        match (self.arrays[array].role, sharing) {
            (Role::Bins(operation), _) | (_, Sharing::Reduced(operation)) => Some(operation),
            _ => None,
        }
    }

    /// The check for overflow that a launch must make of an array's result, if it is reduced.
    pub fn overflow_of(&self, array: ArrayId, sharing: Sharing) -> Option<SiteId> {
        match matches!(sharing, Sharing::Reduced(_)).then(|| self.usage(array).pattern) {
            Some(Pattern::Updates(updates)) => updates.overflow,
            _ => self.arrays[array].overflow,
        }
    }

    /// Whether the items of a launch may each have their own elements of an array that is reduced
    /// unmarked, and would lose Rust's bits if their updates were combined in a copy first.
    pub fn must_update_in_place(&self, array: ArrayId, items: usize, len: usize) -> bool {
        items <= len
            && matches!(self.usage(array).pattern, Pattern::Updates(it) if it.round_in_turn)
    }

    /// Whether a device is to run another kernel in its place, for a launch with this proof.
    #[inline]
    pub fn needs_guards(&self, proof: &Proof) -> bool {
        self.may_go_wrong(proof) || self.gains_by_terms(proof)
    }

    fn may_go_wrong(&self, proof: &Proof) -> bool {
        proof.is_guarded() || self.arrays.iter().any(|it| it.overflow.is_some())
    }

    /// Whether only its totals keep a schedule from loops that are worth one.
    fn gains_by_terms(&self, proof: &Proof) -> bool {
        proof.cost >= LEAST_COST_FOR_TERMS
            && self.loops != Loops::None
            && self.has_totals()
            && !self.is_grouped
    }

    /// The guards for such a launch, which has this many work-items and arrays of these lengths.
    pub fn guards(&self, proof: &Proof, items: usize, len: &dyn Fn(ArrayId) -> usize) -> Guards {
        let are_of_first =
            |id| matches!(self.usage(id).pattern, Pattern::Updates(it) if it.are_of_first);
        let stores_terms = self.gains_by_terms(proof)
            && !self.may_go_wrong(proof)
            && reason_to_keep_totals(proof.cost, items as f64).is_none();
        let arrays = proof.sharing.iter().enumerate().map(|(id, sharing)| match *sharing {
            _ if stores_terms && matches!(self.arrays[id].role, Role::Total(_)) => Guard::Terms,
            Sharing::Reduced(reduction) if len(id) == 1 && are_of_first(id) => {
                Guard::Total(reduction)
            }
            Sharing::Reduced(_) => {
                Guard::Bins { is_in_place: self.must_update_in_place(id, items, len(id)) }
            }
            Sharing::Checked => Guard::Marks,
            Sharing::Apart | Sharing::Unchecked => Guard::None,
        });
        let has_many_owners = items > MOST_SHORT_OWNERS && !proof.doubts.is_empty();
        Guards { arrays: arrays.collect(), has_many_owners }
    }
}

impl Proof {
    /// What it shows of a guarded kernel, whose further arrays have these lengths.
    pub fn guarded(&self, race_sites: &[RaceSite], lens: impl Iterator<Item = usize>) -> Self {
        let mut proof = Self { doubts: Vec::new(), ..self.clone() };
        proof.unproved.extend(race_sites.iter().map(|it| it.site));
        for len in lens {
            proof.sharing.insert(proof.footprints.len(), Sharing::Apart);
            proof.footprints.push(Footprint::whole(len, Role::Atomic));
        }
        for sharing in proof.sharing.iter_mut().filter(|it| matches!(it, Sharing::Reduced(_))) {
            *sharing = Sharing::Apart;
        }
        proof
    }
}
