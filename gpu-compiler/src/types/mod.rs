//! Types as data.

mod scalar;

pub use scalar::{Reduction, ScalarType};

use std::cmp::Ordering;

/// The type of a value.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Type {
    Scalar(ScalarType),
    Array(Box<Type>, usize),
    /// A tuple or a struct; or an enum, as its variant's position and then the fields of all variants.
    Tuple(Vec<Type>, Layout),
}

/// Where a tuple's fields are, in the host's memory and on every device.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    /// That of each field, in bytes.
    pub offsets: Vec<usize>,
    /// The bytes of the whole.
    pub size: usize,
    /// For an enum without fields: what each variant gives when it is cast.
    pub discriminants: &'static [i128],
}

impl Type {
    /// `[element; len]`.
    pub fn array(element: ScalarType, len: usize) -> Self {
        Self::Array(Box::new(Self::Scalar(element)), len)
    }

    /// A tuple whose fields lie in their order.
    pub fn tuple(fields: Vec<Self>) -> Self {
        let (mut offsets, mut end, mut align) = (Vec::new(), 0usize, 1);
        for field in &fields {
            offsets.push(end.next_multiple_of(field.align()));
            end = end.next_multiple_of(field.align()) + field.size();
            align = align.max(field.align());
        }
        let size = end.max(1).next_multiple_of(align);
        Self::Tuple(fields, Layout { offsets, size, discriminants: &[] })
    }

    /// A tuple as the host lays it out. C has no empty types, so one that holds such a type gets
    /// a layout of its own, and cannot be shared with the host.
    pub fn laid_out(fields: Vec<Self>, layout: Layout) -> Self {
        match fields.is_empty() || fields.iter().any(Self::holds_nothing) {
            true => Self::tuple(fields),
            false => Self::Tuple(fields, layout),
        }
    }

    fn holds_nothing(&self) -> bool {
        match self {
            Self::Scalar(_) => false,
            Self::Array(element, len) => *len == 0 || element.holds_nothing(),
            Self::Tuple(fields, _) => fields.is_empty() || fields.iter().any(Self::holds_nothing),
        }
    }

    /// The scalar, if it is one.
    pub fn scalar(&self) -> Option<ScalarType> {
        match self {
            Self::Scalar(scalar) => Some(*scalar),
            _ => None,
        }
    }

    /// The fields of a tuple; none for other types.
    pub fn fields(&self) -> &[Self] {
        match self {
            Self::Tuple(fields, _) => fields,
            _ => &[],
        }
    }

    /// The length of an array. Any other value can be borrowed as an array of one.
    pub fn array_len(&self) -> usize {
        match self {
            Self::Array(_, len) => *len,
            _ => 1,
        }
    }

    /// The type of those elements.
    pub fn element(&self) -> &Self {
        match self {
            Self::Array(element, _) => element,
            other => other,
        }
    }

    /// How many scalars it holds.
    pub fn word_count(&self) -> usize {
        match self {
            Self::Scalar(_) => 1,
            Self::Array(element, len) => element.word_count() * len,
            Self::Tuple(fields, _) => fields.iter().map(Self::word_count).sum(),
        }
    }

    /// Visits the type of each of its words, with its offset from `start`.
    pub fn each_scalar(&self, start: usize, visit: &mut dyn FnMut(ScalarType, usize)) {
        match self {
            Self::Scalar(scalar) => visit(*scalar, start),
            Self::Array(element, len) => {
                (0..*len).for_each(|at| element.each_scalar(start + at * element.size(), visit))
            }
            Self::Tuple(fields, layout) => {
                for (field, offset) in fields.iter().zip(&layout.offsets) {
                    field.each_scalar(start + offset, visit);
                }
            }
        }
    }

    /// The type of each of its words.
    pub fn scalars(&self) -> Vec<ScalarType> {
        let mut all = Vec::new();
        self.each_scalar(0, &mut |scalar, _| all.push(scalar));
        all
    }

    /// Whether it is or contains this scalar.
    pub fn holds(&self, wanted: ScalarType) -> bool {
        match self {
            Self::Scalar(scalar) => *scalar == wanted,
            Self::Array(element, _) => element.holds(wanted),
            Self::Tuple(fields, _) => fields.iter().any(|field| field.holds(wanted)),
        }
    }

    /// The alignment of the type's C form.
    pub fn align(&self) -> usize {
        match self {
            Self::Scalar(scalar) => scalar.size(),
            Self::Array(element, _) => element.align(),
            Self::Tuple(fields, _) => fields.iter().map(Self::align).max().unwrap_or(1),
        }
    }

    /// The size of the type's C form, in which nothing is empty.
    pub fn size(&self) -> usize {
        match self {
            Self::Scalar(scalar) => scalar.size(),
            Self::Array(element, len) => element.size().saturating_mul((*len).max(1)),
            Self::Tuple(_, layout) => layout.size,
        }
    }

    /// Appends a value in its C form, taking its scalars from `words`.
    pub fn lay_out(&self, words: &mut &[u64], bytes: &mut Vec<u8>) {
        let start = bytes.len().next_multiple_of(self.align());
        bytes.resize(start + self.size(), 0);
        self.each_scalar(start, &mut |scalar, at| {
            scalar.write(words.split_off_first().copied().unwrap_or(0), &mut bytes[at..]);
        });
    }

    /// Whether a reduction compares whole values, and keeps one of them.
    pub fn is_chosen_by(&self, operation: Reduction) -> bool {
        self.scalar().is_none() || matches!(operation, Reduction::Least | Reduction::Greatest)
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
            return bytes.chunks_exact_mut(scalar.size()).for_each(|it| scalar.write(word, it));
        }
        let mut neutral = Vec::new();
        self.lay_out(&mut &self.neutral(operation)[..], &mut neutral);
        bytes.chunks_exact_mut(self.size()).for_each(|it| it.copy_from_slice(&neutral));
    }

    /// Combines each value of `part` into the one at its place in `into`.
    pub fn combine_all(&self, operation: Reduction, into: &mut [u8], part: &[u8]) {
        let pairs = into.chunks_exact_mut(self.size()).zip(part.chunks_exact(self.size()));
        if let Some(scalar) = self.scalar().filter(|_| !self.is_chosen_by(operation)) {
            for (into, part) in pairs {
                scalar.write(scalar.combine(operation, scalar.read(into), scalar.read(part)), into);
            }
            return;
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

impl std::fmt::Display for Type {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Scalar(scalar) => f.write_str(scalar.name()),
            Self::Array(element, len) => write!(f, "[{element}; {len}]"),
            Self::Tuple(fields, _) => {
                f.write_str("(")?;
                for (position, field) in fields.iter().enumerate() {
                    write!(f, "{}{field}", if position == 0 { "" } else { ", " })?;
                }
                f.write_str(")")
            }
        }
    }
}
