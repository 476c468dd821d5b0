//! The operations of `#[reduce]` parameters, and how the host applies them.

use super::Primitive;
use crate::{ScalarType, Type};
use std::cmp::Ordering;

/// How the work-items' values for a `#[reduce]` parameter are combined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Reduction {
    Add,
    Mul,
    Min,
    Max,
    And,
    Or,
    Xor,
    /// `if e < p { p = e }`. Unlike `min`, it keeps a NaN start, and the first of two zeros.
    Least,
    /// `if e > p { p = e }`.
    Greatest,
}

impl Reduction {
    /// All of them. Users name all but the last two, which `min` and `max` become.
    pub const ALL: [Self; 9] = [
        Self::Add,
        Self::Mul,
        Self::Min,
        Self::Max,
        Self::And,
        Self::Or,
        Self::Xor,
        Self::Least,
        Self::Greatest,
    ];

    /// What `min` or `max` is if it is written as a comparison.
    pub fn comparing(self) -> Self {
        match self {
            Self::Min => Self::Least,
            Self::Max => Self::Greatest,
            other => other,
        }
    }

    /// The comparison that tells whether a value replaces such a reduction's present one.
    pub fn beats(self) -> Primitive {
        self.comparing().primitive().picks_second_if()
    }

    /// The primitive that combines two values. Its name is the reduction's.
    pub fn primitive(self) -> Primitive {
        match self {
            Self::Add => Primitive::add,
            Self::Mul => Primitive::mul,
            Self::Min => Primitive::min,
            Self::Max => Primitive::max,
            Self::And => Primitive::and,
            Self::Or => Primitive::or,
            Self::Xor => Primitive::xor,
            Self::Least => Primitive::least,
            Self::Greatest => Primitive::greatest,
        }
    }

    /// Whether values of a type have the operation.
    pub fn applies_to(self, ty: ScalarType) -> bool {
        self.primitive().family() & ty.family() != 0
    }

    /// The primitive that combines two values of a type. Integers need no comparison of their own.
    pub fn on_values_of(self, ty: ScalarType) -> Primitive {
        match self {
            Self::Least if ty.is_int() => Primitive::min,
            Self::Greatest if ty.is_int() => Primitive::max,
            _ => self.primitive(),
        }
    }
}

impl ScalarType {
    /// The value that a reduction's operation leaves every other value unchanged with.
    #[inline]
    pub fn neutral(self, operation: Reduction) -> u64 {
        let float = |value: f64| match self {
            Self::F32 => u64::from((value as f32).to_bits()),
            _ => value.to_bits(),
        };
        match operation {
            Reduction::Add if self.is_float() => float(-0.0),
            Reduction::Mul if self.is_float() => float(1.0),
            Reduction::Least if self.is_float() => float(f64::INFINITY),
            Reduction::Greatest if self.is_float() => float(f64::NEG_INFINITY),
            _ if self.is_float() => float(f64::NAN),
            Reduction::Mul => 1,
            Reduction::Min | Reduction::Least => self.limits().1 as u64,
            Reduction::Max | Reduction::Greatest => self.limits().0 as u64,
            Reduction::And => self.limits().0 as u64 | self.limits().1 as u64,
            _ => 0,
        }
    }

    /// How two values compare.
    fn compare(self, a: u64, b: u64) -> Option<Ordering> {
        match self {
            Self::F32 => f32::from_bits(a as u32).partial_cmp(&f32::from_bits(b as u32)),
            Self::F64 => f64::from_bits(a).partial_cmp(&f64::from_bits(b)),
            _ => Some(self.integer(a).cmp(&self.integer(b))),
        }
    }

    /// Applies an operation. Only the result's low bits count. One that the type lacks leaves a value
    /// as it is beside the neutral one.
    #[inline(always)]
    fn combine(self, operation: Reduction, a: u64, b: u64) -> u64 {
        macro_rules! float {
            ($float:ty) => {{
                let (a, b) = (<$float>::from_bits(a as _), <$float>::from_bits(b as _));
                let result = match operation {
                    Reduction::Add => a + b,
                    Reduction::Mul => a * b,
                    Reduction::Min => a.min(b),
                    Reduction::Least if b < a => b,
                    Reduction::Greatest if b > a => b,
                    Reduction::Least | Reduction::Greatest => a,
                    _ => a.max(b),
                };
                result.to_bits().into()
            }};
        }
        match (self, operation) {
            (Self::F32, _) => float!(f32),
            (Self::F64, _) => float!(f64),
            (_, Reduction::Add) => a.wrapping_add(b),
            (_, Reduction::Mul) => a.wrapping_mul(b),
            (_, Reduction::And) => a & b,
            (_, Reduction::Or) => a | b,
            (_, Reduction::Xor) => a ^ b,
            _ => match (self.integer(a).cmp(&self.integer(b)), operation.comparing()) {
                (Ordering::Less, Reduction::Least) | (Ordering::Greater, Reduction::Greatest) => a,
                _ => b,
            },
        }
    }

