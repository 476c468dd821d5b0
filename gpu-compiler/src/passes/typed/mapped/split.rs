//! Splits an iteration of a loop into what needs nothing of earlier iterations, which any thread
//! can do at any time, and what must be done in order.

use crate::ScalarType;
use crate::analysis::Linear;
use crate::ir::exprs::bytes_of;
use crate::ir::*;
use crate::passes::registers::{touches, uses};
use crate::passes::typed::nest::Nest;

/// The most code that the copies of an iteration may come to.
const MOST_NODES: usize = 6000;

/// The two parts of an iteration.
#[derive(Default)]
pub struct Parts {
    /// What needs nothing of earlier iterations. It declares the terms.
    pub free: Block,
    /// The rest, which reads the terms.
    pub ordered: Block,
    /// The variables that pass from one part to the other.
    pub terms: Vec<VarId>,
}

impl Parts {
    /// How many copies of the free part a producer may have.
    pub fn most_copies(&self) -> usize {
        MOST_NODES / node_count(&self.free).max(1)
    }

    /// The bytes of one iteration's terms.
    pub fn term_bytes(&self, nest: &Nest) -> usize {
        self.terms.iter().map(|it| bytes_of(nest.read(*it).ty)).sum()
    }

    /// Whether the free part loads or stores.
    pub fn has_free_access(&self) -> bool {
        any_stmt(&self.free, &|it| {
            it.target().is_some() || it.exprs().iter().any(|it| it.has_load())
        })
    }
}

/// What depends on earlier iterations.
struct Carried {
    variables: Vec<VarId>,
    arrays: Vec<ArrayId>,
    /// The variables that the iteration declares.
    own: Vec<VarId>,
}

/// `carried` lists the variables from outside the loop whose order of changes matters. `None` if a
/// value that is no scalar would have to pass between the parts.
pub fn split(
    nest: &mut Nest,
    steps: &Steps,
    body: &Block,
    mut carried: Vec<VarId>,
) -> Option<Parts> {
    let body = &mut body.clone();
    rewrite_stmts(body, &mut |stmt, block| block.push(nested(stmt)));
    let (function, own) = (nest.program.main(), Vec::from_iter(variables_declared(body)));
    let is_aggregate = |var: &VarId| function.variables[*var].ty.scalar().is_none();
    let is_of_item = |var: &VarId| !own.contains(var) && !nest.is_uniform(&function.read(*var));
    carried.extend(
        variables_used(body).into_iter().filter(|var| is_aggregate(var) && is_of_item(var)),
    );
    let written = |array: &ArrayId| {
        let array_ref = ArrayRef::Param(*array);
        let writes = |stmt: &Stmt| {
            stmt.arrays().contains(&(&array_ref, true))
                || stmt.target().is_some_and(|it| it.array == array_ref)
        };
        !nest.unordered.contains(array) && any_stmt(body, &writes)
    };
    let written: Vec<ArrayId> = (0..function.arrays.len()).filter(written).collect();
    let arrays =
        written.iter().copied().filter(|it| !has_own_elements(nest, steps, body, *it)).collect();
    let mut carried = Carried { variables: carried, arrays, own };
    loop {
        let before = (carried.variables.len(), carried.arrays.len());
        carried.spread(body);
        if before != (carried.variables.len(), carried.arrays.len()) {
            continue;
        }
        let mut parts = Parts::default();
        (parts.free, parts.ordered) = carried.split(nest.function(), body, &mut parts.terms);
        match written.iter().find(|it| touches(&parts.free, **it) && touches(&parts.ordered, **it))
        {
            Some(in_both) => carried.arrays.push(*in_both),
            None => {
                let are_scalars =
                    parts.terms.iter().all(|var| nest.read(*var).ty.scalar().is_some());
                return are_scalars.then_some(parts);
            }
        }
    }
}

/// Turns `if a && b` into two branches, of which the first may be free.
fn nested(stmt: Stmt) -> Stmt {
    match stmt {
        Stmt::If(Expr { kind: ExprKind::ShortCircuit(true, both), .. }, then, otherwise)
            if otherwise.is_empty() =>
        {
            let [first, second] = *both;
            nested(Stmt::when(first, vec![nested(Stmt::when(second, then))]))
        }
        stmt => stmt,
    }
}

/// Whether each iteration touches one element of the array, which no other iteration does.
fn has_own_elements(nest: &Nest, steps: &Steps, body: &Block, array: ArrayId) -> bool {
    let all = uses(body, array).unwrap_or_default();
    let Some(index) =
        all.first().map(|it| &*it.index).filter(|index| all.iter().all(|it| *it.index == **index))
    else {
        return false;
    };
    let counter = nest.read(steps.var);
    let changing = &variables_declared(body) | &variables_changed(body);
    let mut form = Linear::of(index, &nest.ranges);
    let mut bits = 64;
    // The index may be a widened sum that could wrap. Then only its low bits tell iterations apart.
    if let [(only, 1)] = &form.terms[..]
        && *only != counter
    {
        bits = only.ty.scalar().map_or(0, ScalarType::bits);
        form = Linear::of(only, &nest.ranges);
    }
    let changes = |atom: &Expr| atom.contains(&counter) || atom.reads_any(&changing);
    let (factor, range) = (form.factor(&counter), nest.ranges.of(&counter));
    factor != 0
        && (range.high - range.low.min(0)) >> bits.saturating_sub(factor.trailing_zeros()) == 0
        && form
            .terms
            .iter()
            .all(|(atom, _)| *atom == counter || !(changes(atom) || atom.has_load()))
}

