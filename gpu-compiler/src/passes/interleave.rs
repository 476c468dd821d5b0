//! Interleaves work-items: rewrites one item's code as code for several, called lanes.
//!
//! Branches and loops that all lanes take together are kept outside, once. The code between them
//! becomes [`Stmt::Lanes`] regions, each of which runs for one lane after another. That shares
//! loops and their loads, lets a compiler turn lanes into SIMD, and gives barriers their meaning
//! on a CPU. Each lane does its own operations in its own order, so no bit changes.

use super::returns;
use crate::analysis::{Dependencies, Uniformity};
use crate::ir::*;
use crate::sorted::{Map, Set, sort_by_key};

/// A region repeats at most this many calls for one value, or a chain of them would be quadratic.
const MOST_REPEATED_CALLS: usize = 3;

/// Interleaves a kernel for a device.
pub(crate) fn in_place(function: &mut Function) {
    *function = Interleaved::for_device(function).function;
}

impl Interleaved {
    /// The code for a device, in which each lane makes its own calls.
    pub(crate) fn for_device(function: &Function) -> Self {
        Self::new(function, Vec::new(), false, &crate::analysis::is_float)
    }

    /// The code for a CPU body, in which the lanes can enter a helper together.
    ///
    /// The parameters of a helper that decide its loops are taken to be the same in every lane.
    #[cfg(feature = "host")]
    pub(crate) fn for_host(function: &Function, is_float: &dyn Fn(Ty) -> bool) -> Self {
        let with =
            |varying: Vec<VarId>| Self::new(function, varying, !function.is_grouped(), is_float);
        let mut best = with(Vec::new());
        for param in function.value_params().filter(|_| function.result.is_some()) {
            let other = with([&best.varying_params[..], &[param]].concat());
            if loops_outside_regions(&other.function.body)
                >= loops_outside_regions(&best.function.body)
            {
                best = other;
            }
        }
        best
    }

    fn new(
        function: &Function,
        varying_params: Vec<VarId>,
        joins_calls: bool,
        is_float: &dyn Fn(Ty) -> bool,
    ) -> Self {
        let mut function = function.clone();
        returns::remove(&mut function);
        let body = std::mem::take(&mut function.body);
        let whole = Function { body: body.clone(), ..function.clone() };
        let changed = lent_on(&body).into_iter().filter(|it| it.1).map(|it| it.0);
        let varying = Vec::from_iter(varying_params.iter().copied().chain(changed));
        let mut rewrite = Rewrite {
            uniformity: Uniformity::of(&whole, &body, true, &varying),
            dependencies: Dependencies::of(&whole, &body, is_float),
            is_grouped: whole.is_grouped(),
            function: &mut function,
            varying_params: &varying_params,
            joins_calls,
            recomputed: Map::new(),
        };
        let body = rewrite.share(body, true);
        Self {
            carried: carried(&body),
            addressed: addressed(&body),
            function: Function { body, ..function },
            varying_params,
        }
    }
}

/// The variables that a call's result may hold a loan of, each with whether that may change it. Code
/// that does not name such a variable can then reach it. A linked program has no loans.
fn lent_on(block: &Block) -> Vec<(VarId, bool)> {
    let (mut lent, mut used) = (Vec::new(), None);
    each_stmt(block, &mut |stmt| {
        if let Stmt::Call(Call { result: Some(result), arguments, .. }) = stmt {
            for argument in arguments {
                if let Argument::Array { array: ArrayRef::Place(place), mutable, .. } = argument
                    && let (Some(var), Ty::Slot(_)) = (place.root.variable(), place.ty)
                    && used.get_or_insert_with(|| variables_used(block)).contains(result)
                {
                    lent.push((var, *mutable));
                }
            }
        }
    });
    lent
}

fn addressed(block: &Block) -> Set<VarId> {
    let mut found = Set::new();
    each_stmt(block, &mut |stmt| {
        found.extend(stmt.arrays().iter().filter_map(|it| it.0.variable()))
    });
    each_expr(block, &mut |expr| {
        if let ExprKind::Load(element) = &expr.kind {
            found.extend(element.array.variable());
        }
    });
    found
}

