//! Checks a program's types and calls.
#![cfg(feature = "link")]

use super::{Outcome, check, require};
use crate::ir::*;
use crate::operations::Kind;
use crate::{ScalarType, Type};

impl Program {
    /// Checks the types, and all that [`Function::validate`] does, in the functions that can run.
    ///
    /// # Errors
    /// The first mistake.
    pub fn validate(&self, stage: Stage) -> Outcome {
        let mut live = self.reached().into_iter().enumerate().filter(|(_, is_live)| *is_live);
        live.try_for_each(|(number, _)| self.validate_function(number, stage))
    }

    /// The same for one function.
    pub(crate) fn validate_function(&self, number: usize, stage: Stage) -> Outcome {
        let function = &self.functions[number];
        check(self, function, stage, &|stmt| Types { program: self, function, number }.stmt(stmt))
    }
}

struct Types<'a> {
    program: &'a Program,
    function: &'a Function,
    number: usize,
}

impl Types<'_> {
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
        let type_of = |var: &VarId| self.function.variables[*var].ty;
        match stmt {
            Stmt::Let(var, Some(value)) => self.has_type(value, type_of(var)),
            Stmt::Assign(place, value) => self.place(place).and(self.has_type(value, place.ty)),
            Stmt::Store(element, value) | Stmt::Bin(element, value, _) => {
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
                self.has_type(&steps.start, type_of(&steps.var))
                    .and(self.has_type(&steps.end, steps.start.ty))
            }
            Stmt::Return(Some(value)) => {
                require(self.function.result == Some(value.ty), "the result has another type")
            }
            _ => Ok(()),
        }
    }

    fn call(&self, call: &Call) -> Outcome {
        require(call.callee < self.number, "a callee does not come first")?;
        let callee = &self.program.functions[call.callee];
        callee.params.iter().zip(&call.arguments).try_for_each(|pair| match pair {
            (Param::Value(var), Argument::Value(value)) => {
                self.has_type(value, callee.variables[*var].ty)
            }
            (Param::Array(id), Argument::Array { array, .. }) => {
                self.agree(&self.element_type(array)?, callee.arrays[*id].element)
            }
            _ => Err(super::LENT_OTHERWISE.to_owned()),
        })?;
        require(
            call.arguments.len() == callee.params.len() + callee.ids().len(),
            "the arguments do not match the parameters",
        )?;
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
            Root::Var(var) => (self.function.variables[var].ty, false),
            Root::Lane(var, _) => (self.function.variables[var].ty, true),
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
        let holds = |ty| whole.holds(ty) || ty == ScalarType::U8 && whole.holds(ScalarType::Bool);
        let is_part = element.site.is_none() && element.whole().scalar().is_some_and(holds);
        require(
            is_part || whole == self.program.type_of(element.whole()),
            "an element has another type",
        )
    }

    fn op(&self, op: &Op, result: Ty) -> Outcome {
        let definition = op.primitive.definition();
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
        require(scalar == ty.scalar(), "a scalar is named as an aggregate")?;
        match &expr.kind {
            ExprKind::Int(_) => require(expr.ty.is_int_or_bool(), "an integer has another type"),
            ExprKind::Float(..) => {
                require(scalar.is_some_and(ScalarType::is_float), "a float has another type")
            }
            ExprKind::Const(id) => self.has_type(expr, self.program.constants[*id].ty),
            ExprKind::Var(var) => self.place(&Place::variable(*var, expr.ty)),
            ExprKind::InLane(var, _) | ExprKind::AllLanes(var, _) => {
                self.has_type(expr, self.function.variables[*var].ty)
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
