//! What a fused instance keeps of those that it was made from.
#![deny(unsafe_code)]

use super::Instance;
use crate::Error;
use crate::body::Fault;
use gpu_compiler::fusion::renumbered;
use gpu_compiler::ir::{Site, SiteId};
use gpu_compiler::schedule::Schedule;

/// The instances that a fused one was made from. It is empty for any other.
#[derive(Clone, Default)]
pub struct Ancestry {
    pub members: Vec<FusedMember>,
    /// The order that the members with float totals share.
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

/// Where a device has had a fault.
pub struct Culprit {
    pub task: usize,
    pub instance: &'static Instance,
    /// The [number](Site::number) by which the device knows the check.
    pub site: usize,
    pub item: [usize; 3],
}

impl Culprit {
    /// The task that had the fault, and the error that its own launch would give.
    pub fn fault(self, words: &[u64]) -> Option<(usize, Error)> {
        let Self { mut task, mut instance, mut item, .. } = self;
        let (mut site, call) = Site::parts_of(self.site);
        while let Some(member) = instance.ancestry.members.iter().rfind(|it| it.first_site <= site)
        {
            (task, instance, site) =
                (task + member.first_task, member.instance, site - member.first_site);
            item = member.ranges.map_or(item, |ranges| renumbered(item, ranges));
        }
        let site = instance.written.sites.get(site)?;
        let (values, message) = (*words.first_chunk()?, site.format().map(|format| format(words)));
        let fault = Fault { site, ty: site.ty.scalar(), values, message, item: Some(item), call };
        Some((task, instance.error_of(fault)))
    }
}
