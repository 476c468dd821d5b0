//! How far apart the elements lie that neighbouring work-items and iterations touch, in one launch.
//! This decides only what is fast, never what is right.

use super::{Nest, axis};
use crate::analysis::{Interval, Linear};
use crate::ir::*;

/// The stride of an index that comes from data.
const SCATTERED: usize = 1 << 20;
/// The iterations that a loop is guessed to have if its bounds say little.
const GUESSED_ITERATIONS: usize = 32;

/// A load or store of an argument.
#[derive(Clone)]
pub struct Access<'a> {
    pub element: &'a Element,
    pub is_store: bool,
    /// How often a work-item makes it.
    pub frequency: f64,
    /// The counters of the loops around it, the outermost first.
    pub counters: Vec<Expr>,
}

impl Nest {
    /// Notes the axes and counters that a variable's value comes from.
    pub(super) fn note_sources(&mut self, var: VarId, value: &Expr) {
        let mut all = Vec::new();
        value.each(&mut |part| {
            let inherited =
                part.variable().and_then(|it| self.sources.get(&it)).into_iter().flatten();
            let own = matches!(part.kind, ExprKind::Id(..) | ExprKind::Var(_)).then_some(part);
            for source in inherited.chain(own) {
                all.extend((!all.contains(source)).then(|| source.clone()));
            }
        });
        self.sources.insert(var, all);
    }

    /// Whether an expression changes with an axis or a counter, perhaps through what is loaded.
    pub fn varies(&self, expr: &Expr, along: &Expr) -> bool {
        expr.contains(along) || self.varies_through_data(expr, along)
    }

    fn varies_through_data(&self, expr: &Expr, along: &Expr) -> bool {
        expr.any(&|it| {
            it.variable()
                .and_then(|var| self.sources.get(&var))
                .is_some_and(|it| it.contains(along))
        })
    }

    /// How many elements an index moves when an axis or a counter goes one on. A part from data that
    /// does not change meanwhile has no say in that.
    pub fn stride(&self, index: &Expr, along: &Expr) -> usize {
        if self.varies_through_data(index, along) {
            return SCATTERED;
        }
        let mut moving = Linear::of(index, &self.ranges);
        moving.terms.retain(|(atom, _)| atom.contains(along));
        if moving.terms.is_empty() {
            return 0;
        }
        let mut moved = self.sample.clone();
        moved.set(along, Interval::point(self.sample.of(along).low + 1));
        let step = |(atom, factor): &(Expr, i64)| {
            (moved.of(atom).exact()? - self.sample.of(atom).exact()?).checked_mul((*factor).into())
        };
        let steps = moving.terms.iter().map(step).try_fold(0i128, |all, it| all.checked_add(it?));
        steps.map_or(SCATTERED, |it| it.unsigned_abs().clamp(1, SCATTERED as u128) as usize)
    }

    /// Those of the body, in order.
    pub fn accesses(&self) -> Vec<Access<'_>> {
        let mut all = Vec::new();
        self.add_accesses(self.body(), 1.0, &[], &mut all);
        all
    }

    fn add_accesses<'a>(
        &self,
        block: &'a [Stmt],
        frequency: f64,
        counters: &[Expr],
        all: &mut Vec<Access<'a>>,
    ) {
        for stmt in block {
            stmt.each_element(&mut |element, is_store| {
                if let ArrayRef::Param(_) = element.array {
                    all.push(Access { element, is_store, frequency, counters: counters.to_vec() });
                }
            });
            let (mut counters, mut iterations) =
                (counters.to_vec(), if stmt.is_loop() { GUESSED_ITERATIONS } else { 1 });
            if let Stmt::For(steps, _) = stmt {
                counters.push(self.read(steps.var));
                let count = self.sample.of(&(steps.end.clone() - steps.start.clone())).exact();
                iterations =
                    count.map_or(iterations, |count| count.clamp(0, i32::MAX.into()) as usize);
            }
            for inner in stmt.blocks() {
                self.add_accesses(inner, frequency * iterations as f64, &counters, all);
            }
        }
    }

    /// The [order](Nest::order) of the axes, which goes by the first store.
    pub fn axes_by_stores(&self) -> Vec<usize> {
        let accesses = self.accesses();
        let first_store = accesses.iter().find(|it| it.is_store);
        let distance = |number: usize| {
            let stride = first_store.map(|it| self.stride(&it.element.index, &axis(number)));
            stride.filter(|it| *it > 0).unwrap_or(usize::MAX) as f64
        };
        let key = |it| if self.sampled(&self.extents[it]) > 1 { distance(it) } else { f64::MAX };
        let axes = (0..self.extents.len()).filter(|it| self.extents[*it].as_int() != Some(1));
        crate::sorted::ranked(axes.map(|it| (key(it), it)).collect())
    }
}
