//! Keeps an element that a loop keeps updating in a variable: loaded before it, and stored after.
//!
//! LLVM cannot, since it does not know that the arrays are apart. The new load and store have no
//! check, so they are made only of an element that the item stores to anyway, under a proved check.

use crate::ir::*;
use crate::operations::Primitive;
use std::collections::BTreeMap;

/// The most nodes in an index that is written out.
const LARGEST_INDEX: usize = 64;

struct Promotion<'a> {
    function: &'a mut Function,
    sites: &'a [Site],
    /// The values of the variables that never change, written out in terms of the others.
    definitions: BTreeMap<VarId, Expr>,
    dropped: Depends,
}

/// Returns what the checks that it has dropped depend on, which is never data.
pub fn promote(function: &mut Function, sites: &[Site]) -> Depends {
    let body = std::mem::take(&mut function.body);
    let mut promotion =
        Promotion { function, sites, definitions: BTreeMap::new(), dropped: Depends::NOTHING };
    each_stmt(&body, &mut |stmt| {
        if let Stmt::Let(var, Some(value)) = stmt
            && !promotion.function.variables[*var].mutable
            && let Some(value) = promotion.written_out(value)
        {
            promotion.definitions.insert(*var, value);
        }
    });
    promotion.function.body = promotion.block(body);
    promotion.dropped
}

impl Promotion<'_> {
    /// The value without its checks, if it is always the same and no data decides those checks.
    fn written_out(&self, value: &Expr) -> Option<Expr> {
        let is_fixed = value.all(&|part| match &part.kind {
            ExprKind::Var(var) => !self.function.variables[*var].mutable,
            ExprKind::Load(_) => false,
            _ => part.sites().iter().all(|site| !self.sites[*site].depends.is_data()),
        });
        let (mut value, mut nodes) = (is_fixed.then(|| value.clone())?, 0);
        value.rewrite(&mut |part| match &mut part.kind {
            ExprKind::Var(var) if self.definitions.contains_key(var) => {
                *part = self.definitions[var].clone()
            }
            ExprKind::Op(op) => op.sites.clear(),
            _ => {}
        });
        value.each(&mut |_| nodes += 1);
        (nodes <= LARGEST_INDEX).then_some(value)
    }

    /// The element in a form that can be compared and moved.
    fn movable(&self, element: &Element) -> Option<Element> {
        let is_proved = element.site.is_none_or(|site| !self.sites[site].depends.is_data());
        let index = self.written_out(&element.index)?;
        (is_proved && matches!(element.array, ArrayRef::Param(_))).then(|| Element {
            index: Box::new(index),
            site: None,
            ..element.clone()
        })
    }

    /// The elements that a block stores to whenever it runs to its end.
    fn stored(&self, block: &[Stmt]) -> Vec<Element> {
        let stores = block.iter().filter(|stmt| matches!(stmt, Stmt::Store(..)));
        stores.filter_map(|stmt| self.movable(stmt.target()?)).collect()
    }

    fn block(&mut self, block: Block) -> Block {
        let mut done = Block::new();
        for mut stmt in block {
            let (mut before, mut after, mut condition) = (Block::new(), Block::new(), None);
            if stmt.is_loop() && !stmt.has_return() {
                for element in self.stored(&done) {
                    self.keep(element, &mut stmt, &mut before, &mut after);
                }
            }
            if let Stmt::For(steps, body) = &stmt
                && !stmt.has_return()
            {
                let comparison = if steps.inclusive { Primitive::le } else { Primitive::lt };
                let has_rounds = steps.start.clone().binary(comparison, steps.end.clone());
                for element in self.stored(body) {
                    if self.keep(element, &mut stmt, &mut before, &mut after) {
                        condition = Some(has_rounds.clone());
                    }
                }
            }
            for inner in stmt.blocks_mut() {
                *inner = self.block(std::mem::take(inner));
            }
            let all = [before, vec![stmt], after].concat();
            match condition {
                Some(condition) => done.push(Stmt::when(condition, all)),
                None => done.extend(all),
            }
        }
        done
    }

    /// Puts a variable in the element's place, if the loop writes it and touches no other of its array.
    fn keep(
        &mut self,
        element: Element,
        the_loop: &mut Stmt,
        before: &mut Block,
        after: &mut Block,
    ) -> bool {
        let whole = std::slice::from_mut(the_loop);
        let (mut accesses, mut is_written, mut is_lent) = (Vec::new(), false, false);
        each_stmt(whole, &mut |stmt| {
            let target = stmt.target().filter(|it| it.array == element.array);
            is_written |= target.is_some();
            is_lent |= target.is_none() && stmt.arrays().iter().any(|it| *it.0 == element.array);
            accesses.extend(target);
            stmt.each_expr(&mut |expr| match &expr.kind {
                ExprKind::Load(it) if it.array == element.array => accesses.push(it),
                _ => {}
            });
        });
        let inner = variables_declared(whole);
        let is_invariant =
            element.index.all(&|it| it.variable().is_none_or(|var| !inner.contains(&var)));
        let is_only = accesses.iter().all(|it| self.movable(it).as_ref() == Some(&element));
        if !(is_written && is_invariant && is_only) || is_lent {
            return false;
        }
        // An index depends on all that its parts do, so this covers their checks too.
        for site in accesses.iter().filter_map(|it| it.site) {
            self.dropped = self.dropped | self.sites[site].depends;
        }
        let var = self.function.declare_mut(before, "element", element.clone().load());
        rewrite_exprs(whole, &mut |expr| {
            if matches!(&expr.kind, ExprKind::Load(it) if it.array == element.array) {
                *expr = self.function.read(var);
            }
        });
        for body in the_loop.blocks_mut() {
            rewrite_stmts(body, &mut |stmt, block| match stmt {
                Stmt::Store(it, value) if it.array == element.array => {
                    block.push(self.function.assign(var, value))
                }
                stmt => block.push(stmt),
            });
        }
        after.push(Stmt::Store(element, self.function.read(var)));
        true
    }
}
