//! Gives the matrix units each loop that sums products of 16-bit floats or of bytes, where one factor
//! goes by the box's rows and the other by its columns. Each target has the loop that they run.

use super::add_local;
use super::grid::Grid;
use super::mask::Mask;
use super::team::{self, Team};
use crate::ir::exprs::{size, small, substitute};
use crate::ir::*;
use crate::operations::Primitive;
use crate::passes::typed::nest::{Nest, axis};
use crate::schedule::Units;
use crate::{Factors, ScalarType, Target};

struct Multiplier<'a> {
    grid: &'a Grid,
    target: Target,
    /// The local memory that all its loops share.
    tiles: Option<ArrayId>,
}

/// A thread's number along the sides of the box for a warp's instructions.
pub fn in_box_order(thread: &Expr) -> Expr {
    let mut weight = 1;
    let terms = Units::THREAD_DIGITS.as_flattened().iter().map(|&(unit, base)| {
        let term = thread.clone() / unit % base * weight;
        weight *= base;
        term
    });
    terms.reduce(|sum, term| sum + term).expect("there are digits")
}

/// `None` if the kernel has no such loop.
pub fn run(nest: &mut Nest, grid: &Grid, target: Target, body: Block) -> Option<Block> {
    let mut team = Multiplier { grid, target, tiles: None };
    let mask = Mask::in_range(grid);
    let mut body = team::run(&mut team, nest, body, &mask);
    grid.expand_lanes(nest, &mut body);
    team.tiles.map(|_| body)
}

fn operands_of(expr: &Expr, wanted: Primitive) -> Option<&[Expr]> {
    let ExprKind::Op(op) = &expr.kind else { return None };
    (op.primitive == wanted).then_some(&op.operands)
}

/// The variable and the two factors, if all that an iteration does is `sum += a * b`.
fn product_of(iteration: &Block) -> Option<(VarId, [Expr; 2])> {
    let mut stmts = Vec::from_iter(iteration.iter().filter(|it| !matches!(it, Stmt::Comment(_))));
    let Stmt::Assign(Place { root: Root::Var(sum), .. }, value) = stmts.pop()? else { return None };
    let mut value = value.clone();
    for stmt in stmts.into_iter().rev() {
        let Stmt::Let(var, Some(part)) = stmt else { return None };
        substitute(&mut value, &Expr::new(part.ty, ExprKind::Var(*var)), part);
    }
    let is_sum = |expr: &Expr| expr.kind == ExprKind::Var(*sum);
    let factors =
        match (operands_of(&value, Primitive::add), operands_of(&value, Primitive::mul_add)) {
            (Some([total, term]), _) if is_sum(total) => operands_of(term, Primitive::mul)?,
            (Some([term, total]), _) if is_sum(total) => operands_of(term, Primitive::mul)?,
            (_, Some([factors @ .., total])) if is_sum(total) => factors,
            _ => return None,
        };
    Some((*sum, [factors[0].clone(), factors[1].clone()]))
}

/// The narrow value that a factor widens, and whether that is a `bf16` or signed.
fn narrow_value(factor: &Expr) -> Option<(&Expr, bool)> {
    use ScalarType::{F32, I8, I32, U8, U32};
    let [value] = factor.operands() else { return None };
    match (&factor.kind, factor.ty.scalar()?, value.ty.scalar()?) {
        (ExprKind::Op(op), F32, _) if op.primitive == Primitive::of_half => Some((value, false)),
        (ExprKind::Op(op), F32, _) if op.primitive == Primitive::of_brain => Some((value, true)),
        (ExprKind::Cast(_), I32 | U32, byte @ (I8 | U8)) => Some((value, byte == I8)),
        _ => None,
    }
}

/// The degree of an index as a polynomial in some atoms, modulo 2^32, if it is one.
fn degree(index: &Expr, atoms: &[Expr]) -> Option<usize> {
    let of_operand = |at: usize| degree(&index.operands()[at], atoms);
    match &index.kind {
        _ if atoms.contains(index) => Some(1),
        _ if atoms.iter().all(|atom| !index.contains(atom)) => Some(0),
        _ if index.ty.scalar().is_none_or(|ty| !ty.is_int() || ty.size() < 4) => None,
        ExprKind::Cast(from) if from.ty.scalar()?.size() >= 4 => of_operand(0),
        ExprKind::Op(op) => match op.primitive {
            Primitive::add | Primitive::sub => Some(of_operand(0)?.max(of_operand(1)?)),
            Primitive::mul => Some(of_operand(0)? + of_operand(1)?),
            _ => None,
        },
        _ => None,
    }
}

