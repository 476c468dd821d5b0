//! Checks what every pass may assume of a program and must leave true.

use super::*;
use crate::operations::Kind;

type Outcome = Result<(), String>;

fn require(holds: bool, otherwise: &str) -> Outcome {
    if holds { Ok(()) } else { Err(otherwise.to_owned()) }
}

impl Program {
    /// Checks scopes, types, calls and loops.
    ///
    /// # Errors
    /// The first mistake, with the statement that has it.
    pub fn validate(&self) -> Outcome {
        let live = self.reached().into_iter().enumerate().filter(|(_, is_live)| *is_live);
        live.into_iter().try_for_each(|(number, _)| self.validate_function(number))
    }

    /// The same for one function, with its setup.
    pub(crate) fn validate_function(&self, number: usize) -> Outcome {
        let function = &self.functions[number];
        let check = |block: &Block, not_yet: &[VarId]| {
            let scope = function.value_params().filter(|var| !not_yet.contains(var)).collect();
            Validator { program: self, function, number, scope, in_lanes: Vec::new(), loops: 0 }
                .block(block)
        };
        (function.setup.iter().try_for_each(|setup| check(&setup.body, &setup.exports)))
            .and_then(|()| check(&function.body, &[]))
    }
}

struct Validator<'a> {
    program: &'a Program,
    function: &'a Function,
    number: usize,
    /// The variables that have been declared.
    scope: Vec<VarId>,
    in_lanes: Vec<VarId>,
    loops: usize,
}

