//! Ties a unit's code and its C to the program that it has joined.

use crate::ir::*;

/// What a unit's own numbers stand for in the program.
#[derive(Clone)]
pub struct Numbering {
    pub types: Vec<Ty>,
    /// `None` for a check that the profile or the type does not have: `/` on floats has none.
    pub sites: Vec<Option<SiteId>>,
    pub first_constant: usize,
    pub callees: Vec<usize>,
    pub members: Vec<usize>,
}

impl Numbering {
    pub fn type_of(&self, ty: Ty) -> Ty {
        match ty {
            Ty::Slot(slot) => self.types[slot],
            known => known,
        }
    }
}

impl Renumber for Numbering {
    fn ty(&mut self, ty: Ty) -> Ty {
        self.type_of(ty)
    }

    fn site(&mut self, site: SiteId) -> Option<SiteId> {
        self.sites[site]
    }

    fn constant(&mut self, constant: usize) -> usize {
        self.first_constant + constant
    }

    fn callee(&mut self, callee: usize) -> usize {
        self.callees[callee]
    }

    fn field(&mut self, position: usize) -> usize {
        position
            .checked_sub(FIRST_MEMBER)
            .filter(|_| position != LENGTH)
            .map_or(position, |member| self.members[member])
    }
}
