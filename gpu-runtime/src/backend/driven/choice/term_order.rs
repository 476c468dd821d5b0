//! Gives a fused kernel's float totals the order that they had in a kernel of their own.

use super::super::driver::Driver;
use super::super::programs::{Programs, Scope, has_all};
use super::{Choice, unsuitable};
use crate::Result;
use crate::backend::Job;
use crate::kernel::TermOrder;
use gpu_compiler::schedule::Schedule;

impl<D: Driver> Programs<D> {
    /// The variant that has the order. It is waited for, since no other would give the same bits.
    pub(super) fn in_order(&'static self, job: &Job, order: TermOrder) -> Result<Choice<D>> {
        let (mut program, checks) = (self.usual(None)?, &job.proof.unproved);
        if !has_all(&program.checks, checks) {
            program = self.built(Scope::Checks(checks.clone(), None))?;
        }
        let entry = &program.entries[program.entries.len() - 1];
        Ok(Choice { program, entry, group_items: order.group_items })
    }

    /// The order of a job that has float totals, if another kernel could be given it.
    pub fn term_order(&'static self, job: &Job) -> Result<Option<TermOrder>> {
        let Choice { program, entry, group_items } = self.choose(job)?.choice;
        let schedule = entry.variant.schedule;
        let most_items = program.entries[0].most_items.min(entry.most_items);
        let has_room = group_items <= most_items.min(program.spare_local_bytes / 8);
        let is_known = has_room && schedule.mapping.is_none() && unsuitable(entry, job).is_none();
        Ok(is_known.then(|| TermOrder {
            schedule: Schedule { narrow: false, ..schedule },
            group_items,
            has_checks: job.has_checked_groups(),
            is_cut: job.is_cut_for_faults(),
        }))
    }
}
