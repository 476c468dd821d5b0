//! Expressions, and the checks of indices.

use super::body::{Body, Held, Scalar};
use super::memory::{Location, is_long};
use super::module::Word;
use crate::ScalarType::{self, U32, U64};
use crate::Type;
use crate::ir::*;
use crate::library::Use;
use spirv::Op;

impl Body<'_, '_> {
    pub fn scalar_of(&mut self, expr: &Expr) -> Scalar {
        Scalar { id: self.expr(expr), ty: expr.ty.scalar().expect("it is a scalar") }
    }

    /// Its value in this type.
    pub fn converted(&mut self, expr: &Expr, ty: ScalarType) -> Word {
        let value = self.scalar_of(expr);
        self.cast(value, ty).id
    }

    /// Where the value lies, if it is a variable in memory, a table, or a field of one.
    fn location_of(&mut self, expr: &Expr) -> Option<Location> {
        match &expr.kind {
            ExprKind::Var(var) if self.variables[*var].0 != Held::Value => {
                Some(self.variable(*var))
            }
            ExprKind::Const(id) if expr.ty.scalar().is_none() => Some(self.table(*id)),
            ExprKind::InLane(var, lane) => {
                let lane = self.scalar_of(lane);
                Some(self.indexed(self.variable(*var), lane, 0))
            }
            ExprKind::Field(whole, position) => {
                let location = self.location_of(whole)?;
                Some(self.field(location, &self.program.type_of(whole.ty), *position))
            }
            _ => None,
        }
    }

    pub fn expr(&mut self, expr: &Expr) -> Word {
        let ty = &self.program.type_of(expr.ty);
        if let Some(location) = self.location_of(expr) {
            return self.load(&location, ty);
        }
        let scalar = || ty.scalar().expect("it is a scalar");
        match &expr.kind {
            ExprKind::Int(value) => self.module().literal(scalar(), *value as u64),
            ExprKind::Float(single, double) => self
                .module()
                .literal(scalar(), if scalar().size() == 4 { (*single).into() } else { *double }),
            ExprKind::Zero => self.module().zero(ty),
            ExprKind::Const(id) => {
                let word = self.writer.kernel.written.constants[*id].words[0];
                self.module().literal(scalar(), word)
            }
            ExprKind::Var(var) => self.variables[*var].1,
            ExprKind::Id(id, dimension) => {
                self.ids.iter().find(|it| it.0 == (*id, *dimension)).expect("it is a parameter").1
            }
            ExprKind::Len(ArrayRef::Place(place)) => {
                self.literal(U64, self.program.array_len(place.ty)).id
            }
            ExprKind::Len(array) => self.array(array).len,
            ExprKind::Load(element) => {
                let index = self.scalar_of(&element.index);
                self.reach(element, index, Some(ty), &mut |this, location| this.load(location, ty))
            }
            ExprKind::Op(op) => self.operation(op),
            ExprKind::Cast(from) => match self.scalar_of(from) {
                value if value.ty.is_float() && scalar().is_int() && self.routine.is_none() => self
                    .library(
                        "saturated",
                        Use { to: Some(scalar()), ..value.ty.into() },
                        &[],
                        &[value.id],
                    ),
                value => self.cast(value, scalar()).id,
            },
            ExprKind::ShortCircuit(is_and, pair) => {
                let settled = &Expr::bool(!is_and);
                self.selection(
                    &pair[0],
                    if *is_and { [&pair[1], settled] } else { [settled, &pair[1]] },
                )
            }
            ExprKind::Select(parts) => self.selection(&parts[0], [&parts[1], &parts[2]]),
            ExprKind::Tuple(parts) | ExprKind::Array(parts) if parts.is_empty() => {
                self.module().zero(ty)
            }
            ExprKind::Tuple(parts) | ExprKind::Array(parts) => {
                let parts = Vec::from_iter(parts.iter().map(|it| self.expr(it)));
                let ty = self.module().ty(ty);
                self.compute(Op::CompositeConstruct, ty, &parts)
            }
            ExprKind::Field(whole, position) => {
                let (whole, ty) = (self.expr(whole), self.module().ty(ty));
                self.compute(Op::CompositeExtract, ty, &[whole, *position as Word])
            }
            ExprKind::Repeat(element) => self.repeated(element, ty),
            ExprKind::Device(value) => {
                let value = self.device_value(*value);
                self.cast(value, scalar()).id
            }
            ExprKind::InLane(..) | ExprKind::Record(..) | ExprKind::AllLanes(..) => {
                unreachable!("a lowered program has no such value")
            }
        }
    }

