//! Finds the indices that are runs: they rise evenly from lane to lane, as a vector load needs.
//!
//! `min`, `%`, a cast or a guard hides a run from LLVM, though it bends it only at an edge. Each of
//! them can only hold a run back or drop it. So if the first lane and the last are as far apart
//! after it as before, no lane was bent; and if both pass a comparison, all do. A region in a shared
//! loop tests that, and then runs without those operations. At an edge it runs lane by lane.
//!
//! The check of an index that data moves hides a run too. It is made once, of the last lane.

use super::slopes::{Effect, Rule, Slope, Slopes};
use super::{UnitInfo, each_loop};
use crate::ir::*;
use crate::operations::Primitive;
use crate::sorted::Set;

/// A position among [`Runs::probes`].
pub type Probe = usize;

/// What must hold for no run to be bent.
pub enum Test {
    /// The value has this slope from the first lane to the last.
    Rises(Probe, Slope),
    /// The value is the same in the first lane and the last.
    EndsAgree(Probe),
    /// The first value is below the second in both of those lanes, or in neither.
    KeepOrder([Probe; 2]),
    /// This slope is zero.
    IsFlat(Slope),
    /// This parameter rises by one, or not at all.
    IsRun(VarId),
}

/// An expression's value once the tests have passed.
pub enum Straight {
    /// That of the first lane, and the slope for each further one.
    Rising(Probe, Slope),
    /// That of the first lane.
    Flat(Probe),
}

/// A `min`, `max` or `clamp`, of which a probe only tests that it leaves a run unchanged.
pub struct Limit<'a> {
    /// The operation.
    pub expr: &'a Expr,
    /// Which of its operands the run is.
    pub operand: usize,
    /// The run's slope.
    pub slope: Slope,
}

