//! Makes one kernel of launches that follow each other, which gives their bits and their faults.
//!
//! Each kind of fusion has a file. It first finds from the launches' surveys whether that is right,
//! which gives a [`Recipe`], and can then follow the recipe. A recipe is only data, so like groups
//! share a kernel.
#![cfg(feature = "link")]

mod blocks;
mod chain;
mod folding;
mod grid;
mod joined;
mod loops;
mod notes;
mod places;
mod producer;
mod rows;
mod stages;
mod tiles;

pub use notes::NOTE_WORDS;
pub use places::renumbered;
pub use rows::Rows;

use crate::ir::{ArrayId, ArrayRef, Element, Role, SiteId, Stmt, each_stmt, node_count};
use crate::proof::{Footprint, Reach, Survey};
use crate::{Kernel, Loops, Options, Type, abi, analysis};
use joined::Joined;
use std::fmt;

/// The most statements and expressions in a fused kernel, which a driver takes some seconds to build.
const MOST_NODES: usize = 4000;

/// One launch of a group.
#[derive(Clone)]
pub struct Member<'a> {
    /// What it runs.
    pub kernel: &'a Kernel,
    /// Its range.
    pub size: [usize; 3],
    /// Its scalars.
    pub words: &'a [u64],
    /// For each of its values, whether that may become any other, as every float may.
    pub is_unknown: &'a [bool],
    /// What holds of it.
    pub survey: &'a Survey,
    /// The position of each of its arrays among the group's.
    pub arrays: Vec<ArrayId>,
}

/// One of a group's arrays. If a member writes it, it overlaps no other.
#[derive(Clone, Copy)]
pub struct Array {
    /// How many elements it has.
    pub len: usize,
    /// Whether it holds zeros when the group starts.
    pub is_zeros: bool,
    /// Whether anything may read it afterwards.
    pub is_needed: bool,
}

/// Launches that follow each other.
#[allow(missing_docs)]
pub struct Group<'a> {
    pub members: Vec<Member<'a>>,
    pub arrays: Vec<Array>,
    /// The launch after them, if its survey will hold. Its arrays that they lack have positions past theirs.
    pub next: Option<Member<'a>>,
    pub room: Room,
}

/// What a device has for a kernel.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub struct Room {
    pub argument_bytes: usize,
    pub local_bytes: usize,
    /// In a group.
    pub most_threads: usize,
    pub compute_units: usize,
    /// The smallest picture that is worth cutting into tiles.
    pub least_tiled_cells: usize,
}

/// A way to fuse.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// Each work-item runs its like in every member. At most so many members have loops.
    Chain(usize),
    /// A chain of which several members may fault. It leaves [notes](NOTE_WORDS) in place of faults.
    ChainWithNotes,
    /// The second member computes each element of the first's where it would load it.
    Producer,
    /// A chain of folds of rows, in which each elementwise member becomes a loop over a row.
    Folds,
    /// A work-group runs a tile of one stencil after another.
    Tiles,
    /// A work-group runs some [rows](Rows) of one member after another.
    Blocks,
}

/// All that a fused kernel depends on, but for its members' kernels.
///
/// That kernel takes the arrays that are not removed. Its values are the members', then an `f32` that
/// must be zero, and then the length of each removed array.
#[derive(Clone, PartialEq)]
pub struct Recipe {
    /// Each member's [`Member::arrays`].
    bindings: Vec<Vec<ArrayId>>,
    /// For each of the group's arrays, whether the kernel does without it.
    pub is_removed: Vec<bool>,
    /// How many dimensions the kernel's range has.
    pub dimensions: usize,
    /// The size of its groups, if it is a work-group kernel.
    pub threads: Option<usize>,
    /// Unless the members all have the kernel's range, and it suits any: each one's, and then the kernel's.
    ranges: Vec<[usize; 3]>,
    /// If it suits only one launch: each array's length, and the words of each value that is built in.
    lens: Vec<usize>,
    values: Vec<Option<Vec<u64>>>,
    /// If any member of a chain becomes a loop: that, for each.
    loops: Vec<Option<loops::Loop>>,
    /// If it leaves notes: the checks of each member that may fail.
    unproved: Vec<Vec<SiteId>>,
    way: Way,
}

#[derive(Clone, PartialEq)]
enum Way {
    Chain(Vec<chain::Held>),
    Producer(Vec<producer::Product>),
    Blocks(blocks::Blocks),
    Tiles(tiles::Tiles),
}

