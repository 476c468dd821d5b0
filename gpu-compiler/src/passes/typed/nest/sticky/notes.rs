//! Has a work-item note its first fault as it goes, for the checks that need not come out the same when
//! it is run again: those that depend on an array which the kernel may write, or on how a driver contracts.

use super::start_item;
use crate::Options;
use crate::ir::exprs::small;
use crate::ir::*;
use crate::operations::Primitive::{self, add, div, from_word, mul, sub, to_word};
use crate::sorted::Set;

/// What may have another value when the item is run again.
struct Unsteady<'a> {
    function: &'a Function,
    variables: Set<VarId>,
    /// The variables that may hold a product, if the driver may contract a sum with one.
    products: Option<Set<VarId>>,
}

fn is_float_operation(expr: &Expr, primitives: [Primitive; 2]) -> bool {
    matches!(&expr.kind, ExprKind::Op(op) if primitives.contains(&op.primitive))
        && expr.ty.scalar().is_some_and(|it| it.is_float())
}

impl Unsteady<'_> {
    fn has_product(&self, expr: &Expr) -> bool {
        self.products.as_ref().is_some_and(|all| {
            expr.any(&|it| {
                is_float_operation(it, [mul, div])
                    || it.variable().is_some_and(|var| all.contains(&var))
            })
        })
    }

    fn is_in(&self, expr: &Expr) -> bool {
        expr.any(&|part| match &part.kind {
            ExprKind::Load(Element { array: array @ ArrayRef::Param(_), .. }) => {
                !self.function.is_read_only(array)
            }
            _ if is_float_operation(part, [add, sub]) && self.has_product(part) => true,
            _ => part.variable().is_some_and(|var| self.variables.contains(&var)),
        })
    }

    /// Adds what the block makes unsteady, and says so for each check. `is_swayed` if it may run
    /// another number of times. Gives whether it may leave its loop at another time.
    fn follow(&mut self, block: &Block, is_swayed: bool, checks: &mut Vec<bool>) -> bool {
        let mut leaves = false;
        for stmt in block {
            let exprs = stmt.exprs();
            let differs = is_swayed
                || matches!(stmt, Stmt::Atomic(_))
                || exprs.iter().any(|it| self.is_in(it));
            let given = stmt.declares().into_iter().chain(stmt.assigns());
            if exprs.iter().any(|it| self.has_product(it)) {
                self.products.iter_mut().for_each(|all| all.extend(given.clone()));
            }
            self.variables.extend(given.filter(|_| differs));
            checks.extend(matches!(stmt, Stmt::Fail(..)).then_some(differs));
            leaves |= differs && matches!(stmt, Stmt::Break);
            for inner in stmt.blocks() {
                let first = checks.len();
                let is_left = self.follow(inner, differs, checks);
                if is_left && stmt.is_loop() && !differs {
                    checks.truncate(first);
                    self.follow(inner, true, checks);
                }
                leaves |= is_left && !stmt.is_loop();
            }
        }
        leaves
    }

    fn count(&self) -> usize {
        self.variables.len() + self.products.as_ref().map_or(0, |it| it.len())
    }
}

/// For each check, in order, whether it is unsteady.
fn unsteady_checks(function: &Function, options: Options, body: &Block) -> Vec<bool> {
    let driver_contracts = options.fast_math && !options.contracts_explicitly();
    let mut unsteady =
        Unsteady { function, variables: Set::new(), products: driver_contracts.then(Set::new) };
    loop {
        let (known, mut checks) = (unsteady.count(), Vec::new());
        unsteady.follow(body, false, &mut checks);
        if unsteady.count() == known {
            return checks;
        }
    }
}

/// Replaces those checks, which must be statements of their own. If there are any, it gives the code
/// that reports a noted fault at the item's end. The notes are variables like any other, so a pass that
/// keeps their values keeps the fault.
pub fn take_unsteady(
    program: &mut Program,
    options: Options,
    flag: VarId,
    body: &mut Block,
) -> Option<Stmt> {
    let are_unsteady =
        Some(unsteady_checks(program.main(), options, body)).filter(|it| it.contains(&true));
    let (mut are_unsteady, shown_types) =
        (are_unsteady?.into_iter(), Vec::from_iter(program.sites.iter().map(|it| it.ty)));
    let (function, mut start, mut faults) = (program.main_mut(), Block::new(), Block::new());
    let check = function.declare_mut(&mut start, "failed_check", small(0));
    let mut most_shown = 2;
    each_stmt(body, &mut |stmt| {
        if let Stmt::Fail(_, shown) = stmt {
            most_shown = shown.len().max(most_shown);
        }
    });
    let word = |_| function.declare_mut(&mut start, "shown", Expr::int(Ty::U64, 0));
    let words = Vec::from_iter((0..most_shown).map(word));
    rewrite_stmts(body, &mut |stmt, block| match stmt {
        Stmt::Fail(site, ref shown) if are_unsteady.next() == Some(true) => {
            let (number, ty, mut noted) = (small(faults.len() + 1), shown_types[site], Vec::new());
            let mut note = vec![
                function.assign(flag, Expr::bool(true)),
                function.assign(check, number.clone()),
            ];
            for (&word, value) in words.iter().zip(shown).filter(|_| ty.scalar().is_some()) {
                note.push(function.assign(word, value.clone().cast(ty).unary(to_word)));
                noted.push(Expr::op(from_word, ty, vec![function.read(word)]));
            }
            block.push(Stmt::when(!function.read(flag), note));
            faults.push(Stmt::when(
                function.read(check).equals(number),
                vec![Stmt::Fail(site, noted)],
            ));
        }
        stmt => block.push(stmt),
    });
    body.splice(0..0, start);
    // No item of the thread's then needs a diagnosis, and this one must not have any.
    let [resume, report] = [FaultStep::Resume, FaultStep::Report].map(Stmt::fault);
    let report = [vec![resume.clone(), start_item()], faults, vec![report, resume]].concat();
    Some(Stmt::when(small(0).below(function.read(check)), report))
}
