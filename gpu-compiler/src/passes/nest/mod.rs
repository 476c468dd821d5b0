//! Puts a kernel in the form that mapped schedules are chosen for and made from.
//!
//! In a nest, `global_id(n)` is a work-item's place along axis `n`, from 0. Each of the launch's
//! numbers is a literal or a variable. Indices are written out in those terms, loops that all items
//! have alike count from 0, and there is no `return`. All sizes are below 2^31.

mod axes;
mod bins;
mod branches;
mod indices;
mod registers;
mod scalars;
mod strides;

pub use indices::narrow;
pub use registers::{touches, uses};
pub use strides::Access;

use super::entry::header;
use super::{Passes, lower, returns, simplify, tuples};
use crate::analysis::Ranges;
use crate::ir::*;
use crate::proof::form::Interval;
use crate::schedule::facts::{COUNTS, Facts, LENS, SIZES, STARTS};
use crate::{Kernel, ScalarType};

const GREATEST_SIZE: i128 = i32::MAX as i128;

#[derive(Clone)]
pub struct Nest {
    /// Its kernel starts with the statements of `numbers`, which read the launch's numbers.
    pub program: Program,
    numbers: Block,
    /// The length of each axis, a `usize`: a literal, or else the count of ids in the dimension of
    /// the axis's number.
    pub extents: Vec<Expr>,
    /// The axes that have more than one place. Stores are nearest together along the first.
    pub order: Vec<usize>,
    pub ranges: Ranges,
    /// The values in one launch, at a work-item and a round in the middle.
    pub sample: Ranges,
    /// The variables that have one value in all the work-items of a group.
    uniform: Vec<VarId>,
    pub can_fault: bool,
    /// The size of an element of each of the kernel's arrays.
    pub element_bytes: Vec<usize>,
    /// The variables in which a loop gathers the terms of `#[reduce]` arrays, in any order.
    pub bin_totals: Vec<VarId>,
}

pub fn axis(number: usize) -> Expr {
    Expr::id(Id::Global, number)
}

pub fn size(value: usize) -> Expr {
    Expr::int(Ty::USIZE, value)
}

pub fn small(value: usize) -> Expr {
    Expr::int(Ty::U32, value)
}

/// The size of a scalar.
pub fn bytes_of(ty: Ty) -> usize {
    ty.scalar().expect("it is a scalar").size()
}

/// Replaces each `atom` inside the expression.
pub fn substitute(expr: &mut Expr, atom: &Expr, value: &Expr) {
    expr.rewrite(&mut |part| {
        if part == atom {
            *part = value.clone();
        }
    });
}

/// The same all through a block.
pub fn substitute_all(block: &mut [Stmt], atom: &Expr, value: &Expr) {
    rewrite_exprs(block, &mut |part| {
        if part == atom {
            *part = value.clone();
        }
    });
}

impl Nest {
    /// `None` if the kernel has a `#[reduce]` array or an array of tuples that a mapped form cannot serve.
    pub fn new(kernel: &Kernel, facts: &Facts) -> Option<Self> {
        let mut nest = Self {
            program: kernel.program.clone(),
            numbers: Block::new(),
            extents: Vec::new(),
            order: Vec::new(),
            ranges: Ranges::default(),
            sample: Ranges::default(),
            uniform: Vec::new(),
            can_fault: !facts.kept.is_empty(),
            bin_totals: Vec::new(),
            element_bytes: kernel.arrays.iter().map(|it| it.element.size()).collect(),
        };
        let mut passes = Passes::new(&mut nest.program);
        passes.run("drop proved checks", |it| simplify::keep_only(it, &facts.kept));
        passes.kernel("remove returns", returns::remove);
        passes.each_function("lower to C's forms", lower::to_c_forms);
        passes.run("simplify", simplify::run);
        let mut has_scalars = None;
        passes.run("take elements apart", |it| has_scalars = scalars::split_elements(it));
        has_scalars?;
        passes.run("split tuples", tuples::split);
        passes.run("simplify", simplify::run);
        nest.pass("specialise", &mut |nest, body| nest.specialise(kernel, facts, body));
        nest.pass("turn branches into values", &mut branches::flatten);
        nest.pass("write out indices", &mut indices::write_out);
        if !nest.can_fault {
            nest.pass("split axes", &mut axes::split);
        }
        if kernel.reduces() {
            nest.pass("gather bins", &mut bins::gather);
            nest.bin_totals.first()?;
        }
        nest.pass("keep elements in registers", &mut |nest, body| {
            registers::promote(nest.function(), body, facts.is_apart);
            simplify::block(nest.function(), body);
        });
        nest.pass("narrow", &mut indices::narrow);
        nest.order = nest.axes_by_stores();
        Some(nest)
    }

