//! `MatrixProduct` by cooperative matrices. A group adds to the sums of a `matrix_block`.
//!
//! Which thread holds which sum is the driver's secret, so the sums return to their owners through local memory.

use super::body::{Body, Scalar};
use super::memory::{Location, Space};
use super::module::Word;
use crate::Factors;
use crate::ScalarType::{self, Bool, F32, U32};
use crate::ir::{Barrier, Expr, ExprKind, Id};
use crate::operations::Primitive;
use crate::schedule::Units;
use crate::target::matrix_block::{BAND, RUN_BYTES, SIDE, STAGE_BYTES, TILE_BYTES, part_of};
use spirv::CooperativeMatrixLayout::{ColumnMajorKHR, RowMajorKHR};
use spirv::CooperativeMatrixUse::{self, MatrixAKHR, MatrixAccumulatorKHR, MatrixBKHR};
use spirv::{
    BuiltIn, Capability, CooperativeMatrixLayout, CooperativeMatrixOperands as Signs, Op, Scope,
};

const BAND_LINE_BYTES: usize = 4 * SIDE + RUN_BYTES;

/// The values of the columns, or those of the rows.
struct Factor {
    all: Location,
    tile: Location,
    ty: ScalarType,
    first: Scalar,
    item_step: Scalar,
    iteration_step: Scalar,
    items: Scalar,
    /// Whether each line of its tile is an item's.
    is_by_iteration: bool,
}

impl Factor {
    fn runs_in_a_line(&self) -> usize {
        (if self.is_by_iteration { STAGE_BYTES } else { SIDE * self.ty.size() }) / RUN_BYTES
    }

    fn line_bytes(&self) -> usize {
        (self.runs_in_a_line() + 1) * RUN_BYTES
    }
}

impl Body<'_, '_> {
    pub fn matrix_product(&mut self, operands: &[Expr]) {
        let ExprKind::InLane(sums, _) = operands[0].kind else { unreachable!("it names the sums") };
        let tiles = self.named_element(&operands[1]);
        let [x, y] = [0, 1].map(|side| self.factor(operands, side, &tiles));
        let (iterations, bits) = (self.scalar_of(&operands[14]), operands[15].as_int());
        let factors = Factors::of(x.ty.size(), bits.expect("it is a literal") as usize);
        let units = self.writer.shaders.matrices.expect("the schedule needs them");
        let [m, n, k] = units.shape(factors).expect("the pass has asked");

        self.module().require(Capability::CooperativeMatrixKHR);
        self.module().require(Capability::GroupNonUniform);
        let (total, value) = if x.ty.size() == 2 {
            self.module().require(Capability::Float16);
            (F32, self.module().declare(Op::TypeFloat, None, &[16]))
        } else {
            (U32, self.module().scalar(x.ty))
        };
        let sum = self.module().scalar(total);
        let of_rows = self.matrix_type(value, [m, k], MatrixAKHR);
        let of_columns = self.matrix_type(value, [k, n], MatrixBKHR);
        let of_sums = self.matrix_type(sum, [m, n], MatrixAccumulatorKHR);

        let [height, width] = part_of(units.sub_group);
        let number = self.built_in(BuiltIn::SubgroupId, None);
        let (down, across) = (self.with(number, Op::UDiv, 2), self.with(number, Op::BitwiseAnd, 1));
        let (top, left) = (self.with(down, Op::IMul, height), self.with(across, Op::IMul, width));
        let zero = self.module().declare(Op::ConstantNull, Some(of_sums), &[]);
        let parts = Vec::from_iter((0..height / m * (width / n)).map(|_| {
            let part = self.variable_of(of_sums);
            self.effect(Op::Store, &[part, zero]);
            part
        }));

        let length = STAGE_BYTES / x.ty.size();
        let stages = self.with(iterations, Op::IAdd, length - 1);
        let stages = [self.literal(U32, 0), self.with(stages, Op::UDiv, length)];
        self.count(stages, &mut |this, stage| {
            let done = this.with(stage, Op::IMul, length);
            [&x, &y].into_iter().for_each(|it| this.stage(it, done, iterations));
            this.barrier(Barrier::Local);
            let turns = [0, length / k].map(|it| this.literal(U32, it));
            this.count(turns, &mut |this, turn| {
                let at = this.with(turn, Op::IMul, k);
                let columns = Vec::from_iter((0..width).step_by(n).map(|column| {
                    let item = this.with(left, Op::IAdd, column);
                    this.load_factor(&x, (item, at), of_columns, [ColumnMajorKHR, RowMajorKHR])
                }));
                for (row, parts) in (0..).step_by(m).zip(parts.chunks(width / n)) {
                    let item = this.with(top, Op::IAdd, row);
                    let rows =
                        this.load_factor(&y, (item, at), of_rows, [RowMajorKHR, ColumnMajorKHR]);
                    for (&columns, &part) in columns.iter().zip(parts) {
                        let earlier = this.compute(Op::Load, of_sums, &[part]);
                        let terms = [rows, columns, earlier, signs(factors).bits()];
                        let later = this.compute(Op::CooperativeMatrixMulAddKHR, of_sums, &terms);
                        this.effect(Op::Store, &[part, later]);
                    }
                }
            });
            this.barrier(Barrier::Local);
        });

        for band in 0..SIDE / BAND {
            for (row, parts) in (0..).step_by(m).zip(parts.chunks(width / n)) {
                let row = self.with(top, Op::IAdd, row);
                let (own_band, band) = (self.with(row, Op::UDiv, BAND), self.literal(U32, band));
                let is_inside = self.scalar(Op::IEqual, Bool, &[own_band.id, band.id]);
                self.when(is_inside.id, &mut |this| {
                    let line = this.with(row, Op::BitwiseAnd, BAND - 1);
                    for (column, &part) in (0..).step_by(n).zip(parts) {
                        let column = this.with(left, Op::IAdd, column);
                        let corner = this.in_tile(&tiles, (line, BAND_LINE_BYTES), (column, 4));
                        let [pointer, rest @ ..] =
                            this.lines(&corner, RowMajorKHR, BAND_LINE_BYTES);
                        let part = this.compute(Op::Load, of_sums, &[part]);
                        this.effect(
                            Op::CooperativeMatrixStoreKHR,
                            &[&[pointer, part], &rest[..]].concat(),
                        );
                    }
                });
            }
            self.barrier(Barrier::Local);
            self.add_band(&self.variable(sums), band, &tiles, total);
            self.barrier(Barrier::Local);
        }
    }

