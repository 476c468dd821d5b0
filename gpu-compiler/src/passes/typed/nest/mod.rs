//! A nest, which mappings are chosen for and made from, and the passes that make one of a kernel.
//!
//! In a nest, `global_id(n)` is a work-item's place along axis `n`, from 0. Each of the launch's
//! numbers is a literal or a variable. Indices are written out in those terms, loops that all items
//! have alike count from 0, and there is no `return`. All sizes are below 2^31.

pub mod atomics;
pub mod axes;
pub mod bins;
pub mod branches;
pub mod hidden;
pub mod indices;
pub mod narrow;
mod numbers;
pub mod registers;
pub mod scalars;
pub mod sticky;
mod strides;
pub mod updates;
pub mod windows;

pub use strides::Access;

use crate::Kernel;
use crate::analysis::{Interval, Ranges};
use crate::ir::exprs::{is_speculatable, size};
use crate::ir::*;
use crate::passes::runner::Passes;
use crate::schedule::Facts;
use crate::sorted::Map;

const GREATEST_SIZE: i128 = i32::MAX as i128;
/// Definitions that build on each other could otherwise grow exponentially.
const DEEPEST_DEFINITION: usize = 12;

/// A kernel that is ready to be mapped, and what its passes have found out.
#[derive(Clone)]
pub struct Nest {
    /// Its kernel starts with the statements of `numbers`, which read the launch's numbers.
    pub program: Program,
    numbers: Block,
    /// The length of each axis, a `usize`. Unless it is a literal, that of axis `n` is the count of
    /// ids in dimension `n`.
    pub extents: Vec<Expr>,
    /// The axes that have more than one place. Stores are nearest together along the first.
    pub order: Vec<usize>,
    /// What holds of the integers in every launch that the facts admit.
    pub ranges: Ranges,
    /// The values in one launch, at a work-item and an iteration in the middle.
    pub sample: Ranges,
    /// The variables that have one value in all the work-items of a group.
    uniform: Vec<VarId>,
    /// Each other integer that never changes, with the axes and counters that it comes from.
    sources: Map<VarId, Vec<Expr>>,
    /// The value of each of those that only ids, uniform variables and read-only arrays decide.
    definitions: Map<VarId, Expr>,
    /// Whether the body still has checks that are not sticky.
    pub can_fault: bool,
    /// The flag that a sticky check sets.
    pub has_failed: Option<VarId>,
    /// Whether some checks note their faults, unless the flag is set already.
    has_notes: bool,
    /// What a thread runs last, if the checks are sticky.
    pub diagnosis: Option<Stmt>,
    /// The counters of loops that a check ahead of them keeps shorter than an array.
    bounded: Vec<VarId>,
    /// The size of an element of each of the kernel's arrays.
    pub element_bytes: Vec<usize>,
    /// The variables in which a loop gathers the terms of `#[reduce]` arrays, in any order.
    pub bin_totals: Vec<VarId>,
    /// The `#[reduce]` arrays and the atomics that any thread may update, in any order.
    pub unordered: Vec<ArrayId>,
    /// The `#[reduce]` arrays that fit in local memory.
    pub small_bins: Vec<bins::SmallBins>,
}

/// A work-item's place along an axis.
pub fn axis(number: usize) -> Expr {
    Expr::id(Id::Global, number)
}

impl AsMut<Program> for Nest {
    fn as_mut(&mut self) -> &mut Program {
        &mut self.program
    }
}

impl Passes<Nest> {
    /// Runs a pass on a copy of the body, which then takes its place.
    pub fn body(&mut self, name: &'static str, pass: &mut dyn FnMut(&mut Nest, &mut Block)) {
        self.map(name, &mut |nest, mut body| {
            pass(nest, &mut body);
            Some(body)
        });
    }

    /// The same for a pass that may refuse, which leaves the nest with no body.
    pub fn map(
        &mut self,
        name: &'static str,
        pass: &mut dyn FnMut(&mut Nest, Block) -> Option<Block>,
    ) -> Option<()> {
        self.run(name, |nest| {
            let body = pass(nest, nest.body().to_vec());
            nest.function().body = [&nest.numbers, body.as_deref().unwrap_or_default()].concat();
            body.map(drop)
        })
    }
}

impl Nest {
    /// The kernel's code, of which `pipeline::nest` has yet to make a nest.
    pub fn new(kernel: &Kernel, facts: &Facts) -> Self {
        Self {
            program: kernel.program.clone(),
            numbers: Block::new(),
            extents: Vec::new(),
            order: Vec::new(),
            ranges: Ranges::default(),
            sample: Ranges::default(),
            uniform: Vec::new(),
            can_fault: !facts.kept.is_empty(),
            sources: Map::new(),
            definitions: Map::new(),
            has_failed: None,
            has_notes: false,
            diagnosis: None,
            bounded: Vec::new(),
            bin_totals: Vec::new(),
            unordered: Vec::new(),
            small_bins: Vec::new(),
            element_bytes: kernel.arrays.iter().map(|it| it.element.size()).collect(),
        }
    }

    pub fn function(&mut self) -> &mut Function {
        self.program.main_mut()
    }

    pub fn body(&self) -> &[Stmt] {
        &self.program.main().body[self.numbers.len()..]
    }

