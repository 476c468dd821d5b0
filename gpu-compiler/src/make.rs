//! Makes kernels: of units, of a program, and of another kernel.
#![cfg(feature = "link")]

use crate::analysis::{arrays_loaded, copies_of, leads_to};
use crate::ir::*;
use crate::kernel::{Templates, Unscheduled};
use crate::passes::typed::guards::Guard;
use crate::{Filled, Guards, Kernel, Loops, Marks, Options, RaceSite, Unit, pipeline};

/// A loop-style kernel whose `let`s read their arrays on the device.
pub struct OnDevice {
    /// A kernel of one work-item that runs first, and how many words it leaves in one more array.
    pub prologue: Option<(Kernel, usize)>,
    /// The nest, which takes that array last if there is one.
    pub nest: Kernel,
}

/// A guarded kernel, and what it takes besides the launch's own arguments.
pub struct Guarded {
    /// It numbers sites as the kernel as written does, and has more.
    pub kernel: Kernel,
    /// One more array for each, after the caller's.
    pub companions: Vec<Companion>,
    /// If it looks for races: its last array, and its first values.
    pub marks: Option<Marks>,
    /// The sites at which it does.
    pub race_sites: Vec<RaceSite>,
}

/// A kernel that runs beside a guarded one. It takes a reduction, and the array that was added for that.
pub struct Companion {
    /// The reduction's position among the arrays.
    pub array: ArrayId,
    /// If it has a total, it runs afterwards over the same work-items, and combines their terms.
    /// Otherwise it audits a tally: it runs over the reduction's elements before and after, and takes
    /// which of the two it is.
    pub kernel: Kernel,
}

impl Kernel {
    /// Joins units, each of which comes after those that it calls, and checks their types.
    ///
    /// # Errors
    /// Where rustc has put in a coercion, or a reference leads where kernels cannot follow.
    /// Also where a device could not print as Rust does, or a `#[reduce]` parameter is not only updated.
    pub fn new(units: Vec<Filled>) -> Result<Self, String> {
        let main = units.last().ok_or("there is no kernel")?;
        let options = Options { is_debug: main.is_debug, ..main.unit.options };
        let (written, templates) = pipeline::linked(units)?;
        let held = held_between_lanes(written.main());
        let mut kernel = if written.main().plain_reductions.is_empty() {
            Self::of_written(written, templates, options)
        } else {
            check_places_of_reductions(&written, &held)?;
            Self::of_written(pipeline::with_reductions(&written, options)?, Vec::new(), options)
        };
        held.into_iter().for_each(|id| kernel.arrays[id].is_held_between_lanes = true);
        Ok(kernel)
    }

    /// The kernel that a program's last function is. No macro need have seen it.
    ///
    /// ```
    /// use gpu_compiler::ir::{Expr, Function, Id, Program, Role, Stmt, Ty};
    /// use gpu_compiler::{Kernel, Options, Target};
    ///
    /// let mut main = Function { name: "count_up".to_owned(), ..Function::default() };
    /// let (out, id) = (main.add_array("out".to_owned(), Ty::USIZE, Role::Write), Expr::id(Id::Global, 0));
    /// let store = Stmt::Store(main.element(out, id.clone()), id.clone());
    /// main.body.push(Stmt::when(id.below(Expr::len_of(out)), vec![store]));
    /// let program = Program { functions: vec![main], ..Program::default() };
    /// let kernel = Kernel::of_program(program, Options::default())?;
    /// assert!(kernel.listing(Target::FULL_GPU).contains("k_count_up"));
    /// # Ok::<(), String>(())
    /// ```
    ///
    /// An element that has no site is never checked, so its index must be in bounds.
    ///
    /// # Errors
    /// The first mistake, unless the program is valid at the stage [`Stage::Linked`].
    pub fn of_program(program: Program, options: Options) -> Result<Self, String> {
        program.validate_numbers()?;
        (0..program.functions.len())
            .try_for_each(|it| program.validate_function(it, Stage::Linked))?;
        Ok(Self::of_written(program, Vec::new(), options))
    }

    /// Stands for a kernel that is refused. It has the unit's name, and no parameters or code.
    pub fn empty(unit: Unit) -> Self {
        let function = Function { name: unit.function.name, ..Function::default() };
        let program = Program { functions: vec![function], ..Program::default() };
        Self::of_written(program, Vec::new(), unit.options)
    }

