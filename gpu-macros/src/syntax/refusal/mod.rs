//! Refusals: what lies outside the subset, what to write instead, and the list of an item's errors.

pub mod advice;
mod errors;

pub use errors::Errors;

use super::tree::{bare_type, find_ident, type_name};
use quote::ToTokens;
use syn::{Expr, Type};

pub const RESULT: &str =
    "`Result` is not supported in kernels; use `Option`, or an enum marked `#[device]`";
pub const NESTED_ARRAYS: &str = "nested arrays are not supported in kernels; use one flat array \
                                 and index it as `a[row * width + column]`, or mark a struct for the inner \
                                 one, such as a pixel, and cast the slice with bytemuck";
pub const FOREIGN_ARRAY: &str = "work-items can only write to the elements of a slice; pass an `ndarray` \
                                 array or an image as its slice, and for an index such as `[[y, x]]` \
                                 wrap that in a `#[device]` struct with `IndexMut`";
pub const NESTED_CAPTURE: &str = "a closure cannot index an array of arrays; borrow the inner one \
                                  ahead of it, as in `let row = &rows[r];`, and index that";
pub const NO_ARRAY: &str = "this is no array or slice";
pub const REFERENCES: &str = "a kernel's parameter or element cannot hold a reference; pass each slice as a parameter of its own, or keep an index";
pub const WRITTEN_IN_SETUP: &str = "an array that the kernel writes cannot be read before the `#[parallel]` loops, but for its `len()`; do it inside them, or pass the value as a parameter";
pub const ITERATORS: &str = "kernels can loop over a range, a slice or an array, or over an \
                             iterator that is made from one right here";
pub const UNUSED_ITERATOR: &str = "a kernel's iterator must be used up in its own function; write it in a `let` or a `for`, or ahead of `sum`, `fold` or their kin";
pub const HEAP: &str =
    "kernels cannot allocate; use a local array such as `[0.0; 16]`, or pass a slice";
pub const TEXT: &str = "text is not supported in kernels; use bytes, such as `b'a'` and `&[u8]`";
pub const UNSAFE: &str = "`unsafe` is not supported in kernels; remove it: a launch leaves out \
                          the checks that it can prove";
pub const ASYNC: &str = "`async` is not supported in kernels; remove it, and use `.enqueue()` to \
                         launch without waiting";
pub const SELF: &str = "`Self` cannot be used here in a kernel; write the name of the type";
const WIDE: &str =
    "this type is not supported in kernels; use integers of up to 64 bits, `f32` or `f64`";

/// Why an expression that has no lowering is refused.
pub fn expression(expr: &Expr, errors: &mut Errors) {
    match expr {
        Expr::Break(it) => errors.add(
            it.break_token,
            "`break` is not supported in kernels; use `any`, `all`, `find`, `position` or \
             `take_while`, or put the exit in the condition of a `while` loop",
        ),
        Expr::Continue(it) => errors.add(
            it.continue_token,
            "`continue` is not supported in kernels; use `filter`, or put the rest of the loop's \
             body in an `if`",
        ),
        Expr::Closure(it) => errors.add(
            it,
            "a kernel's closure can only be given a name by `let` or be an argument; write it there",
        ),
        Expr::Unsafe(it) => errors.add(it.unsafe_token, UNSAFE),
        Expr::Async(it) => errors.add(it.async_token, ASYNC),
        Expr::Await(it) => errors.add(it.await_token, ASYNC),
        Expr::RawAddr(_) => {
            errors.add(expr, "raw pointers are not supported in kernels; use a reference")
        }
        Expr::Range(_) => errors.add(
            expr,
            "a kernel's range can only be given a name, or be used in a loop, an index or `contains`; keep its two bounds instead",
        ),
        Expr::Const(it) => errors.add(
            it.const_token,
            "`const` blocks are not supported in kernels; declare a `const` with its type",
        ),
        _ => errors.add(
            expr,
            "this expression is not supported in kernels; compute it on the host and pass the \
             result",
        ),
    }
}

pub fn is_half(name: &str) -> bool {
    name == "f16" || name == "bf16"
}

