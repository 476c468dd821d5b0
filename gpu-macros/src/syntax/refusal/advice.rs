//! What to write in place of a method that kernels do not know.

use crate::operations::{METHODS, symbol_of_method};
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
        ("min" | "max", _) => format!("for a type with `Ord`, write `cmp::{name}(a, b)`; {IF_OWN}"),
        ("starts_with" | "ends_with", _) => {
            format!(
                "compare the elements, as in `a.iter().zip(b.iter()).all(|(a, b)| a == b)`; {IF_OWN}"
            )
        }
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

/// The name that `name` may be a slip for: one edit away, or two if it is long.
pub fn nearest<'a>(name: &str, names: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let most = if name.len() < 4 { 0 } else { 1 + usize::from(name.len() > 7) };
    let is_start =
        |known: &str| name.len() >= 3 && known.len() == name.len() + 1 && known.starts_with(name);
    names
        .filter(|known| is_start(known) || edit_distance(name, known) <= most)
        .min_by_key(|known| edit_distance(name, known))
}

/// Counts insertions, deletions, replacements and swaps of neighbours.
fn edit_distance(a: &str, b: &str) -> usize {
    let (a, b) = (a.as_bytes(), b.as_bytes());
    let mut rows = vec![(0..=b.len()).collect::<Vec<_>>()];
    for i in 1..=a.len() {
        let mut row = vec![i];
        for j in 1..=b.len() {
            let replace = rows[i - 1][j - 1] + usize::from(a[i - 1] != b[j - 1]);
            let mut best = replace.min(rows[i - 1][j] + 1).min(row[j - 1] + 1);
            if i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1] {
                best = best.min(rows[i - 2][j - 2] + 1);
            }
            row.push(best);
        }
        rows.push(row);
    }
    rows[a.len()][b.len()]
}
