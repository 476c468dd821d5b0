//! The primitives and casts that are instructions. The library has all the others.

use super::body::{Body, Scalar};
use super::module::{GLSL, Word};
use crate::Fma;
use crate::ScalarType::{self, Bool, F32, U32};
use crate::ir;
use crate::library::Source;
use crate::operations::Primitive;
use spirv::{BuiltIn, Capability, Decoration, GlslStd450Op as Glsl, MemorySemantics, Op, Scope};

/// The one instruction that takes a primitive's operands as they are.
fn plain_instruction(primitive: Primitive, ty: ScalarType) -> Option<Op> {
    use Primitive::*;
    let by_kind = |unsigned, signed, float| match ty {
        Bool => None,
        _ if ty.is_float() => float,
        _ => Some(if ty.is_signed() { signed } else { unsigned }),
    };
    let logical = |of_bools, of_bits| Some(if ty == Bool { of_bools } else { of_bits });
    match primitive {
        add => by_kind(Op::IAdd, Op::IAdd, Some(Op::FAdd)),
        sub => by_kind(Op::ISub, Op::ISub, Some(Op::FSub)),
        mul => by_kind(Op::IMul, Op::IMul, Some(Op::FMul)),
        div => by_kind(Op::UDiv, Op::SDiv, None),
        rem if ty.is_int() && !ty.is_signed() => Some(Op::UMod),
        neg => by_kind(Op::SNegate, Op::SNegate, None),
        not => logical(Op::LogicalNot, Op::Not),
        and => logical(Op::LogicalAnd, Op::BitwiseAnd),
        or => logical(Op::LogicalOr, Op::BitwiseOr),
        xor => logical(Op::LogicalNotEqual, Op::BitwiseXor),
        eq => by_kind(Op::IEqual, Op::IEqual, Some(Op::FOrdEqual)).or(Some(Op::LogicalEqual)),
        ne => by_kind(Op::INotEqual, Op::INotEqual, Some(Op::FUnordNotEqual))
            .or(Some(Op::LogicalNotEqual)),
        lt => by_kind(Op::ULessThan, Op::SLessThan, Some(Op::FOrdLessThan)),
        le => by_kind(Op::ULessThanEqual, Op::SLessThanEqual, Some(Op::FOrdLessThanEqual)),
        gt => by_kind(Op::UGreaterThan, Op::SGreaterThan, Some(Op::FOrdGreaterThan)),
        ge => by_kind(Op::UGreaterThanEqual, Op::SGreaterThanEqual, Some(Op::FOrdGreaterThanEqual)),
        to_bits | from_bits => Some(Op::Bitcast),
        count_ones if ty == U32 => Some(Op::BitCount),
        _ => None,
    }
}

impl Body<'_, '_> {
    /// Whether it may be evaluated where the source would not, and costs less than a branch.
    pub fn is_light(&self, op: &ir::Op) -> bool {
        use Primitive::*;
        let is_simple = |ty| {
            plain_instruction(op.primitive, ty).is_some()
                || matches!(op.primitive, shl | shr | plain_shr | neg | abs | min | max | copysign)
        };
        op.sites.is_empty()
            && !matches!(op.primitive, div | rem)
            && op.on.scalar().is_some_and(is_simple)
    }

    pub fn operation(&mut self, op: &ir::Op) -> Word {
        let Some(ty) = op.on.scalar() else {
            let operands = Vec::from_iter(op.operands.iter().map(|it| self.expr(it)));
            let source = Source::OfAggregates(op.primitive, self.program.type_of(op.on));
            return self.call_routine(&source, &[], &operands);
        };
        let is_shift =
            matches!(op.primitive, Primitive::shl | Primitive::shr | Primitive::plain_shr);
        let kinds = op.primitive.definition().params.iter().enumerate();
        let operands =
            op.operands.iter().zip(kinds).map(|(operand, (at, kind))| match kind.of(ty).scalar() {
                _ if is_shift && at == 1 && op.sites.is_empty() => self.converted(operand, U32),
                Some(ty) => self.converted(operand, ty),
                None => self.expr(operand),
            });
        let mut operands = Vec::from_iter(operands);
        self.in_halves(op, &mut operands);
        let checks =
            op.sites.iter().filter_map(|site| self.program.sites[*site].predicate.zip(Some(*site)));
        let (predicates, sites): (Vec<_>, Vec<_>) = checks.unzip();
        if op.sites.is_empty() {
            let divisor = op.operands.last().and_then(|it| it.as_int());
            return match (op.primitive, plain_instruction(op.primitive, ty)) {
                (Primitive::div | Primitive::rem, Some(instruction @ (Op::UDiv | Op::UMod)))
                    if ty.size() == 8 && divisor.is_some_and(|it| it.count_ones() == 1) =>
                {
                    self.scalar(instruction, ty, &operands).id
                }
                (primitive, _) => self.primitive(primitive, ty, &operands),
            };
        }
        operands.extend(sites.into_iter().map(|site| self.site_number(site)));
        self.call_routine(&Source::Checked(op.primitive, ty, predicates), &[], &operands)
    }