impl Validator<'_> {
    fn block(&mut self, block: &Block) -> Outcome {
        let outer = self.scope.len();
        for stmt in block {
            self.stmt(stmt).map_err(|error| self.located(error, stmt))?;
            let (before, loops) = (self.scope.len(), self.loops);
            if let Stmt::For(steps, _) = stmt {
                self.scope.push(steps.var);
            }
            self.loops += usize::from(stmt.is_loop());
            stmt.blocks().into_iter().try_for_each(|inner| self.block(inner))?;
            self.scope.truncate(before);
            // What a region declares lives on in its lane, and a later region may declare it again.
            if let Stmt::Lanes(region) = stmt {
                self.in_lanes.extend(region.iter().filter_map(Stmt::declares));
            }
            self.loops = loops;
            self.scope.extend(stmt.declares());
        }
        self.scope.truncate(outer);
        Ok(())
    }

    /// Adds to a mistake its function or the line of a kernel's call, and in tests the statement.
    fn located(&self, mut mistake: String, stmt: &Stmt) -> String {
        if let Stmt::Call(Call { line: CallLine(Some(at)), .. }) = stmt
            && let Some(SourceLine { file, line }) = self.function.call_lines.get(*at)
        {
            mistake = format!("{file}:{line}: {mistake}");
        } else {
            mistake = format!("in `{}`, {mistake}", self.function.name);
        }
        #[cfg(any(test, feature = "validate"))]
        {
            let printer = super::print::Printer { program: self.program, function: self.function };
            mistake += &format!(", in `{}`", printer.head(stmt));
        }
        mistake
    }

    fn variable(&self, var: VarId) -> Result<Ty, String> {
        require(
            self.scope.contains(&var) || self.in_lanes.contains(&var),
            "a variable is not in scope",
        )?;
        Ok(self.function.variables[var].ty)
    }

    fn has_type(&self, expr: &Expr, ty: Ty) -> Outcome {
        if expr.ty == ty { Ok(()) } else { self.agree(&self.program.type_of(expr.ty), ty) }
    }

    fn agree(&self, found: &Type, wanted: Ty) -> Outcome {
        let wanted = self.program.type_of(wanted);
        if *found == wanted {
            return Ok(());
        }
        Err(format!("a `{}` is used as a `{}`", found.text(), wanted.text()))
    }

    fn stmt(&self, stmt: &Stmt) -> Outcome {
        stmt.exprs().into_iter().try_for_each(|expr| self.expr(expr))?;
        stmt.target().map_or(Ok(()), |element| self.element(element))?;
        let sites = stmt.sites();
        require(sites.iter().all(|site| *site < self.program.sites.len()), "a site is unknown")?;
        require(
            stmt.declares().is_none_or(|var| !self.scope.contains(&var)),
            "a variable is declared twice",
        )?;
        let is_mutable = |var: &VarId| self.function.variables[*var].mutable;
        require(stmt.assigns().iter().all(is_mutable), "an immutable variable is changed")?;
        let type_of = |var: &VarId| self.function.variables[*var].ty;
        match stmt {
            Stmt::Let(var, Some(value)) => self.has_type(value, type_of(var)),
            Stmt::Assign(place, value) => self.place(place).and(self.has_type(value, place.ty)),
            Stmt::Store(element, value) | Stmt::Bin(element, value, _) => {
                require(
                    !self.function.is_read_only(&element.array),
                    "a read-only array is written",
                )?;
                self.has_type(value, element.ty)
            }
            Stmt::Accumulate(array, value, _) => {
                self.has_type(value, self.function.arrays[*array].element)
            }
            Stmt::Atomic(atomic) => {
                atomic.operands.iter().try_for_each(|it| self.has_type(it, atomic.element.ty))
            }
            Stmt::Call(call) => self.call(call),
            Stmt::Collective(Collective { result: Some(var), operands, .. }) => {
                self.has_type(&operands[0], type_of(var))
            }
            Stmt::If(condition, ..) | Stmt::While(condition, _) => {
                self.has_type(condition, Ty::BOOL)
            }
            Stmt::For(steps, _) => {
                require(
                    type_of(&steps.var).scalar().is_some_and(ScalarType::is_int),
                    "a counter is no integer",
                )?;
                require(
                    stmt.exprs().iter().all(|bound| !bound.can_fault()),
                    "a bound has a check",
                )?;
                self.has_type(&steps.start, type_of(&steps.var))
                    .and(self.has_type(&steps.end, steps.start.ty))
            }
            Stmt::Break => require(self.loops > 0, "there is no loop to leave"),
            Stmt::Return(Some(value)) => {
                require(self.function.result == Some(value.ty), "the result has another type")
            }
            _ => Ok(()),
        }
    }

    fn call(&self, call: &Call) -> Outcome {
        require(call.callee < self.number, "a callee does not come first")?;
        let callee = &self.program.functions[call.callee];
        require(
            call.arguments.len() == callee.params.len() + callee.ids().len(),
            "the arguments do not match the parameters",
        )?;
        callee.params.iter().zip(&call.arguments).try_for_each(|pair| match pair {
            (Param::Value(var), Argument::Value(value)) => {
                self.has_type(value, callee.variables[*var].ty)
            }
            (Param::Array(id), Argument::Array { array, .. }) => {
                self.agree(&self.element_type(array)?, callee.arrays[*id].element)
            }
            _ => Err("an array is passed for a value, or a value for an array".to_owned()),
        })?;
        require(
            call.result.map(|var| self.function.variables[var].ty) == callee.result,
            "the result has another type",
        )
    }

    fn field(&self, whole: Ty, position: usize, ty: Ty) -> Outcome {
        let whole = self.program.type_of(whole);
        require(
            whole.fields().get(position) == Some(&self.program.type_of(ty)),
            "there is no such field",
        )
    }

    fn place(&self, place: &Place) -> Outcome {
        let (mut ty, has_copies) = match place.root {
            Root::Var(var) => (self.variable(var)?, false),
            Root::Lane(var, lane) => (self.variable(lane).and(self.variable(var))?, true),
            Root::Const(id) => (self.program.constants[id].ty, false),
        };
        let copies = place.root.variable().and_then(|var| self.function.variables[var].copies);
        require(has_copies == copies.is_some(), "a variable's lanes are misused")?;
        for &(position, field) in &place.fields {
            self.field(std::mem::replace(&mut ty, field), position, field)?;
        }
        require(ty == place.ty, "a place has another type")
    }

    fn element_type(&self, array: &ArrayRef) -> Result<Type, String> {
        match array {
            ArrayRef::Param(id) => Ok(self.program.type_of(self.function.arrays[*id].element)),
            ArrayRef::Place(place) => {
                self.place(place).map(|()| self.program.type_of(place.ty).element().clone())
            }
        }
    }

    fn element(&self, element: &Element) -> Outcome {
        let is_narrow = element.site.is_none() && element.index.ty == Ty::U32;
        require(is_narrow || element.index.ty == Ty::USIZE, "an index has the wrong type")?;
        for (&(_, whole), (at, ty)) in element.fields.iter().zip(element.steps()) {
            self.field(whole, at, ty)?;
        }
        let whole = self.element_type(&element.array)?;
        let is_part =
            element.site.is_none() && element.whole().scalar().is_some_and(|it| whole.holds(it));
        require(
            is_part || whole == self.program.type_of(element.whole()),
            "an element has another type",
        )
    }

    fn op(&self, op: &Op, result: Ty) -> Outcome {
        let definition = op.primitive.definition();
        require(op.overload.is_none(), "an operation may still be a call")?;
        require(
            definition.params.len() == op.operands.len(),
            "an operation has the wrong number of operands",
        )?;
        let Some(on) = op.on.scalar() else {
            require(
                op.primitive.is_comparison() || op.primitive.is_choice(),
                "only comparisons take arrays and tuples",
            )?;
            return op.operands.iter().try_for_each(|operand| self.has_type(operand, op.on));
        };
        require(op.primitive.family() & on.family() != 0, "the type lacks the operation")?;
        let kinds = definition.params.iter().chain([&definition.result]);
        let types = op.operands.iter().map(|operand| operand.ty).chain([result]);
        let suits = |(kind, ty): (&Kind, Ty)| match kind {
            Kind::Count => ty.scalar().is_some_and(ScalarType::is_int),
            _ => kind.of(on) == self.program.type_of(ty),
        };
        require(kinds.zip(types).all(suits), "an operation's types do not match its signature")
    }

    fn expr(&self, expr: &Expr) -> Outcome {
        expr.operands().iter().try_for_each(|operand| self.expr(operand))?;
        let (ty, operands) = (self.program.type_of(expr.ty), expr.operands());
        let scalar = expr.ty.scalar();
        require(scalar == ty.scalar(), "a scalar is named by a slot")?;
        match &expr.kind {
            ExprKind::Int(_) => {
                require(scalar.is_some_and(|it| !it.is_float()), "an integer has another type")
            }
            ExprKind::Float(..) => {
                require(scalar.is_some_and(ScalarType::is_float), "a float has another type")
            }
            ExprKind::Const(id) => self.has_type(expr, self.program.constants[*id].ty),
            ExprKind::Var(var) => self.place(&Place::variable(*var, expr.ty)),
            ExprKind::InLane(var, _) | ExprKind::AllLanes(var, _) => {
                self.has_type(expr, self.variable(*var)?)
            }
            ExprKind::Id(..) | ExprKind::Len(_) => self.has_type(expr, Ty::USIZE),
            ExprKind::Load(element) => self.element(element).and(self.has_type(expr, element.ty)),
            ExprKind::Op(op) => self.op(op, expr.ty),
            ExprKind::Cast(from) => {
                require(scalar.and(from.ty.scalar()).is_some(), "only scalars can be cast")
            }
            ExprKind::ShortCircuit(..) => {
                operands.iter().try_for_each(|it| self.has_type(it, Ty::BOOL))
            }
            ExprKind::Select(parts) => (self.has_type(&parts[0], Ty::BOOL))
                .and(parts[1..].iter().try_for_each(|it| self.has_type(it, expr.ty))),
            ExprKind::Tuple(_) => {
                let fields = operands.iter().map(|field| self.program.type_of(field.ty));
                require(ty.fields() == Vec::from_iter(fields), "a tuple has other fields")
            }
            ExprKind::Field(whole, position) => self.field(whole.ty, *position, expr.ty),
            ExprKind::Array(_) | ExprKind::Repeat(_) => match ty {
                Type::Array(element, _) => require(
                    operands.iter().all(|it| self.program.type_of(it.ty) == *element),
                    "an array has other elements",
                ),
                _ => Err("an array has another type".to_owned()),
            },
            ExprKind::Record(..) => Err("a struct or variant lacks one of these fields".to_owned()),
            ExprKind::Zero | ExprKind::Device(_) => Ok(()),
        }
    }
}
