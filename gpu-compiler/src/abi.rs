//! What the host and an entry point agree on.
//!
//! An entry point takes the `Launch` struct and one pointer for each of the caller's arrays. With
//! reductions it then takes the partial totals, the scratch memory of a group, and the groups' own bins
//! of each `#[reduce]` array. A mapped variant has none of those, but may take a buffer through which
//! its groups meet. Next come the fault records, the log and the buffer of constant tables, each only if it
//! is used, since a driver does work for each buffer at every launch. After those come the
//! `#[local]` arrays that are sized at launch, and the local memory of the collectives.
#![cfg(feature = "link")]

use crate::ir::{HeaderField, SiteId};

/// On a CPU the groups' own bins share a buffer. This many elements keep them from sharing cache lines.
pub const OWN_BINS_GAP: usize = 128;

/// The start of the `Launch` struct. Then come the length of each array and its offset in bytes, then the values.
#[derive(Default)]
pub struct Header {
    /// The first work-item of this command.
    pub start: [usize; 3],
    /// The ids just past its last.
    pub end: [usize; 3],
    /// The size of the whole range.
    pub size: [usize; 3],
    /// With reductions: how many groups the work-items would fill.
    pub tiles: [usize; 3],
    /// How many of those one group does. With none, a CPU's groups combine their own bins.
    pub share: usize,
    /// Where the totals of this command's first group go; in the finisher, how many there are.
    pub partials: usize,
    /// The number of the pass.
    pub pass: usize,
    /// In the entry point that finishes the totals: whether the totals replace what the arguments hold.
    pub is_afresh: bool,
    /// One bit for each `#[reduce]` array that has local bins.
    pub local_bins: u64,
    /// Which checks a masked variant makes: the [`check_bit`] of each.
    pub checks: u64,
    /// One bit for each fault record that this launch depends on.
    pub upstream: u64,
    /// The number of its own fault record.
    pub record: usize,
    /// The number of its task, which a fault notes.
    pub task: usize,
}

impl Header {
    /// Its size in words.
    pub const WORDS: usize = 21;
    /// The name of each word.
    pub(crate) const NAMES: [&str; Self::WORDS] = [
        "start0",
        "start1",
        "start2",
        "end0",
        "end1",
        "end2",
        "size0",
        "size1",
        "size2",
        "tiles0",
        "tiles1",
        "tiles2",
        "share",
        "partials",
        "pass",
        "is_afresh",
        "local_bins",
        "checks",
        "upstream",
        "record",
        "task",
    ];

    /// Its members, as the host lays them out.
    pub fn words(&self) -> [u64; Self::WORDS] {
        let Self { start, end, size, tiles, .. } = self;
        let mut words = [0; Self::WORDS];
        let sizes: [&[usize]; 5] = [
            start,
            end,
            size,
            tiles,
            &[self.share, self.partials, self.pass, self.is_afresh.into()],
        ];
        words
            .iter_mut()
            .zip(sizes.into_iter().flatten())
            .for_each(|(word, size)| *word = *size as u64);
        words[16..].copy_from_slice(&[
            self.local_bins,
            self.checks,
            self.upstream,
            self.record as u64,
            self.task as u64,
        ]);
        words
    }

    /// Changes `upstream`, `record` and `task` in the bytes of a `Launch` struct.
    #[inline]
    pub fn rewrite_fault_route(launch: &mut [u8], upstream: u64, record: usize, task: usize) {
        let words = [upstream, record as u64, task as u64].map(u64::to_ne_bytes);
        launch[8 * (Self::WORDS - 3)..8 * Self::WORDS].copy_from_slice(words.as_flattened());
    }
}

impl HeaderField {
    /// Its name among [`Header::NAMES`].
    pub(crate) fn name(self, dimension: usize) -> &'static str {
        match self {
            Self::Start | Self::End | Self::Size | Self::Tiles => {
                Header::NAMES[3 * self as usize + dimension]
            }
            Self::Share => "share",
            Self::Partials => "partials",
            Self::Pass => "pass",
            Self::IsAfresh => "is_afresh",
            Self::LocalBins => "local_bins",
        }
    }
}

