//! Lets a higher layer keep something for each instance, which then need not know of it.
#![deny(unsafe_code)]

use super::Instance;
use once_cell::race::OnceBox;

const FIRST_SEGMENT_LEN: usize = 32;
const SEGMENTS: usize = (usize::BITS - FIRST_SEGMENT_LEN.ilog2()) as usize;

/// A `T` for every instance, found with no lock or hashing. Each segment is twice as long as the
/// one before, so the table grows without moving a value.
pub struct PerInstance<T>([OnceBox<Vec<T>>; SEGMENTS]);

impl<T: Default> PerInstance<T> {
    pub const fn new() -> Self {
        Self([const { OnceBox::new() }; SEGMENTS])
    }

    #[inline]
    pub fn get(&self, instance: &Instance) -> &T {
        self.at(instance.id)
    }

    #[inline]
    fn at(&self, id: usize) -> &T {
        let position = id + FIRST_SEGMENT_LEN;
        let segment = (position.ilog2() - FIRST_SEGMENT_LEN.ilog2()) as usize;
        let len = FIRST_SEGMENT_LEN << segment;
        let make = || Box::new((0..len).map(|_| T::default()).collect());
        &self.0[segment].get_or_init(make)[position - len]
    }
}

#[cfg(test)]
mod tests {
    use super::PerInstance;
    use std::cell::Cell;

    #[test]
    fn each_id_keeps_its_own_value_as_the_table_grows() {
        let table = PerInstance::<Cell<Option<usize>>>::new();
        (0..1000).for_each(|id| assert_eq!(table.at(id).replace(Some(id)), None));
        (0..1000).for_each(|id| assert_eq!(table.at(id).get(), Some(id)));
    }
}
