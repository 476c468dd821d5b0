//! Schedules that lay a kernel's work-items over the groups of a GPU.
//!
//! Each dimension of the range is an axis, or several if the kernel takes it apart by `/` and `%`.
//! A group runs a box of items with two sides, each along some axes, and has one value for each
//! other axis.

use crate::target::matrix_block;
use crate::{Dialect, Target};
use std::fmt;

/// Which work-items each group and thread runs, and what the threads do together.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Mapping {
    /// Neighbouring threads lie along the first.
    pub sides: [Side; 2],
    /// What the threads of a group do together.
    pub teamwork: Teamwork,
}

/// One side of a group's box of work-items.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Side {
    /// One bit for each axis that it runs along, as if they were one.
    pub axes: u8,
    /// How many threads lie along it.
    pub threads: u16,
    /// How many work-items along it each thread runs.
    pub lanes: u8,
    /// How many of those are next to each other.
    pub run: u8,
}

/// What the threads of a group do together.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Teamwork {
    /// Nothing. A thread issues the loads of `ahead` iterations of a loop before it uses the first.
    Alone {
        /// At least 1.
        ahead: u8,
    },
    /// They stage what several of them read in local memory, some iterations of a loop at a time.
    Staged {
        /// The most that one stage holds.
        kilobytes: u8,
    },
    /// They copy each work-item's row to local memory in wide runs, some stages ahead of its use.
    Rows {
        /// The most that one stage holds.
        kilobytes: u8,
        /// How many stages local memory holds, from 2 to 4.
        depth: u8,
    },
    /// They move their work-items' records to local memory and back as one run.
    Records,
    /// They compute the terms of loops whose lengths come from data, for each item's owner to combine.
    Ragged {
        /// How many the group has. It has at most as many items, and a power of two.
        threads: u16,
        /// How many iterations each computes between two barriers.
        iterations: u8,
        /// The most that the terms of those take.
        kilobytes: u8,
    },
    /// They give sums of products to the matrix units.
    Matrix {
        /// Which instructions they use.
        units: Units,
        /// Whether those are the sums of 16-bit floats, whose order changes, or those of bytes.
        reorders: bool,
    },
    /// Producers compute the terms of long loops, and each item's owner combines them.
    Folded {
        /// How many the group has.
        producers: u16,
        /// How many iterations each computes between two barriers.
        iterations: u8,
        /// Whether float sums and products may be taken in another order.
        reorders: bool,
        /// Whether several groups share the one long loop of an item.
        is_spread: bool,
    },
}

/// The instructions for the matrix units.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Units {
    /// Those of one of NVIDIA's warps, in `prelude/matrices.cl`.
    OfWarps,
    /// Those of four, in `prelude/warp_groups.cl`.
    OfWarpGroups,
    /// Vulkan's cooperative matrices, in `emit/spirv/matrices.rs`.
    OfSubGroups,
}

impl Units {
    /// The digits of a thread's place across the box and down it, for all but warp groups. Each is
    /// `thread / unit % base`, and the lower comes first. A warp is 4 threads across and 8 down, and two
    /// lie side by side.
    pub(crate) const THREAD_DIGITS: [[(usize, usize); 2]; 2] =
        [[(1, 4), (32, 2)], [(4, 8), (64, 4)]];

    /// Those by which a target reaches its units, if it has any.
    pub(crate) fn of(target: Target) -> Option<Self> {
        match target.dialect {
            Dialect::Spirv(shaders) => shaders.matrices.map(|_| Self::OfSubGroups),
            _ if target.has_warp_groups => Some(Self::OfWarpGroups),
            _ => target.has_matrix_units.then_some(Self::OfWarps),
        }
    }

    /// The box in which they leave their sums, without its axes.
    pub fn sides(self) -> [Side; 2] {
        let side = |threads, lanes, run| Side { axes: 0, threads, lanes, run };
        match self {
            Self::OfWarps | Self::OfSubGroups => [side(8, 16, 2), side(32, 4, 1)],
            Self::OfWarpGroups => [side(4, 32, 2), side(64, 2, 1)],
        }
    }

    /// The local memory that their stages take. That of warp groups is more than a kernel can declare,
    /// so its launch asks for it.
    pub(crate) fn tile_bytes(self) -> usize {
        match self {
            Self::OfWarps => 40 << 10,
            Self::OfWarpGroups => 97 << 10,
            Self::OfSubGroups => 2 * matrix_block::TILE_BYTES,
        }
    }
}

