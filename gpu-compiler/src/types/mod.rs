//! Types as data.

mod scalar;

pub use scalar::ScalarType;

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
    /// Which struct or enum of the user's it is. Two with the same fields are still two types.
    pub name: Option<TypeName>,
}

/// One of the user's types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TypeName {
    /// What tells it from all others.
    pub id: std::any::TypeId,
    /// Its name, for errors.
    pub text: &'static str,
    /// Whether its `Clone` is derived.
    pub derives_clone: bool,
    /// Whether it has a `Deref`.
    pub has_deref: bool,
    /// Whether that leads to a slice of its own type, which is lent just as one value is.
    pub derefs_to_own_slice: bool,
}

impl Layout {
    fn in_order(fields: &[Type]) -> Self {
        let (mut offsets, mut end, mut align) = (Vec::new(), 0usize, 1);
        for field in fields {
            offsets.push(end.next_multiple_of(field.align()));
            end = end.next_multiple_of(field.align()) + field.size();
            align = align.max(field.align());
        }
        Self { offsets, size: end.max(1).next_multiple_of(align), discriminants: &[], name: None }
    }
}

impl Type {
    /// `[element; len]`.
    pub fn array(element: ScalarType, len: usize) -> Self {
        Self::Array(Box::new(Self::Scalar(element)), len)
    }

    /// A tuple whose fields lie in their order.
    pub fn tuple(fields: Vec<Self>) -> Self {
        let layout = Layout::in_order(&fields);
        Self::Tuple(fields, layout)
    }

    /// A tuple as the host lays it out. C has no empty types, so one that holds such a type gets
    /// a layout of its own, and cannot be shared with the host.
    pub fn laid_out(fields: Vec<Self>, layout: Layout) -> Self {
        let layout = match fields.is_empty() || fields.iter().any(Self::holds_nothing) {
            true => Layout { name: layout.name, ..Layout::in_order(&fields) },
            false => layout,
        };
        Self::Tuple(fields, layout)
    }

    /// A reference that is a value, whatever it leads to: a number for its array, its first element
    /// and its length.
    pub fn loan(offsets: [usize; 3], size: usize) -> Self {
        let fields = [ScalarType::U32, ScalarType::Usize, ScalarType::Usize].map(Self::Scalar);
        let name = TypeName {
            id: std::any::TypeId::of::<Self>(),
            text: "reference",
            derives_clone: true,
            has_deref: false,
            derefs_to_own_slice: false,
        };
        Self::Tuple(
            fields.into(),
            Layout { offsets: offsets.into(), size, discriminants: &[], name: Some(name) },
        )
    }

    /// Whether it is a [`Self::loan`].
    pub fn is_loan(&self) -> bool {
        matches!(self, Self::Tuple(_, Layout { name: Some(name), .. }) if name.id == std::any::TypeId::of::<Self>())
    }

    /// Whether it is or holds one.
    pub fn has_loans(&self) -> bool {
        self.is_loan() || self.fields().iter().any(Self::has_loans)
    }

    /// The type as the user would write it.
    pub fn text(&self) -> String {
        match self {
            Self::Scalar(scalar) => scalar.name().to_owned(),
            Self::Array(element, len) => format!("[{}; {len}]", element.text()),
            Self::Tuple(_, Layout { name: Some(name), .. }) => name.text.to_owned(),
            Self::Tuple(fields, _) => {
                format!("({})", Vec::from_iter(fields.iter().map(Self::text)).join(", "))
            }
        }
    }

    /// A name for it that no type with other members has.
    pub(crate) fn mangled(&self) -> String {
        match self {
            Self::Scalar(scalar) => scalar.name().to_owned(),
            Self::Array(element, len) => format!("array_{}_{len}", element.mangled()),
            Self::Tuple(fields, layout) => {
                let mut name = format!("tuple{}", fields.len());
                fields.iter().for_each(|field| name += &format!("_{}", field.mangled()));
                if !matches!(Self::tuple(fields.clone()), Self::Tuple(_, plain) if (&plain.offsets, plain.size) == (&layout.offsets, layout.size))
                {
                    layout.offsets.iter().for_each(|offset| name += &format!("_at{offset}"));
                    name += &format!("_of{}", layout.size);
                }
                name
            }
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

    /// Its alignment in C.
    pub fn align(&self) -> usize {
        match self {
            Self::Scalar(scalar) => scalar.size(),
            Self::Array(element, _) => element.align(),
            Self::Tuple(fields, _) => fields.iter().map(Self::align).max().unwrap_or(1),
        }
    }

    /// Its size in C, where nothing is empty.
    pub fn size(&self) -> usize {
        match self {
            Self::Scalar(scalar) => scalar.size(),
            Self::Array(element, len) => element.size().saturating_mul((*len).max(1)),
            Self::Tuple(_, layout) => layout.size,
        }
    }

    /// Appends a value as C lays it out, taking its scalars from `words`.
    pub fn lay_out(&self, words: &mut &[u64], bytes: &mut Vec<u8>) {
        let start = bytes.len().next_multiple_of(self.align());
        bytes.resize(start + self.size(), 0);
        self.each_scalar(start, &mut |scalar, at| {
            scalar.write(words.split_off_first().copied().unwrap_or(0), &mut bytes[at..]);
        });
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