    fn factor(&mut self, operands: &[Expr], side: usize, tiles: &Location) -> Factor {
        let (array, numbers) = (&operands[2 + side], &operands[4 + 5 * side..]);
        let [first, item_step, iteration_step, items] =
            [0, 1, 2, 3].map(|at| self.scalar_of(&numbers[at]));
        let is_byte = array.ty.scalar().is_some_and(|it| it.size() == 1);
        Factor {
            all: self.named_element(array),
            tile: Self::moved(tiles.clone(), side * TILE_BYTES),
            ty: if is_byte { ScalarType::U8 } else { ScalarType::U16 },
            first,
            item_step,
            iteration_step,
            items,
            is_by_iteration: numbers[4].as_int() == Some(1),
        }
    }

    fn matrix_type(&mut self, of: Word, shape: [usize; 2], role: CooperativeMatrixUse) -> Word {
        let [scope, rows, columns, role] =
            [Scope::Subgroup as usize, shape[0], shape[1], role as usize]
                .map(|it| self.module().small(it));
        self.module().declare(Op::TypeCooperativeMatrixKHR, None, &[of, scope, rows, columns, role])
    }

    /// Fills a factor's tile with the iterations after those that are done.
    fn stage(&mut self, factor: &Factor, done: Scalar, iterations: Scalar) {
        let skipped = self.scalar(Op::IMul, U32, &[done.id, factor.iteration_step.id]);
        let left = self.scalar(Op::ISub, U32, &[iterations.id, done.id]);
        let mut ways = [(factor.item_step, factor.items), (factor.iteration_step, left)];
        if !factor.is_by_iteration {
            ways.reverse();
        }
        let ([(line_step, lines), (step, width)], first) = (ways, self.sum(factor.first, skipped));
        let (runs, thread) =
            (self.literal(U32, factor.runs_in_a_line()), self.thread(Id::Local, 0));
        let numbers = [first, line_step, step, lines, width, runs, thread].map(|it| it.id);
        let arrays = [factor.tile.clone(), factor.all.clone()];
        self.library("stage_factor", factor.ty.into(), &arrays, &numbers);
    }

