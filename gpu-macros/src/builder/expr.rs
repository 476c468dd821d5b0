//! Literals, ids, casts and the operations of primitives.

use super::Builder;
use crate::ir::{Expr, ExprKind, Fact, Id, Op, Stmt, Ty};
use crate::operations::{BOOL, FLOAT, Kind, METHODS, Method, Primitive};
use gpu_compiler::ScalarType;
use proc_macro2::Span;

impl Builder {
    pub fn literal(&mut self, scalar: ScalarType, value: i128) -> Expr {
        Expr::new(self.known_type(scalar), ExprKind::Int(value))
    }

    pub fn size(&mut self, value: usize) -> Expr {
        self.literal(ScalarType::Usize, value as i128)
    }

    pub fn boolean(&mut self, value: bool) -> Expr {
        self.literal(ScalarType::Bool, value.into())
    }

    /// Stands for `()`, or for a value that never comes or is refused.
    pub fn no_value(&mut self) -> Expr {
        Expr::new(self.open_type(), ExprKind::Zero)
    }

    pub fn or_zero(&mut self, value: Option<Expr>) -> Expr {
        value.unwrap_or_else(|| self.no_value())
    }

    pub fn id(&mut self, id: Id, dimension: usize) -> Expr {
        Expr::new(self.known_type(ScalarType::Usize), ExprKind::Id(id, dimension))
    }

    /// The item's number in its group, with dimension 0 fastest, and how many items there are.
    pub fn rank_and_items(&mut self) -> [Expr; 2] {
        let (mut rank, mut items) = (self.id(Id::Local, 2), self.id(Id::LocalSize, 2));
        for dimension in [1, 0] {
            let (id, size) = (self.id(Id::Local, dimension), self.id(Id::LocalSize, dimension));
            rank = self.compute(Primitive::mul, [rank, size.clone()]);
            rank = self.compute(Primitive::add, [rank, id]);
            items = self.compute(Primitive::mul, [items, size]);
        }
        [rank, items]
    }

    pub fn cast_to(&self, value: Expr, ty: Ty) -> Expr {
        Expr::new(ty, ExprKind::Cast(Box::new(value)))
    }

    /// The value under another name for its type, which linking confirms.
    pub fn retyped(&mut self, value: Expr, ty: Ty) -> Expr {
        self.tables.has_alternatives = true;
        self.cast_to(value, ty)
    }

    pub fn cast_to_scalar(&mut self, value: Expr, to: ScalarType) -> Expr {
        let to = self.known_type(to);
        if self.tables.types.are_same(value.ty, to) { value } else { self.cast_to(value, to) }
    }

    /// Applies a primitive of the first operand's type, with no checks.
    pub fn compute<const N: usize>(&mut self, primitive: Primitive, operands: [Expr; N]) -> Expr {
        self.primitive(primitive, operands[0].ty, operands.into())
    }

    /// Applies a primitive with no checks.
    pub fn primitive(&mut self, primitive: Primitive, on: Ty, operands: Vec<Expr>) -> Expr {
        for (kind, operand) in primitive.definition().params.iter().zip(&operands) {
            if *kind != Kind::Count {
                let ty = self.type_of_kind(*kind, on);
                self.unify(operand.ty, ty);
            }
        }
        let ty = self.type_of_kind(primitive.definition().result, on);
        Expr::new(ty, ExprKind::Op(Op::unchecked(primitive, on, operands)))
    }

    /// Applies an operator of the method table, such as `+` or `-x`.
    pub fn operator(&mut self, symbol: &str, operands: Vec<Expr>, span: Span) -> Expr {
        let (method, on) = (&METHODS[symbol], operands[0].ty);
        if method.family & BOOL == 0 {
            self.note(on, Fact::Arithmetic);
        }
        self.apply(method, method.parts[0], on, operands, span)
    }

    pub fn apply(
        &mut self,
        method: &Method,
        primitive: Primitive,
        on: Ty,
        operands: Vec<Expr>,
        span: Span,
    ) -> Expr {
        if method.family == FLOAT {
            self.note(on, Fact::Float);
        }
        let sites = self.sites_of(method, on, span);
        let mut result = self.primitive(primitive, on, operands);
        if let ExprKind::Op(op) = &mut result.kind {
            op.sites = sites;
        }
        result
    }

    pub(super) fn size_sum(&mut self, a: Expr, b: Expr) -> Expr {
        match (a.as_int(), b.as_int()) {
            (Some(0), _) => b,
            (_, Some(0)) => a,
            _ => self.compute(Primitive::add, [a, b]),
        }
    }

    /// `&&` or `||`, whose right side may need statements that must run only when it does.
    pub fn short_circuit(&mut self, is_and: bool, left: Expr, right: (Vec<Stmt>, Expr)) -> Expr {
        let (ty, (mut effects, right)) = (left.ty, right);
        if effects.is_empty() {
            return Expr::new(ty, ExprKind::ShortCircuit(is_and, Box::new([left, right])));
        }
        let result = self.temporary(ty, Some(left));
        let so_far = self.place_value(&result);
        effects.push(Stmt::Assign(result, right));
        let (then, otherwise) = if is_and { (effects, Vec::new()) } else { (Vec::new(), effects) };
        self.block.push(Stmt::If(so_far.clone(), then, otherwise));
        so_far
    }

    /// Joins tests with `&&` or `||`, as a balanced tree, so that a long list stays shallow.
    pub fn join(&mut self, is_and: bool, mut tests: Vec<Expr>) -> Option<Expr> {
        if tests.len() < 2 {
            return tests.pop();
        }
        let second_half = tests.split_off(tests.len() / 2);
        let (left, right) = (self.join(is_and, tests)?, self.join(is_and, second_half)?);
        Some(self.short_circuit(is_and, left, (Vec::new(), right)))
    }

    /// The order of `total_cmp`.
    pub fn is_totally_less(&mut self, sides: [Expr; 2]) -> Expr {
        let keys = sides.map(|it| self.compute(Primitive::to_ordered_bits, [it]));
        self.compute(Primitive::lt, keys)
    }
}
