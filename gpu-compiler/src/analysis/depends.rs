//! Finds what each integer is computed from, and so which checks a launch may be able to prove.
//!
//! A fast CPU body leaves those checks out, and runs only when the launch has proved them all. So
//! a wrong guess here costs speed and never safety.

use crate::ir::*;
use crate::operations::Primitive;
use crate::sorted::Set;

impl Primitive {
    /// Whether the prover can bound its result.
    pub(crate) fn is_bounded(self) -> bool {
        use Primitive::*;
        self.is_comparison()
            || matches!(
                self,
                add | sub
                    | mul
                    | div
                    | rem
                    | neg
                    | abs
                    | not
                    | and
                    | or
                    | xor
                    | shl
                    | shr
                    | min
                    | max
                    | clamp
                    | offset
                    | guard
                    | div_euclid
                    | rem_euclid
                    | div_ceil
                    | saturating_add
                    | saturating_sub
                    | abs_diff
                    | unsigned_abs
                    | wrapping_shl
                    | wrapping_shr
            )
    }

    /// For a predicate that the prover has a rule for: it must know the operands from this one on.
    fn first_needed_operand(self) -> Option<usize> {
        use Primitive::*;
        match self {
            add_overflows | sub_overflows | mul_overflows | neg_overflows | ge | gt | ne => Some(0),
            shift_overflows | divides_by_zero | div_overflows | bounds_cross => Some(1),
            _ => None,
        }
    }
}

/// What each variable of one function depends on.
pub struct Dependencies<'a> {
    variables: Vec<Depends>,
    /// A unit's types are not known, so there this is a guess.
    is_float: &'a dyn Fn(Ty) -> bool,
    /// What the fields behind each of a helper's shared references depend on.
    borrowed: Vec<(ArrayId, Depends)>,
}

impl<'a> Dependencies<'a> {
    /// Follows the values through `body`, which is a version of the function's.
    pub fn of(function: &Function, body: &Block, is_float: &'a dyn Fn(Ty) -> bool) -> Self {
        let variables = vec![Depends::NOTHING; function.variables.len()];
        let mut found = Self { variables, is_float, borrowed: Vec::new() };
        for (position, param) in
            function.params.iter().enumerate().filter(|_| function.result.is_some())
        {
            match *param {
                Param::Value(var) => found.variables[var] = Depends::param(position),
                Param::Array(id) if function.arrays[id].role == Role::Read => {
                    found.borrowed.push((id, Depends::param(position)))
                }
                Param::Array(_) => {}
            }
        }
        found.add_accumulators(body, &Set::new(), None);
        found.settled(body, |_| {})
    }

    /// Spreads what is known, and what `add` finds, until nothing changes.
    fn settled(mut self, body: &Block, add: impl Fn(&mut Self)) -> Self {
        loop {
            let before = self.variables.clone();
            add(&mut self);
            each_stmt(body, &mut |stmt| self.spread(stmt));
            if self.variables == before {
                return self;
            }
        }
    }

    /// What an expression depends on.
    pub fn of_expr(&self, expr: &Expr) -> Depends {
        let own = match &expr.kind {
            _ if (self.is_float)(expr.ty) => Depends::DATA,
            ExprKind::Var(var) => self.variables.get(*var).copied().unwrap_or(Depends::DATA),
            ExprKind::Op(op) if !op.primitive.is_bounded() => Depends::DATA,
            ExprKind::Load(Element { array: ArrayRef::Param(id), fields, .. })
                if !fields.is_empty() =>
            {
                self.borrowed.iter().find(|it| it.0 == *id).map_or(Depends::DATA, |it| it.1)
            }
            ExprKind::Load(_) | ExprKind::Array(_) | ExprKind::Repeat(_) => Depends::DATA,
            _ => Depends::NOTHING,
        };
        own | self.of_all(expr.operands())
    }

    /// What an array argument depends on. A borrowed variable need not be data, since a proof
    /// follows it once the helper is inlined.
    fn of_fields(&self, array: &ArrayRef) -> Depends {
        let known = match array {
            ArrayRef::Param(id) => self.borrowed.iter().find(|it| it.0 == *id).map(|it| it.1),
            ArrayRef::Place(place) => {
                place.root.variable().and_then(|var| self.variables.get(var).copied())
            }
        };
        known.unwrap_or(Depends::DATA)
    }