#[cfg(feature = "host")]
fn loops_outside_regions(block: &Block) -> usize {
    let outside = block.iter().filter(|stmt| !stmt.is_region());
    let inside = |stmt: &Stmt| stmt.blocks().into_iter().map(loops_outside_regions).sum::<usize>();
    outside.map(|stmt| usize::from(stmt.is_loop()) + inside(stmt)).sum()
}

struct Rewrite<'a> {
    function: &'a mut Function,
    uniformity: Uniformity<'a>,
    dependencies: Dependencies<'a>,
    is_grouped: bool,
    varying_params: &'a [VarId],
    joins_calls: bool,
    /// Index arithmetic is repeated in each region that needs it. If it were carried, the compiler
    /// would not see that the lanes' elements are neighbours. Each has its place in the order.
    recomputed: Map<VarId, (usize, Stmt)>,
}

/// A block that is being rewritten, and the region that its next per-lane statement joins.
#[derive(Default)]
struct Output {
    shared: Block,
    region: Block,
}

impl Rewrite<'_> {
    /// `is_last` says that nothing follows the block in the kernel.
    fn share(&mut self, block: Block, is_last: bool) -> Block {
        let mut out = Output::default();
        let count = block.len();
        for (at, stmt) in block.into_iter().enumerate() {
            self.stmt(stmt, is_last && at + 1 == count, &mut out);
        }
        self.end_region(&mut out);
        out.shared
    }

    fn stmt(&mut self, stmt: Stmt, is_last: bool, out: &mut Output) {
        let is_uniform = self.uniformity.is_uniform_stmt(&stmt);
        match stmt {
            Stmt::Barrier(_) | Stmt::Break => self.run_once(stmt, out),
            Stmt::Collective(collective) => self.collective(collective, out),
            Stmt::If(..) | Stmt::While(..) | Stmt::For(..) if is_uniform => {
                self.control(stmt, is_last, out)
            }
            // The barrier check has shown that all lanes agree here.
            Stmt::If(..) | Stmt::While(..) | Stmt::For(..)
                if stmt.has_barrier() || stmt.breaks() =>
            {
                let stmt = self.follow_first_lane(stmt, out);
                self.control(stmt, is_last, out);
            }
            Stmt::If(condition, then, otherwise) => {
                self.varying_branch(condition, then, otherwise, is_last, out)
            }
            // All lanes load before any stores, since a compiler may not move a load past a store.
            // A whole group would need too much memory for that.
            Stmt::Store(element, value)
                if matches!(element.array, ArrayRef::Param(_)) && !self.is_grouped =>
            {
                let value = self.function.declare(&mut out.region, "", value);
                self.end_region(out);
                out.region.push(Stmt::Store(element, value));
            }
            _ => {
                let changed: Vec<VarId> =
                    stmt.declares().into_iter().chain(stmt.assigns()).collect();
                if !changed.is_empty() && !changed.iter().any(|var| self.uniformity.varies(*var)) {
                    return self.run_once(stmt, out);
                }
                let arrays_are_shared =
                    stmt.arrays().iter().all(|(array, _)| array.variable().is_none());
                match stmt {
                    Stmt::Call(call)
                        if self.joins_calls && arrays_are_shared && call.kind != CallKind::Loan =>
                    {
                        return self.join(call, out);
                    }
                    Stmt::Let(var, Some(ref value))
                        if !self.function.variables[var].mutable && self.is_cheap(value) =>
                    {
                        self.recompute(var, &stmt);
                    }
                    _ => {}
                }
                out.region.push(stmt);
            }
        }
    }

    /// Each lane gives its value, and the values are combined between two regions.
    fn collective(
        &mut self,
        Collective { result, operation, mut operands, barrier, overflow }: Collective,
        out: &mut Output,
    ) {
        let (result, ty) = (result.expect("it is interleaved once"), operands[0].ty);
        let values = self.per_lane(operands.remove(0), out);
        let mut source = operands.pop();
        source.iter_mut().for_each(|it| self.first_lane(it, out));
        self.run_once(Stmt::Barrier(Barrier::Written(barrier)), out);
        let chosen = Expr::new(
            ty,
            ExprKind::InLane(values, Box::new(source.unwrap_or(Expr::int(Ty::USIZE, 0)))),
        );
        if operation != GroupOperation::Broadcast {
            let [x, y, z] = [0, 1, 2].map(|it| Expr::id(Id::LocalSize, it));
            let operands = vec![chosen.clone(), x * y * z];
            out.shared.push(Stmt::Collective(Collective {
                result: None,
                operation,
                operands,
                barrier,
                overflow,
            }));
        }
        match operation {
            GroupOperation::ExclusiveSum => {
                out.region.push(Stmt::Let(result, Some(self.function.read(values))))
            }
            _ if self.uniformity.varies(result) => out.region.push(Stmt::Let(result, Some(chosen))),
            _ => out.shared.push(Stmt::Let(result, Some(chosen))),
        }
    }

    /// Whether the value is index arithmetic that any later region can work out again.
    fn is_cheap(&self, value: &Expr) -> bool {
        let is_fixed = |var: VarId| {
            self.recomputed.contains_key(&var)
                || self.varying_params.contains(&var)
                || !(self.uniformity.varies(var) || self.function.variables[var].mutable)
        };
        !self.dependencies.of_expr(value).is_data()
            && value.all(&|part| part.variable().is_none_or(is_fixed))
    }

    /// Has each later region that needs the variable repeat its definition.
    fn recompute(&mut self, var: VarId, definition: &Stmt) {
        self.recomputed.insert(var, (self.recomputed.pairs().len(), definition.clone()));
    }

    /// Gives a call a region of its own. If its result may be an index, later regions repeat it.
    fn join(&mut self, mut call: Call, out: &mut Output) {
        let mut is_cheap = true;
        for argument in &mut call.arguments {
            match argument {
                Argument::Value(value) if self.is_cheap(value) && !value.can_fault() => continue,
                Argument::Value(value) if self.is_cheap(value) => {
                    let var = self.function.add_variable(None, value.ty, false);
                    let definition =
                        Stmt::Let(var, Some(std::mem::replace(value, self.function.read(var))));
                    self.recompute(var, &definition);
                    out.region.push(definition);
                    continue;
                }
                Argument::Value(value) => {
                    *value = self.function.declare(&mut out.region, "", value.clone())
                }
                Argument::Array { .. } => {}
            }
            is_cheap = false;
        }
        self.end_region(out);
        let inputs = self.definitions_for(&[Stmt::Call(call.clone())]);
        is_cheap &=
            inputs.iter().filter(|it| matches!(it, Stmt::Call(_))).count() < MOST_REPEATED_CALLS;
        let again = call.result.filter(|_| is_cheap).map(|result| {
            let kept = self.function.add_variable(None, self.function.variables[result].ty, false);
            let again = Stmt::Call(Call { lanes: CallLanes::AgainIfLight(kept), ..call.clone() });
            self.recompute(result, &again);
            call.result = Some(kept);
            again
        });
        call.lanes =
            if again.is_some() { CallLanes::TogetherUnlessLight } else { CallLanes::Together };
        out.region.push(Stmt::Call(call));
        self.end_region(out);
        out.region.extend(again);
    }

    fn run_once(&mut self, stmt: Stmt, out: &mut Output) {
        self.end_region(out);
        out.shared.push(stmt);
    }

    fn control(&mut self, mut stmt: Stmt, is_last: bool, out: &mut Output) {
        self.end_region(out);
        let is_last = is_last && !stmt.is_loop();
        for nested in stmt.blocks_mut() {
            *nested = self.share(std::mem::take(nested), is_last);
        }
        out.shared.push(stmt);
    }

    /// Computes a value in every lane.
    fn per_lane(&mut self, value: Expr, out: &mut Output) -> VarId {
        let var = self.function.add_variable(None, value.ty, false);
        out.region.push(Stmt::Let(var, Some(value)));
        var
    }

    fn first_lane(&mut self, value: &mut Expr, out: &mut Output) {
        let var = self.per_lane(value.clone(), out);
        value.kind = ExprKind::InLane(var, Box::new(Expr::int(Ty::USIZE, 0)));
    }

    fn follow_first_lane(&mut self, mut stmt: Stmt, out: &mut Output) -> Stmt {
        if let Stmt::While(condition, body) = &mut stmt {
            let test = std::mem::replace(condition, Expr::bool(true));
            body.insert(0, Stmt::If(test, Block::new(), vec![Stmt::Break]));
        } else {
            stmt.exprs_mut().into_iter().for_each(|value| self.first_lane(value, out));
        }
        stmt
    }

    /// A branch that lanes may disagree on. Most such branches guard the edge of a range, so the
    /// main side is interleaved for when all lanes take it.
    fn varying_branch(
        &mut self,
        condition: Expr,
        then: Block,
        otherwise: Block,
        is_last: bool,
        out: &mut Output,
    ) {
        let is_shared = |it: &Stmt| {
            (it.is_loop() && self.uniformity.is_uniform_stmt(it))
                || (self.joins_calls && matches!(it, Stmt::Call(_)) && !it.arrays().is_empty())
        };
        let is_empty = |block: &Block| block.iter().all(|it| matches!(it, Stmt::Comment(_)));
        let is_main = |side: &Block, other: &Block| {
            any_stmt(side, &is_shared) || (is_last && is_empty(other))
        };
        let taken = match (is_main(&then, &otherwise), is_main(&otherwise, &then)) {
            _ if self.is_grouped => None,
            (true, _) => Some(true),
            (_, true) => Some(false),
            _ => None,
        };
        let Some(taken) = taken else {
            return out.region.push(Stmt::If(condition, then, otherwise));
        };
        let var = self.per_lane(condition, out);
        self.end_region(out);
        let together = self.share(if taken { then.clone() } else { otherwise.clone() }, false);
        // Its variables are not the other copy's, some of which are carried.
        let mut apart = Output::default();
        apart.region.push(Stmt::If(self.function.read(var), then, otherwise));
        Fresh::rename(self.function, &mut apart.region);
        self.end_region(&mut apart);
        out.shared.push(Stmt::If(
            Expr::new(Ty::BOOL, ExprKind::AllLanes(var, taken)),
            together,
            apart.shared,
        ));
    }

    fn end_region(&mut self, out: &mut Output) {
        let region = std::mem::take(&mut out.region);
        if region.iter().all(|stmt| matches!(stmt, Stmt::Comment(_))) {
            return out.shared.extend(region);
        }
        out.shared.push(Stmt::Lanes([self.definitions_for(&region), region].concat()));
    }

    /// The statements that work out again what a region needs, in order.
    fn definitions_for(&self, region: &[Stmt]) -> Block {
        let own = variables_declared(region);
        let mut needed = Set::new();
        let mut wanted: Vec<VarId> = variables_used(region).into_iter().collect();
        while let Some(var) = wanted.pop() {
            if let Some((_, definition)) = self.recomputed.get(&var)
                && !own.contains(&var)
                && needed.insert(var)
            {
                wanted.extend(variables_used(std::slice::from_ref(definition)));
            }
        }
        let mut again: Vec<&(usize, Stmt)> =
            needed.iter().map(|var| &self.recomputed[var]).collect();
        sort_by_key(&mut again, |it| it.0);
        again.into_iter().map(|(_, definition)| definition.clone()).collect()
    }
}

/// The variables that one region declares and that code outside it reads.
pub(crate) fn carried(body: &Block) -> Set<VarId> {
    let (mut in_regions, mut from_elsewhere) = (Set::new(), Set::new());
    each_stmt(body, &mut |stmt| {
        match stmt {
            Stmt::Lanes(region) => {
                in_regions.extend(region.iter().filter_map(Stmt::declares));
                from_elsewhere.extend(&variables_used(region) - &variables_declared(region));
            }
            Stmt::Call(call) if call.is_joined() => from_elsewhere.extend(call.result),
            _ => {}
        }
        stmt.each_expr(&mut |expr| {
            if let ExprKind::AllLanes(var, _) | ExprKind::InLane(var, _) = expr.kind {
                from_elsewhere.insert(var);
            }
        });
    });
    from_elsewhere.extend(lent_on(body).into_iter().map(|it| it.0));
    in_regions.retain(|var| from_elsewhere.contains(var));
    in_regions
}
