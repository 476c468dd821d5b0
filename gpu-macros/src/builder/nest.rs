//! Lays a nest's loops over the dimensions of a range.
//!
//! Each work-item repeats what stands between the loops. A loop whose bounds vary gets the most
//! iterations that it ever has, which the setup finds, and items beyond its own do nothing. Where neither
//! is sound and cheap, the loop and those inside it run in order in one item.

use super::Builder;
use crate::ir::*;
use crate::operations::Primitive;
use gpu_compiler::sorted::Set;

/// One `#[parallel]` loop.
pub struct Level {
    /// What stands between it and the loop around it.
    pub lets: Block,
    /// What its steps need.
    pub bounds: Block,
    pub steps: Steps,
    /// What gives its pattern's names their values, from its counter.
    pub bindings: Block,
}

/// A loop that has its own ids.
struct ParallelLoop {
    level: Level,
    /// Whether the setup runs its bounds.
    is_fixed: bool,
    /// If some of its items do nothing: what gives its own count, and that count.
    guard: Option<(Block, Expr)>,
    /// What the setup runs for it, and its extent.
    setup: (Block, Steps),
}

fn any_expr(block: &Block, test: &dyn Fn(&Expr) -> bool) -> bool {
    any_stmt(block, &|stmt| stmt.exprs().iter().any(|expr| expr.any(test)))
}

/// The statements of a block that the `needed` variables come from, whose inputs it adds to those.
pub fn dependencies(block: &[Stmt], needed: &mut Set<VarId>) -> Block {
    let mut kept = Block::new();
    for stmt in block.iter().rev() {
        let whole = std::slice::from_ref(stmt);
        if stmt
            .declares()
            .into_iter()
            .chain(variables_changed(whole))
            .any(|var| needed.contains(&var))
        {
            needed.extend(variables_used(whole));
            kept.insert(0, stmt.clone());
        }
    }
    kept
}

fn reads_arrays(block: &Block) -> bool {
    any_expr(
        block,
        &|it| matches!(&it.kind, ExprKind::Load(it) if matches!(it.array, ArrayRef::Param(_))),
    ) || any_stmt(block, &|stmt| stmt.arrays().iter().any(|it| it.0.variable().is_none()))
}

impl Builder {
    /// Whether the statement is a call that is lent something which may be written.
    fn lends_written(&self, stmt: &Stmt) -> bool {
        matches!(stmt, Stmt::Call(_))
            && stmt.arrays().iter().any(|(array, writes)| *writes || self.is_written(array))
    }

    fn is_written(&self, array: &ArrayRef) -> bool {
        matches!(array, ArrayRef::Param(_)) && !self.function.is_read_only(array)
    }

    /// The variables ahead of the body that may hold a loan of something which is written.
    fn borrowers(&self, levels: &[Level]) -> Set<VarId> {
        let mut found = Set::new();
        let blocks = levels.iter().flat_map(|it| [&it.lets, &it.bounds, &it.bindings]);
        for whole in blocks.flat_map(|it| it.chunks(1)) {
            if any_stmt(whole, &|it| self.lends_written(it))
                || variables_used(whole).iter().any(|var| found.contains(var))
            {
                let given = whole[0].declares().into_iter().chain(variables_changed(whole));
                found.extend(given.filter(|var| !self.is_owned(self.variable(*var).ty)));
            }
        }
        found
    }

    /// Whether the block may make or follow such a loan.
    fn uses_loans(&self, block: &Block, borrowers: &Set<VarId>) -> bool {
        let borrows = |var: Option<VarId>| var.is_some_and(|var| borrowers.contains(&var));
        let may_follow = |stmt: &Stmt| match stmt {
            Stmt::Call(_) => variables_used(std::slice::from_ref(stmt)),
            _ => stmt.assigns().into_iter().collect(),
        };
        any_stmt(block, &|it| {
            self.lends_written(it) || may_follow(it).iter().any(|var| borrowers.contains(var))
        }) || any_expr(
            block,
            &|it| matches!(&it.kind, ExprKind::Load(it) if borrows(it.array.variable())),
        )
    }

