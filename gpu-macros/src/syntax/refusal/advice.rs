//! What to write in place of a method that kernels do not know.

use crate::operations::{METHODS, nearest, symbol_of_method};
use crate::syntax::lower::call::slice_method;

/// Methods of `Option` that a `match` replaces.
pub const COMBINATORS: [&str; 4] = ["map_or_else", "and", "or", "or_else"];

/// What to write in place of a method that a value lacks.
pub fn advice(name: &str) -> String {
    const IF_OWN: &str = "if the method is your own, put `#[device]` on its `impl`";
    let listed = METHODS.values().filter(|it| !it.is_operator()).map(|it| it.name);
    if let Some(symbol) = symbol_of_method(name) {
        return format!("write the operator `{symbol}`; {IF_OWN}");
    }
    match (name, nearest(name, listed).filter(|near| *near != name)) {
        ("erf" | "erfc" | "rsqrt", _) => format!("call `gpu_runtime::math::{name}`"),
        ("then", _) => {
            format!("for an `Ordering` in a variable, write `then_with(|| ..)`; {IF_OWN}")
        }
        _ if COMBINATORS.contains(&name) => format!("write a `match` or an `if`; {IF_OWN}"),
        ("default", _) => "write an `impl Default` with `#[device]`; a `#[derive(Default)]` below \
                           `#[device]` will do if it gives zeros and first variants"
            .to_owned(),
        ("clone", _) => "a kernel's values are `Copy`; remove the call".to_owned(),
        ("from" | "into", _) => "put `#[device]` on its `impl From`".to_owned(),
        ("cast", _) => "write a method in a marked `impl` of the type itself".to_owned(),
        (_, Some(near)) => {
            format!("did you mean `{near}`? If it is your own, put `#[device]` on its `impl`")
        }
        _ if slice_method::METHODS.iter().any(|row| row.0 == name) => {
            format!("put `#[device]` on its `impl`; for an array, write `array[..].{name}`")
        }
        _ => "put `#[device]` on its `impl`, or write a `#[device]` function".to_owned(),
    }
}