impl Multiplier<'_> {
    /// The first element of a factor's array, and the five arguments that describe it to
    /// `matrix_product`. `None` unless it is a load with constant strides along the side and the
    /// iterations.
    fn factor(
        &self,
        nest: &Nest,
        load: &Expr,
        side: usize,
        iteration: &Expr,
    ) -> Option<(Expr, [Expr; 5])> {
        let ExprKind::Load(element) = &load.kind else { return None };
        let (index, [own, other]) =
            (&*element.index, [side, 1 - side].map(|it| axis(self.grid.axes(it)[0])));
        let is_even =
            degree(index, &[own.clone(), iteration.clone()])? == 1 && !index.contains(&other);
        if !is_even
            || !nest.is_closed(load)
            || index.has_load()
            || !matches!(element.array, ArrayRef::Param(_))
        {
            return None;
        }
        let at = |index: &Expr, place: usize, number: usize| {
            let mut index = index.clone();
            substitute(&mut index, iteration, &Expr::int(iteration.ty, number));
            index.rewrite(&mut |part| self.grid.locate(part, &[size(place), size(place)]));
            index.cast(Ty::U32)
        };
        let (first, extent) = (at(index, 0, 0), nest.extents[self.grid.axes(side)[0]].clone());
        let numbers = [
            first.clone(),
            at(index, 1, 0) - first.clone(),
            at(index, 0, 1) - first,
            extent.cast(Ty::U32) - at(&own, 0, 0),
            Expr::bool(nest.stride(index, iteration) <= nest.stride(index, &own)),
        ];
        Some((Element::unchecked(element.array.clone(), element.ty, size(0)).load(), numbers))
    }
}

impl Team for Multiplier<'_> {
    fn each_item(&mut self, nest: &mut Nest, block: Block, mask: &Mask) -> Block {
        Vec::from_iter(
            (!block.is_empty())
                .then(|| Stmt::Lanes(mask.within(nest.function(), block, &|_| false))),
        )
    }

    fn share_loop(
        &mut self,
        nest: &mut Nest,
        steps: &Steps,
        body: &Block,
        mask: &Mask,
    ) -> Option<Block> {
        // Under a branch, a row or a column may be one that no item reads.
        let (sum, [a, b]) = product_of(body).filter(|_| !mask.is_of_branch)?;
        let (a, b, iteration) = (narrow_value(&a)?, narrow_value(&b)?, nest.read(steps.var));
        // The units' sums of integers are exact, and those of floats need both factors alike.
        let (whole, reorders) = (nest.read(sum), self.grid.mapping.reorders());
        let is_float = whole.ty.scalar()?.is_float();
        let is_short = nest.ranges.of(&steps.end).high <= i32::MAX.into();
        (is_short && is_float == reorders && (!is_float || a.1 == b.1)).then_some(())?;
        // The kind has a bit for each factor that is a `bf16` or signed.
        let factors = |x: (&Expr, bool), y: (&Expr, bool)| {
            let both =
                self.factor(nest, x.0, 0, &iteration).zip(self.factor(nest, y.0, 1, &iteration));
            both.zip(Some(usize::from(x.1) + 2 * usize::from(y.1)))
        };
        let (((x, of_x), (y, of_y)), kind) = factors(a, b).or_else(|| factors(b, a))?;
        self.target.multiplies(Factors::of(x.ty.scalar()?.size(), kind)).then_some(())?;

        let bytes = Units::of(self.target)?.tile_bytes();
        let tiles = *self
            .tiles
            .get_or_insert_with(|| add_local(nest, "tiles", Ty::Scalar(ScalarType::U8), bytes));
        let (function, mut start) = (nest.function(), Block::new());
        let bits = whole.clone().unary(Primitive::to_word).cast(Ty::U32);
        let bits = function.declare_mut(&mut start, "sums", bits);
        let sums = Expr::new(Ty::U32, ExprKind::InLane(bits, Box::new(small(0))));
        let iterations =
            steps.end.clone().binary(Primitive::max, Expr::int(steps.end.ty, 0)).cast(Ty::U32);
        let arrays = [sums, function.element(tiles, size(0)).load(), x, y];
        let operands = [&arrays[..], &of_x, &of_y, &[iterations, small(kind)]].concat();
        let operation = GroupOperation::MatrixProduct;
        let product = Collective { result: None, operation, operands, barrier: 0, overflow: None };
        let result =
            Expr::op(Primitive::from_word, whole.ty, vec![function.read(bits).cast(Ty::U64)]);
        let end = vec![function.assign(sum, result)];
        Some(vec![Stmt::Lanes(start), Stmt::Collective(product), Stmt::Lanes(end)])
    }
}
