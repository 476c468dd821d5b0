//! How the integers of a region change from one lane to the next.

use super::UnitInfo;
use crate::analysis::Sum;
use crate::ir::*;
use crate::operations::Primitive;
use crate::sorted::{Map, Set};

/// Over all the lanes, a steeper run could wrap all the way around a `u8`.
const STEEPEST: i64 = 8;
/// A smaller divisor would bend most runs.
const LEAST_DIVISOR: i128 = 64;

/// What each lane adds to the value of the one before, with wrapping. The atoms are the slopes of a
/// helper's parameters, which are known only at run time.
pub type Slope = Sum<VarId>;

impl Slope {
    /// Its value if each parameter rises by one.
    pub(super) fn most(&self) -> i64 {
        self.constant + self.terms.iter().map(|term| term.1).sum::<i64>()
    }
}

/// What an operation does to a run.
#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    /// It adds, or multiplies by a constant.
    Linear,
    /// Away from an edge, it adds a constant to the operand at this position.
    Shifts(usize),
    /// Away from an edge, its result is the same in all lanes.
    Flattens,
}

/// How the slope of an expression comes about.
pub struct Rule {
    pub slope: Slope,
    pub effect: Effect,
    /// The positions of the operands whose slope must be zero.
    pub uniform: Vec<usize>,
}

pub struct Slopes<'a> {
    pub lanes: &'a Interleaved,
    pub unit: UnitInfo<'a>,
    /// The variables that the region declares or changes.
    own: Set<VarId>,
    /// Those of them that can be computed ahead of the region.
    definitions: Map<VarId, (&'a Expr, Option<Slope>)>,
}

impl<'a> Slopes<'a> {
    pub fn of(lanes: &'a Interleaved, unit: UnitInfo<'a>, region: &'a Block) -> Self {
        let own = &variables_declared(region) | &variables_changed(region);
        let mut found = Self { lanes, unit, own, definitions: Map::new() };
        each_stmt(region, &mut |stmt| {
            if let Stmt::Let(var, Some(value)) = stmt
                && !lanes.function.variables[*var].mutable
                && !lanes.carried.contains(var)
            {
                found.definitions.insert(*var, (value, found.slope(value)));
            }
        });
        found
    }

    /// The value of a variable, if it can be computed ahead of the region.
    pub fn definition(&self, var: VarId) -> Option<&'a Expr> {
        self.definitions.get(&var).map(|it| it.0)
    }

    /// `None` unless the value is a run or the same in all lanes, and can be computed ahead.
    pub fn slope(&self, expr: &Expr) -> Option<Slope> {
        match &expr.kind {
            _ if (self.unit.looks_float)(expr.ty) => None,
            ExprKind::Var(var) if self.own.contains(var) => self.definitions.get(var)?.1.clone(),
            ExprKind::Var(var) if self.lanes.carried.contains(var) => None,
            ExprKind::Var(var) if self.lanes.varying_params.contains(var) => {
                Some(Slope::atom(*var))
            }
            ExprKind::Id(Id::Global, 0) => Some(Slope::constant(1)),
            ExprKind::Var(_)
            | ExprKind::Id(..)
            | ExprKind::Int(_)
            | ExprKind::Const(_)
            | ExprKind::Len(ArrayRef::Param(_)) => Some(Slope::constant(0)),
            ExprKind::Field(whole, _) => self.slope(whole).filter(|it| it.most() == 0),
            _ => Some(self.rule(expr)?.slope),
        }
    }

    pub fn rule(&self, expr: &Expr) -> Option<Rule> {
        use Primitive::*;
        let op = match &expr.kind {
            ExprKind::Cast(from) => {
                let slope = self.slope(from)?;
                let is_linear = slope.most() == 0 || from.ty == expr.ty;
                let effect = if is_linear { Effect::Linear } else { Effect::Shifts(0) };
                return Some(Rule { slope, effect, uniform: Vec::new() });
            }
            ExprKind::Op(op) => op,
            _ => return None,
        };
        // A probe tests for all that could make these fault.
        let is_guarded = matches!(op.primitive, div | rem | rem_euclid | clamp | guard);
        if !is_guarded && op.sites.iter().any(|it| !self.unit.sites[*it].debug_only) {
            return None;
        }
        let slopes: Vec<Slope> =
            op.operands.iter().map(|it| self.slope(it)).collect::<Option<_>>()?;
        let literal = |at: usize| op.operands[at].as_int();
        let (first, zero) = (slopes.first()?, Slope::constant(0));
        let (slope, effect, uniform) = match op.primitive {
            add | offset => (first.clone().plus(1, slopes[1].clone()), Effect::Linear, vec![]),
            sub => (first.clone(), Effect::Linear, vec![1]),
            guard => (first.clone(), Effect::Linear, vec![]),
            neg => (zero, Effect::Linear, vec![0]),
            mul => match (0..2).find_map(|at| {
                Some((1 - at, literal(at).filter(|it| (0..=STEEPEST.into()).contains(it))?))
            }) {
                Some((at, factor)) => {
                    (slopes[at].clone().times(factor as i64), Effect::Linear, vec![])
                }
                None => (zero, Effect::Linear, vec![0, 1]),
            },
            div | rem | rem_euclid if literal(1).is_some_and(|it| it < LEAST_DIVISOR) => {
                (zero, Effect::Linear, vec![0])
            }
            div => (zero, Effect::Flattens, vec![1]),
            min | max if first.most() == 0 => (slopes[1].clone(), Effect::Shifts(1), vec![]),
            min | max | rem | rem_euclid | saturating_sub => {
                (first.clone(), Effect::Shifts(0), vec![1])
            }
            clamp => (first.clone(), Effect::Shifts(0), vec![1, 2]),
            eq | ne | lt | le | gt | ge => (zero, Effect::Flattens, vec![]),
            _ => return None,
        };
        // Only a helper's parameters may turn out to be the same in all lanes.
        let is_helper = self.lanes.function.result.is_some();
        if slope.most() > STEEPEST
            || !(is_helper || uniform.iter().all(|at| slopes[*at].most() == 0))
        {
            return None;
        }
        let is_uniform = slopes.iter().all(|it| it.most() == 0);
        Some(Rule { slope, effect: if is_uniform { Effect::Linear } else { effect }, uniform })
    }
}
