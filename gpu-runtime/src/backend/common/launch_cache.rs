//! Remembers the latest launches of a program that took one command, so that they can be repeated.

use super::command::Grid;
use crate::backend::{Call, Job, Recalled};
use crate::range::Extent;
use crate::source::Variant;

const REMEMBERED: usize = 8;

/// What is needed to queue an entry point, apart from its arrays.
#[derive(Clone, Copy)]
pub struct Command {
    /// The entry's position.
    pub entry: usize,
    pub grid: Grid,
}

/// Which buffers a launch had is no part of it, so swapping two between steps still repeats it.
pub struct Earlier {
    /// The scalar arguments, then what the setup made of them.
    words: Vec<u64>,
    /// The offset and length of each array.
    arrays: Vec<(isize, usize)>,
    group: Option<[usize; 3]>,
    /// The bytes of the `Launch` struct.
    pub launch: Vec<u8>,
    pub sent: Option<(Command, Recalled)>,
}

/// The latest first.
#[derive(Default)]
pub struct Recent(Vec<Earlier>);

impl Recent {
    pub fn find(&mut self, call: &Call) -> Option<&mut Earlier> {
        self.0.iter_mut().find(|earlier| earlier.is_like(call))
    }

    /// All the room is taken the first time, so that later launches allocate nothing.
    pub fn remember(
        &mut self,
        job: &Job,
        range: Extent,
        launch: &[u8],
        command: Command,
        variant: Variant,
    ) {
        self.0.resize_with(REMEMBERED, || Earlier {
            words: Vec::with_capacity(job.words.len()),
            arrays: Vec::with_capacity(job.arrays.len()),
            group: None,
            launch: Vec::with_capacity(launch.len()),
            sent: None,
        });
        self.0.rotate_right(1);
        let earlier = &mut self.0[0];
        job.words.clone_into(&mut earlier.words);
        launch.clone_into(&mut earlier.launch);
        earlier.arrays.clear();
        earlier.arrays.extend(job.arrays.iter().map(|array| (array.offset, array.len)));
        earlier.group = job.group;
        earlier.sent = Some((command, Recalled { proof: job.proof.clone(), range, variant }));
    }
}

impl Earlier {
    fn is_like(&self, call: &Call) -> bool {
        self.sent.as_ref().is_some_and(|(_, it)| call.range.is_none_or(|range| range == it.range))
            && self.words.iter().zip(call.words).all(|(known, word)| known == word)
            && self.arrays.iter().zip(call.arrays).all(|(known, it)| *known == (it.offset, it.len))
            && self.group == call.group
    }
}
