//! Evaluates expressions.

use super::evaluate::{Evaluator, Frame};
use super::knowledge::Knowledge;
use super::value::{Int, Known, Truth};
use crate::ScalarType;
use crate::analysis::Interval;
use crate::ir::{Expr, ExprKind, Id, Op, Ty};
use crate::operations::Primitive;
use smallvec::SmallVec;

pub fn scalar(ty: Ty) -> ScalarType {
    ty.scalar().expect("the validator has checked that it is a scalar")
}

/// Whether two floats are literals, of which the first is not the greater.
fn are_in_order(bounds: &[Expr]) -> bool {
    fn literal(expr: &Expr) -> Option<f64> {
        match &expr.kind {
            ExprKind::Float(single, _) if expr.ty == Ty::Scalar(ScalarType::F32) => {
                Some(f32::from_bits(*single).into())
            }
            ExprKind::Float(_, double) => Some(f64::from_bits(*double)),
            ExprKind::Op(op) if op.primitive == Primitive::neg => Some(-literal(&op.operands[0])?),
            _ => None,
        }
    }
    literal(&bounds[0]).zip(literal(&bounds[1])).is_some_and(|(low, high)| low <= high)
}

impl<'a> Evaluator<'a> {
    /// An expression of an integer type, with all that the path says of it.
    pub fn integer(&mut self, frame: &mut Frame<'a>, expr: &'a Expr) -> Int {
        let value = self.expr(frame, expr);
        self.tight(&value).unwrap_or_else(|| self.knowledge.wrapped(None, scalar(expr.ty)))
    }

    fn tight(&self, value: &Known) -> Option<Int> {
        value.int().map(|int| Int { form: int.form.clone(), range: self.knowledge.range(int) })
    }

    pub fn expr(&mut self, frame: &mut Frame<'a>, expr: &'a Expr) -> Known {
        if !self.spend() {
            return Known::Nothing;
        }
        let value = match &expr.kind {
            ExprKind::Int(value) => Knowledge::literal(scalar(expr.ty), *value as u64),
            ExprKind::Const(id) => Knowledge::exactly(
                &self.program.type_of(expr.ty),
                &mut &self.program.constants[*id].words[..],
            ),
            ExprKind::Var(var) => frame.variables[*var].clone(),
            ExprKind::Id(id, dimension) => Known::Int(self.id(*id, *dimension)),
            ExprKind::Len(array) => Known::Int(Int::constant(self.array(frame, array).len as i128)),
            ExprKind::Load(element) => {
                self.access(frame, element, false);
                Known::Nothing
            }
            ExprKind::Cast(from) => {
                let value = self.expr(frame, from);
                self.cast(&value, scalar(expr.ty))
            }
            ExprKind::Op(op) => self.operation(frame, op, expr.ty),
            ExprKind::ShortCircuit(is_and, sides) => {
                self.short_circuit(frame, *is_and, sides).into()
            }
            ExprKind::Tuple(fields) => {
                Known::Tuple(fields.iter().map(|it| self.expr(frame, it)).collect())
            }
            ExprKind::Field(whole, position) => match self.expr(frame, whole) {
                Known::Tuple(fields) => fields[*position].clone(),
                _ => Known::Nothing,
            },
            ExprKind::Zero if expr.ty.scalar().is_some() => Knowledge::literal(scalar(expr.ty), 0),
            _ => {
                expr.operands().iter().for_each(|part| drop(self.expr(frame, part)));
                Known::Nothing
            }
        };
        self.or_any(value, expr.ty)
    }

    pub fn or_any(&mut self, value: Known, ty: Ty) -> Known {
        match value {
            Known::Nothing => self.knowledge.any(ty.scalar()),
            value => value,
        }
    }

    fn id(&self, id: Id, dimension: usize) -> Int {
        match id {
            Id::Global => self.ids.global[dimension].clone(),
            Id::Local => self.ids.local[dimension].clone(),
            Id::Group => self.ids.group[dimension].clone(),
            Id::Pass => self.ids.pass.clone(),
            Id::GlobalSize => self.ids.size[dimension].clone(),
            Id::LocalSize => Int::constant(self.question.group[dimension] as i128),
            Id::Groups => self.ids.groups[dimension].clone(),
        }
    }