/// Why launches are not fused. Each array has the name that the last of them gives it.
#[derive(Clone, PartialEq, Debug)]
#[allow(missing_docs)]
pub enum Reason {
    Groups,
    Atomics,
    OtherBits,
    Guards,
    Faults,
    Ranges,
    Rows,
    Stencils,
    Crossing(String),
    Reduction,
    Reduced(String),
    TotalOrder,
    Loops,
    Size,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Groups => "one is a work-group kernel",
            Self::Atomics => "one uses atomics",
            Self::OtherBits => "one has `fast_math` or `reorder`, so its bits could change",
            Self::Guards => "the work-items of one may share elements, or overflow a reduction",
            Self::Faults => "the fault that a task may have could not be told as its own",
            Self::Ranges => "their ranges differ",
            Self::Stencils => "they are not stencils on one grid",
            Self::Rows => "they do not fall into independent rows",
            Self::Crossing(array) => {
                return write!(f, "different work-items may use the same elements of `{array}`");
            }
            Self::Reduced(array) => {
                return write!(f, "the reduction `{array}` must be whole first");
            }
            Self::Reduction => "one has a reduction",
            Self::TotalOrder => "a float total would take its terms in another order",
            Self::Loops => "the inner loop of one would run slower if they were fused",
            Self::Size => "the kernel would have too much code or too many arguments",
        })
    }
}

/// One member's use of one of the group's arrays.
struct Use<'a> {
    position: usize,
    member: &'a Member<'a>,
    name: &'a str,
    role: Role,
    element: &'a Type,
    footprint: &'a Footprint,
    reach: &'a Reach,
}

impl Use<'_> {
    /// Whether the order of two members' accesses could matter.
    fn conflicts_with(&self, other: &Self) -> bool {
        let (own, theirs) = (&self.footprint.window, &other.footprint.window);
        self.position != other.position
            && (self.footprint.is_written || other.footprint.is_written)
            && own.start.max(theirs.start) < own.end.min(theirs.end)
    }
}

impl Reason {
    /// For an array with these uses.
    fn crossing(uses: &[Use]) -> Self {
        Self::Crossing(uses[uses.len() - 1].name.to_owned())
    }
}

impl Member<'_> {
    fn items(&self) -> usize {
        self.size.iter().product()
    }

    fn nodes(&self) -> usize {
        analysis::with_callees(&self.kernel.program, |body| node_count(body)).pop().unwrap_or(0)
    }

    fn may_fault(&self) -> bool {
        self.survey.proof.may_fault()
    }

    fn has_loops(&self) -> bool {
        self.kernel.loops != Loops::None
    }

    fn uses(&self, array: ArrayId, position: usize) -> impl Iterator<Item = Use<'_>> {
        let params = self
            .kernel
            .arrays
            .iter()
            .enumerate()
            .filter(move |it| self.arrays.get(it.0) == Some(&array));
        params.map(move |(own, param)| Use {
            position,
            member: self,
            name: &param.name,
            role: param.role,
            element: &param.element,
            footprint: &self.survey.proof.footprints[own],
            reach: &self.survey.reaches[own],
        })
    }

    /// Whether a kernel with this range can give its float totals their order. Lanes could take turns at
    /// several updates of one.
    fn keeps_order_in(&self, range: [usize; 3]) -> bool {
        let mut updates = Vec::new();
        each_stmt(&self.kernel.program.main().body, &mut |stmt| match stmt {
            Stmt::Accumulate(total, ..) => updates.push((*total, &[][..])),
            Stmt::Bin(Element { array: ArrayRef::Param(id), fields, .. }, ..)
                if matches!(self.kernel.arrays[*id].role, Role::Total(_)) =>
            {
                updates.push((*id, fields))
            }
            _ => {}
        });
        let is_single = |at: usize| !updates[..at].contains(&updates[at]);
        !self.kernel.has_float_total() || (self.size == range && (0..updates.len()).all(is_single))
    }

    /// Refuses one that no kind of fusion can take.
    fn check(&self) -> Result<(), Reason> {
        let (kernel, proof) = (self.kernel, &self.survey.proof);
        if kernel.is_grouped || kernel.arrays.len() != self.arrays.len() {
            Err(Reason::Groups)
        } else if kernel.arrays.iter().any(|it| it.role == Role::Atomic) {
            Err(Reason::Atomics)
        } else if kernel.options.fast_math || kernel.options.reorder {
            Err(Reason::OtherBits)
        } else if proof.shared_array().is_some() || kernel.needs_guards(proof) {
            Err(Reason::Guards)
        } else {
            Ok(())
        }
    }
}

