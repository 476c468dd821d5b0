//! Expressions. Each comes out as one C operand, so precedence never matters.

use super::{Writer, hole};
use crate::ir::{ArrayRef, Element, Expr, ExprKind, Id, Op, Place, Root, Ty, VarId};

impl Writer<'_> {
    pub fn ty(&self, ty: Ty) -> String {
        format!("«type {}»", self.slots.of(ty))
    }

    pub fn variable(&self, var: VarId) -> String {
        let lane = if self.carried.contains(&var) { "[lane]" } else { "" };
        format!("{}{lane}", self.names.variables[var])
    }

    pub fn place(&self, place: &Place) -> String {
        let root = match place.root {
            Root::Var(var) => self.variable(var),
            Root::Const(id) => format!("«const {id}»"),
        };
        place.fields.iter().fold(root, |base, (position, _)| format!("{base}.f{position}"))
    }

    /// The array's address space as a hole's word, its first element, and its length.
    pub fn array(&self, array: &ArrayRef) -> (String, String, String) {
        match array {
            ArrayRef::Param(id) => {
                let name = &self.names.arrays[*id];
                (id.to_string(), name.clone(), format!("len_{name}"))
            }
            ArrayRef::Place(place) => {
                let space = if array.variable().is_some() { "private" } else { "constant" };
                let length = format!("«length {}»", self.slots.of(place.ty));
                (space.to_owned(), format!("{}.at", self.place(place)), length)
            }
        }
    }

    /// A hole for an access. `values` are evaluated ahead of the index.
    pub fn access(&self, kind: &str, element: &Element, values: &[&Expr]) -> String {
        let (space, pointer, length) = self.array(&element.array);
        let head = format!("element {} {space} {} {kind}", self.slots.of(element.ty), element.site);
        let values = values.iter().map(|value| self.expr(value));
        hole(head, [pointer, length, self.expr(&element.index)].into_iter().chain(values))
    }

    pub fn expr(&self, expr: &Expr) -> String {
        let slot = self.slots.of(expr.ty);
        let operands = || expr.operands().iter().map(|operand| self.expr(operand));
        let listed = || operands().collect::<Vec<_>>().join(", ");
        match &expr.kind {
            ExprKind::Int(value) => format!("«int {slot} {value}»"),
            ExprKind::Float(single, double) => {
                format!("«float {slot} {} {}»", single.to_bits(), double.to_bits())
            }
            ExprKind::Zero => format!("«zero {slot}»"),
            ExprKind::Const(id) => format!("«const {id}»"),
            ExprKind::Var(var) => self.variable(*var),
            ExprKind::Id(id, dimension) => self.id(*id, *dimension),
            ExprKind::Len(array) => self.array(array).2,
            ExprKind::Load(element) => self.access("load", element, &[]),
            ExprKind::Op(op) => self.op(op),
            ExprKind::Cast(from) => {
                hole(format!("cast {} {slot}", self.slots.of(from.ty)), operands())
            }
            ExprKind::ShortCircuit(is_and, pair) => {
                let operator = if *is_and { "&&" } else { "||" };
                format!("({} {operator} {})", self.expr(&pair[0]), self.expr(&pair[1]))
            }
            ExprKind::Tuple(_) => format!("(({}){{{}}})", self.ty(expr.ty), listed()),
            ExprKind::Array(parts) if parts.is_empty() => format!("«zero {slot}»"),
            ExprKind::Array(_) => format!("(({}){{{{{}}}}})", self.ty(expr.ty), listed()),
            ExprKind::Field(base, position) => format!("{}.f{position}", self.expr(base)),
            ExprKind::Repeat(_) => hole(format!("repeat {slot}"), operands()),
            ExprKind::AllLanes(var, wanted) => hole(
                format!("all_lanes {}", u8::from(*wanted)),
                [self.names.variables[*var].clone()],
            ),
            ExprKind::FirstLane(var) => format!("{}[0]", self.names.variables[*var]),
        }
    }

    fn id(&self, id: Id, dimension: usize) -> String {
        match id {
            Id::Global if self.in_lanes => format!("«lane_id {dimension}»"),
            Id::Global => format!("item.id{dimension}"),
            Id::GlobalSize => format!("item.size{dimension}"),
            Id::Local => format!("«local_id {dimension}»"),
            Id::LocalSize => format!("«local_size {dimension}»"),
            Id::Group => format!("item.group{dimension}"),
            Id::Groups => format!("item.groups{dimension}"),
            Id::Pass => "item.pass".to_owned(),
        }
    }

    fn op(&self, op: &Op) -> String {
        let head = |name| {
            format!("op {name} {} {} {}", self.slots.of(op.on), op.sites.start, op.sites.end)
        };
        match (op.name, &op.operands[..]) {
            // `fast_math` has a single instruction for this.
            ("div", [a, root @ Expr { kind: ExprKind::Op(Op { name: "sqrt", .. }), .. }]) => {
                hole(head("div_sqrt"), [self.expr(a), self.expr(&root.operands()[0])])
            }
            ("offset", [Expr { kind: ExprKind::Int(0), .. }, id]) => hole(
                format!("cast {} {}", self.slots.of(id.ty), self.slots.of(op.on)),
                [self.expr(id)],
            ),
            _ => hole(head(op.name), op.operands.iter().map(|operand| self.expr(operand))),
        }
    }
}
