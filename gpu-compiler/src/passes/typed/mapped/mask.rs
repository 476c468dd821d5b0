//! Code that a thread reaches for work-items that must not run it: those past the range's end, and
//! those that took the other side of a branch around a barrier.

use super::grid::{Grid, position};

use crate::ir::exprs::is_speculatable;
use crate::ir::*;
use crate::passes::typed::nest::Nest;

/// Which work-items run some code.
#[derive(Clone)]
pub struct Mask {
    pub holds: Expr,
    /// The variables that the other work-items never read again, and so may change. `None` stands
    /// for all.
    pub dead: Option<Vec<VarId>>,
    /// Whether a branch of the kernel's keeps items out, and not only the range's end.
    pub is_of_branch: bool,
}

impl Mask {
    pub fn new(holds: Expr) -> Self {
        Self { holds, dead: None, is_of_branch: false }
    }

    /// The work-items of the group's box that are in the range.
    pub fn in_range(grid: &Grid) -> Self {
        Self::new(grid.in_range(&[0, 1].map(position)))
    }

    /// Puts the block in a branch. Its variables are declared outside, where later code can see them.
    pub fn around(&self, function: &mut Function, block: Block) -> Block {
        if self.holds.as_int() == Some(1) || block.is_empty() {
            return block;
        }
        let (mut outside, mut inside) = (Block::new(), Block::new());
        for stmt in block {
            if let Some(var) = stmt.declares() {
                function.variables[var].mutable = true;
                outside.push(Stmt::Let(var, None));
            }
            stmt.into_assignment(function, &mut inside);
        }
        outside.push(Stmt::when(self.holds.clone(), inside));
        outside
    }

    /// Keeps the loops of an iteration outside its regions, so that each is run once for all lanes.
    pub fn in_lanes(
        &self,
        nest: &mut Nest,
        block: Block,
        is_safe: &dyn Fn(&Element) -> bool,
    ) -> Block {
        let (mut done, mut region) = (Block::new(), Block::new());
        let end_region = |nest: &mut Nest, region: Block, done: &mut Block| {
            if !region.is_empty() {
                done.push(Stmt::Lanes(self.within(nest.function(), region, is_safe)));
            }
        };
        for stmt in block {
            let is_shared = nest.shared_iterations(&stmt).is_some();
            match stmt {
                Stmt::For(steps, body) if is_shared => {
                    end_region(nest, std::mem::take(&mut region), &mut done);
                    done.push(Stmt::For(steps, self.in_lanes(nest, body, is_safe)));
                }
                stmt => region.push(stmt),
            }
        }
        end_region(nest, region, &mut done);
        done
    }

    /// The same as `around` with as few branches as can be: all items do what is harmless, and only loads and
    /// stores are skipped. `is_safe` accepts the elements that any item may read.
    pub fn within(
        &self,
        function: &mut Function,
        block: Block,
        is_safe: &dyn Fn(&Element) -> bool,
    ) -> Block {
        if self.holds.as_int() == Some(1) {
            return block;
        }
        let (mut done, mut skipped) = (Block::new(), Block::new());
        for mut stmt in block {
            let inner = variables_declared(std::slice::from_ref(&stmt));
            let is_dead = |var: VarId| {
                inner.contains(&var) || self.dead.as_ref().is_none_or(|it| it.contains(&var))
            };
            let does_harm = |stmt: &Stmt| match stmt {
                _ if !stmt.exprs().into_iter().all(is_speculatable) => true,
                Stmt::Assign(place, _) => !place.root.variable().is_some_and(is_dead),
                Stmt::Store(element, _) => {
                    !(element.array.variable().is_some_and(is_dead) && is_safe(element))
                }
                Stmt::For(steps, _) => steps.start.as_int().and(steps.end.as_int()).is_none(),
                _ => !matches!(stmt, Stmt::Comment(_) | Stmt::Let(..) | Stmt::If(..)),
            };
            if stmt.holds(&does_harm) {
                skipped.push(stmt);
                continue;
            }
            rewrite_exprs(std::slice::from_mut(&mut stmt), &mut |expr| {
                if matches!(&expr.kind, ExprKind::Load(element) if !is_safe(element)) {
                    *expr = expr.clone().only_if(self.holds.clone());
                }
            });
            done.extend(self.around(function, std::mem::take(&mut skipped)));
            done.push(stmt);
        }
        done.extend(self.around(function, skipped));
        done
    }
}