    /// The same kernel for arrays that are on a device. `None` if the host must see their elements.
    pub fn with_setup_on_device(&self) -> Option<OnDevice> {
        // Each item would print again what the `let`s do.
        let (prologue, nest) = pipeline::with_setup_on_device(self).filter(|_| !self.prints)?;
        let of_helpers = self.templates.iter().take(self.written.functions.len() - 1);
        let derived = |program, options| {
            Self::of_written(program, of_helpers.clone().cloned().collect(), options)
        };
        // The host would have run it, with exact arithmetic.
        let exact = Options { fast_math: false, ..self.options };
        Some(OnDevice {
            prologue: prologue.map(|(program, words)| (derived(program, exact), words)),
            nest: derived(nest, self.options),
        })
    }

    /// The kernel that a device runs in its place, for launches that need these guards.
    pub fn guarded(&self, wanted: &Guards) -> Guarded {
        let (program, companions, watched) = pipeline::guarded(self, wanted);
        let mut written = program.clone();
        let added = program.main().arrays.len() - self.arrays.len();
        written.main_mut().setup = self.written.main().setup.as_ref().map(|setup| Setup {
            body: Block::new(),
            idle: Block::new(),
            sized: setup.sized.iter().map(|id| id + added).collect(),
            ..setup.clone()
        });
        let mut kernel = Self::of_normalised(written, program, Vec::new(), self.options);
        kernel.used_dimensions = self.used_dimensions;
        kernel.unscheduled = watched.as_ref().map(|_| Unscheduled::Watched).or(kernel.unscheduled);
        for (array, guard) in kernel.arrays.iter_mut().zip(&wanted.arrays) {
            array.is_updated_in_place |= *guard == Guard::Bins { is_in_place: true };
        }
        let companion = |(array, program)| {
            let is_collector = wanted.arrays[array] == Guard::Terms;
            let dimensions = if is_collector { self.options.dimensions } else { Some(1) };
            let options = Options { dimensions, ..Options::default() };
            Companion { array, kernel: Self::of_written(program, Vec::new(), options) }
        };
        let (marks, race_sites) = watched.unzip();
        let companions = companions.into_iter().map(companion).collect();
        Guarded { kernel, companions, marks, race_sites: race_sites.unwrap_or_default() }
    }

    fn of_written(written: Program, templates: Templates, options: Options) -> Self {
        let program = pipeline::normalised(&written, options);
        Self::of_normalised(written, program, templates, options)
    }

    fn of_normalised(
        written: Program,
        program: Program,
        templates: Templates,
        options: Options,
    ) -> Self {
        let loops = match leads_to(&program, &Stmt::is_loop).pop() {
            Some(false) => Loops::None,
            _ if Interleaved::for_device(program.main()).shared_loops() > 0 => Loops::Shared,
            _ => Loops::Separate,
        };
        let bytes = if written.main().is_grouped() { carried_bytes(&program) } else { 0 };
        Self::described(written, program, templates, options, (loops, bytes))
    }
}

/// The arrays of which a value that is loaded outlives a region, when a whole group is interleaved.
fn held_between_lanes(main: &Function) -> Vec<ArrayId> {
    if !main.is_grouped() {
        return Vec::new();
    }
    let mut carried = None;
    let mut is_carried = |var: &VarId| {
        carried.get_or_insert_with(|| Interleaved::for_device(main).carried).contains(var)
    };
    let is_held = |id: &ArrayId| {
        main.arrays[*id].role == Role::Write
            && copies_of(&main.body, &ArrayRef::Param(*id), &|_| true).iter().any(&mut is_carried)
    };
    (0..main.arrays.len()).filter(is_held).collect()
}

/// Refuses a plain reduction that the setup uses, or that is among the arrays which are `held`.
fn check_places_of_reductions(written: &Program, held: &[ArrayId]) -> Result<(), String> {
    let main = written.main();
    let setup = main.setup.as_ref().map(|it| it.body.clone()).unwrap_or_default();
    main.plain_reductions.iter().try_for_each(|&(id, _)| {
        let stores = |stmt: &Stmt| stmt.arrays().contains(&(&ArrayRef::Param(id), true));
        let advice = if arrays_loaded(written, &setup).contains(&id) || any_stmt(&setup, &stores) {
            "it is used before the `#[parallel]` loops; only update it, and do so inside them"
        } else if held.contains(&id) {
            "a work-group kernel reads it and then does other work; give the term a `let` first, \
             and then only update it"
        } else {
            return Ok(());
        };
        Err(format!("`{}` is marked `#[reduce]`, but {advice}", main.arrays[id].name))
    })
}

/// The bytes of the variables that outlive a region when a whole group is interleaved.
fn carried_bytes(program: &Program) -> usize {
    let Interleaved { function, carried, .. } = Interleaved::for_device(program.main());
    let sizes = carried.into_iter().map(|var| program.type_of(function.variables[var].ty).size());
    sizes.fold(0, usize::saturating_add)
}