    pub fn read(&self, var: VarId) -> Expr {
        self.program.main().read(var)
    }

    /// Whether the expression is arithmetic on the launch's numbers and on shared loops' counters.
    pub fn is_uniform(&self, expr: &Expr) -> bool {
        !expr.any(&|part| match part.kind {
            ExprKind::Var(var) => !self.uniform.contains(&var),
            ExprKind::Id(..) | ExprKind::Load(_) => true,
            _ => !part.sites().is_empty(),
        })
    }

    /// Whether any thread can evaluate it for any work-item: it is speculatable, and reads only
    /// uniform variables, axes and read-only arrays.
    pub fn is_closed(&self, expr: &Expr) -> bool {
        !expr.any(&|part| match &part.kind {
            ExprKind::Var(var) => !self.uniform.contains(var),
            ExprKind::Load(element) => !self.program.main().is_read_only(&element.array),
            _ => false,
        }) && is_speculatable(expr)
    }

    /// The expression as one that [is closed](Self::is_closed), with what it loads written out.
    pub fn in_ids(&self, expr: &Expr) -> Option<Expr> {
        let mut whole = expr.clone();
        whole.rewrite(&mut |part| {
            if let ExprKind::Var(var) = part.kind
                && let Some(value) = self.definitions.get(&var)
            {
                *part = value.clone();
            }
        });
        self.is_closed(&whole).then_some(whole)
    }

    /// Whether the statement is a loop whose length comes from data, and which runs to its end.
    pub fn is_ragged(&self, stmt: &Stmt) -> bool {
        let Stmt::For(steps @ Steps { start, end, .. }, body) = stmt else { return false };
        let count = self.ranges.of(end).high - self.ranges.of(start).low;
        !self.has_given_bounds(steps)
            && !body.iter().any(Stmt::breaks)
            && (count < 1 << 48 || self.is_bounded(steps))
    }

    /// Whether only ids and the launch's numbers give a loop's bounds.
    pub fn has_given_bounds(&self, steps: &Steps) -> bool {
        [&steps.start, &steps.end].iter().all(|it| self.is_closed(it) && !it.has_load())
    }

    /// Whether a check ahead of the loop leaves it no more than 2^31 iterations.
    pub fn is_bounded(&self, steps: &Steps) -> bool {
        self.bounded.contains(&steps.var)
    }

    /// The flag of sticky checks, if it matters only whether an item sets it, and not where.
    pub fn diagnosed_flag(&self) -> Option<VarId> {
        self.has_failed.filter(|_| !self.has_notes)
    }

    /// The count of a loop that every work-item runs to the same end.
    pub fn shared_iterations<'a>(&self, stmt: &'a Stmt) -> Option<&'a Expr> {
        let Stmt::For(steps, body) = stmt else { return None };
        (self.uniform.contains(&steps.var) && !body.iter().any(Stmt::breaks)).then_some(&steps.end)
    }

    /// An integer's value in the sample, or the most that it can be there.
    pub fn sampled(&self, expr: &Expr) -> usize {
        self.sample.of(expr).high.clamp(0, GREATEST_SIZE) as usize
    }

    /// Notes that a variable is the same all through a group, and goes from 0 up to `end` at most.
    pub fn share_counter(&mut self, var: VarId, end: &Expr) {
        self.count_to(&self.read(var), end);
        self.uniform.push(var);
    }

    /// Declares the group's first place along a line of `end` places.
    pub fn declare_origin(&mut self, value: Expr, end: &Expr, block: &mut Block) -> Expr {
        let origin = self.function().declare(block, "origin", value);
        self.share_counter(origin.variable().expect("it has been declared"), end);
        origin
    }

    /// Declares an integer that is no function of the ids.
    fn declare_from_data(&mut self, block: &mut Block, name: &str, value: Expr) -> Expr {
        let var = self.function().declare(block, name, value.clone());
        self.note_value(var.variable().expect("it has been declared"), &value);
        var
    }

    /// Notes the range and the sources of an integer that never changes.
    fn note_value(&mut self, var: VarId, value: &Expr) {
        self.ranges.set(&self.read(var), self.ranges.of(value));
        self.note_sources(var, value);
        let definition = self.in_ids(value).filter(|it| it.depth() <= DEEPEST_DEFINITION);
        self.definitions.insert(var, definition.unwrap_or_else(|| self.read(var)));
    }

    /// Adds statements that come ahead of the body.
    pub fn begin_with(&mut self, block: Block) {
        let at = self.numbers.len();
        self.function().body.splice(at..at, block.clone());
        self.numbers.extend(block);
    }

    fn add_axis(&mut self, extent: Expr) -> Expr {
        self.extents.push(size(1));
        self.set_extent(self.extents.len() - 1, extent);
        axis(self.extents.len() - 1)
    }

    fn set_extent(&mut self, number: usize, extent: Expr) {
        self.count_to(&axis(number), &extent);
        self.extents[number] = extent;
    }

    /// Notes that an axis or a counter goes from 0 up to `end`.
    fn count_to(&mut self, counter: &Expr, end: &Expr) {
        self.ranges.set(counter, Interval::new(0, (self.ranges.of(end).high - 1).max(0)));
        self.sample.set(counter, Interval::point(self.sampled(end).saturating_sub(1) as i128 / 2));
    }
}
