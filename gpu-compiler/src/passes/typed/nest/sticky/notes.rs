//! Has a work-item note its first fault as it goes, where running it again might not find that.

use super::start_item;
use crate::ir::exprs::small;
use crate::ir::*;
use crate::operations::Primitive::{from_word, to_word};

/// The checks must be statements of their own. The notes are variables like any other, so a pass that
/// keeps their values keeps the fault.
pub fn keep_first_fault(program: &mut Program, flag: VarId, body: &mut Block) {
    let shown_types = Vec::from_iter(program.sites.iter().map(|it| it.ty));
    let (function, mut all, mut faults) = (program.main_mut(), Block::new(), Block::new());
    let check = function.declare_mut(&mut all, "failed_check", small(0));
    let words = [0, 1].map(|_| function.declare_mut(&mut all, "shown", Expr::int(Ty::U64, 0)));
    rewrite_stmts(body, &mut |stmt, block| {
        let Stmt::Fail(site, shown) = stmt else { return block.push(stmt) };
        let (number, ty) = (small(faults.len()), shown_types[site]);
        let mut note = vec![function.assign(flag, Expr::bool(true))];
        note.push(function.assign(check, number.clone()));
        let mut noted = Vec::new();
        for (word, value) in words.into_iter().zip(shown).filter(|_| ty.scalar().is_some()) {
            note.push(function.assign(word, value.cast(ty).unary(to_word)));
            noted.push(Expr::op(from_word, ty, vec![function.read(word)]));
        }
        block.push(Stmt::when(!function.read(flag), note));
        faults.push(Stmt::when(function.read(check).equals(number), vec![Stmt::Fail(site, noted)]));
    });
    let report = [vec![start_item()], faults, vec![Stmt::Fault(FaultStep::Report, Vec::new())]];
    body.splice(0..0, all);
    body.push(Stmt::when(function.read(flag), report.concat()));
}
