//! Makes the entry points, which find a thread's work-items, call the kernel and finish its
//! reductions. `abi` says what they are given.

mod groups;
mod items;
mod totals;

pub use totals::add_finisher;

use crate::ir::exprs::header;
use crate::ir::*;
use crate::passes::locked_bins::LOCKS_ROLE;
use crate::schedule::Schedule;
use crate::{Kernel, Reduction, Target};

/// An entry point that is being written.
struct Entry<'a> {
    kernel: &'a Kernel,
    target: Target,
    function: Function,
    /// The arrays that only a kernel with reductions has.
    partials: ArrayId,
    scratch: ArrayId,
    own_bins: Vec<ArrayId>,
}

/// Adds the entry point for a program whose kernel has been lowered. `can_fault` says that the
/// kernel looks at its thread's fault.
pub fn add(
    program: &mut Program,
    kernel: &Kernel,
    schedule: Schedule,
    target: Target,
    can_fault: bool,
) {
    let mut entry = Entry::new(kernel, target);
    let (mut body, mut finish) = (Block::new(), Block::new());
    let mut arguments = entry.arguments(program, schedule, &mut body, &mut finish);
    let has_barriers = kernel.has_barriers(target);

    // Data that an earlier fault has spoilt could keep a loop going, so then no item runs. In a
    // group with barriers each starts as if it had faulted, and leaves at the first vote.
    if kernel.has_open_loops {
        body.push(Stmt::when(
            Expr::device(DeviceValue::UpstreamFaulted),
            vec![Stmt::fault(FaultStep::Abandon)],
        ));
    }
    if kernel.reduces() || (has_barriers && can_fault) {
        body.extend(entry.barrier());
    }
    let tiles = kernel.reduces().then(|| entry.first_tile(&mut body));
    let mut work = Block::new();
    let item = entry.item(schedule, tiles.as_ref().map(|it| it.position), &mut work);
    arguments
        .extend(program.main().ids().into_iter().map(|(id, at)| Argument::Value(item.get(id, at))));
    let callee = program.functions.len() - 1;
    let mut run = vec![Stmt::Call(Call::new(None, callee, arguments))];
    let mut late_report = None;
    match &tiles {
        _ if !can_fault => {}
        // A line needs its work-item's ids at once.
        Some(tiles) if !has_barriers && !kernel.prints => {
            late_report = Some(entry.report_after_tiles(schedule, tiles, &mut body, &mut run));
        }
        _ => {
            run.insert(0, entry.start(&item, schedule));
            run.push(Stmt::fault(FaultStep::Report));
        }
    }
    if has_barriers {
        work.extend(run);
    } else {
        let in_range = (0..kernel.most_dimensions())
            .map(|it| item.get(Id::Global, it).below(header(HeaderField::End, it)));
        let may_have_stopped = kernel.has_open_loops || (can_fault && tiles.is_some());
        let is_running = may_have_stopped.then(|| !Expr::device(DeviceValue::Faulted));
        work.push(Stmt::when(
            in_range.chain(is_running).reduce(Expr::and).expect("a range has a dimension"),
            run,
        ));
    }
    match tiles {
        Some(tiles) => {
            work.extend(entry.barrier().filter(|_| has_barriers));
            body.push(entry.over_tiles(tiles, work));
        }
        None => body.extend(work),
    }
    body.extend(late_report.into_iter().chain(finish));
    program.functions.push(Function { body, ..entry.function });
}

impl<'a> Entry<'a> {
    /// Its arrays and values start as the kernel's do, with the same numbers for the arrays.
    fn new(kernel: &'a Kernel, target: Target) -> Self {
        let main = kernel.program.main();
        let mut function = Function {
            name: "entry".to_owned(),
            arrays: main.arrays.clone(),
            ..Function::default()
        };
        for param in &main.params {
            match *param {
                Param::Value(var) => {
                    let Variable { name, ty, .. } = main.variables[var].clone();
                    function.add_value_param(name, ty);
                }
                array => function.params.push(array),
            }
        }
        let (partials, scratch) = (function.arrays.len(), function.arrays.len() + 1);
        let mut own_bins = Vec::new();
        if kernel.reduces() {
            function.add_array("partials".to_owned(), Ty::U64, Role::Partials);
            function.add_array("scratch".to_owned(), Ty::U64, Role::Scratch);
            for (id, array) in
                main.arrays.iter().enumerate().filter(|it| matches!(it.1.role, Role::Bins(_)))
            {
                let role = if target.is_gpu { Role::Scratch } else { Role::OwnBins(id) };
                own_bins.push(function.add_array(
                    format!("own_{}", array.name),
                    array.element,
                    role,
                ));
            }
        }
        Self { kernel, target, function, partials, scratch, own_bins }
    }

