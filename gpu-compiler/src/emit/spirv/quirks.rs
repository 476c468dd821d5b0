//! The ways round the faults of drivers' compilers. Each hides a value behind a zero from the arguments.

use super::body::{Body, Scalar};
use super::module::Word;
use crate::ScalarType::{self, Bool, U32, U64};
use crate::ir::{self, DeviceValue, Expr, ExprKind, Steps, Unroll};
use crate::operations::Primitive;
use spirv::{BuiltIn, Op};

/// Where the uniform buffer's head has that zero.
const ZERO_AT: usize = 24;

/// How many bits a compiler may have computed an integer in.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// It is known once loops are unrolled.
    Constant,
    Narrow,
    Wide,
}

impl Origin {
    pub fn of_counter(steps: &Steps) -> Self {
        match (steps.unroll, is_wide(&steps.start)) {
            (Unroll::Fully, _) => Self::Constant,
            (_, true) => Self::Wide,
            (_, false) => Self::Narrow,
        }
    }
}

fn is_wide(expr: &Expr) -> bool {
    expr.ty.scalar().is_none_or(|it| it.size() == 8)
}

impl Body<'_, '_> {
    fn unknown_zero(&mut self, ty: ScalarType) -> Scalar {
        let zero = self.uniform(ZERO_AT, U32);
        self.plain_cast(zero, ty)
    }

    /// Not by an exclusive or, since two of those cancel.
    fn hidden(&mut self, value: Scalar) -> Scalar {
        let zero = self.unknown_zero(value.ty);
        self.scalar(Op::BitwiseOr, value.ty, &[value.id, zero.id])
    }

    /// In a short branch that no thread takes, lavapipe still loads from an address that all share.
    pub fn unshared(&mut self, address: Scalar) -> Scalar {
        if !self.writer.shaders.quirks.of_lavapipe {
            return address;
        }
        let (own, zero) =
            (self.built_in(BuiltIn::LocalInvocationIndex, None), self.unknown_zero(U32));
        let zero = self.scalar(Op::BitwiseAnd, U32, &[own.id, zero.id]);
        let zero = self.cast(zero, address.ty);
        self.sum(address, zero)
    }

    /// NVIDIA's compiler finds saturating sums and differences among comparisons, and then works those of
    /// 64 bits out in 32. Takes the outcome of a comparison of this type.
    pub fn unrecognised(&mut self, outcome: Scalar, of: ScalarType) -> Scalar {
        if !self.writer.shaders.quirks.of_nvidia || !of.is_int() || of.size() != 8 {
            return outcome;
        }
        // Each has its own number, so that a branch on one tells nothing of the zero or of another.
        let (zero, number) = (self.unknown_zero(U32), self.literal(U32, outcome.id as usize));
        let never = self.scalar(Op::IEqual, Bool, &[zero.id, number.id]);
        self.scalar(Op::LogicalNotEqual, Bool, &[outcome.id, never.id])
    }

    /// It also does much to integers of 8 and 16 bits with their signs extended: it negates them, counts their
    /// ones and swaps their bytes. This keeps it from seeing such an operation, if it is given each value
    /// that is computed in those widths, and each that is widened from them.
    pub fn opaque(&mut self, value: Scalar, narrowest: ScalarType) -> Scalar {
        if !self.writer.shaders.quirks.of_nvidia || !narrowest.is_int() || narrowest.size() >= 4 {
            return value;
        }
        self.hidden(value)
    }

    pub fn origin(&self, expr: &Expr) -> Origin {
        if !self.writer.shaders.quirks.of_nvidia {
            return Origin::Constant;
        }
        let of_operands = || expr.operands().iter().map(|it| self.origin(it)).max();
        match &expr.kind {
            ExprKind::Int(_) | ExprKind::Const(_) => Origin::Constant,
            ExprKind::Var(var) => self.origins[*var],
            ExprKind::Device(DeviceValue::Thread(..)) => Origin::Narrow,
            ExprKind::Load(_) if !is_wide(expr) => Origin::Narrow,
            ExprKind::Cast(from) => self.origin(from),
            ExprKind::Op(_) | ExprKind::Select(_) => match of_operands() {
                Some(Origin::Constant) => Origin::Constant,
                Some(Origin::Narrow) if !is_wide(expr) => Origin::Narrow,
                _ => Origin::Wide,
            },
            _ => Origin::Wide,
        }
    }

    /// It also turns a product with one bit into a choice, and misreads a bit that comes from 64. So an
    /// operation that could leave just one is given such an operand as two unknown halves.
    pub fn in_halves(&mut self, op: &ir::Op, operands: &mut [Word]) {
        use Primitive::*;
        let (Some(ty), None) = (op.on.scalar(), self.routine) else { return };
        let count = op.operands.last().and_then(Expr::as_int);
        let at_risk = match op.primitive {
            _ if !ty.is_int() || ty.size() < 4 => 0,
            and => 2,
            rem | rem_euclid | wrapping_rem | wrapping_rem_euclid => 1,
            shr | plain_shr | wrapping_shr | unbounded_shr => {
                usize::from(count.is_none_or(|it| it % 32 == 31))
            }
            _ => 0,
        };
        for (operand, id) in op.operands.iter().zip(operands).take(at_risk) {
            if self.origin(operand) == Origin::Wide {
                *id = self.unknown_halves(Scalar { id: *id, ty }).id;
            }
        }
    }

    fn unknown_halves(&mut self, value: Scalar) -> Scalar {
        let half = |this: &mut Self, shift| {
            let shifted = this.with(value, Op::ShiftRightLogical, shift);
            let half = this.plain_cast(shifted, U32);
            this.hidden(half)
        };
        let low = half(self, 0);
        if value.ty.size() == 4 {
            return low;
        }
        let high = half(self, 32);
        let [low, high] = [low, high].map(|it| self.plain_cast(it, U64));
        let high = self.with(high, Op::ShiftLeftLogical, 32);
        self.scalar(Op::BitwiseOr, U64, &[high.id, low.id])
    }
}
