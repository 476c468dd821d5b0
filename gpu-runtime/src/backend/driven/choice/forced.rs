//! Gives a test the variant that it asks for, and waits for its build.

use super::class::{History, Key};
use super::{Choice, unsuitable};
use crate::Result;
use crate::backend::Job;
use crate::backend::driven::driver::Driver;
use crate::backend::driven::programs::{Built, Programs, Scope};
use crate::hooks::note_forced_mapping;
use crate::variant::Force;
use gpu_compiler::Loops;
use gpu_compiler::model::{Search, can_specialise, specialise};
use gpu_compiler::schedule::{Facts, Schedule};
use std::cell::RefCell;

thread_local! {
    /// A test goes through a kernel's list of schedules, which is slow to make.
    static LATEST: RefCell<Option<(u64, Facts, Vec<Schedule>)>> = const { RefCell::new(None) };
}

impl<D: Driver> Programs<D> {
    pub(super) fn forced(&'static self, job: &Job, force: Force) -> Result<Choice<D>> {
        let usual = self.usual(job.group)?;
        // The variant at a position among a program's fast ones, or else the best that is allowed.
        let general = |program: &'static Built<D>, position: usize| {
            let Ok(general) = self.choices_in(program, job) else {
                return self.as_written(job);
            };
            let wanted = program.entries.get(position).filter(|it| unsuitable(it, job).is_none());
            Ok(Choice { entry: wanted.unwrap_or(&program.entries[0]), ..general.choices[0] })
        };
        match force {
            Force::Checked => self.as_written(job),
            Force::Plain => general(usual, 0),
            // A GPU's usual program leaves these to the specialised ones.
            Force::Interleaved(position)
                if job.instance.loops == Loops::Shared && !job.instance.reduces() =>
            {
                let specialised =
                    self.specialised(job, false, |it| it.mapping.is_none(), position)?;
                specialised.map_or_else(|| general(usual, position + 1), Ok)
            }
            Force::Interleaved(position) => general(usual, position + 1),
            Force::Untuned => self
                .choices_in(usual, job)
                .map_or_else(|_| self.as_written(job), |it| Ok(it.choices[0])),
            Force::ExactChecks => {
                let exact = self.exact_scope(usual, job).map_or(Ok(usual), |it| self.built(it))?;
                let usable =
                    exact.entries.iter().skip(1).position(|it| unsuitable(it, job).is_none());
                general(exact, usable.map_or(0, |it| it + 1))
            }
            Force::Mapped { position, fixes_numbers } => {
                let fits =
                    |it: &Schedule| it.mapping.is_some_and(|it| it.has_room_for(job.tile.items()));
                self.specialised(job, fixes_numbers, fits, position)?
                    .map_or_else(|| general(usual, 0), Ok)
            }
        }
    }

    /// The specialised variant at a position among all that apply to the job and are `wanted`.
    fn specialised(
        &'static self,
        job: &Job,
        fixes_numbers: bool,
        wanted: impl Fn(&Schedule) -> bool,
        position: usize,
    ) -> Result<Option<Choice<D>>> {
        let (target, owner) = (self.device.abilities.target, self.usual(None)?.hash);
        if !can_specialise(self.instance, target) {
            return Ok(None);
        }
        let numbers = History::default().note(job).clone();
        let fixed = vec![fixes_numbers; numbers.len()];
        let facts = Key::of(job, true).facts(&job.proof.unproved, numbers, fixed);
        let schedule = LATEST.with_borrow_mut(|latest| {
            latest.take_if(|it| it.0 != owner || it.1.numbers != facts.numbers || it.1 != facts);
            let all = || specialise(self.instance, &facts, target, Search::All);
            let (.., all) = latest.get_or_insert_with(|| (owner, facts.clone(), all()));
            all.iter().copied().filter(wanted).nth(position)
        });
        note_forced_mapping(schedule.and_then(|it| it.mapping));
        let program = schedule.map(|it| self.built(Scope::Specialised(it, facts))).transpose()?;
        Ok(program.and_then(|it| self.last_of(it, job)))
    }
}
