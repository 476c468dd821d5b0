//! Prints a function that has been lowered to C's forms.

use super::{AccessKind, ArrayPiece, Parameter, Piece, Space, Template, Text, text};
use crate::ir::*;
use std::collections::HashMap;

/// A name with only the characters that C allows.
pub fn ascii(name: &str) -> String {
    name.chars().map(|it| if it.is_ascii_alphanumeric() { it } else { '_' }).collect()
}

impl Template {
    /// Prints a function. A kernel takes the ids that it asks for as its last parameters.
    pub(crate) fn of(function: &Function) -> Self {
        Self::naming(function, Vec::new(), Vec::new())
    }

    /// The same, where some variables and arrays stand for other C.
    pub(crate) fn naming(
        function: &Function,
        variables: Vec<(VarId, String)>,
        arrays: Vec<(ArrayId, String)>,
    ) -> Self {
        let mut printer = Printer::new(function);
        variables.into_iter().for_each(|(var, text)| printer.variables[var] = text);
        arrays.into_iter().for_each(|(id, text)| printer.arrays[id] = text);
        let parameters = function.params.iter().map(|param| match *param {
            Param::Value(var) => {
                Parameter::Value(printer.variables[var].clone(), function.variables[var].ty)
            }
            Param::Array(id) => {
                let (name, Array { element, role, .. }) =
                    (printer.arrays[id].clone(), &function.arrays[id]);
                Parameter::Array { name, element: *element, is_read_only: *role == Role::Read }
            }
        });
        let ids =
            function.ids().into_iter().map(|(id, it)| Parameter::Value(id_name(id, it), Ty::USIZE));
        let parameters = parameters.chain(ids).collect();
        printer.block(&function.body);
        Self { parameters, result: function.result, body: printer.text }
    }
}

fn id_name(id: Id, dimension: usize) -> String {
    format!("{}{dimension}", id.name())
}

fn listed(parts: impl IntoIterator<Item = Text>) -> Text {
    let mut all = Text::default();
    for (position, part) in parts.into_iter().enumerate() {
        all.push(text![if position == 0 { "" } else { ", " }, Piece::Bare(part)]);
    }
    all
}

struct Printer<'a> {
    function: &'a Function,
    /// No driver reserves these: `x` becomes `v_x`, a second `x` `v2_x`, and a temporary `t7`.
    variables: Vec<String>,
    arrays: Vec<String>,
    text: Text,
    depth: usize,
    /// How many loops the next line is in.
    loops: usize,
}