    /// Runs a pass on a copy of the body, which then takes its place.
    pub fn pass(&mut self, name: &str, pass: &mut dyn FnMut(&mut Self, &mut Block)) {
        let mut body = self.body().to_vec();
        pass(self, &mut body);
        self.function().body = [&self.numbers[..], &body].concat();
        Passes::new(&mut self.program).run(name, |_| ());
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

    /// Whether it needs only those and the axes, and so can be worked out for any work-item.
    pub fn is_closed(&self, expr: &Expr) -> bool {
        !expr.any(&|part| match &part.kind {
            ExprKind::Var(var) => !self.uniform.contains(var),
            ExprKind::Load(element) => !self.program.main().is_read_only(&element.array),
            _ => false,
        }) && is_total(expr)
    }

    /// The count of a loop that every work-item runs to the same end.
    pub fn shared_rounds<'a>(&self, stmt: &'a Stmt) -> Option<&'a Expr> {
        let Stmt::For(steps, body) = stmt else { return None };
        (self.uniform.contains(&steps.var) && !body.iter().any(Stmt::breaks)).then_some(&steps.end)
    }

    /// An integer's value in the sample, or the most that it can be there.
    pub fn usual(&self, expr: &Expr) -> usize {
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
        self.share_counter(self.program.main().variables.len() - 1, end);
        origin
    }

    /// Adds statements that come ahead of the body.
    pub fn begin_with(&mut self, block: Block) {
        let at = self.numbers.len();
        self.function().body.splice(at..at, block.clone());
        self.numbers.extend(block);
    }

    fn specialise(&mut self, kernel: &Kernel, facts: &Facts, body: &mut Block) {
        let mut changes = Vec::new();
        for dimension in 0..3 {
            let [start, end, whole] = [HeaderField::Start, HeaderField::End, HeaderField::Size]
                .map(|field| header(field, dimension));
            let extent = self.number(facts, COUNTS + dimension, "count", end - start.clone());
            self.add_axis(extent);
            let start = self.number(facts, STARTS + dimension, "start", start);
            let whole = self.number(facts, SIZES + dimension, "size", whole);
            changes.push((axis(dimension), axis(dimension) + start));
            changes.push((Expr::id(Id::GlobalSize, dimension), whole));
        }
        let pass = self.program.main_mut().declare(
            &mut self.numbers,
            "pass",
            header(HeaderField::Pass, 0),
        );
        self.uniform.extend(pass.variable());
        self.sample.set(&pass, Interval::point(0));
        changes.push((Expr::id(Id::Pass, 0), pass));
        for (id, _) in kernel.arrays.iter().enumerate().filter(|(_, it)| it.is_measured) {
            changes
                .push((Expr::len_of(id), self.number(facts, LENS + id, "len", Expr::len_of(id))));
        }
        let mut at = LENS + kernel.arrays.len();
        for (var, (name, _)) in kernel.program.main().value_params().zip(&kernel.values) {
            self.uniform.push(var);
            let whole = self.read(var);
            for value in self.program.leaves(whole) {
                if value.ty.scalar().is_some_and(|ty| !ty.is_float()) {
                    changes.push((value.clone(), self.number(facts, at, name, value)));
                }
                at += 1;
            }
        }
        rewrite_exprs(body, &mut |expr| {
            if let Some((_, value)) = changes.iter().find(|(atom, _)| atom == expr) {
                *expr = value.clone();
            }
        });
    }

    /// What stands for one of the launch's numbers, which `source` reads.
    fn number(&mut self, facts: &Facts, at: usize, name: &str, source: Expr) -> Expr {
        let ty = source.ty.scalar().expect("a number is a scalar");
        if facts.fixed[at] {
            return Expr::literal(ty, facts.numbers[at]);
        }
        let is_size = ty == ScalarType::Usize;
        let source = if is_size { source.cast(Ty::U32).cast(Ty::USIZE) } else { source };
        let number = self.program.main_mut().declare(&mut self.numbers, name, source);
        if is_size {
            self.ranges.set(&number, Interval::new(0, GREATEST_SIZE));
        }
        self.sample.set(&number, Interval::point(ty.integer(facts.numbers[at])));
        self.uniform.extend(number.variable());
        number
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
        self.sample.set(counter, Interval::point(self.usual(end).saturating_sub(1) as i128 / 2));
    }
}

/// Whether the expression is arithmetic on integers that do not change.
pub fn is_index(function: &Function, expr: &Expr) -> bool {
    !expr.any(&|part| match &part.kind {
        _ if part.ty.scalar().is_none_or(ScalarType::is_float) => true,
        ExprKind::Var(var) => function.variables[*var].mutable,
        ExprKind::Load(_) => true,
        _ => !part.sites().is_empty(),
    })
}

/// Whether its operations, apart from loads, are harmless whatever their operands are.
pub fn is_total(expr: &Expr) -> bool {
    use crate::operations::Primitive::*;
    !expr.any(&|part| match &part.kind {
        _ if !part.sites().is_empty() => true,
        ExprKind::Op(op) if op.on.scalar().is_some_and(ScalarType::is_int) => {
            let divides = matches!(
                op.primitive,
                div | rem
                    | div_euclid
                    | rem_euclid
                    | div_ceil
                    | saturating_div
                    | wrapping_div
                    | wrapping_rem
                    | wrapping_div_euclid
                    | wrapping_rem_euclid
                    | next_multiple_of
                    | ilog
            );
            divides && op.operands[1].as_int().is_none_or(|divisor| divisor < 2)
        }
        _ => false,
    })
}