/// A module for Vulkan finds its arguments in one uniform buffer. After this many bytes they lie one after
/// the other, each in whole words: the `Launch` struct as it is, a pointer as an address, and local
/// memory as its offset from the end of [the fixed part](crate::emit::EntryPoint::shared_bytes).
/// Those first bytes are the three `u32` ids of a dispatch's first group, the three counts of the command's
/// groups, and two zeros.
pub const UNIFORM_HEAD_BYTES: usize = 32;
/// The most bytes of that buffer, which every device allows.
pub const MOST_UNIFORM_BYTES: usize = 16 << 10;

/// A site's bit in [`Header::checks`], by its origin. Sites that share a bit are checked together.
pub fn check_bit(origin: SiteId) -> u64 {
    1 << (origin % 64)
}

/// Where a launch leaves its first fault. The buffer of these starts with an extra one, whose first
/// 64 bits say which of the others are filled.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct FaultRecord {
    /// One more than [the check's number](crate::ir::Site::number); 0 if there was no fault.
    pub site: u32,
    /// The header's task.
    pub task: u32,
    /// The values for the site's message.
    pub values: [u64; 2],
    /// The work-item's ids.
    pub item: [u64; 3],
}

/// The most scalars that a fault's message can show. Those after the first two lie behind all the records.
pub const MOST_MESSAGE_WORDS: usize = 64;
/// How many launches that may fault can be queued before their records must be read.
pub const FAULT_RECORDS: usize = 64;
/// The bytes of those records and the extra one.
pub const RECORD_BYTES: usize = size_of::<FaultRecord>() * (FAULT_RECORDS + 1);

/// The most scalars in a line that is printed.
pub const MOST_LINE_WORDS: usize = 1024;

/// Where work-items leave what they print. It starts with a [`log::Head`], which must be zeros, and its lines
/// follow. A line is a [`log::LineHead`] and the words of its values. A site of 0 ends them.
pub mod log {
    /// How many words the lines can take.
    pub const WORDS: usize = 1 << 17;

    /// The start of the log.
    #[derive(Clone, Copy, Default)]
    #[repr(C)]
    pub struct Head {
        /// The words that lines have asked for.
        pub taken: u32,
        /// The low and the high half of the number of lines that found no room.
        pub dropped: [u32; 2],
        unused: u32,
    }

    /// The start of a line.
    pub struct LineHead {
        /// The origin of its site.
        pub site: usize,
        /// How many words follow.
        pub len: usize,
        /// The header's task.
        pub task: usize,
        /// The work-item's ids.
        pub item: [usize; 3],
    }

    impl LineHead {
        /// Its size in words.
        pub const WORDS: usize = 4;

        /// `None` at the end of the lines.
        pub fn read(words: &[u64]) -> Option<Self> {
            let &[first, x, y, z] = words.first_chunk()?;
            Some(Self {
                site: (first as usize % (1 << 20)).checked_sub(1)?,
                len: (first as u32 >> 20) as usize,
                task: (first >> 32) as usize,
                item: [x, y, z].map(|id| id as usize),
            })
        }
    }
}

/// What the work-items have done with an element whose accesses are watched for races.
pub mod touch {
    /// One has loaded it.
    pub const READ: u8 = 1;
    /// One has stored to it.
    pub const STORED: u8 = 2;
    /// A store has changed it. Stores of different values set [`READ`] too, since the element then
    /// cannot be shared either.
    pub const CHANGED: u8 = 4;
    /// More than one has touched it.
    pub const SHARED: u8 = 8;
    /// All of these together are a race.
    pub const COLLISION: u8 = READ | CHANGED | SHARED;
    /// The bits that the flags take.
    pub const FLAG_BITS: u32 = 4;
}
