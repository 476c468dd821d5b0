//! The questions that a function's assumptions ask about its slots. Each is answered from types
//! alone, once, ahead of any work.
#![deny(unsafe_code)]

use super::{Concrete, Helper, Operator, Slot, Unconcerned};
use crate::value::{Builtin, Form, InFamily, Type, Value, has_field, variant};
use gpu_compiler::operations::family::{FLOAT, SCALAR};
use std::any::TypeId;
use std::ops::Deref;

/// Gives the error for the first assumption of a function that does not hold.
pub trait Assumptions: Fn() -> Option<&'static str> {}

impl<F: Fn() -> Option<&'static str>> Assumptions for F {}

/// What tells a function from all others, since each has a type of its own.
pub fn item_of<F: 'static>(_: F) -> TypeId {
    TypeId::of::<F>()
}

fn clones_by_copy(ty: &Type) -> bool {
    match ty {
        Type::Scalar(_) => true,
        Type::Array(element, _) => clones_by_copy(element),
        Type::Tuple(fields, layout) => {
            layout.name.is_none_or(|it| it.derives_clone) && fields.iter().all(clones_by_copy)
        }
    }
}

impl<T: 'static> Slot<T> {
    pub fn is_same<U: 'static + ?Sized>(self, _: Slot<U>) -> bool {
        TypeId::of::<T>() == TypeId::of::<U>()
    }
}

impl<T: Value> Slot<T> {
    pub fn is_scalar(self) -> bool {
        T::SCALAR_TYPE.is_some()
    }

    pub fn is_direct(self) -> bool {
        matches!(T::FORM, Form::Direct)
    }

    pub fn has_loans(self) -> bool {
        T::HAS_LOANS
    }

    pub fn is_copied_reference(self) -> bool {
        matches!(T::FORM, Form::Copied)
    }

    pub fn is_loan(self) -> bool {
        matches!(T::FORM, Form::Loan)
    }

    /// Whether `*` on it runs no code of the user's.
    pub fn derefs_plainly(self) -> bool {
        !matches!(T::FORM, Form::Direct) || !self.has_deref()
    }

    pub fn has_field(self, module: &str, name: &str) -> bool {
        !self.is_loan() && has_field::<T>(module, name)
    }

    pub fn has_deref(self) -> bool {
        T::name().is_some_and(|it| it.has_deref)
    }

    pub fn may_be_lent_as_a_slice(self) -> bool {
        T::name().is_some_and(|it| it.derefs_to_own_slice)
    }

    pub fn clones_by_copy(self) -> bool {
        clones_by_copy(&T::describe())
    }

    /// Whether `F` is the constructor of the struct, or of the variant with this name.
    pub fn is_made_by<F: 'static>(self, _: Slot<F>, name: &str) -> bool {
        variant::<T>(name).is_some_and(|at| T::constructed_by(TypeId::of::<F>()) == Some(at))
    }

    /// Whether a pattern, which can match only one variant, matches the one with this name.
    pub fn is_variant(self, name: &str, matches: fn(T::UserType) -> bool) -> bool {
        !T::IS_ENUM
            || variant::<T>(name).is_some_and(|at| {
                let mut words = vec![0; T::describe().word_count()];
                words[0] = at.into();
                matches(T::to_user(&T::from_words(&mut &words[..])))
            })
    }
}

impl<H: Helper> Slot<H> {
    pub fn is_builtin(self) -> bool {
        H::SUMMARY.is_builtin
    }

    pub fn reads_data(self) -> bool {
        H::SUMMARY.reads_data
    }

    /// Whether a path that leads to this helper's twin names `F`, its function.
    pub fn is_named<F: 'static>(self, _: Slot<F>) -> bool {
        H::item().is_none_or(|item| item == TypeId::of::<F>())
    }

    /// Whether it is an inherent method, whose path can name no other function.
    pub fn is_inherent(self) -> bool {
        H::item().is_none()
    }

    pub fn is_hidden(self) -> bool {
        H::is_hidden()
    }
}

/// Questions about the bounds that rustc knows where they are asked. A slot has the inherent method
/// if its type has the bound, and otherwise that of [`Lacks`].
macro_rules! bounds {
    ($($question:ident: $bound:path,)*) => {
        pub trait Lacks: Sized {
            $(#[allow(clippy::wrong_self_convention)] fn $question(self) -> bool { false })*

            #[allow(clippy::wrong_self_convention)]
            fn is_default<F>(self, _: Slot<F>) -> bool { false }

            fn hides_comparison(self) -> bool { false }

            fn behind_mutable(self) -> Unconcerned { Unconcerned }

            fn has_operator(self) -> bool { false }

            fn operator(self) -> Slot<Builtin> { Slot::new() }
        }

        impl<T> Lacks for Slot<T> {}

        $(impl<T: $bound> Slot<T> {
            #[inline(always)]
            pub fn $question(self) -> bool { true }
        })*
    };
}

bounds! {
    derefs: Deref,
 derefs_to_own_slice: Deref<Target: AsRef<[T]>>,
    is_concrete: Concrete,
    is_float: InFamily<FLOAT>,
    is_ord: Ord,
    is_primitive: InFamily<SCALAR>,
}

impl<T: Default + 'static> Slot<T> {
    /// Whether `F` is the `default` of the trait.
    pub fn is_default<F: 'static>(self, _: Slot<F>) -> bool {
        TypeId::of::<F>() == item_of(T::default)
    }
}

impl<T: Operator<Op, T, 0>, Op> Slot<(T, Op)> {
    pub fn has_operator(self) -> bool {
        true
    }

    #[inline(always)]
    pub fn operator(self) -> Slot<T::Helper> {
        Slot::new()
    }

    /// Whether an inherent method hides the `cmp` or `partial_cmp` that gives this operator.
    pub fn hides_comparison(self) -> bool {
        T::is_hidden()
    }
}
