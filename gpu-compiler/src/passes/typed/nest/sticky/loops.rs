//! Makes a loop's sticky checks ahead of it where that can be done, and keeps a work-item that has
//! failed from looping for long.

use super::{raise, raised_by};
use crate::analysis::{Interval, Linear};
use crate::ir::exprs::{bytes_of, is_index, is_speculatable, substitute, substitute_all};
use crate::ir::*;
use crate::operations::Primitive::{add_overflows, ge, gt, mul_overflows, or, sub_overflows};
use crate::passes::typed::nest::indices::write_out;
use crate::passes::typed::nest::{GREATEST_SIZE, Nest};

/// A work-item that has failed may still run a loop of this many iterations.
const FEW_ITERATIONS: i128 = 256;
/// It may finish the loop in which it fails, unless data could make that longer than this.
const MOST_FROM_DATA: i128 = 1 << 24;

pub fn hoist_checks(nest: &mut Nest, body: &mut Block) {
    let Some(flag) = nest.diagnosed_flag() else { return };
    rewrite_stmts(body, &mut |stmt, block| {
        let (mut own, mut tests) = (vec![stmt], Vec::new());
        while let [Stmt::For(steps, body)] = &mut own[..]
            && let Some((at, hoisted)) = (0..body.len()).find_map(|at| {
                Some((at, Hoisted::of(nest, steps, body, raised_by(&body[at], flag)?)?))
            })
        {
            let fails = raised_by(&body.remove(at), flag).expect("it raises the flag").clone();
            substitute_all(body, &fails, &Expr::bool(false));
            tests.extend(hoisted.tests);
            nest.bounded.extend(hoisted.bounds_loop.then_some(steps.var));
            // The next index may have waited for this one's check.
            write_out(nest, &mut own);
        }
        block.extend(tests.iter().map(|fails| raise(nest.program.main(), flag, fails.clone())));
        match (own.pop(), tests.into_iter().reduce(|any, next| any.binary(or, next))) {
            (Some(Stmt::For(steps, body)), Some(fails)) => skip_if(nest, fails, steps, body, block),
            (stmt, _) => block.extend(stmt),
        }
    });
}

/// A failure may have spoilt a loop's bounds, or have been what was to keep the item from the loop.
pub fn stop_after_failure(nest: &mut Nest, body: &mut Block) {
    if let Some(flag) = nest.has_failed {
        stop(nest, flag, body, &mut false);
    }
}

fn stop(nest: &mut Nest, flag: VarId, stmts: &mut Block, may_have_failed: &mut bool) {
    for mut stmt in std::mem::take(stmts) {
        let (before, fails) = (*may_have_failed, stmt.holds(&|it| it.assigns().contains(&flag)));
        *may_have_failed |= fails && !matches!(stmt, Stmt::If(..));
        stmt.blocks_mut().into_iter().for_each(|inner| stop(nest, flag, inner, may_have_failed));
        match stmt {
            Stmt::While(condition, body) if *may_have_failed => {
                stmts.push(Stmt::While(condition.and(!nest.read(flag)), body))
            }
            Stmt::For(steps, mut body) => {
                let count = nest.ranges.of(&steps.end).high - nest.ranges.of(&steps.start).low;
                let most =
                    if nest.has_given_bounds(&steps) { GREATEST_SIZE } else { MOST_FROM_DATA };
                if fails && count > most && !nest.is_bounded(&steps) {
                    body.push(Stmt::when(nest.read(flag), vec![Stmt::Break]));
                }
                match before && (count > FEW_ITERATIONS || any_stmt(&body, &Stmt::is_loop)) {
                    true => skip_if(nest, nest.read(flag), steps, body, stmts),
                    false => stmts.push(Stmt::For(steps, body)),
                }
            }
            stmt => stmts.push(stmt),
        }
    }
}

