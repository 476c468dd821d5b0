//! The types that users write, and the names of their fields.
#![deny(unsafe_code)]
#![allow(missing_docs)]

use super::Value;
use gpu_compiler::ir::{ONLY_VARIANT, UNKNOWN_FIELD};

/// What a kernel's variable can hold: an [`Element`], or an array of those.
#[diagnostic::on_unimplemented(
    message = "kernels do not support the type `{Self}`",
    label = "not a primitive, a type marked `#[device]`, or an array, tuple or `Option` of those",
    note = "put `#[device]` on your own struct or enum, above its `#[derive(Clone, Copy)]`",
    note = "a constant or captured array `a` can be indexed, iterated, or passed as `&a`; a captured reference `k` is read as `*k`, or passed as `&k`"
)]
#[doc(hidden)]
pub trait Plain: Copy + Send + Sync + 'static {
    /// The form in which kernels hold it. Going through it also makes rustc report an unsupported
    /// type only once.
    type Stored: Value<UserType = Self>;
}

/// What slices, [`Buffer`](crate::Buffer)s and a graph's arrays can hold: a [`Scalar`](super::Scalar), a
/// struct or enum marked `#[device]`, or a tuple or `Option` of those and of arrays of them.
///
/// `#[device]` implements it. Write it as a bound where host code is generic over such types.
#[diagnostic::on_unimplemented(
    message = "the arrays of kernels cannot hold `{Self}`",
    label = "not a primitive, a type marked `#[device]`, or a tuple or `Option` of those",
    note = "put `#[device]` on your own struct or enum, above its `#[derive(Clone, Copy)]`",
    note = "use one flat array in place of nested ones"
)]
pub trait Element: Plain {
    /// `Self::Stored`, for the same reason.
    #[doc(hidden)]
    type StoredElement: Value<UserType = Self>;
}

/// Gives a field's stored form. Where [`is_plain`] has an error, rustc reports no more about it.
pub trait Field<const IS_PLAIN: bool>: Sized {
    type Stored: Value<UserType = Self>;
}

impl<T: Plain> Field<true> for T {
    type Stored = T::Stored;
}

pub const fn is_plain<T: Plain>() -> bool {
    true
}

const fn is_same(a: &str, b: &str) -> bool {
    let (a, b, mut at) = (a.as_bytes(), b.as_bytes(), 0);
    while at < a.len() && at < b.len() && a[at] == b[at] {
        at += 1;
    }
    at == a.len() && at == b.len()
}

/// The position of a variant, and 0 for a struct of any name.
pub const fn variant<T: Value>(name: &str) -> u32 {
    let mut at = 0;
    while at < T::VARIANT_NAMES.len() && !is_same(T::VARIANT_NAMES[at], name) {
        at += 1;
    }
    assert!(
        at == 0 || at < T::VARIANT_NAMES.len(),
        "kernels know a variant only by its own name; remove the `as` that renames it"
    );
    at as u32
}

/// The position of a field. The one with no name says which variant an enum is.
pub const fn member<T: Value>(variant: &str, name: &str) -> usize {
    let mut at = 0;
    while at < T::FIELD_NAMES.len() {
        let field = T::FIELD_NAMES[at];
        if is_same(field.1, name) && (field.0.is_empty() || is_same(field.0, variant)) {
            return at;
        }
        at += 1;
    }
    if name.is_empty() { ONLY_VARIANT } else { UNKNOWN_FIELD }
}

/// The module in which a field is visible.
#[derive(Clone, Copy)]
pub enum Reach {
    /// The one that lies so many levels above its struct's.
    Up(usize),
    /// The one whose path has so many names. With none, the field is public.
    Depth(usize),
}

/// Whether `value.name` is a field of `T` itself in that module. Any other lies behind a `Deref`.
pub fn has_field<T: Value>(module: &str, name: &str) -> bool {
    let (home, reaches) = T::HOME;
    // A tuple has no names, and no `Deref`.
    T::FIELD_NAMES.is_empty()
        || (T::FIELD_NAMES.iter().zip(reaches))
            .any(|(field, reach)| *field == ("", name) && is_visible(home, *reach, module))
}

fn is_visible(home: &str, reach: Reach, module: &str) -> bool {
    let depth = match reach {
        Reach::Up(levels) => home.split("::").count().saturating_sub(levels),
        Reach::Depth(depth) => depth,
    };
    home.split("::").take(depth).eq(module.split("::").take(depth))
}