    fn of_all<'e>(&self, exprs: impl IntoIterator<Item = &'e Expr>) -> Depends {
        exprs.into_iter().fold(Depends::NOTHING, |all, expr| all | self.of_expr(expr))
    }

    /// A variable that grows from iteration to iteration has no bound, unless a loop's condition
    /// gives it one. `inner` holds the variables declared in the innermost loop, if there is one.
    fn add_accumulators(&mut self, block: &Block, tested: &Set<VarId>, inner: Option<&Set<VarId>>) {
        for stmt in block {
            if let (Stmt::Assign(place, value), Some(inner)) = (stmt, inner)
                && let Root::Var(var) = place.root
                && !inner.contains(&var)
                && !tested.contains(&var)
                && value.reads_any(&[var])
            {
                self.variables[var] = Depends::DATA;
            }
            let mut tested = tested.clone();
            if let Stmt::While(condition, _) = stmt {
                condition.each(&mut |part| tested.extend(part.variable()));
            }
            for nested in stmt.blocks() {
                let declared = stmt.is_loop().then(|| variables_declared(nested));
                self.add_accumulators(nested, &tested, declared.as_ref().or(inner));
            }
        }
    }

    /// A variable that outlasts an iteration depends on the loop's conditions around its changes, as
    /// the bounds of a binary search do. `inner` has those for the innermost loop, and its variables.
    fn add_conditions(&mut self, block: &Block, inner: Option<(Depends, &Set<VarId>)>) {
        for stmt in block {
            if let Some((conditions, declared)) = inner {
                for var in stmt.assigns().into_iter().filter(|var| !declared.contains(var)) {
                    self.variables[var] = self.variables[var] | conditions;
                }
            }
            let own = match stmt {
                Stmt::If(condition, ..) | Stmt::While(condition, _) => self.of_expr(condition),
                _ => Depends::NOTHING,
            };
            for nested in stmt.blocks() {
                let declared = stmt.is_loop().then(|| variables_declared(nested));
                let same_loop = inner.map(|(conditions, declared)| (conditions | own, declared));
                self.add_conditions(nested, declared.as_ref().map(|it| (own, it)).or(same_loop));
            }
        }
    }

    fn spread(&mut self, stmt: &Stmt) {
        let (counter, reads_arrays) = match stmt {
            Stmt::For(steps, _) => (Some(steps.var), false),
            // A loan of a parameter is only its window.
            Stmt::Call(Call { kind: CallKind::Loan, .. }) => {
                (None, stmt.arrays().iter().any(|it| it.0.variable().is_some()))
            }
            Stmt::Call(_) => (None, !stmt.arrays().is_empty()),
            _ => (None, matches!(stmt, Stmt::Atomic(_) | Stmt::Collective(_))),
        };
        let depends = if reads_arrays { Depends::DATA } else { self.of_all(stmt.exprs()) };
        for var in stmt.declares().into_iter().chain(stmt.assigns()).chain(counter) {
            self.variables[var] = self.variables[var] | depends;
        }
    }
}

/// Notes in the function's sites and calls what they depend on. Of a type that `may_be_loan`, each
/// value has its own length.
pub fn mark_dependencies(
    function: &mut Function,
    sites: &mut [Site],
    is_float: &dyn Fn(Ty) -> bool,
    may_be_loan: &dyn Fn(Ty) -> bool,
) {
    let body = &function.body;
    let found = Dependencies::of(function, body, is_float)
        .settled(body, |it| it.add_conditions(body, None));
    rewrite_stmts(&mut function.body, &mut |mut stmt, block| {
        let mut elements = Vec::from_iter(stmt.target());
        stmt.each_expr(&mut |expr| match &expr.kind {
            ExprKind::Load(element) => elements.push(element),
            ExprKind::Op(op) => {
                for &site in &op.sites {
                    let first = sites[site].predicate.and_then(Primitive::first_needed_operand);
                    sites[site].depends =
                        first.map_or(Depends::DATA, |it| found.of_all(&op.operands[it..]));
                }
            }
            _ => {}
        });
        for Element { site, index, array, overload, .. } in elements {
            let len = match array {
                ArrayRef::Place(Place { root: Root::Var(var), ty, .. })
                    if may_be_loan(*ty) || overload.is_some() =>
                {
                    found.variables[*var]
                }
                _ => Depends::NOTHING,
            };
            site.iter().for_each(|site| sites[*site].depends = found.of_expr(index) | len);
        }
        if let Stmt::Call(call) = &mut stmt {
            let depends = call.arguments.iter().map(|argument| match argument {
                Argument::Value(value) => found.of_expr(value),
                Argument::Array { array, .. } => found.of_fields(array),
            });
            call.depends = depends.collect();
        }
        block.push(stmt);
    });
}