/// In a folded group, this many threads come ahead of the producers: one warp, whose first threads
/// each own a work-item.
pub(crate) const OWNER_THREADS: usize = 32;

/// How many groups share an item that is spread.
const PIECES: usize = 64;
/// The most work-items of a launch whose items are spread.
pub(crate) const MOST_SPREAD_ITEMS: usize = 128;

impl Side {
    /// The side that a flat box lacks.
    pub(crate) const NONE: Self = Self { axes: 0, threads: 1, lanes: 1, run: 1 };

    /// How many work-items long it is.
    pub(crate) fn items(self) -> usize {
        usize::from(self.threads) * usize::from(self.lanes)
    }

    pub(crate) fn has(self, axis: usize) -> bool {
        self.axes >> axis & 1 != 0
    }
}

impl Teamwork {
    /// Whether it loads elements that no work-item may ask for, and so must know where arrays end.
    pub fn reads_ahead(self) -> bool {
        !matches!(self, Self::Alone { ahead: 1 } | Self::Folded { .. } | Self::Matrix { .. })
    }
}

impl Mapping {
    /// The size of a group.
    pub fn threads(self) -> usize {
        match self.teamwork {
            Teamwork::Folded { producers, .. } => OWNER_THREADS + usize::from(producers),
            Teamwork::Ragged { threads, .. } => threads.into(),
            _ => usize::from(self.sides[0].threads) * usize::from(self.sides[1].threads),
        }
    }

    /// How many work-items a group runs.
    pub fn items(self) -> usize {
        self.sides[0].items() * self.sides[1].items()
    }

    /// How many work-items a thread runs along each side.
    pub fn lanes(self) -> [usize; 2] {
        self.sides.map(|side| side.lanes.into())
    }

    /// How many groups share each item.
    pub fn pieces(self) -> usize {
        if matches!(self.teamwork, Teamwork::Folded { is_spread: true, .. }) { PIECES } else { 1 }
    }

    /// Whether a launch of so many work-items is small enough. Only spread items have a limit.
    pub fn has_room_for(&self, items: f64) -> bool {
        self.pieces() == 1 || items <= MOST_SPREAD_ITEMS as f64
    }

    /// Whether a float sum may get other bits than Rust's.
    pub fn reorders(self) -> bool {
        matches!(
            self.teamwork,
            Teamwork::Folded { reorders: true, .. } | Teamwork::Matrix { reorders: true, .. }
        )
    }
}

impl fmt::Display for Mapping {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [across, down] = self.sides.map(Side::items);
        match self.teamwork {
            Teamwork::Alone { ahead: 1 } => write!(f, "blocks of {across} x {down}"),
            Teamwork::Alone { ahead } => {
                write!(f, "blocks of {across} x {down}, loads {ahead} ahead")
            }
            Teamwork::Staged { .. } => write!(f, "staged blocks of {across} x {down}"),
            Teamwork::Rows { depth, .. } => {
                write!(f, "blocks of {across} x {down} with their rows copied {} ahead", depth - 1)
            }
            Teamwork::Records => write!(f, "blocks of {across} records copied together"),
            Teamwork::Ragged { threads, .. } => {
                write!(f, "ragged rows folded in order, {across} to {threads} threads")
            }
            Teamwork::Matrix { .. } => write!(f, "blocks of {across} x {down} on the matrix units"),
            Teamwork::Folded { producers, reorders, .. } => {
                let order = if reorders || self.pieces() > 1 { "in a tree" } else { "in order" };
                let threads = usize::from(producers) * self.pieces();
                write!(f, "rows folded {order}, {across} to {threads} threads")
            }
        }
    }
}

/// How many groups a mapped variant needs.
#[derive(Clone, Default)]
pub struct GroupCount(pub(crate) Vec<Factor>);

/// The groups along one side or other axis.
#[derive(Clone)]
pub(crate) struct Factor {
    /// The work-items along it are this many, times the count of ids in each of `dimensions`.
    pub known: usize,
    pub dimensions: Vec<usize>,
    pub per_group: usize,
}

impl GroupCount {
    /// For this many ids in each dimension.
    pub fn of(&self, counts: [usize; 3]) -> usize {
        let along = |it: &Factor| {
            let items = it.dimensions.iter().fold(it.known, |items, at| items * counts[*at]);
            items.div_ceil(it.per_group)
        };
        self.0.iter().map(along).product()
    }
}
