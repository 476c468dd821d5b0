//! The arguments of a kernel whose driver is given them all at each launch.
#![cfg(any(feature = "cuda", feature = "vulkan"))]

use smallvec::SmallVec;

#[derive(Clone, Default, PartialEq)]
pub struct ArgumentWords {
    pub of_each: Vec<SmallVec<[u64; 1]>>,
    /// The position and the bytes of each local argument.
    locals: Vec<(usize, usize)>,
}

impl ArgumentWords {
    #[inline]
    pub fn set_bytes(&mut self, position: usize, bytes: &[u8]) {
        if self.of_each.len() <= position {
            self.of_each.resize(position + 1, smallvec::smallvec![0]);
        }
        let words = &mut self.of_each[position];
        words.resize(bytes.len().div_ceil(8), 0);
        // SAFETY: the words have room for the bytes.
        unsafe { bytes.as_ptr().copy_to_nonoverlapping(words.as_mut_ptr().cast(), bytes.len()) };
    }

    /// Each local argument is an offset in the memory that they share. Gives the bytes of that.
    pub fn set_local(&mut self, position: usize, bytes: usize) -> usize {
        match self.locals.iter_mut().find(|it| it.0 == position) {
            Some(known) => known.1 = bytes,
            None => self.locals.push((position, bytes)),
        }
        (0..self.locals.len()).fold(0, |offset: usize, at| {
            let (position, bytes) = self.locals[at];
            self.set_bytes(position, &offset.to_ne_bytes());
            offset.saturating_add(bytes.next_multiple_of(8))
        })
    }
}
