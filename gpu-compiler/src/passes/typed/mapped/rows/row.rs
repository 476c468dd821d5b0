//! Finds the rows that a loop reads, and where each lies in a stage.
//!
//! A row is a run of a read-only array's bytes, through which the loop moves at an even pace. All the
//! loads that stay near each other belong to one, whatever their types.

use crate::analysis::Linear;
use crate::ir::exprs::{bytes_of, size, small};
use crate::ir::*;
use crate::operations::Primitive::{and, from_word, le, or, saturating_sub, shl, shr};
use crate::passes::typed::mapped::grid::{Grid, position};
use crate::passes::typed::mapped::held::{guard_load, held};
use crate::passes::typed::mapped::loops::{Stages, repeat};
use crate::passes::typed::nest::{Nest, axis};

/// The widest copy, and the widest load from local memory.
const WIDEST_BYTES: usize = 16;
pub const WORD_BYTES: usize = 4;
/// The most bytes of a row that an iteration moves on by, or spreads its loads over.
const MOST_BYTES: i64 = 512;

pub struct Row {
    array: ArrayId,
    /// Its narrowest scalar, in which its copies are counted.
    unit: Ty,
    /// The part of its first byte's offset that depends on the work-item.
    origin: Linear,
    /// The bytes that the first iteration reads, from there.
    low: i64,
    high: i64,
    /// The bytes from one iteration to the next.
    step: usize,
    /// The bytes of one copy.
    width: usize,
    /// Whether the work-items along each side of the box have rows of their own.
    sides: [bool; 2],
}

/// A load's offset in bytes, taken apart.
struct Offset {
    origin: Linear,
    step: i64,
    /// What the loops inside an iteration add, with the constant.
    inner: Linear,
}

/// A loop, with what is declared in it.
pub struct Loop<'a> {
    pub counter: Expr,
    pub own: &'a [VarId],
    /// The counters of the loops inside it, which are unrolled.
    pub inner: &'a [Expr],
}

impl Loop<'_> {
    fn offset(&self, nest: &Nest, element: &Element) -> Option<Offset> {
        let (form, bytes) = (Linear::of(&element.index, &nest.ranges), bytes_of(element.ty) as i64);
        let (mut origin, mut inner) =
            (Linear::default(), Linear::constant(form.constant.checked_mul(bytes)?));
        let step = form
            .factor(&self.counter)
            .checked_mul(bytes)
            .filter(|it| (1..=MOST_BYTES).contains(it))?;
        for (atom, factor) in form.terms.into_iter().filter(|it| it.0 != self.counter) {
            let (factor, known) = (factor.checked_mul(bytes)?, nest.in_ids(&atom));
            let is_own = |part: &Expr| {
                *part == self.counter || part.variable().is_some_and(|it| self.own.contains(&it))
            };
            match known.filter(|it| !atom.any(&is_own) && !it.any(&is_own)) {
                _ if self.inner.contains(&atom) => inner.terms.push((atom, factor)),
                known => origin.terms.push((known?, factor)),
            }
        }
        Some(Offset { origin, step, inner })
    }

    /// The rows that the body's loads make.
    pub fn rows(&self, nest: &Nest, grid: &Grid, body: &Block) -> Vec<Row> {
        let mut rows = Vec::<Row>::new();
        each_expr(body, &mut |expr| {
            let Some(new) = self.row_of(nest, grid, expr) else { return };
            let is_near = |it: &&mut Row| {
                it.is_along(&new) && it.high.max(new.high) - it.low.min(new.low) <= MOST_BYTES
            };
            match rows.iter_mut().find(is_near) {
                Some(row) => {
                    (row.low, row.high) = (row.low.min(new.low), row.high.max(new.high));
                    row.unit = std::cmp::min_by_key(row.unit, new.unit, |it| bytes_of(*it));
                    row.width = row.width.max(new.width);
                }
                None => rows.push(new),
            }
        });
        rows.iter_mut().for_each(|row| row.low -= row.low.rem_euclid(row.width as i64));
        rows
    }

    /// The row of one load.
    fn row_of(&self, nest: &Nest, grid: &Grid, expr: &Expr) -> Option<Row> {
        let ExprKind::Load(element @ Element { array: ArrayRef::Param(array), .. }) = &expr.kind
        else {
            return None;
        };
        element.ty.scalar().filter(|_| nest.program.main().is_read_only(&element.array))?;
        let (Offset { origin, step, inner }, bytes) =
            (self.offset(nest, element)?, bytes_of(element.ty));
        let reach = nest.ranges.of_form(&inner, crate::ScalarType::I32)?;
        let (low, high) = (reach.low as i64, reach.high as i64 + bytes as i64);
        let strides = nest.order.iter().map(|it| nest.stride(&element.index, &axis(*it)) * bytes);
        let alignment = 1 << strides.fold(WIDEST_BYTES, |all, it| all | it).trailing_zeros();
        let has = |number: &usize| origin.terms.iter().any(|it| it.0.contains(&axis(*number)));
        let sides = [0, 1].map(|side| grid.axes(side).iter().any(has));
        (high - low <= MOST_BYTES).then(|| Row {
            array: *array,
            unit: element.ty,
            sides,
            width: bytes.max(WORD_BYTES).max(alignment),
            step: step as usize,
            origin,
            low,
            high,
        })
    }

    /// The position of the row that has a load, and the load's offset there in an iteration.
    pub fn find(
        &self,
        nest: &Nest,
        grid: &Grid,
        rows: &[Row],
        expr: &Expr,
    ) -> Option<(usize, Expr)> {
        let (own, ExprKind::Load(element)) = (self.row_of(nest, grid, expr)?, &expr.kind) else {
            return None;
        };
        let has_it = |it: &Row| {
            it.is_along(&own) && it.low <= own.low && own.high <= it.high && it.width >= own.width
        };
        let at = rows.iter().position(has_it)?;
        let inner = self.offset(nest, element)?.inner.plus(-1, Linear::constant(rows[at].low));
        Some((at, inner.into_expr(Ty::U32)))
    }
}

