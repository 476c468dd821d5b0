//! Makes an axis of the inner loops that run over a work-item's outputs, if their iterations have nothing
//! to do with each other. Each place along it repeats what the item does outside those loops.

use super::axes::MOST_AXES;
use super::indices::write_out;
use super::{GREATEST_SIZE, Nest, axis};
use crate::ScalarType;
use crate::analysis::Linear;
use crate::ir::exprs::{size, substitute_all};
use crate::ir::*;
use crate::passes::registers::uses;

/// A shorter loop is better unrolled.
const LEAST_ITERATIONS: i128 = 16;

pub fn make_axes(nest: &mut Nest, body: &mut Block) {
    // A place could loop for ever where an earlier one has failed.
    let may_hang = nest.has_failed.is_some() && any_stmt(body, &|it| matches!(it, Stmt::While(..)));
    let has_call = any_stmt(body, &|it| matches!(it, Stmt::Call(_)));
    while !may_hang
        && !has_call
        && nest.extents.len() < MOST_AXES
        && let Some(longer) = with_axis(nest, body)
    {
        (*nest, *body) = longer;
    }
}

fn with_axis(nest: &Nest, body: &Block) -> Option<(Nest, Block)> {
    let mut loops = Vec::new();
    find_output_loops(nest, body, &[], &mut loops)?;
    let count = loops.first()?.1;
    let items =
        nest.extents.iter().try_fold(count, |all, it| all.checked_mul(nest.ranges.of(it).high))?;
    let is_chosen =
        |it: &Stmt| matches!(it, Stmt::For(steps, _) if loops.contains(&(steps.var, count)));
    let is_possible = items <= GREATEST_SIZE
        && loops.iter().all(|it| it.1 == count)
        && stand_alone(nest, body, &is_chosen);
    let (mut nest, mut body) = is_possible.then(|| (nest.clone(), body.clone()))?;

    let place = nest.add_axis(size(count as usize));
    rewrite_stmts(&mut body, &mut |stmt, block| match (is_chosen(&stmt), stmt) {
        (true, Stmt::For(steps, mut iteration)) => {
            let counter = nest.read(steps.var);
            substitute_all(&mut iteration, &counter, &place.clone().cast(counter.ty));
            block.extend(iteration);
        }
        (_, stmt) => block.push(stmt),
    });
    write_out(&mut nest, &mut body);
    let main = nest.program.main();
    let mut written = (0..main.arrays.len()).filter(|it| !main.is_read_only(&ArrayRef::Param(*it)));
    written.all(|it| are_apart(&nest, &body, it).is_some()).then_some((nest, body))
}

/// Finds the counter and the count of the innermost long loop that moves each store, among those
/// `around` it. `None` if a store has none.
fn find_output_loops(
    nest: &Nest,
    block: &Block,
    around: &[(VarId, i128)],
    found: &mut Vec<(VarId, i128)>,
) -> Option<()> {
    for stmt in block {
        if let Some(element) = stmt.target().filter(|it| it.array.variable().is_none()) {
            found.push(*around.iter().rfind(|it| element.index.contains(&nest.read(it.0)))?);
        }
        let mut around = around.to_vec();
        if let (Stmt::For(steps, _), Some(count @ LEAST_ITERATIONS..)) =
            (stmt, nest.shared_iterations(stmt).and_then(Expr::as_int))
        {
            around.push((steps.var, count));
        }
        stmt.blocks().into_iter().try_for_each(|it| find_output_loops(nest, it, &around, found))?;
    }
    Some(())
}

/// Whether no chosen loop holds another or changes a variable from outside it, and no other long loop
/// stands beside them, which each place would have to repeat.
fn stand_alone(nest: &Nest, block: &Block, is_chosen: &dyn Fn(&Stmt) -> bool) -> bool {
    block.iter().all(|stmt| match stmt {
        Stmt::For(_, iteration) if is_chosen(stmt) => {
            let own = variables_declared(iteration);
            let is_own = |var: VarId| own.contains(&var) || Some(var) == nest.diagnosed_flag();
            !any_stmt(iteration, is_chosen) && variables_changed(iteration).into_iter().all(is_own)
        }
        _ if stmt.is_loop() && !stmt.holds(is_chosen) => nest
            .shared_iterations(stmt)
            .and_then(Expr::as_int)
            .is_some_and(|it| it < LEAST_ITERATIONS),
        _ => stmt.blocks().into_iter().all(|inner| stand_alone(nest, inner, is_chosen)),
    })
}

/// `None` unless the places along the last axis touch different elements of the array. An index is then
/// the place times a step, less than a step more, whole rows, and what is the same in all of the item.
fn are_apart(nest: &Nest, body: &Block, array: ArrayId) -> Option<()> {
    let (place, count) = (axis(nest.extents.len() - 1), nest.extents.last()?.as_int()?);
    let mut changing = Vec::from_iter(variables_changed(body));
    each_stmt(body, &mut |stmt| {
        if stmt.is_loop() {
            changing.extend(variables_declared(std::slice::from_ref(stmt)));
        }
    });
    let is_fixed = |atom: &Expr| {
        !atom.reads_any(&changing) && nest.in_ids(atom).is_some_and(|it| !it.contains(&place))
    };
    let (mut first, mut low, mut high) = (None, i128::MAX, i128::MIN);
    for element in uses(body, array)? {
        let form = Linear::of(&element.index, &nest.ranges);
        nest.ranges.of_form(&form, ScalarType::I64)?;
        let step = Some(form.factor(&place)).filter(|it| *it > 0)?;
        let (mut fixed, mut rest) = (Linear::default(), Linear::constant(form.constant));
        for (atom, factor) in form.terms {
            match atom == place || is_fixed(&atom) {
                _ if i128::from(factor) % (i128::from(step) * count) == 0 => {}
                true => fixed.terms.push((atom, factor)),
                false => rest.terms.push((atom, factor)),
            }
        }
        let reach = nest.ranges.of_form(&rest, ScalarType::I64)?;
        (low, high) = (low.min(reach.low), high.max(reach.high));
        let differs = first.get_or_insert_with(|| fixed.clone()).clone().plus(-1, fixed);
        (differs.terms.is_empty() && high - low < step.into()).then_some(())?;
    }
    Some(())
}