impl Group<'_> {
    /// How to fuse all the members, and the range that the kernel then has.
    ///
    /// # Errors
    /// If that could change a bit or a fault, or is not worth trying.
    pub fn recipe(&self, kind: Kind) -> Result<(Recipe, [usize; 3]), Reason> {
        self.check()?;
        let (mut recipe, size) = match kind {
            Kind::Chain(most_loops) => chain::recipe(self, most_loops),
            Kind::ChainWithNotes => chain::recipe(self, 1),
            Kind::Producer => producer::recipe(self),
            Kind::Folds => loops::recipe(self),
            Kind::Tiles => tiles::recipe(self),
            Kind::Blocks => blocks::recipe(self),
        }?;
        if self.members.iter().filter(|it| it.may_fault()).count() > 1 {
            (kind == Kind::ChainWithNotes).then_some(()).ok_or(Reason::Faults)?;
            recipe.unproved = notes::unproved(self)?;
        }
        self.check_size(&recipe).map(|()| (recipe, size))
    }

    /// Refuses members that no kind of fusion can take.
    fn check(&self) -> Result<(), Reason> {
        self.members.iter().try_for_each(Member::check)?;
        // A loop could start on data that another work-item has yet to find fault with, and never end.
        let sound = self.members.iter().take_while(|it| !it.may_fault()).count();
        let could_hang = self.members.iter().skip(sound + 1).any(|it| it.kernel.has_open_loops);
        if could_hang { Err(Reason::Faults) } else { Ok(()) }
    }

    fn check_size(&self, recipe: &Recipe) -> Result<(), Reason> {
        let values =
            self.members.iter().flat_map(|it| &it.kernel.values).map(|it| it.1.size().div_ceil(8));
        let arrays = recipe.is_removed.iter().map(|is_removed| if *is_removed { 1 } else { 5 });
        let words = abi::Header::WORDS + 9 + values.chain(arrays).sum::<usize>();
        let nodes: usize = self.members.iter().map(Member::nodes).sum();
        (8 * words <= self.room.argument_bytes && nodes <= MOST_NODES)
            .then_some(())
            .ok_or(Reason::Size)
    }

    /// The uses of one array, in order.
    fn uses(&self, array: ArrayId) -> Vec<Use<'_>> {
        self.members
            .iter()
            .enumerate()
            .flat_map(|(position, it)| it.uses(array, position))
            .collect()
    }

    /// The uses of an array, if their order could matter. A reduction must have only one.
    fn conflicts(&self, array: ArrayId) -> Result<Option<Vec<Use<'_>>>, Reason> {
        let uses = self.uses(array);
        if let [_, .., last] = &uses[..]
            && uses.iter().any(|it| it.role.reduction().is_some())
        {
            return Err(Reason::Reduced(last.name.to_owned()));
        }
        let conflict = uses.iter().any(|one| uses.iter().any(|other| one.conflicts_with(other)));
        Ok(conflict.then_some(uses))
    }

    /// A recipe for a kernel with this range.
    fn recipe_for(&self, size: [usize; 3], way: Way, removed: &[ArrayId]) -> Recipe {
        let mut ranges = Vec::from_iter(self.members.iter().map(|it| it.size).chain([size]));
        if matches!(way, Way::Chain(_)) && ranges.iter().all(|it| *it == size) {
            ranges.clear();
        }
        Recipe {
            bindings: self.members.iter().map(|it| it.arrays.clone()).collect(),
            is_removed: (0..self.arrays.len()).map(|it| removed.contains(&it)).collect(),
            dimensions: places::outermost(size) + 1,
            threads: None,
            ranges,
            lens: Vec::new(),
            values: Vec::new(),
            loops: Vec::new(),
            unproved: Vec::new(),
            way,
        }
    }
}

impl Recipe {
    /// Builds in the lengths and the integers, so that a driver can simplify what is done with the ids.
    fn for_numbers_of(mut self, group: &Group) -> Self {
        self.lens = group.arrays.iter().map(|it| it.len).collect();
        for Member { kernel, words, is_unknown, .. } in &group.members {
            let mut words = words.iter().copied();
            for ((_, ty), is_unknown) in kernel.values.iter().zip(*is_unknown) {
                let own = Vec::from_iter(words.by_ref().take(ty.word_count()));
                let is_fixed = !is_unknown && !ty.scalars().iter().any(|it| it.is_float());
                self.values.push(is_fixed.then_some(own));
            }
        }
        self
    }

    /// Whether the kernel takes one more array, for its notes.
    pub fn leaves_notes(&self) -> bool {
        !self.unproved.is_empty()
    }

    fn range_of(&self, member: usize) -> [usize; 3] {
        self.ranges[member]
    }

    /// A member's range and the kernel's, if they differ.
    pub fn ranges_of(&self, member: usize) -> Option<[[usize; 3]; 2]> {
        Some([*self.ranges.get(member)?, *self.ranges.last()?]).filter(|it| it[0] != it[1])
    }

    /// The fused kernel, and the first of each member's sites in it.
    ///
    /// # Errors
    /// If the kernels are not those of a group that has this recipe.
    pub fn follow(&self, kernels: &[&Kernel]) -> Result<(Kernel, Vec<SiteId>), String> {
        let mut joined = Joined::of(kernels, self);
        let body = match &self.way {
            Way::Chain(held) => chain::body(&mut joined, self, held),
            Way::Producer(products) => producer::body(&mut joined, self, products),
            Way::Tiles(tiles) => tiles::body(&mut joined, self, tiles),
            Way::Blocks(blocks) => blocks::body(&mut joined, self, blocks),
        };
        let first_sites = joined.first_sites.clone();
        // The threads of a group share elements, and the recipe has put barriers between.
        let (dimensions, allow_races) = (Some(self.dimensions), self.threads.is_some());
        let options = Options { dimensions, allow_races, ..Options::default() };
        let mut program = joined.finish(body, self);
        if self.leaves_notes() {
            notes::leave_notes(&mut program, &self.unproved, &first_sites);
        }
        Kernel::of_program(program, options).map(|it| (it, first_sites))
    }
}