    fn cast(&mut self, value: &Known, to: ScalarType) -> Known {
        if !to.is_int() {
            return Known::Nothing;
        }
        let exact = match value {
            Known::Truth(truth) => {
                let range = Interval::new(
                    truth.when(false).is_none().into(),
                    truth.when(true).is_some().into(),
                );
                Some(self.knowledge.somewhere_in(Interval::new(0, 1).narrowed(range)))
            }
            _ => self.tight(value),
        };
        Known::Int(self.knowledge.wrapped(exact, to))
    }

    fn operation(&mut self, frame: &mut Frame<'a>, op: &'a Op, result: Ty) -> Known {
        let operands: SmallVec<[Known; 2]> =
            op.operands.iter().map(|it| self.expr(frame, it)).collect();
        let ints: Option<SmallVec<[Int; 2]>> = operands.iter().map(|it| self.tight(it)).collect();
        let Some(ty) = op.on.scalar() else { return Known::Nothing };
        let mut may_fault = false;
        for &site in &op.sites {
            let predicate =
                self.program.sites[site].predicate.expect("an operation's site has one");
            if predicate == Primitive::bounds_unordered && are_in_order(&op.operands[1..]) {
                continue;
            }
            if ints.as_ref().is_none_or(|ints| self.knowledge.may_hold(predicate, ty, ints)) {
                self.leave_unproved(frame, site);
                may_fault = true;
            }
        }
        let checks_index = matches!(op.sites[..], [site] if self.program.sites[site].predicate == Some(Primitive::ge));
        match (op.primitive, ints.as_deref(), &operands[..]) {
            (Primitive::guard, Some([index, len]), _) if checks_index => {
                Known::Int(self.place_in_slice(index, len, may_fault))
            }
            _ if may_fault => Known::Nothing,
            (primitive, Some(ints), _) if result.scalar().is_some_and(ScalarType::is_int) => {
                Known::Int(self.knowledge.apply(primitive, ty, scalar(result), ints))
            }
            (Primitive::sub_overflows, Some([a, b]), _) if !ty.is_signed() => {
                self.knowledge.compare(Primitive::lt, a, b).map_or(Known::Nothing, Known::from)
            }
            (primitive, Some([a, b]), _) => {
                self.knowledge.compare(primitive, a, b).map_or(Known::Nothing, Known::from)
            }
            _ if ty != ScalarType::Bool => Known::Nothing,
            (Primitive::not, _, [a]) => a.truth().not().into(),
            (Primitive::and, _, [a, b]) => a.truth().and(&b.truth()).into(),
            (Primitive::or, _, [a, b]) => a.truth().or(&b.truth()).into(),
            _ => Known::Nothing,
        }
    }

    /// What the check of an index into a slice gives, which is zero if it fails. So a work-item keeps to
    /// its own row, whatever the index is.
    fn place_in_slice(&mut self, index: &Int, len: &Int, may_fault: bool) -> Int {
        let mut ids = self.ids.group.iter().chain(&self.ids.local).flat_map(|it| &it.form.terms);
        // Accesses are compared by their symbols' ranges, which let `len - 1 - k` go below zero.
        let seems_negative = self.knowledge.lowest_by_symbols(&index.form) < Some(0)
            && ids.all(|(id, _)| index.form.factor(*id) == 0);
        if !may_fault && !seems_negative {
            return index.clone();
        }
        let last = index.range.high.min(len.range.high - 1).max(0);
        let place = self.knowledge.somewhere_in(Interval::new(0, last));
        if !may_fault || len.range.low > 0 {
            self.knowledge.assume(place.form.plus(-1, &len.form).and_then(|it| it.shifted(1)));
        }
        place
    }

    /// The right side is evaluated only where the left has let control through.
    fn short_circuit(
        &mut self,
        frame: &mut Frame<'a>,
        is_and: bool,
        sides: &'a [Expr; 2],
    ) -> Truth {
        let left = self.expr(frame, &sides[0]).truth();
        let Some(facts) = left.when(is_and) else { return Truth::constant(!is_and) };
        let path = self.knowledge.path.clone();
        self.knowledge.assume_all(facts);
        let right = self.expr(frame, &sides[1]).truth();
        self.knowledge.path = path;
        if is_and { left.and(&right) } else { left.or(&right) }
    }
}