/// Why a type or path that starts with this name is refused, if it is.
pub fn name(name: &str) -> Option<&'static str> {
    match name {
        "Vec" | "VecDeque" | "Box" | "Rc" | "Arc" | "HashMap" | "BTreeMap" => Some(HEAP),
        "String" | "str" | "char" => Some(TEXT),
        "Result" => Some(RESULT),
        "i128" | "u128" | "f128" => Some(WIDE),
        _ if is_half(name) && !cfg!(feature = "half") => Some(
            "kernels take `half::f16` and `half::bf16` with the feature `half` of `gpu-runtime`; \
             turn that on",
        ),
        _ if name.starts_with("Atomic") => Some(
            "a kernel's atomics are the elements of a `#[local]` array, or of a parameter such as \
             `&[AtomicU32]`; pass a slice of one, and write `n[0]`",
        ),
        _ => None,
    }
}

/// A type that may hold references: that of a `let`, of a helper's result or of a view's field.
pub fn local_type(ty: &Type, errors: &mut Errors) {
    match bare_type(ty) {
        Type::Reference(it) if type_name(&it.elem).as_deref() != Some("str") => {
            local_type(&it.elem, errors)
        }
        Type::Slice(it) => element_type(&it.elem, errors),
        Type::Tuple(it) => it.elems.iter().for_each(|part| local_type(part, errors)),
        Type::Path(_) if type_name(ty).as_deref() == Some("Option") => {}
        _ => value_type(ty, errors),
    }
}

/// Refuses what can be seen not to be a value. Rustc refuses the rest.
pub fn value_type(ty: &Type, errors: &mut Errors) {
    match bare_type(ty) {
        Type::Tuple(it) => it.elems.iter().for_each(|part| value_type(part, errors)),
        Type::Array(it) => element_type(&it.elem, errors),
        Type::Path(it) => {
            if let Some(message) = type_name(ty).as_deref().and_then(name) {
                return errors.add(ty, message);
            }
            if let Some(syn::PathSegment {
                ident,
                arguments: syn::PathArguments::AngleBracketed(inner),
            }) = it.path.segments.last()
                && let (Some(syn::GenericArgument::Type(payload)), true) =
                    (inner.args.first(), ident == "Option")
            {
                value_type(payload, errors);
            }
        }
        Type::Infer(_) | Type::Macro(_) => {}
        Type::Reference(it) if type_name(&it.elem).as_deref() == Some("str") => {
            errors.add(ty, TEXT)
        }
        Type::Reference(_) | Type::Ptr(_) => errors.add(ty, REFERENCES),
        Type::ImplTrait(_) => errors.add(
            ty,
            "`impl Trait` is not supported in kernels; name a generic parameter, such as `T: \
             Float`",
        ),
        _ => errors.add(
            ty,
            "this type is not supported in kernels; use primitives, marked types, arrays and \
             tuples",
        ),
    }
}

pub fn element_type(ty: &Type, errors: &mut Errors) {
    match bare_type(ty) {
        Type::Array(_) | Type::Slice(_) | Type::Reference(_) => errors.add(ty, NESTED_ARRAYS),
        Type::Path(_) if type_name(ty).as_deref() == Some("Vec") => errors.add(ty, NESTED_ARRAYS),
        _ => value_type(ty, errors),
    }
}

/// A macro sees code under `#[cfg]` whether or not rustc will keep it.
pub fn conditional(node: impl ToTokens, errors: &mut Errors) {
    let leading = |input: syn::parse::ParseStream| {
        let attrs = input.call(syn::Attribute::parse_outer)?;
        input.parse::<proc_macro2::TokenStream>().map(|_| attrs)
    };
    let attrs = syn::parse::Parser::parse2(leading, node.to_token_stream()).unwrap_or_default();
    let is_conditional = |attr: &&syn::Attribute| {
        let names_cfg = || find_ident(attr.meta.to_token_stream(), &|it| it == "cfg").is_some();
        attr.path().is_ident("cfg") || (attr.path().is_ident("cfg_attr") && names_cfg())
    };
    if let Some(attr) = attrs.iter().find(is_conditional) {
        let message = "`#[cfg]` is not supported inside kernels; put it on a `const` and test \
                           that with `if`";
        errors.add(attr, message);
    }
}
