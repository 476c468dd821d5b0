//! The types that users write, and the names of their fields.
#![deny(unsafe_code)]
#![allow(missing_docs)]

use super::Value;
use gpu_compiler::ir::{ONLY_VARIANT, UNKNOWN_FIELD};
use std::cmp::Ordering;

/// What a kernel's variable can hold: a [`Plain`] value, a reference, or a marked type, tuple or
/// `Option` with references in it. All lifetimes are `'static` here, since only types are inferred.
#[diagnostic::on_unimplemented(
    message = "kernels do not support the type `{Self}`",
    label = "not a primitive, a type marked `#[device]`, or an array, tuple or `Option` of those",
    note = "put `#[device]` on your own struct or enum, above its `#[derive(Clone, Copy)]`",
    note = "for a type of `glam`, `half` or `num-complex`, turn on the feature of that name in `gpu-runtime`; for one that has no such support, mark a struct with the same fields",
    note = "an associated type needs a bound, as in `type State: Element`"
)]
#[doc(hidden)]
pub trait Held: Sized + 'static {
    /// The form in which kernels hold it. Going through it also makes rustc report an unsupported
    /// type only once.
    type Stored: Value<UserType = Self>;
}

/// What the host can give a kernel: an [`Element`], or an array of those.
#[diagnostic::on_unimplemented(
    message = "kernels cannot take a value of the type `{Self}` from the host",
    label = "not a primitive, a marked type without references, or an array, tuple or `Option` of those",
    note = "put `#[device]` on your own struct or enum, above its `#[derive(Clone, Copy)]`; make one that holds slices in the kernel",
    note = "for a type of `glam`, `half` or `num-complex`, turn on the feature of that name in `gpu-runtime`; for one that has no such support, mark a struct with the same fields",
    note = "pass an `ndarray` array or an image as its slice, and wrap that in a `#[device]` struct with `Index`",
    note = "a constant or captured array `a` can be indexed, iterated, or passed as `&a`; a captured reference `k` is read as `*k`, or passed as `&k`"
)]
#[doc(hidden)]
pub trait Plain:
    Held<Stored: Value<Pointee = <Self as Held>::Stored>> + Direct + Copy + Send + Sync
{
}

/// A type that kernels hold, and that is no reference.
pub trait Direct {}

/// What slices, [`Buffer`](crate::Buffer)s and a graph's arrays can hold: a [`Scalar`](super::Scalar), a
/// struct or enum marked `#[device]`, or a tuple or `Option` of those and of arrays of them.
///
/// `#[device]` implements it. Write it as a bound where host code is generic over such types.
#[diagnostic::on_unimplemented(
    message = "the arrays of kernels cannot hold `{Self}`",
    label = "not a primitive, a type marked `#[device]`, or a tuple or `Option` of those",
    note = "put `#[device]` on your own struct or enum, above its `#[derive(Clone, Copy)]`",
    note = "for a type of `glam`, `half` or `num-complex`, turn on the feature of that name in `gpu-runtime`; for one that has no such support, mark a struct with the same fields",
    note = "for pixels or nested arrays, use one flat array, or mark a struct and cast the slice with bytemuck",
    note = "an associated type needs the bound, as in `type State: Element`"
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

impl<T: Held> Field<true> for T {
    type Stored = T::Stored;
}

pub const fn is_plain<T: Plain>() -> bool {
    true
}

/// The same for a field of a type that has lifetimes.
pub const fn is_held<T: Held>() -> bool {
    true
}

/// The order of `str`, which a constant cannot ask for.
const fn compare(a: &str, b: &str) -> Ordering {
    let (a, b, mut at) = (a.as_bytes(), b.as_bytes(), 0);
    while at < a.len() && at < b.len() && a[at] == b[at] {
        at += 1;
    }
    match (at < a.len(), at < b.len()) {
        (false, false) => Ordering::Equal,
        (false, true) => Ordering::Less,
        (true, true) if a[at] < b[at] => Ordering::Less,
        _ => Ordering::Greater,
    }
}

/// The position that a sorted table gives a name in a variant.
const fn find(table: &[(&str, &str, usize)], variant: &str, name: &str) -> Option<usize> {
    let (mut start, mut end) = (0, table.len());
    while start < end {
        let middle = start.midpoint(end);
        let order = match compare(table[middle].0, variant) {
            Ordering::Equal => compare(table[middle].1, name),
            other => other,
        };
        match order {
            Ordering::Less => start = middle + 1,
            Ordering::Greater => end = middle,
            Ordering::Equal => return Some(table[middle].2),
        }
    }
    None
}

/// The position of a variant, and 0 for a struct of any name.
pub const fn variant<T: Value>(name: &str) -> Option<u32> {
    match find(T::NAMES, name, "") {
        Some(at) => Some(at as u32),
        None if T::IS_ENUM => None,
        None => Some(0),
    }
}

/// The position of a field. The one with no name says which variant a value is.
pub const fn member<T: Value>(variant: &str, name: &str) -> usize {
    match find(T::NAMES, if T::IS_ENUM { variant } else { "" }, name) {
        _ if name.is_empty() && T::IS_ENUM => 0,
        _ if name.is_empty() => ONLY_VARIANT,
        Some(at) => at,
        None => UNKNOWN_FIELD,
    }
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
    home.is_empty() && !T::IS_ENUM
        || find(T::NAMES, "", name).is_some_and(|at| is_visible(home, reaches[at], module))
}

fn is_visible(home: &str, reach: Reach, module: &str) -> bool {
    let depth = match reach {
        Reach::Up(levels) => home.split("::").count().saturating_sub(levels),
        Reach::Depth(depth) => depth,
    };
    home.split("::").take(depth).eq(module.split("::").take(depth))
}