    /// Whether every item of an inner loop can run the block for itself.
    fn is_repeatable(&self, block: &Block) -> bool {
        let is_costly = |stmt: &Stmt| {
            stmt.is_loop()
                || self.is_print(stmt)
                || matches!(stmt, Stmt::Accumulate(..) | Stmt::Bin(..) | Stmt::Atomic(_))
                || stmt.arrays().iter().any(|it| matches!(it.0, ArrayRef::Param(_)))
        };
        !any_stmt(block, &is_costly)
            && !any_expr(
                block,
                &|it| matches!(&it.kind, ExprKind::Load(it) if self.is_written(&it.array)),
            )
    }

    /// Gives the level back if it must run in order. `changed` is what the code inside it changes.
    fn spread(
        &mut self,
        level: Level,
        outer: &[ParallelLoop],
        borrowers: &Set<VarId>,
        changed: &Set<VarId>,
    ) -> Result<ParallelLoop, Box<Level>> {
        let Some(last) = outer.last() else {
            return Ok(ParallelLoop {
                is_fixed: true,
                guard: None,
                setup: (Block::new(), level.steps.clone()),
                level,
            });
        };
        if ![&last.level.bindings, &level.lets, &level.bounds]
            .into_iter()
            .all(|it| self.is_repeatable(it))
        {
            return Err(Box::new(level));
        }
        let mut own = variables_declared(&level.lets);
        for ParallelLoop { level, is_fixed, .. } in outer {
            own.extend(variables_declared(&level.bindings).into_iter().chain([level.steps.var]));
            own.extend(
                variables_declared(&level.lets)
                    .into_iter()
                    .filter(|_| !std::ptr::eq(level, &outer[0].level)),
            );
            own.extend(variables_declared(&level.bounds).into_iter().filter(|_| !is_fixed));
        }
        let read = [level.bounds.clone(), vec![Stmt::Extent(0, level.steps.clone())]].concat();
        let is_fixed = !variables_used(&read).iter().any(|var| own.contains(var));
        // Only rustc can tell a store through a view from a change of the view itself.
        let between = [last.level.bindings.clone(), level.lets.clone()].concat();
        if variables_declared(&between).iter().any(|var| changed.contains(var))
            || self.uses_loans(&between, borrowers)
            || (!is_fixed && self.uses_loans(&level.bounds, borrowers))
        {
            return Err(Box::new(level));
        }
        let can_fail = |stmt: &Stmt| {
            matches!(stmt, Stmt::Call(_))
                || stmt.sites().iter().any(|it| !self.tables.sites[*it].debug_only)
        };
        if is_fixed && !any_stmt(&level.lets, &can_fail) {
            return Ok(ParallelLoop {
                is_fixed,
                guard: None,
                setup: (level.bounds.clone(), level.steps.clone()),
                level,
            });
        }
        // The `let`s run even where the loop has no iterations, so there is always one item.
        let (counting, count) = self.nested(|this| this.count_of(&level.steps));
        let (zero, one) = (self.size(0), self.size(1));
        let most = self.function.add_variable(None, one.ty, true);
        let larger = self.compute(Primitive::max, [self.function.read(most), count.clone()]);
        let mut search = [counting.clone(), vec![self.function.assign(most, larger)]].concat();
        if !is_fixed {
            let mut needed = variables_used(&search);
            let mut between = [level.lets.clone(), level.bounds.clone()].concat();
            for ParallelLoop { level: around, is_fixed, .. } in outer.iter().rev() {
                let before =
                    dependencies(&[around.bindings.clone(), between].concat(), &mut needed);
                search = vec![Stmt::For(around.steps.clone(), [before, search].concat())];
                needed.extend(variables_used(&search));
                between = [
                    around.lets.clone(),
                    if *is_fixed { Block::new() } else { around.bounds.clone() },
                ]
                .concat();
            }
            if reads_arrays(&search) {
                return Err(Box::new(level));
            }
        }
        Fresh::rename(&mut self.function, &mut search);
        let mut setup = if is_fixed { level.bounds.clone() } else { Block::new() };
        setup.extend([Stmt::Let(most, Some(one))].into_iter().chain(search));
        let most = self.function.declare(&mut setup, "", self.function.read(most));
        let extent = Steps::range(self.function.add_variable(None, zero.ty, false), zero, most);
        Ok(ParallelLoop { level, is_fixed, guard: Some((counting, count)), setup: (setup, extent) })
    }

