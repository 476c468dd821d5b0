//! Runs several rounds of an outer loop through its long inner loop together, so that what the inner
//! one reads in all of them is read once.

use crate::ir::exprs::{is_speculatable, substitute_all};
use crate::ir::*;
use crate::operations::Primitive;
use crate::passes::typed::nest::Nest;

const ROUNDS: usize = 8;
/// An item keeps in its registers what a loop of up to this many rounds reads.
const MOST_KEPT_ROUNDS: i128 = 96;
/// The most code of an inner loop's round.
const MOST_NODES: usize = 80;

pub fn loops(nest: &mut Nest, block: &mut Block) {
    rewrite_stmts(block, &mut |stmt, block| block.push(jammed(nest, &stmt).unwrap_or(stmt)));
}

fn jammed(nest: &mut Nest, stmt: &Stmt) -> Option<Stmt> {
    let (end, Stmt::For(outer, body)) = (nest.shared_rounds(stmt)?, stmt) else { return None };
    let at = body.iter().position(Stmt::is_loop)?;
    let (inner_end, Stmt::For(inner, round)) = (nest.shared_rounds(&body[at])?, &body[at]) else {
        return None;
    };
    let (counter, carried, ahead) = (nest.read(outer.var), variables_changed(body), &body[..=at]);
    let is_independent = |stmt: &Stmt| {
        let reads_written = |part: &Expr| matches!(&part.kind, ExprKind::Load(it) if matches!(it.array, ArrayRef::Param(_)) && !nest.program.main().is_read_only(&it.array));
        matches!(
            stmt,
            Stmt::Comment(_) | Stmt::Let(..) | Stmt::Assign(..) | Stmt::If(..) | Stmt::For(..)
        ) && !stmt.exprs().iter().any(|it| it.any(&reads_written))
    };
    let mut has_common_load = false;
    each_expr(round, &mut |expr| {
        has_common_load |= matches!(expr.kind, ExprKind::Load(_))
            && !expr.contains(&counter)
            && expr.contains(&nest.read(inner.var))
    });
    if !has_common_load
        || nest.sampled(end) < ROUNDS / 2
        || inner_end.as_int().is_some_and(|it| it <= MOST_KEPT_ROUNDS)
        || inner_end.contains(&counter)
        || !is_speculatable(end)
        || end.ty.scalar()?.size() < 4
        || node_count(round) > MOST_NODES
        || any_stmt(round, &Stmt::is_loop)
        || any_stmt(ahead, &|it| !is_independent(it))
        || variables_used(ahead).iter().any(|var| carried.contains(var))
    {
        return None;
    }

    let [step, shared] = [outer.var, inner.var].map(|var| {
        let function = nest.function();
        function.add_variable(
            function.variables[var].name.clone(),
            function.variables[var].ty,
            false,
        )
    });
    let (zero, one) = (Expr::int(end.ty, 0), Expr::int(end.ty, 1));
    let last = end.clone().binary(Primitive::max, one) - 1;
    let steps = (last.clone() / ROUNDS + 1).only_if(zero.clone().below(end.clone()));
    nest.share_counter(step, &steps);
    nest.share_counter(shared, inner_end);
    let (mut before, mut together, mut after) = (Block::new(), Block::new(), Block::new());
    for number in 0..ROUNDS {
        // A round past the end repeats the last, and its results are not used.
        let (value, mut copy) = (nest.read(step) * ROUNDS + number, body.clone());
        let is_whole = end.as_int().is_some_and(|it| it % ROUNDS as i128 == 0);
        let real = if is_whole {
            value.clone()
        } else {
            value.clone().binary(Primitive::min, last.clone())
        };
        substitute_all(&mut copy, &counter, &real);
        substitute_all(&mut copy, &nest.read(inner.var), &nest.read(shared));
        Fresh::rename(nest.function(), &mut copy);
        let rest = copy.split_off(at + 1);
        together.append(copy.pop()?.blocks_mut().pop()?);
        before.extend(copy);
        after.push(Stmt::when(
            if is_whole { Expr::bool(true) } else { value.below(end.clone()) },
            rest,
        ));
    }
    before.push(Stmt::For(Steps::range(shared, inner.start.clone(), inner_end.clone()), together));
    Some(Stmt::For(Steps::range(step, zero, steps), [before, after].concat()))
}
