//! The passes, each from IR to IR, and the three orders in which they run.

#[cfg(feature = "link")]
mod contract;
mod endless;
mod faults;
#[cfg(feature = "link")]
mod group_sums;
#[cfg(feature = "link")]
mod hints;
#[cfg(feature = "link")]
mod hoist;
#[cfg(feature = "link")]
mod inline;
mod interleave;
#[cfg(feature = "link")]
mod lanes;
mod lower;
mod reductions;
#[cfg(feature = "link")]
mod references;
#[cfg(feature = "link")]
mod resolve;
mod returns;
#[cfg(feature = "link")]
mod simplify;
#[cfg(feature = "link")]
mod tuples;

#[cfg(feature = "link")]
pub(crate) mod entry;
#[cfg(feature = "link")]
pub(crate) mod exprs;
#[cfg(feature = "link")]
pub(crate) mod guards;
#[cfg(feature = "link")]
pub(crate) mod instantiate;
#[cfg(feature = "link")]
pub(crate) mod mapped;
#[cfg(feature = "link")]
pub(crate) mod nest;
#[cfg(feature = "link")]
pub(crate) mod setup;

pub use interleave::Interleaved;

use crate::ir::Function;
#[cfg(feature = "link")]
use crate::{Kernel, Target, ir::Block, ir::Program, ir::SiteId, schedule::Schedule};

/// Lowers a function just enough for the printer.
pub(crate) fn as_written(function: &Function) -> Function {
    let mut function = Function { setup: None, ..function.clone() };
    let has_barriers = function.is_grouped();
    if has_barriers {
        returns::remove(&mut function);
    }
    reductions::lower(&mut function);
    lower::to_c_forms(&mut function);
    faults::contain(&mut function, has_barriers);
    if has_barriers {
        faults::keep_loops_rolled(&mut function);
    }
    function
}

/// Gives the form that proofs and schedules work on: no helpers and no tuples, as far as can be.
#[cfg(feature = "link")]
pub(crate) fn normalised(written: &Program, options: crate::Options) -> Program {
    let mut program = written.clone();
    program.main_mut().setup = None;
    let mut passes = Passes::new(&mut program);
    passes.run("inline", inline::run);
    passes.run("dissolve references", references::dissolve);
    passes.run("lend copies", references::lend_copies);
    passes.run("split tuples", tuples::split);
    passes.run("simplify", simplify::run);
    if options.contracts_explicitly() {
        passes.each_function("contract", contract::run);
    }
    program
}

/// Gives a kernel a schedule for a device, and only the checks in `kept`.
#[cfg(feature = "link")]
pub(crate) fn tuned(
    kernel: &Kernel,
    kept: &[SiteId],
    schedule: Schedule,
    target: Target,
) -> Program {
    let mut program = kernel.program.clone();
    let has_barriers = kernel.has_barriers(target);
    let can_fault = kernel.can_stop(kept);
    let mut passes = Passes::new(&mut program);
    passes.run("drop proved checks", |it| simplify::keep_only(it, kept));
    passes.run("simplify", simplify::run);
    if schedule.is_unrolled() && !can_fault {
        passes.each_function("unroll", hints::unroll);
    }
    if has_barriers {
        passes.kernel("remove returns", returns::remove);
    }
    let lanes = lanes::Placement::of(kernel, schedule, target);

    if lanes.is_some() {
        passes.kernel("interleave", interleave::in_place);
    }
    passes.kernel("lower reductions", reductions::lower);
    passes.each_function("lower to C's forms", lower::to_c_forms);
    if can_fault {
        passes.each_function("contain faults", |it| faults::contain(it, has_barriers));
    }
    if let Some(placement) = lanes {
        passes.kernel("expand lanes", |it| {
            let mut body = std::mem::take(&mut it.body);
            lanes::expand(it, &mut body, placement, can_fault);
            it.body = body;
        });
    }
    if schedule.narrow {
        passes.kernel("narrow indices", hints::narrow);
    }
    program
}

/// Takes each function out of the program, and its body out of it, so that a pass can add types and
/// variables while it changes that body.
#[cfg(feature = "link")]
fn each_body(program: &mut Program, pass: &dyn Fn(&mut Program, &mut Function, &mut Block)) {
    for number in 0..program.functions.len() {
        let mut function = std::mem::take(&mut program.functions[number]);
        let mut body = std::mem::take(&mut function.body);
        pass(program, &mut function, &mut body);
        program.functions[number] = Function { body, ..function };
    }
}

/// Runs passes on a program, and in tests checks it after each.
#[cfg(feature = "link")]
pub(crate) struct Passes<'a>(&'a mut Program);

#[cfg(feature = "link")]
impl<'a> Passes<'a> {
    pub fn new(program: &'a mut Program) -> Self {
        let mut passes = Self(program);
        passes.run("what came before", |_| ());
        passes
    }

    #[cfg_attr(not(any(test, feature = "validate")), allow(unused_variables))]
    pub fn run(&mut self, name: &str, pass: impl FnOnce(&mut Program)) {
        pass(self.0);
        #[cfg(any(test, feature = "validate"))]
        if let Err(mistake) = self.0.validate() {
            panic!("the IR is invalid after {name}: {mistake}\n{}", self.0);
        }
    }

    pub fn kernel(&mut self, name: &str, pass: impl FnOnce(&mut Function)) {
        self.run(name, |program| pass(program.main_mut()));
    }

    pub fn each_function(&mut self, name: &str, pass: impl Fn(&mut Function)) {
        self.run(name, |program| program.functions.iter_mut().for_each(pass));
    }
}