    pub fn lay_out(&mut self, levels: Vec<Level>, mut body: Block) {
        let borrowers = self.borrowers(&levels);
        let (mut spread, mut levels) = (Vec::new(), levels.into_iter());
        while let Some(level) = levels.next() {
            let inner =
                levels.as_slice().iter().flat_map(|it| [&it.lets, &it.bounds, &it.bindings]);
            let inside = inner.chain([&level.bindings, &body]);
            let changed = inside.flat_map(|it| variables_changed(it)).collect();
            match self.spread(level, &spread, &borrowers, &changed) {
                Ok(level) => spread.push(level),
                Err(level) => {
                    for Level { lets, bounds, steps, bindings } in
                        [*level].into_iter().chain(levels).rev()
                    {
                        body = [lets, bounds, vec![Stmt::For(steps, [bindings, body].concat())]]
                            .concat();
                    }
                    break;
                }
            }
        }
        for (outer, inner) in spread.iter().zip(spread.iter().skip(1)) {
            let between = [&outer.level.bindings, &inner.level.lets, &inner.level.bounds];
            between.into_iter().for_each(|block| self.note_repeated_calls(block));
        }
        let idle = self.without_items(&spread);
        let Some(first) = spread.first_mut() else { return };
        let mut setup =
            [&mut first.level.lets, &mut first.level.bounds].map(std::mem::take).concat();
        let (ids, extents) = self.extents(&spread);
        for (ParallelLoop { level, is_fixed, guard, .. }, id) in spread.iter().zip(ids).rev() {
            let value = self.compute(Primitive::offset, [level.steps.start.clone(), id.clone()]);
            let (comment, bindings) = level
                .bindings
                .split_at(usize::from(matches!(level.bindings.first(), Some(Stmt::Comment(_)))));
            body = [comment, &[Stmt::Let(level.steps.var, Some(value))], bindings, &body].concat();
            if let Some((counting, count)) = guard.clone() {
                body = [counting, vec![Stmt::when(self.compute(Primitive::lt, [id, count]), body)]]
                    .concat();
            }
            let mut bounds = level.bounds.clone();
            if *is_fixed && variables_changed(&bounds).is_empty() {
                bounds.clear();
            } else if *is_fixed {
                // Linking refuses a change of an outer view, but looks for one only in the nest.
                Fresh::rename(&mut self.function, &mut bounds);
            }
            body = [level.lets.clone(), bounds, body].concat();
        }
        self.add_extents(extents, &body, &mut setup);
        self.block = body;
        self.export(setup, idle, spread.len().min(3));
    }

    /// What the setup runs if an inner loop is empty, so that there are no work-items: the loops around
    /// it as they are written, if those can fault.
    fn without_items(&mut self, spread: &[ParallelLoop]) -> Block {
        let can_fault = |block: &Block| {
            any_stmt(block, &|it| matches!(it, Stmt::Call(_) | Stmt::Fail(..)))
                || any_expr(
                    block,
                    &|it| matches!(&it.kind, ExprKind::Op(op) if op.primitive != Primitive::guard && (!op.sites.is_empty() || op.overload.is_some())),
                )
                || any_expr(
                    block,
                    &|it| matches!(&it.kind, ExprKind::Load(it) if it.index.has_load()),
                )
        };
        let (mut loops, mut is_needed, mut may_be_empty) = (Block::new(), false, false);
        for (outer, inner) in spread.iter().zip(spread.iter().skip(1)).rev() {
            let (Level { steps, bindings, .. }, Level { lets, bounds, .. }) =
                (&outer.level, &inner.level);
            let between = [bindings.clone(), lets.clone()].concat();
            may_be_empty |= inner.guard.is_none();
            is_needed |= may_be_empty && (can_fault(&between) || inner.guard.is_some());
            loops = vec![Stmt::For(steps.clone(), [between, bounds.clone(), loops].concat())];
        }
        if !is_needed {
            return Block::new();
        }
        Fresh::rename(&mut self.function, &mut loops);
        loops
    }

