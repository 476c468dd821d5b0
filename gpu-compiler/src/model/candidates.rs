//! The schedules of a kernel's first program, which knows nothing of a launch.

use super::{can_specialise, first_mapping};
use crate::analysis::{aggregate_bytes, total_weight};
use crate::ir::{Role, SiteId, variables_declared};
use crate::passes::runner::quietly;
use crate::schedule::{Schedule, Variant};
use crate::{Kernel, Loops, Target, pipeline};
use std::fmt;

/// Why a kernel's work-items are not interleaved.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Obstacle {
    /// It has work-groups.
    Groups,
    /// It prints.
    Prints,
    /// A lock that one lane takes could wait forever for the next lane.
    Atomics,
    /// It has loops, and the items share none.
    SeparateLoops,
    /// Its items' own arrays and structs take more than this many bytes.
    PrivateArrays(usize),
    /// Its body is too long.
    TooMuchCode,
    /// Its float total must keep the order that an earlier program gave it.
    FloatOrder,
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Groups => f.write_str("it is a work-group kernel"),
            Self::Prints => f.write_str("it prints"),
            Self::Atomics => f.write_str("it uses atomics"),
            Self::SeparateLoops => {
                f.write_str("none of its loops has the same iterations in every work-item")
            }
            Self::PrivateArrays(most) => {
                write!(f, "a work-item's own arrays and structs take over {most} bytes")
            }
            Self::FloatOrder => f.write_str(
                "a float total must keep the order that it had before this variant was built",
            ),
            Self::TooMuchCode => {
                f.write_str("several copies of its body would take too long to build")
            }
        }
    }
}

/// The schedules that are worth having for a kernel on a device.
#[derive(Clone)]
pub struct Candidates {
    /// The plain one, and then the others, the most promising first.
    pub schedules: Vec<Schedule>,
    /// Why none of them is interleaved, if none is.
    pub obstacle: Option<Obstacle>,
}

impl Candidates {
    /// A tuned variant for each.
    pub fn variants(&self) -> impl Iterator<Item = Variant> {
        self.schedules.iter().copied().map(Variant::Tuned)
    }

    /// Chooses them for a kernel that keeps these checks. Where later variants will be specialised
    /// to the launches, it leaves out those that are slow to build.
    pub fn of(kernel: &Kernel, kept: &[SiteId], target: Target) -> Self {
        let narrow = Schedule { narrow: true, ..Schedule::PLAIN };
        let is_specialised_later = can_specialise(kernel, target) && !kernel.reduces();
        let (others, obstacle) = match interleaved(kernel, kept, target) {
            found if is_specialised_later && kernel.loops != Loops::None => (
                Vec::from_iter(first_mapping(kernel, kept, target).map(Schedule::mapped)),
                found.err(),
            ),
            Ok(schedules) if kernel.loops == Loops::Shared && kernel.used_dimensions == 1 => {
                ([schedules, vec![narrow]].concat(), None)
            }
            Ok(schedules) => (schedules, None),
            Err(Obstacle::Groups) if !target.is_gpu => (Vec::new(), Some(Obstacle::Groups)),
            Err(obstacle) => (vec![narrow], Some(obstacle)),
        };
        Self { schedules: [vec![Schedule::PLAIN], others].concat(), obstacle }
    }
}

/// The interleaved schedules that suit the kernel, the most promising first.
pub(super) fn interleaved(
    kernel: &Kernel,
    kept: &[SiteId],
    target: Target,
) -> Result<Vec<Schedule>, Obstacle> {
    let has_role = |wanted: fn(Role) -> bool| kernel.arrays.iter().any(|it| wanted(it.role));
    match kernel.loops {
        _ if kernel.is_grouped => return Err(Obstacle::Groups),
        _ if kernel.prints => return Err(Obstacle::Prints),
        _ if has_role(|role| role == Role::Atomic) => return Err(Obstacle::Atomics),
        Loops::Separate => return Err(Obstacle::SeparateLoops),
        Loops::None | Loops::Shared => {}
    }
    let program = quietly(|| pipeline::tuned(kernel, kept, Schedule::PLAIN, Target::FULL_GPU));
    let variables = program.live_functions().flat_map(|function| {
        variables_declared(&function.body).into_iter().map(|var| function.variables[var].ty)
    });
    let variables: Vec<_> = variables.collect();
    let profile = &target.profile.interleaved;
    let is_small = variables.len() <= profile.small_body_variables;
    let with = |lanes: [usize; 2], narrow| Schedule {
        lanes,
        narrow,
        stride: if target.is_gpu && lanes[0] > 1 { profile.gpu_stride } else { 1 },
        mapping: None,
    };
    let mut schedules = match (kernel.loops, kernel.used_dimensions) {
        _ if aggregate_bytes(&program, variables) > profile.most_private_bytes => {
            return Err(Obstacle::PrivateArrays(profile.most_private_bytes));
        }
        (Loops::None, _) if kernel.reduces() => {
            let is_light = is_small && !has_role(|role| matches!(role, Role::Bins(_)));
            vec![with(if is_light { profile.small_reducing } else { profile.reducing }, false)]
        }
        // A warp's loads of such elements are far apart already.
        (Loops::None, _)
            if target.is_gpu
                && kernel
                    .arrays
                    .iter()
                    .any(|it| it.element.size() > profile.most_streamed_bytes) =>
        {
            vec![Schedule { narrow: true, ..Schedule::PLAIN }]
        }
        (Loops::None, _) => vec![with(profile.streaming, false)],
        (_, 1) => vec![with(profile.line, false)],
        _ if !target.is_gpu => vec![with(profile.cpu_block, false)],
        _ => {
            let widest = is_small.then(|| with(profile.small_block, true));
            widest
                .into_iter()
                .chain([with(profile.block, true), with(profile.wide_block, false)])
                .collect()
        }
    };
    let body = total_weight(&program);
    schedules.retain(|it| it.lane_count().saturating_mul(body) <= target.profile.most_weight);
    if schedules.is_empty() { Err(Obstacle::TooMuchCode) } else { Ok(schedules) }
}
