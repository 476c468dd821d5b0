//! Runs several iterations of an outer loop through its long inner loop together, so that what the
//! inner one reads in all of them is read once.

use crate::ir::exprs::{is_speculatable, substitute_all};
use crate::ir::*;
use crate::operations::Primitive;
use crate::passes::typed::nest::Nest;
use crate::profile::Jam;

pub fn loops(nest: &mut Nest, profile: &Jam, block: &mut Block) {
    rewrite_stmts(block, &mut |stmt, block| {
        let pair =
            Pair::of(nest, &stmt).filter(|it| it.is_worthwhile(nest, profile) && it.is_safe(nest));
        block.push(pair.and_then(|it| jammed(nest, &it, profile.iterations)).unwrap_or(stmt))
    });
}

/// A loop and the first loop in its body, both of which all work-items share.
struct Pair<'a> {
    outer: &'a Steps,
    body: &'a Block,
    /// The inner loop's position in that body.
    at: usize,
    inner: &'a Steps,
    inner_body: &'a Block,
}

impl<'a> Pair<'a> {
    fn of(nest: &Nest, stmt: &'a Stmt) -> Option<Self> {
        let Stmt::For(outer, body) = stmt else { return None };
        let at = body.iter().position(Stmt::is_loop)?;
        let Stmt::For(inner, inner_body) = &body[at] else { return None };
        nest.shared_iterations(stmt).and(nest.shared_iterations(&body[at]))?;
        Some(Self { outer, body, at, inner, inner_body })
    }

    /// Whether a long, small inner loop reads the same in each of many outer iterations.
    fn is_worthwhile(&self, nest: &Nest, profile: &Jam) -> bool {
        let mut has_common_load = false;
        each_expr(self.inner_body, &mut |expr| {
            has_common_load |= matches!(expr.kind, ExprKind::Load(_))
                && !expr.contains(&nest.read(self.outer.var))
                && expr.contains(&nest.read(self.inner.var))
        });
        has_common_load
            && nest.sampled(&self.outer.end) >= profile.least_iterations
            && self.inner.end.as_int().is_none_or(|it| it > profile.most_kept_iterations)
            && node_count(self.inner_body) <= profile.most_nodes
            && !any_stmt(self.inner_body, &Stmt::is_loop)
    }

    /// Whether an outer iteration, up to the end of its inner loop, can run ahead of the one before.
    fn is_safe(&self, nest: &Nest) -> bool {
        let reads_written = |part: &Expr| match &part.kind {
            ExprKind::Load(Element { array: array @ ArrayRef::Param(_), .. }) => {
                !nest.program.main().is_read_only(array)
            }
            _ => false,
        };
        let is_independent = |stmt: &Stmt| {
            matches!(
                stmt,
                Stmt::Comment(_) | Stmt::Let(..) | Stmt::Assign(..) | Stmt::If(..) | Stmt::For(..)
            ) && !stmt.exprs().iter().any(|it| it.any(&reads_written))
        };
        let (ahead, carried, end) =
            (&self.body[..=self.at], variables_changed(self.body), &self.outer.end);
        // A narrower counter could wrap in the iterations past the end.
        end.ty.scalar().is_some_and(|it| it.size() >= 4)
            && is_speculatable(end)
            && !self.inner.end.contains(&nest.read(self.outer.var))
            && !any_stmt(ahead, &|it| !is_independent(it))
            && !variables_used(ahead).iter().any(|var| carried.contains(var))
    }
}

fn jammed(nest: &mut Nest, pair: &Pair, copies: usize) -> Option<Stmt> {
    let Pair { outer, body, at, inner, .. } = *pair;
    let (counter, end, inner_end) = (nest.read(outer.var), &outer.end, &inner.end);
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
    let steps = (last.clone() / copies + 1).only_if(zero.clone().below(end.clone()));
    nest.share_counter(step, &steps);
    nest.share_counter(shared, inner_end);
    let (mut before, mut together, mut after) = (Block::new(), Block::new(), Block::new());
    for number in 0..copies {
        // An iteration past the end repeats the last, and its results are not used.
        let (value, mut copy) = (nest.read(step) * copies + number, body.clone());
        let is_whole = end.as_int().is_some_and(|it| it % copies as i128 == 0);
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