    /// Keeps a driver from contracting or rearranging a float's operation.
    fn exact(&mut self, result: Scalar) -> Word {
        if result.ty.is_float() && (self.routine.is_some() || !self.writer.may_contract) {
            self.module().decorate(result.id, Decoration::NoContraction, &[]);
        }
        result.id
    }

    /// A shift's count is a `u32`.
    pub fn primitive(&mut self, primitive: Primitive, ty: ScalarType, operands: &[Word]) -> Word {
        use Primitive::*;
        // Drivers take long over these, and NVIDIA's has used one remainder in the place of the next.
        match (primitive, ty.is_int() && ty.size() == 8) {
            (div, true) => return self.library("wide_div", ty.into(), &[], operands),
            (rem, true) => return self.library("rem", ty.into(), &[], operands),
            _ => {}
        }
        if let Some(op) = plain_instruction(primitive, ty) {
            let result = primitive.definition().result.of(ty).scalar().expect("it is a scalar");
            let result = self.scalar(op, result, operands);
            return match op {
                Op::Bitcast => result.id,
                _ if result.ty == Bool => self.unrecognised(result, ty).id,
                Op::BitwiseAnd | Op::BitwiseOr | Op::BitwiseXor | Op::Not => result.id,
                _ if ty.is_int() => self.opaque(result, ty).id,
                _ => self.exact(result),
            };
        }
        let is_fast = self.writer.kernel.options.fast_math;
        let fuses = self.writer.shaders.fma != Fma::Emulated;
        let result = match primitive {
            lt | le | gt | ge => {
                let numbers = operands.iter().map(|id| self.cast(Scalar { id: *id, ty }, U32).id);
                let numbers = Vec::from_iter(numbers);
                return self.primitive(primitive, U32, &numbers);
            }
            shl | shr | plain_shr => {
                let count = self.with(
                    Scalar { id: operands[1], ty: U32 },
                    Op::BitwiseAnd,
                    ty.bits() as usize - 1,
                );
                let right =
                    if ty.is_signed() { Op::ShiftRightArithmetic } else { Op::ShiftRightLogical };
                let op = if primitive == shl { Op::ShiftLeftLogical } else { right };
                let shifted = self.scalar(op, ty, &[operands[0], count.id]);
                self.opaque(shifted, ty)
            }
            leading_zeros if ty == U32 => {
                let (highest, top) =
                    (self.glsl(Glsl::FindUMsb, U32, operands), self.literal(U32, 31));
                self.scalar(Op::ISub, U32, &[top.id, highest.id])
            }
            div if is_fast && ty == F32 => self.scalar(Op::FDiv, ty, operands),
            sqrt if is_fast && ty == F32 => self.glsl(Glsl::Sqrt, ty, operands),
            div_sqrt if is_fast && ty == F32 => {
                let reciprocal = self.glsl(Glsl::InverseSqrt, ty, &operands[1..]);
                self.scalar(Op::FMul, ty, &[operands[0], reciprocal.id])
            }
            mul_add if fuses || self.writer.may_contract => self.fma(ty, operands),
            div if fuses => return self.library("div_by_fma", ty.into(), &[], operands),
            sqrt if fuses => return self.library("sqrt_by_fma", ty.into(), &[], operands),
            _ => return self.library(primitive.name(), ty.into(), &[], operands),
        };
        self.exact(result)
    }

    fn fma(&mut self, ty: ScalarType, operands: &[Word]) -> Scalar {
        if self.writer.shaders.fma != Fma::Promised {
            return self.glsl(Glsl::Fma, ty, operands);
        }
        self.module().require(Capability::FMAKHR);
        self.scalar(Op::FmaKHR, ty, operands)
    }