    fn repeated(&mut self, element: &Expr, ty: &Type) -> Word {
        let (value, len, type_id) = (self.expr(element), ty.array_len(), self.module().ty(ty));
        if !is_long(ty) {
            return self.compute(Op::CompositeConstruct, type_id, &vec![value; len.max(1)]);
        }
        let all = self.temporary(ty);
        self.fill(&all, ty, value);
        self.load(&all, ty)
    }

    /// Stores a value. A driver would write out each element of a long array that it was given whole.
    pub fn assign(&mut self, location: &Location, value: &Expr) {
        let ty = &self.program.type_of(value.ty);
        match (&value.kind, is_long(ty).then(|| self.location_of(value))) {
            (_, Some(Some(from))) => self.copy_array(&from, location, ty),
            (ExprKind::Repeat(element), Some(_)) => {
                let element = self.expr(element);
                self.fill(location, ty, element);
            }
            (ExprKind::Zero, Some(_)) => {
                let zero = self.module().zero(ty.element());
                self.fill(location, ty, zero);
            }
            _ => {
                let value = self.expr(value);
                self.store(location, ty, value);
            }
        }
    }

    fn fill(&mut self, array: &Location, ty: &Type, value: Word) {
        let bounds = [0, ty.array_len()].map(|it| self.literal(U32, it));
        self.count(bounds, &mut |this, at| {
            let location = this.indexed(array.clone(), at, ty.element().size());
            this.store(&location, ty.element(), value);
        });
    }

    /// Both arms are evaluated if they are only a few instructions that cannot go wrong.
    fn selection(&mut self, condition: &Expr, arms: [&Expr; 2]) -> Word {
        let (condition, ty) =
            (self.converted(condition, ScalarType::Bool), &self.program.type_of(arms[0].ty));
        let is_heavy = |part: &Expr| match &part.kind {
            ExprKind::Load(_) | ExprKind::Device(DeviceValue::UpstreamFaulted) => true,
            ExprKind::Op(op) => !self.is_light(op),
            _ => part.ty.scalar().is_none(),
        };
        if arms.iter().any(|it| it.any(&is_heavy)) {
            return self
                .choose(ty, condition, &mut |this, holds| this.expr(arms[usize::from(!holds)]));
        }
        let ([then, otherwise], ty) = (arms.map(|it| self.expr(it)), self.module().ty(ty));
        self.compute(Op::Select, ty, &[condition, then, otherwise])
    }

    /// Has `access` use an element, if it passes its check. Gives the result if that has a type, and a
    /// zero in its place after a fault.
    pub fn reach(
        &mut self,
        element: &Element,
        index: Scalar,
        result: Option<&Type>,
        access: &mut dyn FnMut(&mut Self, &Location) -> Word,
    ) -> Word {
        let array = self.array(&element.array);
        let mut unchecked = |this: &mut Self| {
            let location = this.element(element, array.clone(), index);
            access(this, &location)
        };
        let Some(site) = element.site else { return unchecked(self) };
        let site = self.site_number(site);
        let operands = [self.cast(index, U64).id, array.len, site];
        let is_inside = self.library("in_bounds", Use::ANY, &[], &operands);
        match result {
            Some(ty) => self.choose(ty, is_inside, &mut |this, holds| {
                if holds { unchecked(this) } else { this.module().zero(ty) }
            }),
            None => {
                self.when(is_inside, &mut |this| _ = unchecked(this));
                is_inside
            }
        }
    }

    pub fn site_number(&mut self, site: SiteId) -> Word {
        self.literal(U32, self.program.sites[site].number() as usize).id
    }
}
