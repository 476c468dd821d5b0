//! What a fused instance keeps of those that it was made from.
#![deny(unsafe_code)]

use super::Instance;
use gpu_compiler::fusion::renumbered;
use gpu_compiler::ir::SiteId;
use gpu_compiler::schedule::Schedule;

/// Empty for any other instance.
#[derive(Clone, Default)]
pub struct Ancestry {
    pub members: Vec<FusedMember>,
    /// That of the members which have float totals.
    pub term_order: Option<TermOrder>,
}

#[derive(Clone)]
pub struct FusedMember {
    pub instance: &'static Instance,
    /// How many tasks the members before it stand for.
    pub first_task: usize,
    pub first_site: SiteId,
    /// Its range and the fused one, if they differ.
    pub ranges: Option<[[usize; 3]; 2]>,
}

/// All but the range that decides in which order a driver's device combines a total's terms.
#[derive(Clone, Copy, PartialEq)]
pub struct TermOrder {
    pub schedule: Schedule,
    /// The most threads in a group.
    pub group_items: usize,
    /// Whether it takes the number of groups that suits a kernel with checks.
    pub has_checks: bool,
    /// Whether a long range is cut, in order to stop after a fault.
    pub is_cut: bool,
}

/// Where a fault happened.
pub struct Culprit {
    pub task: usize,
    pub instance: &'static Instance,
    pub site: SiteId,
    pub item: [usize; 3],
}

impl Culprit {
    /// The same in the terms of the task's own launch.
    pub fn unfused(self) -> Self {
        let members = &self.instance.ancestry.members;
        let Some(member) = members.iter().rfind(|it| it.first_site <= self.site) else {
            return self;
        };
        let within = Self {
            task: self.task + member.first_task,
            instance: member.instance,
            site: self.site - member.first_site,
            item: member.ranges.map_or(self.item, |ranges| renumbered(self.item, ranges)),
        };
        within.unfused()
    }
}