    /// On a CPU driver a group that reduces has one thread, which waits for no other.
    fn barrier(&self) -> Option<Stmt> {
        self.target.is_gpu.then_some(Stmt::Barrier(Barrier::Local))
    }

    /// The report of a fault that comes after all of a thread's tiles. `run` then counts them, which
    /// costs less than keeping the ids, or reporting, in each.
    fn report_after_tiles(
        &mut self,
        schedule: Schedule,
        tiles: &items::Tiles,
        start: &mut Block,
        run: &mut Block,
    ) -> Stmt {
        let begun = self.function.declare_mut(start, "begun", Expr::int(Ty::U32, 0));
        run.insert(0, self.function.assign(begun, self.function.read(begun) + 1));
        // A command that may fault has fewer than 2^32 tiles, and wider division here would make
        // NVIDIA's compiler slow the loop over them.
        let last = tiles.first.clone().cast(Ty::U32) + (self.function.read(begun) - 1);
        let mut report = Block::new();
        let position = self.position(last, &mut report);
        let item = self.item(schedule, Some(position), &mut report);
        report.extend([self.start(&item, schedule), Stmt::fault(FaultStep::Report)]);
        Stmt::when(Expr::device(DeviceValue::Faulted), report)
    }

    /// The kernel's arguments but for its ids. Adds what its reductions need before and after it.
    fn arguments(
        &mut self,
        program: &mut Program,
        schedule: Schedule,
        start: &mut Block,
        finish: &mut Block,
    ) -> Vec<Argument> {
        let (mut arguments, mut added, mut bins) = (Vec::new(), Vec::new(), 0);
        for param in
            self.function.params.clone().into_iter().take(self.kernel.program.main().params.len())
        {
            let id = match param {
                Param::Array(id) => id,
                Param::Value(var) => {
                    let value = self.function.read(var);
                    let is_narrow = schedule.narrow && value.ty == Ty::USIZE;
                    arguments.push(Argument::Value(if is_narrow {
                        value.cast(Ty::U32).cast(Ty::USIZE)
                    } else {
                        value
                    }));
                    continue;
                }
            };
            let Array { element, role, .. } = self.function.arrays[id];
            let mut array = ArrayRef::Param(id);
            let lent = |array, element| Argument::Array { array, element, mutable: true };
            if let Role::Total(reduction) = role {
                let mine = self.start_total(program, id, start);
                array = ArrayRef::Place(self.function.place(mine.value));
                if let Reduction::Least | Reduction::Greatest = reduction {
                    // The fields of a struct need none, but the kernel's lowering cannot tell.
                    let unused =
                        || self.function.declare_mut(start, "giver", Expr::int(Ty::U64, 0));
                    let giver = mine.giver.unwrap_or_else(unused);
                    added.push(lent(ArrayRef::Place(self.function.place(giver)), Ty::U64));
                }
                self.leave_partial(program, &mine, finish);
            } else if let Role::Bins(reduction) = role {
                let has_own = self.bins(program, id, bins, reduction, start, finish);
                added.extend([
                    lent(ArrayRef::Param(self.own_bins[bins]), element),
                    Argument::Value(has_own),
                ]);
                bins += 1;
            }
            arguments.push(Argument::Array { array, element, mutable: role != Role::Read });
        }
        if program.main().arrays.iter().any(|it| it.role == LOCKS_ROLE) {
            let array =
                ArrayRef::Param(self.function.add_array("locks".to_owned(), Ty::U32, LOCKS_ROLE));
            added.push(Argument::Array { array, element: Ty::U32, mutable: true });
        }
        arguments.into_iter().chain(added).collect()
    }
}