impl Row {
    fn is_along(&self, other: &Self) -> bool {
        (self.array, self.step) == (other.array, other.step)
            && self.origin.clone().plus(-1, other.origin.clone()).terms.is_empty()
    }

    /// Whether neighbouring threads would otherwise load from places that are far apart.
    pub fn is_strided(&self) -> bool {
        self.sides[0]
    }

    /// The fewest iterations that take it to another multiple of the widest load.
    pub fn period(&self) -> usize {
        WIDEST_BYTES >> (self.step | WIDEST_BYTES).trailing_zeros()
    }

    /// How many of them a group has.
    fn count(&self, grid: &Grid) -> usize {
        (0..2)
            .filter(|side| self.sides[*side])
            .map(|side| grid.mapping.sides[side].items())
            .product()
    }

    /// How many copies one of them takes in a stage of so many iterations.
    fn copies(&self, iterations: usize) -> usize {
        ((iterations - 1) * self.step + (self.high - self.low) as usize).div_ceil(self.width)
    }

    /// The words from one to the next: an odd number of the widest loads, so that neighbouring
    /// threads read different banks.
    fn pitch(&self, iterations: usize) -> usize {
        ((self.copies(iterations) * self.width).div_ceil(WIDEST_BYTES) | 1) * WIDEST_BYTES
            / WORD_BYTES
    }

    /// The words that a group's rows take.
    pub fn words(&self, grid: &Grid, iterations: usize) -> usize {
        self.count(grid) * self.pitch(iterations)
    }

    /// Runs `work` for each of a thread's copies in a stage, with the index of its first scalar in the
    /// first stage, and its word among those of the group's rows.
    fn each_copy(
        &self,
        nest: &mut Nest,
        grid: &Grid,
        iterations: usize,
        work: &dyn Fn(&Function, Expr, Expr) -> Stmt,
    ) -> Stmt {
        let (copies, threads, unit) =
            (self.copies(iterations), grid.mapping.threads(), bytes_of(self.unit));
        let total = self.count(grid) * copies;
        let parts = small(total.div_ceil(threads));
        repeat(nest, "part", parts, Unroll::Fully, &mut |nest, part| {
            let number = part.clone() * threads + grid.thread.clone();
            // The first case keeps what differs between a thread's copies a constant.
            let (row, copy) = match threads % copies {
                0 => (
                    grid.thread.clone() / copies + part.clone() * (threads / copies),
                    grid.thread.clone() % copies,
                ),
                _ => (number.clone() / copies, number.clone() % copies),
            };
            let across = if self.sides[0] { grid.mapping.sides[0].items() } else { 1 };
            let places = grid.nearest_in_range([row.clone() % across, row.clone() / across]);
            let mut origin = Linear { constant: self.low, ..self.origin.clone() };
            origin.constant /= unit as i64;
            origin.terms.iter_mut().for_each(|it| it.1 /= unit as i64);
            let mut origin = origin.into_expr(Ty::U32);
            origin.rewrite(&mut |part| grid.locate(part, &places));
            origin.rewrite(&mut |part| guard_load(&nest.element_bytes, part));
            let first = origin + copy.clone() * (self.width / unit);
            let word = row * self.pitch(iterations) + copy * (self.width / WORD_BYTES);
            let work = work(nest.program.main(), first, word);
            if total.is_multiple_of(threads) {
                return vec![work];
            }
            let exists = part.below(small(total / threads)).binary(or, number.below(small(total)));
            vec![Stmt::when(exists, vec![work])]
        })
    }