    /// The id of each loop, and what gives the range. As in the plain loops, inner bounds are
    /// evaluated only if the outer range has values. Of four loops the outer two share a dimension.
    fn extents(&mut self, spread: &[ParallelLoop]) -> (Vec<Expr>, Block) {
        let dimension = |depth: usize| (spread.len() - 1 - depth).min(2);
        let mut ids: Vec<Expr> =
            (0..spread.len()).map(|depth| self.id(Id::Global, dimension(depth))).collect();
        let mut inner = Block::new();
        for (depth, ParallelLoop { setup: (bounds, steps), .. }) in spread.iter().enumerate().rev()
        {
            let comparison = if steps.inclusive { Primitive::le } else { Primitive::lt };
            let has_values = self.compute(comparison, [steps.start.clone(), steps.end.clone()]);
            let (counting, extent) = self.nested(|this| match (spread.len(), depth) {
                (4, 1) => {
                    let [outer, own] = [&spread[0].setup.1, steps].map(|it| this.count_of(it));
                    ids[0] = this.compute(Primitive::div, [ids[0].clone(), own.clone()]);
                    ids[1] = this.compute(Primitive::rem, [ids[1].clone(), own.clone()]);
                    let (zero, both) =
                        (this.size(0), this.compute(Primitive::saturating_mul, [outer, own]));
                    Steps::range(steps.var, zero, this.settle(both))
                }
                _ => steps.clone(),
            });
            inner = [
                bounds.clone(),
                counting,
                vec![Stmt::Extent(dimension(depth), extent), Stmt::when(has_values, inner)],
            ]
            .concat();
        }
        (ids, inner)
    }

    /// What the nest reads of the extents' variables is copied out of their branches.
    fn add_extents(&mut self, mut extents: Block, body: &Block, setup: &mut Block) {
        let (used, mut after) = (variables_used(body), Block::new());
        rewrite_stmts(&mut extents, &mut |stmt, block| {
            let wanted = stmt.declares().filter(|var| used.contains(var));
            block.push(stmt);
            if let Some(var) = wanted {
                let copy = self.function.add_variable(None, self.function.variables[var].ty, true);
                setup.push(Stmt::Let(copy, None));
                block.push(self.function.assign(copy, self.function.read(var)));
                after.push(Stmt::Let(var, Some(self.function.read(copy))));
            }
        });
        Fresh::rename(&mut self.function, &mut extents);
        setup.extend(extents.into_iter().chain(after));
    }

    /// Passes the nest the outer variables that it reads. Constant ones are declared again in it,
    /// where the device's compiler can fold them.
    fn export(&mut self, setup: Block, idle: Block, dimensions: usize) {
        let mut folded: Set<VarId> = Set::new();
        let mut again = Block::new();
        for stmt in &setup {
            let is_constant = |part: &Expr| match &part.kind {
                ExprKind::Var(var) => folded.contains(var),
                ExprKind::Op(op) => {
                    use Primitive::*;
                    matches!(op.primitive, add | sub | mul | div | neg | shl)
                }
                ExprKind::Cast(_) | ExprKind::Id(..) | ExprKind::Len(_) | ExprKind::Load(_) => {
                    false
                }
                _ => true,
            };
            if let Stmt::Let(var, Some(value)) = stmt
                && !self.function.variables[*var].mutable
                && value.all(&is_constant)
            {
                folded.insert(*var);
                again.push(stmt.clone());
            }
        }
        let outer = variables_declared(&setup);
        let params: Vec<VarId> = self.function.value_params().collect();
        let is_export =
            |var: &VarId| outer.contains(var) && !folded.contains(var) && !params.contains(var);
        let exports: Vec<VarId> =
            variables_used(&self.block).into_iter().filter(is_export).collect();
        self.function.params.extend(exports.iter().copied().map(Param::Value));
        self.block.splice(0..0, again);
        self.function.setup =
            Some(Setup { body: setup, idle, exports, dimensions, sized: Vec::new() });
    }
}