impl<'a> Printer<'a> {
    fn new(function: &'a Function) -> Self {
        let mut seen: HashMap<String, usize> = HashMap::new();
        let mut unique = |name: &str| {
            let name = ascii(name);
            match seen.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1) {
                1 => format!("v_{name}"),
                count => format!("v{count}_{name}"),
            }
        };
        let arrays = function.arrays.iter().map(|array| unique(&array.name)).collect();
        let variables = function.variables.iter().enumerate();
        let variables = variables
            .map(|(id, it)| it.name.as_deref().map_or_else(|| format!("t{id}"), &mut unique));
        Self {
            function,
            variables: variables.collect(),
            arrays,
            text: Text::default(),
            depth: 0,
            loops: 0,
        }
    }

    fn place(&self, place: &Place) -> Text {
        let root = match place.root {
            Root::Var(var) => self.variables[var].as_str().into(),
            Root::Lane(var, lane) => {
                format!("{}[{}]", self.variables[var], self.variables[lane]).into()
            }
            Root::Const(id) => Piece::Const(id).into(),
        };
        place
            .fields
            .iter()
            .fold(root, |whole: Text, (position, _)| text![whole, format!(".f{position}")])
    }

    fn array(&self, array: &ArrayRef) -> ArrayPiece {
        match array {
            ArrayRef::Param(id) => {
                let name = self.arrays[*id].as_str();
                ArrayPiece {
                    space: Space::OfParam(*id),
                    pointer: name.into(),
                    len: text!["len_", name],
                }
            }
            ArrayRef::Place(place) => ArrayPiece {
                space: if array.variable().is_some() { Space::Private } else { Space::Constant },
                pointer: Piece::Start(place.ty, self.place(place)).into(),
                len: Piece::Length(place.ty).into(),
            },
        }
    }

    fn access(&self, kind: AccessKind, element: &Element, values: &[Expr], result: Ty) -> Piece {
        let (mut array, index, values) =
            (self.array(&element.array), self.expr(&element.index), self.exprs(values));
        if let ArrayRef::Param(id) = element.array
            && let Array { element: Ty::Slot(_) | Ty::Aggregate(_), role, .. } =
                self.function.arrays[id]
            && element.whole().scalar().is_some()
        {
            let constness = if role == Role::Read { "const " } else { "" };
            array.pointer =
                text!["((__global ", constness, Piece::Type(element.ty), "*)", array.pointer, ")"];
        }
        let (fields, site) = (element.fields.iter().map(|it| it.0).collect(), element.site);
        Piece::Access { kind, element: element.whole(), fields, result, array, site, index, values }
    }

    fn exprs(&self, exprs: &[Expr]) -> Vec<Text> {
        exprs.iter().map(|expr| self.expr(expr)).collect()
    }

    fn bare(&self, expr: &Expr) -> Piece {
        Piece::Bare(self.expr(expr))
    }

    fn expr(&self, expr: &Expr) -> Text {
        let ty = expr.ty;
        match &expr.kind {
            ExprKind::Int(value) => Piece::Int(ty, *value).into(),
            ExprKind::Float(single, double) => Piece::Float(ty, *single, *double).into(),
            ExprKind::Zero => Piece::Zero(ty).into(),
            ExprKind::Const(id) => Piece::Const(*id).into(),
            ExprKind::Var(var) => self.variables[*var].as_str().into(),
            ExprKind::Id(id, dimension) => id_name(*id, *dimension).into(),
            ExprKind::Len(array) => self.array(array).len,
            ExprKind::Load(element) => self.access(AccessKind::Load, element, &[], ty).into(),
            ExprKind::Op(Op { primitive, on, operands, sites, .. }) => Piece::Op {
                primitive: *primitive,
                on: *on,
                sites: sites.clone(),
                operands: self.exprs(operands),
            }
            .into(),
            ExprKind::Cast(from) => Piece::Cast(from.ty, ty, self.expr(from)).into(),
            ExprKind::ShortCircuit(is_and, pair) => {
                text![
                    "(",
                    self.expr(&pair[0]),
                    if *is_and { " && " } else { " || " },
                    self.expr(&pair[1]),
                    ")"
                ]
            }
            ExprKind::Select(parts) => {
                let [condition, then, otherwise] = parts.each_ref().map(|it| self.expr(it));
                text!["((", Piece::Type(ty), ")(", condition, " ? ", then, " : ", otherwise, "))"]
            }
            ExprKind::Tuple(parts) | ExprKind::Array(parts) if parts.is_empty() => {
                Piece::Zero(ty).into()
            }
            ExprKind::Tuple(parts) | ExprKind::Array(parts) => {
                Piece::Tuple(ty, self.exprs(parts)).into()
            }
            ExprKind::Record(..) => {
                unreachable!("a function that has one is printed once its types are known")
            }
            ExprKind::Field(whole, position) => text![self.expr(whole), format!(".f{position}")],
            ExprKind::Repeat(element) => Piece::Repeat(ty, self.expr(element)).into(),
            ExprKind::InLane(var, lane) => {
                text![self.variables[*var].as_str(), "[", self.bare(lane), "]"]
            }
            ExprKind::Device(DeviceValue::Address(array)) => {
                text!["((uint)(size_t)", self.arrays[*array].as_str(), ")"]
            }
            ExprKind::Device(value) => Piece::Device(*value).into(),
            ExprKind::AllLanes(..) => unreachable!("lanes are expanded before they are printed"),
        }
    }

    fn line(&mut self, line: impl Into<Text>) {
        self.text.push(text!["    ".repeat(self.depth), line, "\n"]);
    }

    fn block(&mut self, block: &Block) {
        self.depth += 1;
        block.iter().for_each(|stmt| self.stmt(stmt));
        self.depth -= 1;
    }

    fn declare(&mut self, var: VarId, value: Option<Text>) {
        let Variable { ty, copies, .. } = self.function.variables[var];
        let rest = match copies {
            Some(copies) => format!("[{copies}];").into(),
            // After a fault the branch that would assign it may be skipped.
            None => text![" = ", Piece::Bare(value.unwrap_or(Piece::Zero(ty).into())), ";"],
        };
        self.line(text![Piece::Type(ty), " ", self.variables[var].as_str(), rest]);
    }

    fn stmt(&mut self, stmt: &Stmt) {
        match stmt {
            Stmt::Comment(comment) => self
                .text
                .push(Piece::Comment(format!("{}// {comment}\n", "    ".repeat(self.depth)))),
            Stmt::Let(var, value) => self.declare(*var, value.as_ref().map(|it| self.expr(it))),
            Stmt::Assign(place, value) => {
                self.line(text![self.place(place), " = ", self.bare(value), ";"])
            }
            Stmt::Store(element, value) => self.line(text![
                self.access(AccessKind::Store, element, std::slice::from_ref(value), element.ty),
                ";"
            ]),
            Stmt::Atomic(atomic) => self.atomic(atomic),
            Stmt::Call(call) => self.call(call),
            Stmt::Collective(collective) => self.collective(collective),
            Stmt::If(condition, then, otherwise) => {
                self.branch("", condition, then, otherwise);
                self.line("}");
            }
            Stmt::While(condition, body) => {
                let is_steady = !condition.can_fault() && !any_stmt(body, &may_fault);
                let is_plain = is_plain_exit(condition, true, is_steady);
                let test = if is_plain { Piece::Bare } else { Piece::ExitTest };
                self.line(text!["while (", test(self.expr(condition)), ") {"]);
                self.end_loop(body);
            }
            Stmt::For(steps, body) => self.for_loop(steps, body),
            Stmt::Break => self.line("break;"),
            Stmt::Return(value) => self.line(match (value, self.function.result) {
                (Some(value), _) => text!["return ", self.bare(value), ";"],
                (None, Some(ty)) => text!["return ", Piece::Zero(ty), ";"],
                (None, None) => "return;".into(),
            }),
            Stmt::Fail(site, values) => {
                self.line(text![Piece::Fail(*site, self.exprs(values)), ";"])
            }
            Stmt::Barrier(Barrier::Written(_)) => {
                self.line("barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);")
            }
            Stmt::Barrier(Barrier::Local) => self.line("barrier(CLK_LOCAL_MEM_FENCE);"),
            Stmt::Copy(step, values) => {
                let (mut arguments, on) =
                    (self.exprs(values), values.get(1).map_or(Ty::U32, |it| it.ty));
                let ends = if *step == CopyStep::Start { 2 } else { 0 };
                arguments[..ends].iter_mut().for_each(|it| *it = text!["&", it.clone()]);
                self.line(text![Piece::Copy(*step, on), "(", listed(arguments), ");"]);
            }
            Stmt::Fault(step, values) => {
                let call = text![
                    Piece::Fault(*step),
                    "(",
                    listed(["fault".into()].into_iter().chain(self.exprs(values))),
                    ")"
                ];
                self.line(if *step == FaultStep::Vote {
                    text!["if (", call, ") return;"]
                } else {
                    text![call, ";"]
                });
            }
            Stmt::Accumulate(..) | Stmt::Bin(..) | Stmt::Extent(..) | Stmt::Lanes(_) => {
                unreachable!("passes remove these before they are printed")
            }
        }
    }

    fn atomic(&mut self, atomic: &Atomic) {
        let space = self.array(&atomic.element.array).space;
        let fence = (!atomic.relaxed).then_some(space).map(|it| text![Piece::Fence(it), ";"]);
        let access = self.access(
            AccessKind::Atomic(atomic.method),
            &atomic.element,
            &atomic.operands,
            self.function.variables[atomic.result].ty,
        );
        fence.iter().for_each(|fence| self.line(fence.clone()));
        match atomic.method {
            AtomicMethod::Combine(_) => self.line(text![access, ";"]),
            _ => self.declare(atomic.result, Some(access.into())),
        }
        fence.into_iter().for_each(|fence| self.line(fence));
    }

    fn collective(&mut self, &Collective { result, operation, ref operands, .. }: &Collective) {
        // The matrix units' functions go by the width of their factors.
        let on = match operation {
            GroupOperation::MatrixProduct
                if operands[2].ty.scalar().is_some_and(|it| it.size() == 1) =>
            {
                Ty::Scalar(crate::ScalarType::U8)
            }
            GroupOperation::MatrixProduct => operands[2].ty,
            _ => operands[0].ty,
        };
        let name = Piece::Collective { operation, on, is_in_lanes: result.is_none() };
        let mut arguments = self.exprs(operands);
        if operation == GroupOperation::MatrixProduct {
            arguments[1..4].iter_mut().for_each(|it| *it = text!["&", it.clone()]);
        } else if operation != GroupOperation::Broadcast {
            arguments.push(
                if operation == GroupOperation::ExclusiveSum { "true" } else { "false" }.into(),
            );
        }
        match result {
            Some(var) => self.declare(var, Some(text![name, "(fault, ", listed(arguments), ")"])),
            None => self.line(text![name, "(&", listed(arguments), ");"]),
        }
    }

    fn call(&mut self, call: &Call) {
        let (mut values, mut arrays) = (Vec::new(), Vec::new());
        for argument in &call.arguments {
            match argument {
                Argument::Value(value) => values.push(self.expr(value)),
                Argument::Array { array, .. } => arrays.push(self.array(array)),
            }
        }
        let piece = Piece::Call { callee: call.callee, values, arrays };
        let number = call.line.0.map(|_| call.line.bits());
        number.inspect(|number| self.line(format!("fault->call = {number}u;")));
        match call.result {
            Some(var) => self.declare(var, Some(piece.into())),
            None => self.line(text![piece, ";"]),
        }
        number.inspect(|_| self.line("fault->call = 0u;"));
    }

    /// Writes a chain of `else if` flat, without its last brace.
    fn branch(&mut self, lead: &str, condition: &Expr, then: &Block, otherwise: &Block) {
        let may_leave = |arm: &Block| arm.iter().any(|it| it.has_return() || it.breaks());
        let is_plain = [(then, false), (otherwise, true)].into_iter().all(|(arm, stays_if)| {
            self.loops == 0 || !may_leave(arm) || is_plain_exit(condition, stays_if, false)
        });
        let test = if is_plain { Piece::Bare } else { Piece::ExitTest };
        if then.is_empty() {
            self.line(text![lead, "if (", test(text!["!", self.expr(condition)]), ") {"]);
            return self.block(otherwise);
        }
        self.line(text![lead, "if (", test(self.expr(condition)), ") {"]);
        self.block(then);
        match &otherwise[..] {
            [] => {}
            [Stmt::If(condition, then, otherwise)] => {
                self.branch("} else ", condition, then, otherwise)
            }
            _ => {
                self.line("} else {");
                self.block(otherwise);
            }
        }
    }

    fn for_loop(&mut self, steps: &Steps, body: &Block) {
        assert!(steps.is_plain(), "other loops are lowered before they are printed");
        match steps.unroll {
            Unroll::Free => {}
            Unroll::Fully => self.line("#pragma unroll"),
            Unroll::By(iterations) => self.line(format!("#pragma unroll {iterations}")),
        }
        let name = &self.variables[steps.var];
        let unspoilt = text!["!", Piece::Device(DeviceValue::Faulted)];
        let stop = match steps.stops_at_fault {
            true if any_stmt(body, &may_fault) => text![" && ", Piece::ExitTest(unspoilt)],
            true => text![" && ", unspoilt],
            false => Text::default(),
        };
        let start =
            text![Piece::Type(steps.start.ty), format!(" {name} = "), self.bare(&steps.start)];
        self.line(text![
            "for (",
            start,
            format!("; {name} < "),
            self.expr(&steps.end),
            stop,
            format!("; {name}++) {{")
        ]);
        self.end_loop(body);
    }

    fn end_loop(&mut self, body: &Block) {
        self.loops += 1;
        self.block(body);
        self.loops -= 1;
        self.line("}");
    }
}

