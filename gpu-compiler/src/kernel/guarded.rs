//! The kernel that a device runs in another's place, so that no update is lost and no overflow missed.

use super::{Kernel, Pattern};
use crate::Reduction;
use crate::ir::*;
use crate::passes::Passes;
use crate::passes::guards::{self, MOST_SHORT_OWNERS, Marks, RaceSite};
use crate::proof::{Footprint, Proof, Sharing};

/// All that a guarded kernel depends on.
#[derive(Clone, PartialEq)]
pub struct Guards {
    arrays: Vec<Guard>,
    has_many_owners: bool,
}

/// What is done about one array.
#[derive(Clone, Copy, PartialEq)]
enum Guard {
    None,
    Total(Reduction),
    Bins { reduction: Reduction, is_in_place: bool },
    Marks,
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

    /// Whether the items of a launch may each have their own elements of an array that is reduced
    /// unmarked, and would lose Rust's bits if their updates were combined in a copy first.
    pub fn must_update_in_place(&self, array: ArrayId, items: usize, len: usize) -> bool {
        items <= len
            && matches!(self.usage(array).pattern, Pattern::Updates(it) if it.round_in_turn)
    }

    /// Whether a device cannot run a launch with this proof as it is written.
    #[inline]
    pub fn needs_guards(&self, proof: &Proof) -> bool {
        proof.is_guarded() || self.arrays.iter().any(|it| it.overflow.is_some())
    }

    /// The guards for such a launch, which has this many work-items and arrays of these lengths.
    pub fn guards(&self, proof: &Proof, items: usize, len: &dyn Fn(ArrayId) -> usize) -> Guards {
        let are_of_first =
            |id| matches!(self.usage(id).pattern, Pattern::Updates(it) if it.are_of_first);
        let arrays = proof.sharing.iter().enumerate().map(|(id, sharing)| match *sharing {
            Sharing::Reduced(reduction) if len(id) == 1 && are_of_first(id) => {
                Guard::Total(reduction)
            }
            Sharing::Reduced(reduction) => Guard::Bins {
                reduction,
                is_in_place: self.must_update_in_place(id, items, len(id)),
            },
            Sharing::Checked => Guard::Marks,
            Sharing::Apart | Sharing::Unchecked => Guard::None,
        });
        let has_many_owners = items > MOST_SHORT_OWNERS && !proof.doubts.is_empty();
        Guards { arrays: arrays.collect(), has_many_owners }
    }

    /// Makes the kernel that has them.
    pub fn guarded(&self, wanted: &Guards) -> Guarded {
        let (mut program, mut tallies, mut watched) =
            (self.program.clone(), Vec::new(), Vec::new());
        let (mut passes, mut marks, mut race_sites) = (Passes::new(&mut program), None, Vec::new());
        for (id, &guard) in wanted.arrays.iter().enumerate() {
            let mut overflow = self.arrays[id].overflow;
            if let Guard::Total(reduction) | Guard::Bins { reduction, .. } = guard {
                passes.kernel("accumulate", |main| {
                    let updates = guards::accumulate(main, id, self);
                    overflow = updates.expect("its pattern has been found").overflow;
                    matches!(guard, Guard::Total(_))
                        .then(|| guards::make_total(main, id, reduction));
                });
            }
            if let Some(site) = overflow {
                passes.run("tally", |it| tallies.push(self.add_tally(it, id, site)));
            }
            watched.extend((guard == Guard::Marks).then_some(id));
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
        let mut kernel =
            Self { used_dimensions: self.used_dimensions, ..self.derived(written, program) };
        for (array, guard) in kernel.arrays.iter_mut().zip(&wanted.arrays) {
            array.is_updated_in_place = matches!(guard, Guard::Bins { is_in_place: true, .. });
        }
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