    /// The functions that the library leaves to each target.
    pub fn instruction_named(
        &mut self,
        name: &str,
        ty: ScalarType,
        operands: &[Word],
    ) -> Option<Word> {
        let has_shuffles = self.writer.shaders.has_shuffles;
        let is_nvidia = self.writer.shaders.quirks.of_nvidia;
        let result = match name {
            "rough_div" => self.scalar(Op::FDiv, ty, operands),
            "rough_sqrt" => self.glsl(Glsl::Sqrt, ty, operands),
            // NVIDIA's division is already rounded well, and costs as much as its inverse.
            "quotient" if is_nvidia => self.scalar(Op::FDiv, ty, operands),
            // Its conversion keeps denormal numbers.
            "half_operand" if is_nvidia => {
                let (single, bits) = (
                    self.module().scalar(F32),
                    self.plain_cast(Scalar { id: operands[0], ty }, U32),
                );
                let pair = self.module().declare(Op::TypeVector, None, &[single, 2]);
                let pair =
                    self.compute(Op::ExtInst, pair, &[GLSL, Glsl::UnpackHalf2x16 as Word, bits.id]);
                return Some(self.compute(Op::CompositeExtract, single, &[pair, 0]));
            }
            "rough_inverse_sqrt" => self.glsl(Glsl::InverseSqrt, ty, operands),
            "rough_mul_add" => self.fma(ty, operands),
            "group_fence" => {
                self.fence(Scope::Workgroup, MemorySemantics::UNIFORM_MEMORY);
                self.literal(U32, 0)
            }
            "shuffle" | "sub_group_size" | "place_in_sub_groups" if !has_shuffles => {
                self.literal(U32, 1)
            }
            "shuffle" => {
                self.module().require(Capability::GroupNonUniformShuffle);
                let scope = self.module().small(Scope::Subgroup as usize);
                self.scalar(Op::GroupNonUniformShuffle, U32, &[scope, operands[0], operands[1]])
            }
            "sub_group_size" => {
                self.module().require(Capability::GroupNonUniform);
                self.built_in(BuiltIn::SubgroupSize, None)
            }
            "place_in_sub_groups" => {
                let all = [
                    BuiltIn::SubgroupId,
                    BuiltIn::SubgroupSize,
                    BuiltIn::SubgroupLocalInvocationId,
                ];
                let [number, size, own] = all.map(|it| self.built_in(it, None));
                let first = self.scalar(Op::IMul, U32, &[number.id, size.id]);
                self.sum(first, own)
            }
            _ => return None,
        };
        Some(self.exact(result))
    }

    /// `value as to`, where a float is in the integer's range.
    pub fn cast(&mut self, value: Scalar, to: ScalarType) -> Scalar {
        let (from, result) = (value.ty, self.plain_cast(value, to));
        match from.is_int() && to.is_int() && from.size() != to.size() {
            true => self.opaque(result, if from.size() < to.size() { from } else { to }),
            false => result,
        }
    }

    pub fn plain_cast(&mut self, value: Scalar, to: ScalarType) -> Scalar {
        let from = value.ty;
        if self.module().scalar(from) == self.module().scalar(to) {
            return Scalar { ty: to, ..value };
        }
        let op = match (from.is_float(), to.is_float()) {
            _ if to == Bool => {
                let zero = self.literal(from, 0);
                return self.scalar(Op::INotEqual, Bool, &[value.id, zero.id]);
            }
            (_, true) if from == Bool => {
                let number = self.cast(value, U32);
                return self.cast(number, to);
            }
            _ if from == Bool => {
                let [one, zero] = [1, 0].map(|it| self.literal(to, it).id);
                return self.scalar(Op::Select, to, &[value.id, one, zero]);
            }
            (true, true) => Op::FConvert,
            (true, false) if to.is_signed() => Op::ConvertFToS,
            (true, false) => Op::ConvertFToU,
            (false, true) if from.is_signed() => Op::ConvertSToF,
            (false, true) => Op::ConvertUToF,
            (false, false) if from.is_signed() => Op::SConvert,
            (false, false) => Op::UConvert,
        };
        let result = self.scalar(op, to, &[value.id]);
        Scalar { id: self.exact(result), ty: to }
    }

    /// The same bits in another type of their width.
    pub fn reinterpret(&mut self, value: Scalar, to: ScalarType) -> Scalar {
        let is_same = self.module().scalar(value.ty) == self.module().scalar(to);
        if is_same || value.ty == Bool || to == Bool {
            self.cast(value, to)
        } else {
            self.scalar(Op::Bitcast, to, &[value.id])
        }
    }
}
