//! Every order in which passes run, from a macro's unit to what a printer takes.
//!
//! ```text
//! units -> linked -+-> AS_WRITTEN -------------------------------+-> entry point -+
//!                  +-> [with_setup_on_device] -> normalised      |                +-> Lowered
//!                                         -> [guarded] -+-> tuned+                |
//!                                                       +-> nest -> mapped -------+
//! ```
//!
//! A pass's name here is that which `GPU_RUNTIME_PRINT_IR` shows, and that of its test in `tests/passes`,
//! or for `host` in `gpu-macros`.

use crate::ir::{Constant, Function, Site};
use crate::passes::{endless, faults, lower, reductions, returns};
use crate::template::Template;
use crate::{Options, Unit};

pub use crate::passes::runner::{Run, runs_in};
#[cfg(feature = "link")]
pub use typed::*;

type Pass = (&'static str, fn(&mut Function));

/// Lowers a function just enough for the printer.
const AS_WRITTEN: [Pass; 6] = [
    ("remove returns", |it| {
        if it.is_grouped() {
            returns::remove(it)
        }
    }),
    ("lower reductions", reductions::lower),
    ("keep endless loops", endless::keep),
    ("lower to C's forms", lower::to_c_forms),
    ("contain faults", |it| faults::contain(it, it.is_grouped())),
    ("keep loops rolled", faults::keep_loops_rolled),
];

impl Unit {
    /// Makes the unit, and prints its function if that `is_printable`.
    pub fn new(
        function: Function,
        sites: Vec<Site>,
        constants: Vec<Constant>,
        options: Options,
        is_printable: bool,
    ) -> Self {
        let template = is_printable.then(|| {
            let mut lowered = Function { setup: None, ..function.clone() };
            AS_WRITTEN.iter().for_each(|(_, pass)| pass(&mut lowered));
            Template::of(&lowered)
        });
        Self { function, sites, constants, template, options }
    }
}

/// From a unit's function to what its CPU bodies are printed from.
#[cfg(feature = "host")]
pub mod host {
    use crate::analysis::host::{UnitInfo, Variants, has_runs};
    use crate::ir::{Depends, Function, Id, Interleaved, VarId};
    use crate::passes::host::{ids, masks, registers};
    use crate::passes::runner::Passes;
    use crate::passes::{returns, tuples};

    /// A function as code for several lanes.
    pub struct Lanes {
        /// The code.
        pub code: Interleaved,
        /// The parameters that stand for the ids that all lanes have in common, with their dimensions.
        pub common_ids: Vec<(VarId, usize)>,
        /// Whether a loop of it has a mask.
        pub has_masks: bool,
    }

    /// What a kernel has beside its code as written.
    #[allow(clippy::large_enum_variant)]
    pub enum Kernel {
        /// Its items know of each other, so a group runs as lanes.
        Grouped(Lanes),
        /// It has fast variants.
        Items {
            /// The code for one item at a time.
            plain: Function,
            /// That for several.
            lanes: Lanes,
            /// Which variants are worth having.
            variants: Variants,
        },
    }

    /// What a helper has beside its code as written.
    pub struct Helper {
        /// The code for a call that all lanes make together.
        pub lanes: Lanes,
        /// What the checks depend on that this code has lost.
        pub dropped: Depends,
        /// Whether lanes would share a loop even if none had a mask.
        pub shares_without_masks: bool,
        /// Whether a shared loop is fast only if its lanes are neighbours in one row.
        pub needs_a_row: bool,
    }

    /// Lanes keep to one row, unless several rows gain and can share as many loops.
    pub fn kernel(written: &Function, unit: UnitInfo) -> Kernel {
        if written.is_grouped() {
            return Kernel::Grouped(interleaved(written, unit, 3, false));
        }
        // With common ids or masks more loops may be shared, which would change the order of a total.
        let (plain, reduces) = (optimised(written, unit).0, written.reduces());
        let lanes = interleaved(&plain, unit, if reduces { 3 } else { 1 }, !reduces);
        if plain.ids().contains(&(Id::Global, 1)) {
            let in_rows = interleaved(&plain, unit, 2, !reduces);
            let variants = Variants::of(written, unit, &in_rows.code, true);
            if variants.may_have_block && in_rows.code.shared_loops() >= lanes.code.shared_loops() {
                return Kernel::Items { plain, lanes: in_rows, variants };
            }
        }
        let variants = Variants::of(written, unit, &lanes.code, false);
        Kernel::Items { plain, lanes, variants }
    }

    /// A call for one item runs the helper as it is written.
    pub fn helper(written: &Function, unit: UnitInfo) -> Helper {
        let (plain, dropped) = optimised(written, unit);
        let lanes = interleaved(&plain, unit, 3, true);
        let unmasked = lanes.has_masks.then(|| interleaved(&plain, unit, 3, false));
        let shares_without_masks = unmasked.as_ref().unwrap_or(&lanes).code.shared_loops() > 0;
        Helper { needs_a_row: has_runs(&lanes.code, unit), lanes, dropped, shares_without_masks }
    }

    /// The function as fast bodies have it, and what the checks that it has lost depend on.
    fn optimised(written: &Function, unit: UnitInfo) -> (Function, Depends) {
        let mut passes = Passes::of_unit(written.clone());
        // More loops may then be shared, which would change the order of a total.
        if !written.reduces() {
            passes.run("split tuples", tuples::split_in_unit);
        }
        let dropped =
            passes.run("keep elements in registers", |it| registers::promote(it, unit.sites));
        (passes.code, dropped)
    }

    /// The lanes differ only in the first `dimensions` ids.
    fn interleaved(
        function: &Function,
        unit: UnitInfo,
        dimensions: usize,
        may_mask: bool,
    ) -> Lanes {
        let mut passes = Passes::of_unit(function.clone());
        let common_ids = passes.run("make ids common", |it| ids::make_common(it, dimensions));
        passes.run("remove returns", returns::remove);
        let has_masks = may_mask && passes.run("mask loops", |it| masks::apply(it, unit));
        let code = passes.run("interleave", |it| {
            let code = Interleaved::for_host(it, unit.looks_float);
            it.clone_from(&code.function);
            code
        });
        Lanes { code, common_ids, has_masks }
    }
}

#[cfg(feature = "link")]
mod typed {
    use super::*;
    use crate::ir::{ArrayId, Program, SiteId, Stage};
    use crate::kernel::Templates;
    use crate::passes::runner::Passes;
    use crate::passes::typed::guards::Guard;
    use crate::passes::typed::mapped::{
        Grid, alone, even, fold, jam, matrix, own_bins, ragged, records, rows, search, stage,
    };
    use crate::passes::typed::nest::{
        Nest, atomics, axes, bins, branches, hidden, indices, narrow, registers, scalars, sticky,
        updates, windows,
    };
    use crate::passes::typed::*;
    use crate::passes::{interleave, tuples};
    use crate::schedule::{Facts, Lowered, Mapping, Request, Schedule, Teamwork, Variant};
    use crate::{Filled, Guards, Kernel, Marks, RaceSite, Target};

    /// Joins units, of which the last is the kernel's, into the program as written.
    pub(crate) fn linked(units: Vec<Filled>) -> Result<(Program, Templates), String> {
        let name = units.last().map_or("", |it| &it.unit.function.name);
        let (mut passes, mut templates) =
            (Passes::unchecked(Program::default(), name, "linking"), Vec::new());
        for (number, filled) in units.into_iter().enumerate() {
            let numbering = passes.run("instantiate", |it| instantiate::add(it, &filled));
            let is_changed = passes
                .run("resolve", |it| resolve::run(it, filled.unit.template.is_none()))
                | passes.kernel("check group sums", group_sums::check);
            let is_changed = is_changed | passes.run("resolve loans", loans::resolve)?;
            if !loans::is_only_inlined(&passes.code, passes.code.main()) {
                let advice = "kernels cannot follow a `Deref`, so name the field that it leads to";
                let outcome = passes.code.validate_function(number, Stage::Linked);
                outcome.map_err(|mismatch| format!("{mismatch}; {advice}"))?;
            }
            let is_changed = is_changed | passes.run("spell out texts", texts::spell_out)?;
            templates.push(filled.unit.template.zip((!is_changed).then_some(numbering)));
        }
        loans::drop_lenders(&mut passes.code);
        Ok((passes.code, templates))
    }

    /// The kernel that runs first with how many words it leaves, if there is one, and the nest.
    pub(crate) fn with_setup_on_device(
        kernel: &Kernel,
    ) -> Option<(Option<(Program, usize)>, Program)> {
        let mut passes = Passes::new(kernel.written.clone(), Stage::Linked, "for buffers");
        let prologue = passes
            .run("move the setup", |it| setup::move_to_device(it, kernel.options.fast_math))?;
        Some((prologue, passes.code))
    }

    /// What proofs and schedules work on: no helpers and no tuples, as far as can be.
    pub(crate) fn normalised(written: &Program, options: Options) -> Program {
        let mut passes = Passes::new(without_setup(written), Stage::Normalised, "normalising");
        passes.run("inline", inline::run);
        passes.run("dissolve references", references::dissolve);
        passes.run("lend copies", references::lend_copies);
        passes.run("split tuples", tuples::split);
        passes.run("remove copies", copies::run);
        passes.run("simplify", simplify::run);
        if options.contracts_explicitly() {
            passes.each_function("contract", contract::run);
        }
        passes.code
    }

    /// What stands for the program as written, if that has reductions in their plain form.
    pub(crate) fn with_reductions(written: &Program, options: Options) -> Result<Program, String> {
        let mut passes = Passes::new(normalised(written, options), Stage::Normalised, "confirming");
        for &declared in &written.main().plain_reductions {
            passes.run("confirm a reduction", |it| guards::confirm(it, declared, options))?;
        }
        passes.code.main_mut().setup.clone_from(&written.main().setup);
        Ok(passes.code)
    }

    /// The kernel that runs beside the guarded one, for each array that has one.
    type Companions = Vec<(ArrayId, Program)>;

    /// Adds what keeps the work-items from losing updates, or from missing an overflow.
    pub(crate) fn guarded(
        kernel: &Kernel,
        wanted: &Guards,
    ) -> (Program, Companions, Option<(Marks, Vec<RaceSite>)>) {
        let mut passes = Passes::new(kernel.program.clone(), Stage::Device, "guarding");
        let (mut companions, mut watched) = (Vec::new(), Vec::new());
        for (id, &guard) in wanted.arrays.iter().enumerate() {
            let mut overflow = kernel.arrays[id].overflow;
            if let Guard::Total(_) | Guard::Bins { .. } = guard {
                overflow = passes
                    .run("accumulate", |it| guards::accumulate(it, id, kernel.options))
                    .overflow;
            }
            if let Guard::Total(reduction) = guard {
                passes.kernel("make a total", |it| guards::make_total(it, id, reduction));
            }
            if overflow.is_some() {
                companions.push((id, passes.run("tally", |it| guards::tally(it, id))));
            }
            if guard == Guard::Terms {
                let store = |it: &mut _| guards::store_terms(it, id, kernel.most_dimensions());
                companions.push((id, passes.run("store terms", store)));
            }
            watched.extend((guard == Guard::Marks).then_some(id));
        }
        let marks = (!watched.is_empty()).then(|| {
            passes.run("watch", |it| guards::watch(it, kernel, &watched, wanted.has_many_owners))
        });
        (passes.code, companions, marks)
    }

    /// The code of each variant, and then of the entry point that finishes the `#[reduce]` scalars if
    /// there are any. `None` if a mapping does not suit the kernel.
    pub fn lower(kernel: &Kernel, request: &Request) -> Option<Vec<Lowered>> {
        let mut all = Vec::new();
        for &variant in request.variants {
            all.push(match variant.schedule().mapping {
                Some(mapping) => {
                    let facts = request
                        .facts
                        .cloned()
                        .unwrap_or_else(|| Facts::of_any_launch(kernel, request.kept));
                    mapped(kernel, nest(kernel, &facts, request.target)?, mapping, request.target)?
                }
                None => unmapped(kernel, variant, request),
            });
        }
        all.extend(kernel.has_totals().then(|| finisher(kernel, request.target)));
        Some(all)
    }

    fn unmapped(
        kernel: &Kernel,
        variant: Variant,
        &Request { kept, target, .. }: &Request,
    ) -> Lowered {
        // The macro's C has barriers, which a CPU driver is not given, and no contractions.
        let needs_passes =
            kernel.runs_groups_as_lanes(target) || kernel.options.contracts_explicitly();
        let variant =
            if variant == Variant::AsWritten && needs_passes { Variant::Masked } else { variant };
        let (kept, schedule) =
            (if variant.is_masked() { &kernel.sites } else { kept }, variant.schedule());
        let (program, can_fault) = match variant {
            Variant::AsWritten => {
                (as_written(kernel), kernel.is_grouped || !kernel.written.live_sites().is_empty())
            }
            _ => (tuned(kernel, kept, schedule, target), kernel.can_stop(kept)),
        };
        let mut passes = Passes::new(program, Stage::Lowered, format_args!("lowered{schedule}"));
        passes.run("add the entry point", |it| entry::add(it, kernel, schedule, target, can_fault));
        Lowered { program: passes.code, variant: Some(variant), can_fault, groups: None }
    }

    fn finisher(kernel: &Kernel, target: Target) -> Lowered {
        let mut passes = Passes::new(kernel.program.clone(), Stage::Device, "for the totals");
        passes.run("add the finisher", |it| entry::add_finisher(it, kernel, target));
        Lowered {
            program: passes.finish(Stage::Lowered),
            variant: None,
            can_fault: false,
            groups: None,
        }
    }

    fn as_written(kernel: &Kernel) -> Program {
        let mut passes = Passes::new(without_setup(&kernel.written), Stage::Device, "as written");
        AS_WRITTEN.iter().for_each(|(name, pass)| passes.each_function(name, pass));
        passes.code
    }

    /// Gives a kernel a schedule that has no mapping, and only the checks in `kept`.
    pub(crate) fn tuned(
        kernel: &Kernel,
        kept: &[SiteId],
        schedule: Schedule,
        target: Target,
    ) -> Program {
        let (has_barriers, can_fault) = (kernel.has_barriers(target), kernel.can_stop(kept));
        let lanes = lanes::Placement::of(kernel, schedule, target);
        let mut passes =
            Passes::new(kernel.program.clone(), Stage::Device, format_args!("tuned{schedule}"));
        passes.run("drop proved checks", |it| simplify::keep_only(it, kept));
        passes.run("simplify", simplify::run);
        if schedule.is_unrolled() && !can_fault {
            passes.each_function("unroll", hints::unroll);
        }
        if has_barriers {
            passes.kernel("remove returns", returns::remove);
        }
        if lanes.is_some() {
            passes.kernel("interleave", interleave::in_place);
        }
        passes.kernel("lower reductions", reductions::lower);
        passes.each_function("keep endless loops", endless::keep);
        passes.each_function("lower to C's forms", lower::to_c_forms);
        if can_fault {
            passes.each_function("contain faults", |it| faults::contain(it, has_barriers));
        }
        if let Some(placement) = lanes {
            passes.kernel("expand lanes", |it| lanes::expand_body(it, placement, can_fault));
        }
        if schedule.narrow {
            passes.kernel("narrow indices", hints::narrow);
        }
        passes.code
    }

    /// What mappings are chosen for and made from. `None` if the kernel has a `#[reduce]` array or
    /// an array of tuples that no mapping can serve.
    pub(crate) fn nest(kernel: &Kernel, facts: &Facts, target: Target) -> Option<Nest> {
        if kernel
            .arrays
            .iter()
            .any(|it| it.role.reduction().is_some() && it.element.scalar().is_none())
        {
            return None;
        }
        let mut passes = Passes::new(Nest::new(kernel, facts), Stage::Device, "as a nest");
        passes.program("copy loops over windows", |it| windows::copy_loops(it, &facts.kept));
        passes.program("drop proved checks", |it| simplify::keep_only(it, &facts.kept));
        passes.kernel("remove returns", returns::remove);
        passes.each_function("keep endless loops", endless::keep);
        passes.each_function("lower to C's forms", lower::to_c_forms);
        passes.program("simplify", simplify::run);
        passes.run("make checks sticky", |nest| sticky::defer_checks(nest, kernel.options));
        passes.program("take elements apart", scalars::split_elements)?;
        passes.program("split tuples", tuples::split);
        passes.program("simplify", simplify::run);
        sticky::set_diagnosis_aside(&mut passes.code);
        passes.body("specialise", &mut |nest, body| nest.specialise(kernel, facts, body));
        passes.body("turn branches into values", &mut branches::flatten);
        passes.body("join updates", &mut updates::join);
        passes.body("write out indices", &mut indices::write_out);
        if !passes.code.can_fault {
            passes.body("split axes", &mut axes::split);
            passes.body("make axes of loops", &mut hidden::make_axes);
        }
        passes.body("hoist checks", &mut sticky::loops::hoist_checks);
        passes.body("stop after a failure", &mut sticky::loops::stop_after_failure);
        passes.body("solve checks", &mut sticky::limits::solve_checks);
        if kernel.reduces() {
            // A total would take the terms of an array that is updated in place in another order.
            if !kernel.arrays.iter().any(|it| it.is_updated_in_place) {
                passes.body("gather bins", &mut bins::gather);
            }
            passes.map("scatter bins", &mut |nest, body| {
                bins::scatter(nest, kernel, facts, target, body)
            })?;
        }
        passes.body("keep elements in registers", &mut |nest, body| {
            registers::promote(nest.function(), body, facts.is_independent)
        });
        passes.body("simplify", &mut |nest, body| drop(simplify::block(nest.function(), body)));
        passes.body("narrow", &mut narrow::run);
        atomics::find_unordered(&mut passes.code);
        passes.code.order = passes.code.axes_by_stores();
        Some(passes.code)
    }

    /// Makes a whole entry point of a nest. `None` if the kernel gives the mapping's threads nothing
    /// to do together, or if it does not fit the device.
    pub(crate) fn mapped(
        kernel: &Kernel,
        nest: Nest,
        mapping: Mapping,
        target: Target,
    ) -> Option<Lowered> {
        let (can_fault, is_alone) =
            (nest.can_fault, matches!(mapping.teamwork, Teamwork::Alone { .. }));
        if can_fault && !is_alone {
            return None;
        }
        let mut passes = Passes::new(nest, Stage::Device, mapping);
        let grid = passes.run("place the group", |nest| Grid::place(nest, mapping));
        if !is_alone && !matches!(mapping.teamwork, Teamwork::Records | Teamwork::Ragged { .. }) {
            passes.body("even out loops", &mut |nest, body| even::loops(nest, &grid, body));
            passes.body("narrow", &mut narrow::run);
        }
        if matches!(mapping.teamwork, Teamwork::Folded { .. }) {
            passes.body("make totals of searches", &mut search::make_totals);
        }
        if matches!(mapping.teamwork, Teamwork::Staged { .. }) && mapping.sides[1].axes == 0 {
            passes.body("jam loops", &mut |nest, body| jam::loops(nest, &target.profile.jam, body));
        }
        match mapping.teamwork {
            Teamwork::Alone { ahead } => passes
                .map("run alone", &mut |nest, body| alone::run(nest, &grid, ahead.into(), body)),
            Teamwork::Staged { kilobytes } => passes.map("stage", &mut |nest, body| {
                stage::run(nest, &grid, usize::from(kilobytes) << 10, body)
            }),
            Teamwork::Rows { kilobytes, depth } => passes.map("copy rows", &mut |nest, body| {
                rows::run(nest, &grid, usize::from(kilobytes) << 10, depth.into(), body)
            }),
            Teamwork::Records => {
                passes.map("copy records", &mut |nest, body| records::run(nest, &grid, body))
            }
            Teamwork::Ragged { iterations, kilobytes, .. } => {
                passes.map("fold ragged loops", &mut |nest, body| {
                    ragged::run(nest, &grid, iterations.into(), usize::from(kilobytes) << 10, body)
                })
            }
            Teamwork::Matrix { .. } => passes.map("use the matrix units", &mut |nest, body| {
                matrix::run(nest, &grid, target, body)
            }),
            Teamwork::Folded { producers, iterations, .. } => {
                passes.map("fold", &mut |nest, body| {
                    fold::run(nest, &grid, producers.into(), iterations.into(), target, body)
                })
            }
        }?;
        passes.body("add the group's own bins", &mut |nest, body| {
            own_bins::add(nest, &grid, target.profile, body)
        });
        passes.body("raise by choices", &mut sticky::raise_by_choices);
        passes.kernel("loosen widenings", widening::loosen_operands);
        if kernel.has_open_loops {
            passes.body("skip spoilt data", &mut |_, body| faults::skip_spoilt_data(body));
        }
        if can_fault {
            passes.each_function("contain faults", |it| faults::contain(it, false));
        }
        let diagnosis = passes.code.diagnosis.take();
        let can_fault = can_fault || diagnosis.is_some();
        passes.code.function().body.extend(diagnosis);
        let (program, variant) =
            (passes.finish(Stage::Lowered).program, Variant::Tuned(Schedule::mapped(mapping)));
        mapped::fits(&program, mapping, target).then_some(Lowered {
            program,
            variant: Some(variant),
            can_fault,
            groups: Some(grid.groups),
        })
    }

    fn without_setup(written: &Program) -> Program {
        let mut program = written.clone();
        program.main_mut().setup = None;
        program
    }
}
