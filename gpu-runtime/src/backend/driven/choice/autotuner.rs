//! Finds the fastest variant for each [`Class`] of launches, by timing the user's own launches.
//!
//! Where a kernel can be specialised, a class's second launch fixes the numbers that have stayed the
//! same, and the schedules that the compiler suggests for those are built in the background. Once all
//! are ready, each of them and the best general variant runs a launch or two, which are waited for.
//! Other kernels have only their general variants tried.

use super::class::{Class, History, Key, Winner};
use super::trials::Trials;
use super::{Choice, Decision, General, unsuitable};
use crate::backend::Job;
use crate::backend::driven::driver::Driver;
use crate::backend::driven::programs::{BuildState, Program, Programs, Scope};
use crate::variant::Reason;
use gpu_compiler::model::{Search, specialise};
use gpu_compiler::schedule::Facts;
use std::sync::{Arc, OnceLock};

/// The classes of one kernel, and the sets of facts that it is specialised for.
const MOST_CLASSES: usize = 128;
const MOST_FACTS: usize = 32;

/// What one kernel's launches on a device have been.
pub struct Autotuner<D: Driver> {
    classes: Vec<(Class, Vec<Tuning<D>>)>,
    history: History,
}

/// The search for the launches of one class of which some facts hold.
struct Tuning<D: Driver> {
    facts: Facts,
    /// The specialised programs, the most promising first, once the compiler has suggested them.
    shortlist: Arc<OnceLock<Vec<&'static Program<D>>>>,
    /// What won in an earlier process.
    stored: Option<Winner>,
    /// Set once all the programs are built.
    trials: Option<Trials<Choice<D>>>,
}

/// The position of a class, and of one of its tunings.
#[derive(Clone, Copy)]
pub struct TuningId(usize, usize);

impl<D: Driver> Default for Autotuner<D> {
    fn default() -> Self {
        Self { classes: Vec::new(), history: History::default() }
    }
}

impl<D: Driver> Autotuner<D> {
    pub(super) fn decide(
        &mut self,
        programs: &'static Programs<D>,
        job: &Job,
        general: &General<D>,
    ) -> Decision<D> {
        let is_first_launch = self.classes.is_empty();
        let id = match self.tuning_for(programs, job) {
            Ok(id) => id,
            Err(reason) => return general.guess(reason).final_if(reason != Reason::NotRepeated),
        };
        let run = |choice: Choice<D>, reason| match choice.program.is_specialised {
            true => Decision::settled(choice, reason),
            false => Decision { choice, ..general.guess(reason) },
        };
        let tuning = &mut self.classes[id.0].1[id.1];
        let (choice, is_trial) = match tuning.trials(programs, job, general, is_first_launch) {
            Ok(trials) => trials.next(),
            Err(meanwhile) => return run(meanwhile, Reason::Building).final_if(false),
        };
        if unsuitable(choice.entry, job).is_none() {
            let trial = is_trial.then_some(id);
            return Decision { trial, ..run(choice, Reason::Timed) }.final_if(!is_trial);
        }
        self.record(id, choice, f64::INFINITY);
        general.guess(Reason::Timed).final_if(!is_trial)
    }

    /// Takes the time of a trial, for a unit of work.
    pub fn record(&mut self, id: TuningId, choice: Choice<D>, time: f64) {
        let (class, tunings) = &mut self.classes[id.0];
        let Tuning { facts, trials, .. } = &mut tunings[id.1];
        if let Some(winner) = trials.as_mut().and_then(|it| it.record(choice, time)) {
            class.store(facts, Winner::of(winner));
        }
    }

