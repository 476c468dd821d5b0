//! The kernel that a device runs in another's place, so that no update is lost and no overflow missed.

use super::{Kernel, Pattern};
use crate::ir::*;
use crate::passes::Passes;
use crate::passes::guards::{self, MOST_SHORT_OWNERS, Marks, RaceSite};
use crate::proof::{Footprint, Proof, Sharing};

/// All that a guarded kernel depends on.
#[derive(Clone, PartialEq)]
pub struct Guards {
    /// For each array, with whether a reduced one is a single value.
    arrays: Vec<(Sharing, bool)>,
    has_many_owners: bool,
}

/// A guarded kernel, and what it takes besides the launch's own arguments.
pub struct Guarded {
    /// It numbers sites as the kernel as written does, and has more.
    pub kernel: Kernel,
    /// One more array for each, after the caller's.
    pub tallies: Vec<Tally>,
    /// If it looks for races: its last array, and its first values.
    pub marks: Option<Marks>,
    /// The sites at which it does.
    pub race_sites: Vec<RaceSite>,
}

/// What tells whether an integer reduction's result fits.
pub struct Tally {
    /// The reduction's position among the arrays.
    pub array: ArrayId,
    /// Runs over the reduction's elements before and after the guarded kernel. It takes whether that
    /// has run, the reduction and the tally.
    pub auditor: Kernel,
}

impl Kernel {
    /// The check for overflow that a launch must make of an array's result, if it is reduced.
    pub fn overflow_of(&self, array: ArrayId, sharing: Sharing) -> Option<SiteId> {
        match matches!(sharing, Sharing::Reduced(_)).then(|| self.usage(array).pattern) {
            Some(Pattern::Updates(updates)) => updates.overflow,
            _ => self.arrays[array].overflow,
        }
    }

    /// Whether a device cannot run a launch with this proof as it is written.
    #[inline]
    pub fn needs_guards(&self, proof: &Proof) -> bool {
        proof.is_guarded() || self.arrays.iter().any(|it| it.overflow.is_some())
    }

    /// The guards for such a launch, which has this many work-items and arrays of these lengths.
    pub fn guards(&self, proof: &Proof, items: usize, len: &dyn Fn(ArrayId) -> usize) -> Guards {
        let arrays = proof.sharing.iter().enumerate().map(|(id, sharing)| match sharing {
            Sharing::Reduced(_) => {
                let pattern = self.usage(id).pattern;
                (
                    *sharing,
                    len(id) == 1 && matches!(pattern, Pattern::Updates(it) if it.are_of_first),
                )
            }
            Sharing::Checked => (*sharing, false),
            Sharing::Apart | Sharing::Unchecked => (Sharing::Apart, false),
        });
        let has_many_owners = items > MOST_SHORT_OWNERS && !proof.doubts.is_empty();
        Guards { arrays: arrays.collect(), has_many_owners }
    }

    /// Makes the kernel that has them.
    pub fn guarded(&self, wanted: &Guards) -> Guarded {
        let (mut program, mut tallies, mut watched) =
            (self.program.clone(), Vec::new(), Vec::new());
        let (mut passes, mut marks, mut race_sites) = (Passes::new(&mut program), None, Vec::new());
        for (id, &(sharing, is_single)) in wanted.arrays.iter().enumerate() {
            if let Sharing::Reduced(reduction) = sharing {
                passes.kernel("accumulate", |main| {
                    guards::accumulate(main, id, self).expect("its pattern has been found");
                    is_single.then(|| guards::make_total(main, id, reduction));
                });
            }
            if let Some(site) = self.overflow_of(id, sharing) {
                passes.run("tally", |it| tallies.push(self.add_tally(it, id, site)));
            }
            watched.extend((sharing == Sharing::Checked).then_some(id));
        }
        if !watched.is_empty() {
            passes.run("watch", |program| {
                let made = guards::watch(program, self, &watched, wanted.has_many_owners);
                (marks, race_sites) = (Some(made.0), made.1);
            });
        }
        let mut written = program.clone();
        let added = program.main().arrays.len() - self.arrays.len();
        written.main_mut().setup = self.written.main().setup.as_ref().map(|setup| Setup {
            body: Block::new(),
            idle: Block::new(),
            sized: setup.sized.iter().map(|id| id + added).collect(),
            ..setup.clone()
        });
        let kernel =
            Self { used_dimensions: self.used_dimensions, ..self.derived(written, program) };
        Guarded { kernel, tallies, marks, race_sites }
    }

    fn add_tally(&self, program: &mut Program, array: ArrayId, site: SiteId) -> Tally {
        let (sites, main) = (&self.program.sites, program.main_mut());
        let Array { name, element, role } = main.arrays[array].clone();
        let reduction = role.reduction().expect("only a reduction has a tally");
        let counted = Ty::Scalar(guards::tally_type(reduction));
        let tally = Array { name: format!("tally_{name}"), element: counted, role };
        let tally = guards::add_argument(main, tally);
        guards::add_terms(main, sites, array, tally);
        let auditor = guards::auditor(self.name(), element, reduction, &sites[site]);
        let options = crate::Options { dimensions: Some(1), ..Default::default() };
        Tally { array, auditor: Self::of_program(auditor, vec![None], options) }
    }

    fn derived(&self, written: Program, program: Program) -> Self {
        let templates = vec![None; written.functions.len()];
        Self::of_forms(written, program, templates, self.options)
    }
}

impl Proof {
    /// What it shows of a guarded kernel, whose further arrays have these lengths.
    pub fn guarded(&self, race_sites: &[RaceSite], lens: impl Iterator<Item = usize>) -> Self {
        let mut proof = Self { doubts: Vec::new(), ..self.clone() };
        proof.unproved.extend(race_sites.iter().map(|it| it.site));
        for len in lens {
            proof.sharing.insert(proof.footprints.len(), Sharing::Apart);
            proof.footprints.push(Footprint::whole(len, Role::Atomic));
        }
        for sharing in proof.sharing.iter_mut().filter(|it| matches!(it, Sharing::Reduced(_))) {
            *sharing = Sharing::Apart;
        }
        proof
    }
}
