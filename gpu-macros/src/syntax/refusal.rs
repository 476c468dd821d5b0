//! What lies outside the subset, and what to write instead.

use super::Errors;
use gpu_compiler::ScalarType;
use syn::{Expr, Type};

pub const STRUCTS: &str =
    "structs and enums are not supported in kernels; use scalars, tuples, or one array per field";
pub const NESTED_ARRAYS: &str = "nested arrays are not supported in kernels; use one flat array and index it as `a[row * width + column]`";
pub const REFERENCES: &str = "references are not supported in kernels, except to pass a whole array to a \
     `#[device]` function; copy the value, or index the array where it is needed";
pub const ITERATORS: &str = "iterators are not supported in kernels; loop over a range, as in `for i in 0..a.len()`, and index with `a[i]`";
pub const HEAP: &str =
    "kernels cannot allocate; use a local array such as `[0.0; 16]`, or pass a slice";
pub const TEXT: &str = "text is not supported in kernels; use bytes, such as `b'a'` and `&[u8]`";
pub const UNSAFE: &str = "`unsafe` is not supported in kernels; remove it: a launch leaves out the checks that it can prove";
pub const ASYNC: &str = "`async` is not supported in kernels; remove it, and use `.enqueue()` to launch without waiting";
pub const SELF: &str = "`Self` cannot be used here in a kernel; write the name of the type";
const WIDE: &str =
    "this type is not supported in kernels; use integers of up to 64 bits, `f32` or `f64`";

/// Why an expression that has no lowering is refused.
pub fn expression(expr: &Expr, errors: &mut Errors) {
    match expr {
        Expr::Break(it) => errors.add(
            it.break_token,
            "`break` is not supported in kernels; put the exit in the condition of a `while` loop, \
             or `return` from a `#[device]` function",
        ),
        Expr::Continue(it) => errors.add(
            it.continue_token,
            "`continue` is not supported in kernels; put the rest of the loop's body in an `if`",
        ),
        Expr::Closure(it) => errors.add(
            it,
            "closures are not supported inside kernels; write a `#[device]` function and call that",
        ),
        Expr::Unsafe(it) => errors.add(it.unsafe_token, UNSAFE),
        Expr::Async(it) => errors.add(it.async_token, ASYNC),
        Expr::Await(it) => errors.add(it.await_token, ASYNC),
        Expr::Struct(it) => errors.add(&it.path, STRUCTS),
        Expr::Reference(_) | Expr::RawAddr(_) => errors.add(expr, REFERENCES),
        Expr::Try(it) => errors.add(
            it.question_token,
            "`?` is not supported in kernels; use `assert!`, which makes the launch return an `Err`",
        ),
        Expr::Range(_) => errors.add(
            expr,
            "a range can only be looped over or matched in kernels; compare with its bounds, \
             or pass the whole array and an offset",
        ),
        Expr::Const(it) => errors.add(
            it.const_token,
            "`const` blocks are not supported in kernels; declare a `const` with its type",
        ),
        Expr::Let(it) => errors.add(
            it.let_token,
            "`let` in a condition is not supported in kernels; use `match`",
        ),
        _ => errors.add(expr, "this expression is not supported in kernels; compute it on the host and pass the result"),
    }
}

/// Why a type or path that starts with this name is refused, if it is.
pub fn name(name: &str) -> Option<&'static str> {
    match name {
        "Vec" | "VecDeque" | "Box" | "Rc" | "Arc" | "HashMap" | "BTreeMap" => Some(HEAP),
        "String" | "str" | "char" => Some(TEXT),
        "Option" | "Result" | "Some" | "None" => Some(STRUCTS),
        "i128" | "u128" | "f16" | "f128" => Some(WIDE),
        _ => None,
    }
}

pub fn bare_type(mut ty: &Type) -> &Type {
    loop {
        match ty {
            Type::Group(it) => ty = &it.elem,
            Type::Paren(it) => ty = &it.elem,
            _ => return ty,
        }
    }
}

/// The last name in a type's path.
pub fn type_name(ty: &Type) -> Option<String> {
    match bare_type(ty) {
        Type::Path(it) => Some(it.path.segments.last()?.ident.to_string()),
        _ => None,
    }
}

pub fn is_scalar_name(ty: &Type) -> bool {
    type_name(ty).is_some_and(|name| ScalarType::named(&name).is_some())
}

/// Refuses what can be seen not to be a scalar, array or tuple. Rustc refuses the rest.
pub fn value_type(ty: &Type, errors: &mut Errors) {
    match bare_type(ty) {
        Type::Tuple(it) => it.elems.iter().for_each(|part| value_type(part, errors)),
        Type::Array(it) => element_type(&it.elem, errors),
        Type::Path(_) => {
            if let Some(message) = type_name(ty).as_deref().and_then(name) {
                errors.add(ty, message);
            }
        }
        Type::Infer(_) | Type::Macro(_) => {}
        Type::Reference(it) if type_name(&it.elem).as_deref() == Some("str") => errors.add(ty, TEXT),
        Type::Reference(_) | Type::Ptr(_) => errors.add(ty, REFERENCES),
        Type::ImplTrait(_) => errors.add(
            ty,
            "`impl Trait` is not supported in kernels; name a generic parameter, such as `T: Float`",
        ),
        _ => errors.add(ty, "this type is not supported in kernels; use primitives, arrays of them, and tuples"),
    }
}

pub fn element_type(ty: &Type, errors: &mut Errors) {
    match bare_type(ty) {
        Type::Array(_) | Type::Slice(_) | Type::Reference(_) => errors.add(ty, NESTED_ARRAYS),
        Type::Path(_) if type_name(ty).as_deref() == Some("Vec") => errors.add(ty, NESTED_ARRAYS),
        Type::Tuple(_) => {
            errors.add(ty, "arrays of tuples are not supported in kernels; use one array per field")
        }
        _ => value_type(ty, errors),
    }
}
