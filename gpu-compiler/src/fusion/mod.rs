//! Makes one kernel of launches that follow each other, which gives their bits and their faults.
//!
//! Each kind of fusion has a file. It first finds from the launches' surveys whether that is right,
//! which gives a [`Recipe`], and can then follow the recipe. A recipe is only data, so like groups
//! share a kernel.
#![cfg(feature = "link")]

mod chain;
mod joined;
mod places;

pub use places::renumbered;

use crate::ir::{ArrayId, Role, SiteId};
use crate::proof::{Footprint, Reach, Survey};
use crate::{Kernel, Loops, Options, abi, analysis};
use joined::Joined;
use std::fmt;

/// The most code in a fused kernel, which a driver takes some seconds to build.
const MOST_WEIGHT: usize = 6000;
/// What OpenCL promises for an entry point's arguments.
const ARGUMENT_BYTES: usize = 1024;

/// One launch of a group.
pub struct Member<'a> {
    /// What it runs.
    pub kernel: &'a Kernel,
    /// Its range.
    pub size: [usize; 3],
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
}

/// A way to fuse.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// Each work-item runs its like in every member. At most so many members have loops.
    Chain(usize),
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
    /// For each member whose range is not the kernel's: that range, and the kernel's.
    pub ranges: Vec<Option<[[usize; 3]; 2]>>,
    way: Way,
}

#[derive(Clone, PartialEq)]
enum Way {
    Chain(Vec<chain::Held>),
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
    Crossing(String),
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
            Self::Faults => "two tasks may fault, and the earlier one's fault must be reported",
            Self::Ranges => "their ranges differ",
            Self::Crossing(array) => {
                return write!(f, "different work-items may use the same elements of `{array}`");
            }
            Self::Reduced(array) => {
                return write!(f, "the reduction `{array}` must be whole first");
            }
            Self::TotalOrder => "a float total would take its terms in another order",
            Self::Loops => "a loop would lose its schedule",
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

impl Member<'_> {
    fn items(&self) -> usize {
        self.size.iter().product()
    }

    fn has_loops(&self) -> bool {
        self.kernel.loops != Loops::None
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
        self.members.iter().try_for_each(Member::check)?;
        let (recipe, size) = match kind {
            Kind::Chain(most_loops) => chain::recipe(self, most_loops),
        }?;
        // Of two faults in one kernel, either may be reported.
        if self.members.iter().filter(|it| it.survey.proof.may_fault()).count() > 1 {
            return Err(Reason::Faults);
        }
        self.check_size(&recipe).map(|()| (recipe, size))
    }

    fn check_size(&self, recipe: &Recipe) -> Result<(), Reason> {
        let kernels = || self.members.iter().map(|it| it.kernel);
        let values = kernels().flat_map(|it| &it.values).map(|it| it.1.size().div_ceil(8));
        let arrays = recipe.is_removed.iter().map(|is_removed| if *is_removed { 1 } else { 5 });
        let words = abi::Header::WORDS + 4 + values.chain(arrays).sum::<usize>();
        let weight: usize = kernels().map(|it| analysis::total_weight(&it.program)).sum();
        (8 * words <= ARGUMENT_BYTES && weight <= MOST_WEIGHT).then_some(()).ok_or(Reason::Size)
    }

    /// The uses of one array, in order.
    fn uses(&self, array: ArrayId) -> Vec<Use<'_>> {
        let mut uses = Vec::new();
        for (position, member) in self.members.iter().enumerate() {
            let Survey { proof, reaches } = member.survey;
            for (own, param) in member.kernel.arrays.iter().enumerate() {
                uses.extend((member.arrays[own] == array).then(|| Use {
                    position,
                    member,
                    name: &param.name,
                    role: param.role,
                    footprint: &proof.footprints[own],
                    reach: &reaches[own],
                }));
            }
        }
        uses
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

    /// A recipe for a kernel with this range, which removes nothing.
    fn recipe_for(&self, size: [usize; 3], way: Way) -> Recipe {
        let range = |it: &Member| (it.size != size).then_some([it.size, size]);
        Recipe {
            bindings: self.members.iter().map(|it| it.arrays.clone()).collect(),
            is_removed: vec![false; self.arrays.len()],
            dimensions: places::outermost(size) + 1,
            ranges: self.members.iter().map(range).collect(),
            way,
        }
    }
}

impl Recipe {
    /// The fused kernel, and the first of each member's sites in it.
    ///
    /// # Errors
    /// If the kernels are not those of a group that has this recipe.
    pub fn follow(&self, kernels: &[&Kernel]) -> Result<(Kernel, Vec<SiteId>), String> {
        let mut joined = Joined::of(kernels, self);
        let body = match &self.way {
            Way::Chain(held) => chain::body(&mut joined, self, held),
        };
        let first_sites = joined.first_sites.clone();
        let options = Options { dimensions: Some(self.dimensions), ..Options::default() };
        Kernel::of_program(joined.finish(body, self), options).map(|it| (it, first_sites))
    }
}
