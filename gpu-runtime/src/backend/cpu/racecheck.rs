//! What the race checker keeps besides the marks, so that it can name both sides of a race.
#![deny(unsafe_code)]

use crate::kernel::Toucher;
use std::collections::HashMap;

#[derive(Clone, Copy)]
pub struct Touch {
    pub toucher: Toucher,
    pub group: u64,
    /// It rises at each barrier.
    pub phase: u64,
}

/// Groups run in turn, so the first touch and those of the last two different items stand for all.
type Few = [Option<Touch>; 3];

/// The stores and the loads of each array, index and part.
#[derive(Default)]
pub struct Histories(HashMap<(usize, usize, usize), [Few; 2]>);

impl Histories {
    /// Notes a touch, and gives an earlier one that it could collide with.
    pub fn note(
        &mut self,
        place: (usize, usize, usize),
        touch: Touch,
        is_local: bool,
    ) -> Option<Toucher> {
        let ([stores, loads], own) = (self.0.entry(place).or_default(), touch.toucher);
        let is_unordered = |it: &&Touch| {
            it.toucher.item != own.item
                && (it.phase == touch.phase || (it.group != touch.group && !is_local))
        };
        let earlier = loads.iter().filter(|_| own.writes).chain(stores.iter());
        let rival = earlier.flatten().find(is_unordered).map(|it| it.toucher);
        let [first, last, before] = if own.writes { stores } else { loads };
        first.get_or_insert(touch);
        if last.is_some_and(|it| it.toucher.item != own.item) {
            *before = *last;
        }
        *last = Some(touch);
        rival
    }
}
