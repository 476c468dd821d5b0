//! Writes out the check that the result of a group's integer sum fits its type.
//!
//! The tree wraps, so each item looks at its own term's addition to the sum of those before it. A
//! total fits just if those wrap as often upward as downward, in whatever order the tree adds.

use crate::ScalarType;
use crate::ir::*;
use crate::operations::Primitive::{add, add_overflows, and};

/// The type that counts the additions which wrap upward, less those which wrap downward.
const WRAPS: Ty = Ty::Scalar(ScalarType::I32);

/// Says whether the function has any such check.
pub fn check(function: &mut Function) -> bool {
    let (mut body, mut has_any) = (std::mem::take(&mut function.body), false);
    rewrite_stmts(&mut body, &mut |stmt, block| match stmt {
        Stmt::Collective(sum @ Collective { overflow: Some(site), .. }) => {
            has_any = true;
            write_out(function, sum, site, block)
        }
        stmt => block.push(stmt),
    });
    function.body = body;
    has_any
}

fn write_out(function: &mut Function, mut sum: Collective, site: SiteId, block: &mut Block) {
    let Collective { operation, barrier, .. } = sum;
    let combine = |function: &mut Function, block: &mut Block, operation, value: Expr| {
        let (var, operands) = (function.add_variable(None, value.ty, false), vec![value]);
        let it = Collective { result: Some(var), operation, operands, barrier, overflow: None };
        block.push(Stmt::Collective(it));
        function.read(var)
    };
    let term = function.declare(block, "term", sum.operands.remove(0));
    let before = combine(function, block, GroupOperation::ExclusiveSum, term.clone());
    let wraps =
        function.declare(block, "wraps", before.clone().binary(add_overflows, term.clone()));
    let (fails, result) = if operation == GroupOperation::ExclusiveSum {
        // No item gets a sum that has the last term.
        let is_at_end = |it| (Expr::id(Id::Local, it) + 1).equals(Expr::id(Id::LocalSize, it));
        (wraps.and(!is_at_end(0).and(is_at_end(1)).and(is_at_end(2))), before)
    } else {
        let zero = Expr::int(term.ty, 0);
        let [up, down] = [zero.clone().below(term.clone()), term.clone().below(zero)]
            .map(|has_sign| wraps.clone().binary(and, has_sign).cast(WRAPS));
        let net_wraps = combine(function, block, GroupOperation::Total(add), up - down);
        (!net_wraps.equals(Expr::int(WRAPS, 0)), combine(function, block, operation, term))
    };
    block.push(Stmt::when(fails, vec![Stmt::Fail(site, Vec::new())]));
    block.push(Stmt::Let(sum.result.expect("it is not interleaved yet"), Some(result)));
}
