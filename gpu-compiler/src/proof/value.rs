//! What the evaluator knows of a value.

use super::form::LinearForm;
use crate::analysis::Interval;
use std::rc::Rc;

#[derive(Clone, PartialEq, Default)]
pub enum Known {
    Int(Int),
    Truth(Rc<Truth>),
    Tuple(Rc<[Known]>),
    #[default]
    Nothing,
}

/// An integer that equals its form exactly, with no wrapping, and lies in its range.
#[derive(Clone, PartialEq)]
pub struct Int {
    pub form: LinearForm,
    pub range: Interval,
}

impl Int {
    pub fn constant(value: i128) -> Self {
        Self { form: LinearForm::constant(value), range: Interval::point(value) }
    }
}

/// A `bool`. For `false` and then `true`: `None` if it cannot be that, or else forms that are at
/// most zero if it is.
#[derive(Clone, PartialEq)]
pub struct Truth(pub [Option<Vec<LinearForm>>; 2]);

impl Truth {
    pub fn unknown() -> Self {
        Self([Some(Vec::new()), Some(Vec::new())])
    }

    pub fn constant(value: bool) -> Self {
        Self([false, true].map(|side| (side == value).then(Vec::new)))
    }

    pub fn when(&self, value: bool) -> Option<&[LinearForm]> {
        self.0[usize::from(value)].as_deref()
    }

    pub fn not(&self) -> Self {
        Self([self.0[1].clone(), self.0[0].clone()])
    }

    pub fn and(&self, other: &Self) -> Self {
        let both = self.when(true).zip(other.when(true)).map(|(a, b)| [a, b].concat());
        let either = match (self.when(false), other.when(false)) {
            (None, only) => only.map(<[LinearForm]>::to_vec),
            (Some(only), None) => Some(only.to_vec()),
            _ => Some(Vec::new()),
        };
        Self([either, both])
    }

    pub fn or(&self, other: &Self) -> Self {
        self.not().and(&other.not()).not()
    }
}

impl Known {
    pub fn truth(&self) -> Rc<Truth> {
        match self {
            Self::Truth(truth) => Rc::clone(truth),
            _ => Rc::new(Truth::unknown()),
        }
    }

    pub fn int(&self) -> Option<&Int> {
        match self {
            Self::Int(int) => Some(int),
            _ => None,
        }
    }

    /// The same tuple with the field at the end of a path replaced.
    pub fn with_field(&self, path: &[usize], value: Self) -> Self {
        match (path, self) {
            ([], _) => value,
            ([position, rest @ ..], Self::Tuple(fields)) => {
                let mut fields = fields.to_vec();
                fields[*position] = fields[*position].with_field(rest, value);
                Self::Tuple(fields.into())
            }
            _ => Self::Nothing,
        }
    }
}

impl From<Truth> for Known {
    fn from(truth: Truth) -> Self {
        Self::Truth(Rc::new(truth))
    }
}