/// Bounds that are given, or the same for all items, stay as they are, so that the loop can be shared.
fn skip_if(nest: &mut Nest, skips: Expr, mut steps: Steps, body: Block, block: &mut Block) {
    if nest.has_given_bounds(&steps) || nest.is_uniform(&nest.read(steps.var)) {
        return block.push(Stmt::when(!skips, vec![Stmt::For(steps, body)]));
    }
    let end = skips.select(steps.start.clone(), steps.end.clone());
    steps.end = nest.declare_from_data(block, "end", end);
    block.push(Stmt::For(steps, body));
}

/// A check that every iteration makes, as tests ahead of the loop.
struct Hoisted {
    /// One of these holds just if the check fails in some iteration.
    tests: Vec<Expr>,
    /// Whether a loop that passes them has fewer iterations than the largest array has elements.
    bounds_loop: bool,
}

impl Hoisted {
    /// `None` unless the check is the same in each iteration, or tests an even sequence against
    /// a limit.
    fn of(nest: &Nest, steps: &Steps, body: &Block, fails: &Expr) -> Option<Self> {
        let (counter, own) = (nest.read(steps.var), variables_declared(body));
        let is_fixed = |expr: &Expr| !expr.contains(&counter) && !expr.reads_any(&own);
        let is_pure = is_index(nest.program.main(), fails) && is_speculatable(fails);
        (is_pure && !body.iter().any(Stmt::breaks)).then_some(())?;
        let (first, end) = (steps.start.clone(), steps.end.clone());
        let has_iterations = first.clone().below(end.clone());
        let has_iterations = nest
            .ranges
            .of(&has_iterations)
            .exact()
            .map_or(has_iterations, |it| Expr::bool(it == 1));
        let if_any = |test: Expr| has_iterations.clone().and(test);
        if is_fixed(fails) {
            return Some(Self { tests: vec![if_any(fails.clone())], bounds_loop: false });
        }
        let (ExprKind::Op(op), [value, limit]) = (&fails.kind, fails.operands()) else {
            return None;
        };
        let even = |value: &Expr| {
            Some(Linear::of(value, &nest.ranges)).filter(|form| {
                form.terms.iter().all(|(atom, _)| *atom == counter || is_fixed(atom))
            })
        };
        let never_wraps = |value: &Expr| {
            let form = even(value).zip(value.ty.scalar());
            form.is_some_and(|(form, ty)| nest.ranges.of_form(&form, ty).is_some())
        };
        let at = |place: Expr| {
            let mut test = fails.clone();
            substitute(&mut test, &counter, &place);
            if_any(test)
        };
        let mut tests = vec![at(first.clone()), at(end.clone() - 1)];
        if [add_overflows, sub_overflows, mul_overflows].contains(&op.primitive) {
            let rises_or_falls = |a: &Expr, b: &Expr| never_wraps(a) && is_fixed(b);
            return (rises_or_falls(value, limit) || rises_or_falls(limit, value))
                .then_some(Self { tests, bounds_loop: false });
        }
        ([ge, gt].contains(&op.primitive) && is_fixed(limit)).then_some(())?;
        let sequence = match (&value.kind, value.operands()) {
            (ExprKind::Cast(_), [narrower]) if even(value).is_none() => narrower,
            _ => value,
        };
        let step = even(sequence)?.factor(&counter).unsigned_abs() as usize;
        let bounds_loop = Interval::new(0, GREATEST_SIZE).covers(nest.ranges.of(limit))
            && !value.ty.scalar()?.is_signed()
            && op.primitive == ge
            && step > 0;
        if !never_wraps(value) {
            // To wrap from end to end, it would have to step over the half of its type that fails.
            let is_wide = sequence.ty.scalar()?.is_int()
                && (4..=bytes_of(value.ty)).contains(&bytes_of(sequence.ty));
            (bounds_loop && is_wide && step <= GREATEST_SIZE as usize).then_some(())?;
            let count = end.cast(Ty::U64) - first.cast(Ty::U64);
            tests.push(if_any(Expr::int(Ty::U64, GREATEST_SIZE as usize / step + 1).below(count)));
        }
        Some(Self { tests, bounds_loop })
    }
}