    /// The functions that `stage_factor` leaves to the target.
    pub fn run_instruction(
        &mut self,
        name: &str,
        ty: ScalarType,
        arrays: &[Location],
        indices: &[Word],
    ) -> Option<Word> {
        let element = |this: &mut Self, at: usize| {
            this.indexed(arrays[at].clone(), Scalar { id: indices[at], ty: U32 }, ty.size())
        };
        match name {
            "is_aligned_run" => {
                let first = element(self, 0);
                let address = self.address(&first);
                let address = self.cast(address, U32);
                let (skew, zero) =
                    (self.with(address, Op::BitwiseAnd, RUN_BYTES - 1), self.literal(U32, 0));
                Some(self.scalar(Op::IEqual, Bool, &[skew.id, zero.id]).id)
            }
            "copy_aligned_run" => {
                let [into, from] = [0, 1].map(|at| element(self, at));
                self.copy_aligned(&from, &into, RUN_BYTES);
                Some(indices[0])
            }
            _ => None,
        }
    }

    /// Each distance is a count of so many bytes.
    fn in_tile(
        &mut self,
        tile: &Location,
        line: (Scalar, usize),
        along: (Scalar, usize),
    ) -> Location {
        let start = self.indexed(tile.clone(), line.0, line.1);
        let place = self.indexed(start, along.0, along.1);
        Location::at(Space::Local, self.address(&place))
    }

    /// The operands that say where a matrix lies in local memory.
    fn lines(
        &mut self,
        corner: &Location,
        layout: CooperativeMatrixLayout,
        line_bytes: usize,
    ) -> [Word; 5] {
        let [layout, stride] = [layout as usize, line_bytes / 4].map(|it| self.module().small(it));
        [self.pointer_to(corner, U32), layout, stride, Space::Local.access_flags(), 4]
    }

    /// The matrix at an item and an iteration. Its layout is the first if the tile's lines are items'.
    fn load_factor(
        &mut self,
        factor: &Factor,
        (item, iteration): (Scalar, Scalar),
        ty: Word,
        layouts: [CooperativeMatrixLayout; 2],
    ) -> Word {
        let (line, along) =
            if factor.is_by_iteration { (item, iteration) } else { (iteration, item) };
        let corner =
            self.in_tile(&factor.tile, (line, factor.line_bytes()), (along, factor.ty.size()));
        let lines =
            self.lines(&corner, layouts[usize::from(!factor.is_by_iteration)], factor.line_bytes());
        self.compute(Op::CooperativeMatrixLoadKHR, ty, &lines)
    }

    /// Adds its row of a band to each thread's sums, which lie as `Units::sides` says.
    fn add_band(&mut self, sums: &Location, band: usize, tile: &Location, ty: ScalarType) {
        let thread = self.thread(Id::Local, 0);
        let sides = Units::OfSubGroups.sides();
        let [row, column] = [1, 0].map(|side| {
            let mut weight = usize::from(sides[side].run);
            let [low, high] = Units::THREAD_DIGITS[side].map(|(unit, base)| {
                let above = self.with(thread, Op::UDiv, unit);
                let digit = self.with(above, Op::BitwiseAnd, base - 1);
                let term = self.with(digit, Op::IMul, weight);
                weight *= base;
                term
            });
            self.sum(low, high)
        });
        let first = self.in_tile(tile, (row, BAND_LINE_BYTES), (column, 4));
        let (threads, lanes, run) =
            (usize::from(sides[0].threads), usize::from(sides[0].lanes), usize::from(sides[0].run));
        for lane in 0..lanes {
            let column = lane / run * run * threads + lane % run;
            let term = self.load_scalar(&Self::moved(first.clone(), 4 * column), ty);
            let lane = self.literal(U32, lanes * band + lane);
            let own = self.indexed(sums.clone(), lane, 0);
            let bits = self.load_scalar(&own, U32);
            let earlier = self.reinterpret(bits, ty);
            let later =
                Scalar { id: self.primitive(Primitive::add, ty, &[earlier.id, term.id]), ty };
            let bits = self.reinterpret(later, U32);
            self.store_scalar(&own, bits);
        }
    }
}

fn signs(factors: Factors) -> Signs {
    let Factors::Bytes { are_signed: [of_columns, of_rows] } = factors else {
        return Signs::empty();
    };
    let mut signs = Signs::empty();
    signs.set(Signs::MATRIX_A_SIGNED_COMPONENTS_KHR, of_rows);
    signs.set(Signs::MATRIX_B_SIGNED_COMPONENTS_KHR, of_columns);
    let of_sums =
        Signs::MATRIX_C_SIGNED_COMPONENTS_KHR | Signs::MATRIX_RESULT_SIGNED_COMPONENTS_KHR;
    signs.set(of_sums, of_rows || of_columns);
    signs
}