/// Whether a loop that goes on while the condition has this value surely has no `<=` or `>=` between two
/// unknown integers among its tests. `is_steady` says that the loop cannot fault.
fn is_plain_exit(condition: &Expr, stays_if: bool, is_steady: bool) -> bool {
    use crate::operations::Primitive::{and, eq, ge, gt, le, lt, ne, not, or};
    let parts = condition.operands();
    let all_are = |stays_if| parts.iter().all(|it| is_plain_exit(it, stays_if, is_steady));
    match &condition.kind {
        ExprKind::Int(_) => true,
        ExprKind::Device(DeviceValue::Faulted) => is_steady,
        ExprKind::ShortCircuit(..) => all_are(stays_if),
        ExprKind::Op(op) => match (op.primitive, op.on.scalar()) {
            (not, _) => all_are(!stays_if),
            (and | or, _) => all_are(stays_if),
            (_, Some(ty)) if ty.is_float() => true,
            (_, None) => false,
            (_, Some(ty)) if !ty.is_int() => false,
            (eq | ne, _) => true,
            (lt | gt | le | ge, _) if parts.iter().any(|it| it.as_int().is_some()) => true,
            (lt | gt, _) => stays_if,
            (le | ge, _) => !stays_if,
            _ => false,
        },
        _ => false,
    }
}

fn may_fault(stmt: &Stmt) -> bool {
    matches!(stmt, Stmt::Call(_) | Stmt::Fail(..))
        || stmt.target().is_some_and(|it| it.site.is_some())
        || stmt.exprs().into_iter().any(Expr::can_fault)
}
