//! The IR as text, for people.
//!
//! `x.3` is variable 3, and `?2` after an operation or an index is the check of site 2.

use super::*;
use std::fmt::{self, Write};

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.live_functions()
            .try_for_each(|function| Printer { program: self, function }.function(f))
    }
}

/// A unit's function, whose types, constants and helpers have only their numbers.
impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Printer { program: &Program::default(), function: self }.function(f)
    }
}

pub(super) struct Printer<'a> {
    pub program: &'a Program,
    pub function: &'a Function,
}

fn listed(parts: impl IntoIterator<Item = String>) -> String {
    Vec::from_iter(parts).join(", ")
}

fn checks(sites: &[SiteId]) -> String {
    sites.iter().map(|site| format!("?{site}")).collect()
}

impl Printer<'_> {
    fn function(&self, out: &mut impl Write) -> fmt::Result {
        let Function { name, params, result, setup, body, arrays, .. } = self.function;
        let params = params.iter().map(|param| match *param {
            Param::Value(var) => self.declared(var),
            Param::Array(id) => {
                let Array { name, element, role } = &arrays[id];
                match role {
                    Role::Local(whole) => format!("{name}: Local {}", self.ty(*whole)),
                    _ => format!("{name}: {role:?} [{}]", self.ty(*element)),
                }
            }
        });
        let result = result.map(|ty| format!(" -> {}", self.ty(ty))).unwrap_or_default();
        writeln!(out, "fn {name}({}){result}", listed(params))?;
        if let Some(setup) = setup {
            writeln!(out, "    setup")?;
            self.block(&setup.body, 2, out)?;
        }
        self.block(body, 1, out)
    }

    fn ty(&self, ty: Ty) -> String {
        match ty {
            Ty::Scalar(_) => self.program.type_of(ty).to_string(),
            Ty::Slot(slot) => format!("slot{slot}"),
            Ty::Aggregate(at) => {
                self.program.types.get(at).map_or(format!("type{at}"), Type::to_string)
            }
        }
    }

    fn constant(&self, id: usize) -> String {
        self.program.constants.get(id).map_or(format!("constant{id}"), |it| it.name.clone())
    }

    fn callee(&self, number: usize) -> String {
        self.program.functions.get(number).map_or(format!("helper{number}"), |it| it.name.clone())
    }

    fn variable(&self, var: VarId) -> String {
        format!("{}.{var}", self.function.variables[var].name.as_deref().unwrap_or("t"))
    }

    fn declared(&self, var: VarId) -> String {
        let Variable { ty, mutable, copies, .. } = self.function.variables[var];
        let copies = copies.map(|count| format!(" in {count} lanes")).unwrap_or_default();
        format!(
            "{}{}: {}{copies}",
            if mutable { "mut " } else { "" },
            self.variable(var),
            self.ty(ty)
        )
    }

    fn place(&self, place: &Place) -> String {
        let root = match place.root {
            Root::Var(var) => self.variable(var),
            Root::Lane(var, lane) => format!("{}@{}", self.variable(var), self.variable(lane)),
            Root::Const(id) => self.constant(id),
        };
        place.fields.iter().fold(root, |whole, (position, _)| format!("({whole}).{position}"))
    }

    fn array(&self, array: &ArrayRef) -> String {
        match array {
            ArrayRef::Param(id) => self.function.arrays[*id].name.clone(),
            ArrayRef::Place(place) => self.place(place),
        }
    }

    fn element(&self, element: &Element) -> String {
        let fields: String = element.fields.iter().map(|(at, _)| format!(".{at}")).collect();
        format!(
            "{}[{}]{}{fields}",
            self.array(&element.array),
            self.expr(&element.index),
            checks(element.site.as_slice())
        )
    }

    fn expr(&self, expr: &Expr) -> String {
        let operands = || listed(expr.operands().iter().map(|it| self.expr(it)));
        match &expr.kind {
            ExprKind::Int(value) if expr.ty == Ty::BOOL => (*value != 0).to_string(),
            ExprKind::Int(value) => value.to_string(),
            ExprKind::Float(single, _) if expr.ty == Ty::Scalar(ScalarType::F32) => {
                format!("{:?}", f32::from_bits(*single))
            }
            ExprKind::Float(_, double) => format!("{:?}", f64::from_bits(*double)),
            ExprKind::Zero => "zero".to_owned(),
            ExprKind::Const(id) => self.constant(*id),
            ExprKind::Var(var) => self.variable(*var),
            ExprKind::Id(id, dimension) => format!("{}({dimension})", id.name()),
            ExprKind::Len(array) => format!("len({})", self.array(array)),
            ExprKind::Load(element) => self.element(element),
            ExprKind::Op(op) => {
                format!("{}({}){}", op.primitive.name(), operands(), checks(&op.sites))
            }
            ExprKind::Cast(_) => format!("{}({})", self.ty(expr.ty), operands()),
            ExprKind::ShortCircuit(true, _) => format!("all({})", operands()),
            ExprKind::ShortCircuit(false, _) => format!("any({})", operands()),
            ExprKind::Select(_) => format!("select({})", operands()),
            ExprKind::Record(..) => format!("record({})", operands()),
            ExprKind::Tuple(_) => format!("({})", operands()),
            ExprKind::Field(_, position) => format!("({}).{position}", operands()),
            ExprKind::Array(_) => format!("[{}]", operands()),
            ExprKind::Repeat(_) if matches!(expr.ty, Ty::Slot(_)) => format!("[{}; _]", operands()),
            ExprKind::Repeat(_) => format!("[{}; {}]", operands(), self.program.array_len(expr.ty)),
            ExprKind::AllLanes(var, value) => {
                format!("all_lanes({} == {value})", self.variable(*var))
            }
            ExprKind::InLane(var, _) => format!("{}@{}", self.variable(*var), operands()),
            ExprKind::Device(DeviceValue::Thread(id, dimension)) => {
                format!("thread.{}({dimension})", id.name())
            }
            ExprKind::Device(DeviceValue::Header(field, dimension)) => {
                format!("header.{field:?}({dimension})")
            }
            ExprKind::Device(flag) => format!("{flag:?}"),
        }
    }

    fn steps(&self, steps: &Steps) -> String {
        let dots = if steps.inclusive { "..=" } else { ".." };
        let mut words = vec![format!("{}{dots}{}", self.expr(&steps.start), self.expr(&steps.end))];
        words.extend(steps.step.as_ref().map(|step| format!("step {}", self.expr(step))));
        words.extend((steps.order != Order::Up).then(|| format!("{:?}", steps.order)));
        words.extend(steps.stops_at_fault.then(|| "until a fault".to_owned()));
        words
            .extend((steps.unroll != Unroll::Free).then(|| format!("unrolled {:?}", steps.unroll)));
        listed(words)
    }

    /// A statement without its blocks.
    pub fn head(&self, stmt: &Stmt) -> String {
        let values = || listed(stmt.exprs().into_iter().map(|it| self.expr(it)));
        match stmt {
            Stmt::Comment(text) => format!("// {text}"),
            Stmt::Let(var, None) => format!("let {}", self.declared(*var)),
            Stmt::Let(var, Some(_)) => format!("let {} = {}", self.declared(*var), values()),
            Stmt::Assign(place, _) => format!("{} = {}", self.place(place), values()),
            Stmt::Store(element, value) => {
                format!("{} = {}", self.element(element), self.expr(value))
            }
            Stmt::Accumulate(array, _, _) => {
                format!("reduce {} with {}", self.function.arrays[*array].name, values())
            }
            Stmt::Bin(element, value, _) => {
                format!("reduce {} with {}", self.element(element), self.expr(value))
            }
            Stmt::Atomic(Atomic { result, method, element, operands, relaxed }) => format!(
                "let {} = atomic {method:?}({}){}",
                self.declared(*result),
                listed(
                    [self.element(element)]
                        .into_iter()
                        .chain(operands.iter().map(|it| self.expr(it)))
                ),
                if *relaxed { "" } else { " with fences" }
            ),
            Stmt::Call(call) => {
                let arguments = call.arguments.iter().map(|argument| match argument {
                    Argument::Value(value) => self.expr(value),
                    Argument::Array { array, .. } => self.array(array),
                });
                let result = call.result.map(|var| format!("let {} = ", self.declared(var)));
                format!(
                    "{}call {}({})",
                    result.unwrap_or_default(),
                    self.callee(call.callee),
                    listed(arguments)
                )
            }
            Stmt::If(..) => format!("if {}", values()),
            Stmt::While(..) => format!("while {}", values()),
            Stmt::For(steps, _) => {
                format!("for {} in {}", self.declared(steps.var), self.steps(steps))
            }
            Stmt::Break => "break".to_owned(),
            Stmt::Return(_) => format!("return {}", values()),
            Stmt::Fail(site, _) => format!("fail({})?{site}", values()),
            Stmt::Barrier(Barrier::Written(_)) => "barrier".to_owned(),
            Stmt::Barrier(Barrier::Local) => "local barrier".to_owned(),
            Stmt::Collective(Collective { result, operation, .. }) => {
                let result = result.map(|var| format!("let {} = ", self.declared(var)));
                format!("{}group {operation:?}({})", result.unwrap_or_default(), values())
            }
            Stmt::Extent(dimension, steps) => {
                format!("extent {dimension} is {}", self.steps(steps))
            }
            Stmt::Lanes(_) => "in each lane".to_owned(),
            Stmt::Copy(step, _) => format!("copy.{step:?}({})", values()),
            Stmt::Fault(step, _) => format!("fault.{step:?}({})", values()),
        }
    }

    fn block(&self, block: &Block, depth: usize, out: &mut impl Write) -> fmt::Result {
        let indent = "    ".repeat(depth);
        for stmt in block.iter().filter(|stmt| !matches!(stmt, Stmt::Comment(_))) {
            writeln!(out, "{indent}{}", self.head(stmt).trim_end())?;
            for (position, inner) in stmt.blocks().into_iter().enumerate() {
                if position == 1 && !inner.is_empty() {
                    writeln!(out, "{indent}else")?;
                }
                self.block(inner, depth + 1, out)?;
            }
        }
        Ok(())
    }
}