impl Carried {
    fn has_array(&self, array: &ArrayRef) -> bool {
        match array {
            ArrayRef::Param(id) => self.arrays.contains(id),
            place => place.variable().is_some_and(|var| self.variables.contains(&var)),
        }
    }

    fn is_in(&self, expr: &Expr) -> bool {
        expr.any(&|part| match &part.kind {
            ExprKind::Load(element) => self.has_array(&element.array),
            _ => part.variable().is_some_and(|var| self.variables.contains(&var)),
        })
    }

    /// Whether the statement, apart from its blocks, must be done in order.
    fn is_ordered(&self, stmt: &Stmt) -> bool {
        stmt.exprs().into_iter().any(|expr| self.is_in(expr))
            || stmt.arrays().into_iter().any(|(array, _)| self.has_array(array))
            || stmt.target().is_some_and(|element| self.has_array(&element.array))
            || stmt
                .declares()
                .into_iter()
                .chain(stmt.assigns())
                .any(|var| self.variables.contains(&var))
    }

    /// Whether all of the statement goes to the ordered part. A branch may go to both.
    fn is_all_ordered(&self, stmt: &Stmt) -> bool {
        if stmt.is_loop() { stmt.holds(&|it| self.is_ordered(it)) } else { self.is_ordered(stmt) }
    }

    fn spread(&mut self, block: &Block) {
        for stmt in block {
            if !self.is_all_ordered(stmt) {
                stmt.blocks().into_iter().for_each(|inner| self.spread(inner));
                continue;
            }
            let stmt = std::slice::from_ref(stmt);
            for var in variables_changed(stmt).into_iter().chain(variables_declared(stmt)) {
                self.variables.extend((!self.variables.contains(&var)).then_some(var));
            }
            each_stmt(stmt, &mut |inner| {
                for (array, _) in inner.arrays().into_iter().filter(|(_, is_written)| *is_written) {
                    if let ArrayRef::Param(id) = array
                        && !self.arrays.contains(id)
                    {
                        self.arrays.push(*id);
                    }
                }
            });
        }
    }

    fn split(
        &self,
        function: &mut Function,
        block: &Block,
        terms: &mut Vec<VarId>,
    ) -> (Block, Block) {
        let (mut free, mut ordered, mut passed) = (Block::new(), Block::new(), Vec::new());
        for stmt in block {
            let may_change = |part: &Expr| match &part.kind {
                ExprKind::Load(element) => !function.is_read_only(&element.array),
                _ => part.variable().is_some_and(|var| function.variables[var].mutable),
            };
            passed.retain(|(value, _): &(Expr, Expr)| !value.any(&may_change));
            let mut extractor =
                Extractor { carried: self, function, free: &mut free, terms, passed: &mut passed };
            if self.is_all_ordered(stmt) {
                let mut stmt = stmt.clone();
                extractor.stmt(&mut stmt, true);
                ordered.push(stmt);
            } else if let Stmt::If(condition, then, otherwise) = stmt
                && stmt.holds(&|it| self.is_ordered(it))
            {
                let mut passed = condition.clone();
                extractor.expr(&mut passed, true);
                let [then, otherwise] =
                    [then, otherwise].map(|side| self.split(function, side, terms));
                free.push(Stmt::If(condition.clone(), then.0, otherwise.0));
                ordered.push(Stmt::If(passed, then.1, otherwise.1));
            } else {
                free.push(stmt.clone());
            }
        }
        (free, ordered)
    }
}

/// Makes terms of what one ordered statement needs from the free part.
struct Extractor<'a> {
    carried: &'a Carried,
    function: &'a mut Function,
    free: &'a mut Block,
    terms: &'a mut Vec<VarId>,
    /// The values that have been passed and still hold, each with its term.
    passed: &'a mut Vec<(Expr, Expr)>,
}

impl Extractor<'_> {
    /// `is_sure` says that it runs once whenever the whole ordered statement does.
    fn stmt(&mut self, stmt: &mut Stmt, is_sure: bool) {
        let is_sure = is_sure && !matches!(stmt, Stmt::While(..));
        // An array of the iteration's own is noted as a term too, so that `split` refuses the
        // iteration.
        for (array, _) in stmt.arrays() {
            self.terms.extend(array.variable().filter(|var| self.is_free_variable(*var)));
        }
        stmt.exprs_mut().into_iter().for_each(|expr| self.expr(expr, is_sure));
        stmt.blocks_mut().into_iter().flatten().for_each(|inner| self.stmt(inner, false));
    }

    fn is_free_variable(&self, var: VarId) -> bool {
        self.carried.own.contains(&var) && !self.carried.variables.contains(&var)
    }

    fn expr(&mut self, expr: &mut Expr, is_sure: bool) {
        if let Some((_, term)) = self.passed.iter().find(|it| it.0 == *expr) {
            return *expr = term.clone();
        }
        let is_free_variable =
            |part: &Expr| part.variable().is_some_and(|var| self.is_free_variable(var));
        let is_wanted =
            !self.carried.is_in(expr) && (expr.has_load() || expr.any(&is_free_variable));
        if is_wanted && (is_sure || matches!(expr.kind, ExprKind::Var(_))) {
            let term = self.function.declare(self.free, "term", expr.clone());
            self.terms.extend(term.variable());
            return self.passed.push((std::mem::replace(expr, term.clone()), term));
        }
        self.terms.extend(expr.variable().filter(|_| is_free_variable(expr)));
        let sure = if is_sure { expr.strict_operands() } else { 0 };
        expr.operands_mut()
            .iter_mut()
            .enumerate()
            .for_each(|(at, operand)| self.expr(operand, at < sure));
    }
}