    /// Where the array's scalars are on the device, and how many it moves on by in a stage.
    fn extent(&self, nest: &Nest, iterations: usize) -> ([Expr; 2], usize) {
        let unit = bytes_of(self.unit);
        (held(self.array, nest.element_bytes[self.array] / unit), iterations * self.step / unit)
    }

    /// Clears `is_plain` unless the thread's copies are aligned and on the device, in all stages but the last.
    pub fn test_copies(
        &self,
        nest: &mut Nest,
        grid: &Grid,
        stages: &Stages,
        is_plain: VarId,
    ) -> Stmt {
        let (([from, count], stride), unit) =
            (self.extent(nest, stages.length), bytes_of(self.unit));
        let later =
            stages.count.clone().cast(Ty::U64).binary(saturating_sub, Expr::int(Ty::U64, 2));
        self.each_copy(nest, grid, stages.length, &|function, first, _| {
            let address = Expr::device(DeviceValue::Address(self.array)) + first.clone() * unit;
            let end =
                (first - from.clone()).cast(Ty::U64) + later.clone() * stride + self.width / unit;
            let tests = [
                (address % self.width).equals(small(0)),
                end.binary(le, count.clone().cast(Ty::U64)),
            ];
            let all =
                tests.into_iter().fold(function.read(is_plain), |all, it| all.binary(and, it));
            function.assign(is_plain, all)
        })
    }

    /// Starts a thread's share of the copies for a stage, into the tile from the word `into` on.
    pub fn fetch(
        &self,
        nest: &mut Nest,
        grid: &Grid,
        iterations: usize,
        stage: &Expr,
        (tile, into): (ArrayId, Expr),
        is_plain: bool,
    ) -> Stmt {
        let (held, stride) = self.extent(nest, iterations);
        self.each_copy(nest, grid, iterations, &|function, first, word| {
            let ends = [
                function.element(tile, into.clone() + word),
                Element::unchecked(ArrayRef::Param(self.array), self.unit, size(0)),
            ];
            let first = first + stage.clone().cast(Ty::U32) * stride;
            let how = [small(self.width), Expr::bool(is_plain)];
            let operands = [&ends.map(Element::load)[..], &[first], &held, &how].concat();
            Stmt::Copy(CopyStep::Start, operands)
        })
    }

    /// The word at which a lane's own row starts, among the group's.
    pub fn own_word(&self, grid: &Grid, iterations: usize) -> Expr {
        let [across, down] = [0, 1]
            .map(|side| if self.sides[side] { position(side).cast(Ty::U32) } else { small(0) });
        let width = if self.sides[0] { grid.mapping.sides[0].items() } else { 1 };
        (down * width + across) * self.pitch(iterations)
    }

    /// The bytes that it moves on by in an iteration.
    pub fn step(&self) -> usize {
        self.step
    }
}

/// The scalar that lies `offset` bytes past a word of the tile.
pub fn scalar_at(function: &Function, tile: ArrayId, word: &Expr, offset: Expr, ty: Ty) -> Expr {
    let load = |next: usize| {
        // A sum that cannot wrap lets a driver join neighbouring loads.
        let [word, further] = [word.clone(), offset.clone() / WORD_BYTES + next];
        function.element(tile, word.cast(Ty::USIZE) + further.cast(Ty::USIZE)).load()
    };
    let bits = match bytes_of(ty) {
        8 => load(0)
            .cast(Ty::U64)
            .binary(or, load(1).cast(Ty::U64).binary(shl, Expr::int(Ty::U64, 32))),
        WORD_BYTES => load(0).cast(Ty::U64),
        bytes => {
            let shifted = load(0).binary(shr, (offset.clone() % WORD_BYTES * 8).cast(Ty::U64));
            shifted.binary(and, small((1 << (8 * bytes)) - 1)).cast(Ty::U64)
        }
    };
    Expr::op(from_word, ty, vec![bits])
}