    #[inline(always)]
    fn combine_all(self, operation: Reduction, into: &mut [u8], part: &[u8]) {
        for (into, part) in into.chunks_exact_mut(self.size()).zip(part.chunks_exact(self.size())) {
            self.write(self.combine(operation, self.read(into), self.read(part)), into);
        }
    }
}

/// Has rustc compile some code once for each of the usual scalar types, so that its loops are vectorised.
macro_rules! for_each_type {
    ($scalar:ident, $code:expr) => {
        for_each_type!($scalar, $code, Bool U8 U16 I32 U32 I64 U64 F32 F64)
    };
    ($scalar:ident, $code:expr, $($name:ident)*) => {
        match $scalar {
            $(ScalarType::$name => { let $scalar = ScalarType::$name; $code })*
            _ => $code,
        }
    };
}

impl Type {
    /// Whether a reduction compares whole values, and keeps one of them. A struct never is: each of
    /// its scalars is reduced on its own, as are a tuple's under other operations.
    pub fn is_chosen_by(&self, operation: Reduction) -> bool {
        let compares = |it| matches!(it, Reduction::Least | Reduction::Greatest);
        match self {
            Self::Scalar(_) => compares(operation),
            Self::Tuple(_, layout) => layout.name.is_none() && compares(operation.comparing()),
            Self::Array(..) => false,
        }
    }

    /// The words of the value that a reduction leaves every other value unchanged with.
    pub fn neutral(&self, operation: Reduction) -> Vec<u64> {
        let operation =
            if self.is_chosen_by(operation) { operation.comparing() } else { operation };
        self.scalars().into_iter().map(|scalar| scalar.neutral(operation)).collect()
    }

    /// The words of the value that a user would start a reduction with: no float is NaN or `-0.0`.
    pub fn fresh_start(&self, operation: Reduction) -> Vec<u64> {
        match operation {
            Reduction::Add => vec![0; self.word_count()],
            _ => self.neutral(operation.comparing()),
        }
    }

    /// Writes the neutral value all over `bytes`.
    pub fn fill_with_neutral(&self, operation: Reduction, bytes: &mut [u8]) {
        if let Some(scalar) = self.scalar() {
            let word = scalar.neutral(operation);
            return for_each_type!(scalar, {
                bytes.chunks_exact_mut(scalar.size()).for_each(|it| scalar.write(word, it))
            });
        }
        let mut neutral = Vec::new();
        self.lay_out(&mut &self.neutral(operation)[..], &mut neutral);
        bytes.chunks_exact_mut(self.size()).for_each(|it| it.copy_from_slice(&neutral));
    }

    /// Combines each value of `part` into the one at its place in `into`.
    pub fn combine_all(&self, operation: Reduction, into: &mut [u8], part: &[u8]) {
        if let Some(scalar) = self.scalar().filter(|_| !self.is_chosen_by(operation)) {
            return for_each_type!(
                scalar,
                match operation {
                    Reduction::Add => scalar.combine_all(Reduction::Add, into, part),
                    _ => scalar.combine_all(operation, into, part),
                }
            );
        }
        let pairs = into.chunks_exact_mut(self.size()).zip(part.chunks_exact(self.size()));
        if !self.is_chosen_by(operation) {
            let mut fields = Vec::new();
            self.each_scalar(0, &mut |scalar, at| fields.push((scalar, at)));
            return pairs.for_each(|(into, part)| {
                for &(scalar, at) in &fields {
                    let [a, b] = [&*into, part].map(|it| scalar.read(&it[at..]));
                    scalar.write(scalar.combine(operation, a, b), &mut into[at..]);
                }
            });
        }
        let is_least = operation.comparing() == Reduction::Least;
        for (into, part) in pairs {
            let mut order = Some(Ordering::Equal);
            self.each_scalar(0, &mut |scalar, at| {
                if order == Some(Ordering::Equal) {
                    order = scalar.compare(scalar.read(&part[at..]), scalar.read(&into[at..]));
                }
            });
            if order == Some(if is_least { Ordering::Less } else { Ordering::Greater }) {
                into.copy_from_slice(part);
            }
        }
    }
}