    /// Finds or starts the job's tuning, or says why it has none.
    fn tuning_for(
        &mut self,
        programs: &'static Programs<D>,
        job: &Job,
    ) -> Result<TuningId, Reason> {
        let (work, is_first_launch) = (programs.workload(job), self.classes.is_empty());
        let key = Key::of(job, work.is_worth_specialising());
        let (numbers, known) =
            (self.history.note(job), self.classes.iter().position(|it| it.0.is(key, job)));
        let admits = |it: &Tuning<D>| it.facts.admit(numbers);
        if let Some(id) =
            known.and_then(|at| Some(TuningId(at, self.classes[at].1.iter().position(admits)?)))
        {
            return Ok(id);
        }
        let specialised = self.classes.iter().filter(|it| it.0.key.is_specialised);
        let is_full =
            key.is_specialised && specialised.map(|it| it.1.len()).sum::<usize>() >= MOST_FACTS;
        let at = known.unwrap_or(self.classes.len());
        if is_full || at == MOST_CLASSES {
            return Err(Reason::ManyPrograms);
        }
        if known.is_none() {
            let owner = programs.usual(None).map_or(0, |it| it.hash);
            self.classes.push((Class::new(key, job, owner, numbers), Vec::new()));
        }
        let (class, tunings) = &mut self.classes[at];
        let fresh = class.facts_for(&mut self.history);
        let stored = known.is_none().then(|| class.stored()).flatten();
        // A launch that a check has cleared has come before, as a guarded kernel.
        let has_come_before = known.is_some() || stored.is_some() || job.proof.is_cleared;
        if key.is_specialised && !has_come_before && !(is_first_launch && work.outlasts_a_build()) {
            return Err(Reason::NotRepeated);
        }
        let (facts, stored) = stored.map_or((fresh, None), |it| (it.0, Some(it.1)));
        let tuning = Tuning { facts, shortlist: Arc::default(), stored, trials: None };
        match key.is_specialised && stored.is_none_or(|it| it.is_specialised) {
            true => tuning.specialise(programs, is_first_launch),
            false => _ = tuning.shortlist.set(Vec::new()),
        }
        tunings.push(tuning);
        Ok(TuningId(at, tunings.len() - 1))
    }
}

impl<D: Driver> Tuning<D> {
    /// Has the shortlist made and built in the background. A kernel's first launch instead waits for
    /// the most promising program, and builds no other.
    fn specialise(&self, programs: &'static Programs<D>, is_first_launch: bool) {
        let (facts, stored) = (self.facts.clone(), self.stored);
        let list = move || {
            let target = programs.device.abilities.target;
            let tuned = &target.profile.launches;
            let mut schedules =
                specialise(programs.instance, &facts, target, Search::Best(tuned.shortlist));
            if let Some(known) =
                schedules.iter().find(|it| Some(Winner::new(true, **it, tuned.group)) == stored)
            {
                schedules = vec![*known];
            }
            let scopes = schedules.into_iter().map(|it| Scope::Specialised(it, facts.clone()));
            Vec::from_iter(scopes.filter_map(|it| programs.if_room(it)))
        };
        let shortlist = Arc::clone(&self.shortlist);
        if is_first_launch {
            // If the build fails, a later launch tries it again and logs that.
            let _ = shortlist.get_or_init(list).first().map(|it| programs.wait_for(it));
        } else if let Err(error) = programs
            .device
            .builds
            .start(move || shortlist.get_or_init(list).iter().for_each(|it| _ = programs.start(it)))
        {
            log::warn!("kernel `{}` cannot be specialised: {error}", programs.instance.name());
            let _ = self.shortlist.set(Vec::new());
        }
    }

    /// Its trials, or else the best guess among what has been built so far.
    fn trials(
        &mut self,
        programs: &'static Programs<D>,
        job: &Job,
        general: &General<D>,
        is_first_launch: bool,
    ) -> Result<&Trials<Choice<D>>, Choice<D>> {
        if let Some(ref trials) = self.trials {
            return Ok(trials);
        }
        let (mut choices, shortlist) = (Vec::new(), self.shortlist.get());
        let mut are_built = general.is_final && shortlist.is_some();
        for program in shortlist.into_iter().flatten() {
            match if is_first_launch { program.state() } else { programs.start(program) } {
                BuildState::Ready(built) => choices.extend(programs.last_of(built, job)),
                BuildState::Building => are_built = false,
                BuildState::Failed => {}
            }
        }
        // Beside specialised variants, only the best general one has a chance.
        let rivals = if choices.is_empty() { general.choices.len() } else { 1 };
        choices.extend(&general.choices[..rivals]);
        if !are_built {
            return Err(choices[0]);
        }
        let known = choices.iter().copied().find(|it| Some(Winner::of(*it)) == self.stored);
        // A CPU's driver compiles a variant at its first launch.
        let trials = Trials::new(known.map_or(choices, |it| vec![it]), programs.device.is_cpu);
        Ok(self.trials.insert(trials))
    }
}