/// The runs of one region that an operation hides.
pub struct Runs<'a> {
    slopes: Slopes<'a>,
    sought: Set<VarId>,
    /// What is computed ahead of the region, for the first lane and the last.
    pub probes: Vec<&'a Expr>,
    /// The region's variables that the probes read.
    pub needed: Set<VarId>,
    /// The limits within the probes, each after those within it.
    pub limits: Vec<Limit<'a>>,
    /// What must hold of the probes.
    pub tests: Vec<Test>,
    /// The types that must be integers.
    pub types: Vec<Ty>,
    /// The callees of the operations that must be the primitives'.
    pub overloads: Set<usize>,
    /// The operations that hide a run. If there are none, there is nothing to test.
    pub replaced: Vec<(&'a Expr, Straight)>,
    /// The elements whose index is among those and has a check. It holds if it does of the probe's last lane.
    pub checked: Vec<(&'a Element, Probe)>,
}

/// Whether a region of a shared loop has runs to test for. Its lanes must then be neighbours in one row.
pub fn has_runs(lanes: &Interleaved, unit: UnitInfo) -> bool {
    let has_runs = |stmt: &Stmt| match stmt {
        Stmt::Lanes(region) => !Runs::of(lanes, unit, region).replaced.is_empty(),
        _ => false,
    };
    let mut found = false;
    each_loop(&lanes.function.body, &mut |body| found |= any_stmt(body, &has_runs));
    found
}

impl<'a> Runs<'a> {
    /// Looks in a region's indices and conditions.
    pub fn of(lanes: &'a Interleaved, unit: UnitInfo<'a>, region: &'a Block) -> Self {
        let mut runs = Self {
            slopes: Slopes::of(lanes, unit, region),
            sought: Set::new(),
            probes: Vec::new(),
            needed: Set::new(),
            limits: Vec::new(),
            tests: Vec::new(),
            types: Vec::new(),
            overloads: Set::new(),
            replaced: Vec::new(),
            checked: Vec::new(),
        };
        each_stmt(region, &mut |stmt| {
            if let Stmt::If(condition, ..) = stmt {
                runs.seek(condition, false);
            }
            stmt.each_element(&mut |element, _| runs.access(element));
        });
        runs
    }

    /// Adds a probe for each load from a parameter whose index is a run, and gives those loads.
    pub fn probe_loads(&mut self, region: &'a Block) -> Vec<(&'a Element, Probe, Slope)> {
        let mut loads = Vec::new();
        each_expr(region, &mut |expr| {
            if let ExprKind::Load(element @ Element { array: ArrayRef::Param(_), index, .. }) =
                &expr.kind
                && let Some(slope) = self.slopes.slope(index).filter(|it| it.most() > 0)
            {
                self.need(index);
                loads.push((element, self.probe(index), slope));
            }
        });
        loads
    }

    /// Has probes compute the variables of an expression that has a slope.
    fn need(&mut self, expr: &Expr) {
        expr.each(&mut |part| {
            self.overloads.extend(part.overload());
            if let Some(var) = part.variable()
                && let Some(value) = self.slopes.definition(var)
                && self.needed.insert(var)
            {
                self.need(value);
            }
        });
    }

    /// Looks in an element's index, and has its check made ahead if the index is a run.
    fn access(&mut self, element: &'a Element) {
        let (index, unit) = (&*element.index, self.slopes.unit);
        self.seek(index, true);
        let is_kept = |site: SiteId| {
            unit.sites[site].depends.is_data() && !unit.implied_sites.contains(&site)
        };
        // No probe makes a guard's check, so it must stay in place.
        let is_guard =
            |it: &Expr| matches!(&it.kind, ExprKind::Op(op) if op.primitive == Primitive::guard);
        if matches!(element.array, ArrayRef::Param(_))
            && element.site.is_some_and(is_kept)
            && !index.any(&is_guard)
            && let Some(slope) = self.slopes.slope(index).filter(|it| it.most() > 0)
        {
            self.rely_on(index);
            let probe = self.rising(index);
            self.replaced.retain(|(it, _)| !std::ptr::eq(*it, index));
            self.replaced.push((index, Straight::Rising(probe, slope)));
            self.checked.push((element, probe));
        }
    }

    /// Looks in an index or a condition for operations that hide a run.
    fn seek(&mut self, expr: &'a Expr, is_index: bool) {
        let rule = self.slopes.slope(expr).and_then(|_| self.slopes.rule(expr));
        match &expr.kind {
            ExprKind::Load(_) => {}
            ExprKind::Cast(from) if !is_index => self.seek(from, false),
            _ if rule.is_some_and(|it| it.effect != Effect::Linear) => self.rely_on(expr),
            ExprKind::Var(var) => {
                if let Some(value) = self.slopes.definition(*var)
                    && self.sought.insert(*var)
                {
                    self.seek(value, is_index);
                }
            }
            _ => expr.operands().iter().for_each(|it| self.seek(it, is_index)),
        }
    }

    fn probe(&mut self, expr: &'a Expr) -> Probe {
        self.probes.push(expr);
        self.probes.len() - 1
    }

    /// Tests that a value has its slope from end to end.
    fn rising(&mut self, expr: &'a Expr) -> Probe {
        let (probe, slope) = (self.probe(expr), self.slopes.slope(expr));
        self.tests.push(Test::Rises(probe, slope.expect("only what has a slope is relied on")));
        self.types.push(expr.ty);
        probe
    }

    /// Adds the tests under which an expression has its slope.
    fn rely_on(&mut self, expr: &'a Expr) {
        if let ExprKind::Var(var) = expr.kind
            && self.needed.insert(var)
        {
            if let Some(value) = self.slopes.definition(var) {
                self.rely_on(value);
            } else if self.slopes.lanes.varying_params.contains(&var) {
                self.tests.push(Test::IsRun(var));
                self.types.push(expr.ty);
            }
        }
        if self.replaced.iter().any(|(it, _)| std::ptr::eq(*it, expr)) {
            return;
        }
        self.overloads.extend(expr.overload());
        let operands = expr.operands();
        operands.iter().for_each(|it| self.rely_on(it));
        let Some(Rule { slope, effect, uniform }) = self.slopes.rule(expr) else { return };
        for at in uniform {
            let slope = self.slopes.slope(&operands[at]).filter(|it| it.most() > 0);
            self.tests.extend(slope.map(Test::IsFlat));
        }
        let primitive = if let ExprKind::Op(op) = &expr.kind { Some(op.primitive) } else { None };
        let straight = match effect {
            Effect::Linear => return,
            Effect::Shifts(operand) => {
                self.rising(&operands[operand]);
                if let Some(Primitive::min | Primitive::max | Primitive::clamp) = primitive {
                    self.limits.push(Limit { expr, operand, slope: slope.clone() });
                }
                Straight::Rising(self.rising(expr), slope)
            }
            Effect::Flattens => {
                let (sides, result) =
                    ([0, 1].map(|at| self.rising(&operands[at])), self.probe(expr));
                if let Some(Primitive::eq | Primitive::ne) = primitive {
                    self.tests.push(Test::KeepOrder(sides));
                }
                self.tests.push(Test::EndsAgree(result));
                Straight::Flat(result)
            }
        };
        self.replaced.push((expr, straight));
    }
}
