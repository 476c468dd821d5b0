//! The manual's lists of methods are those of the tables.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

thread_local! {
    /// The types that have each method, in the order of the tables.
    static TYPES: RefCell<BTreeMap<String, Vec<&'static str>>> = RefCell::default();
}

fn note(ty: &'static str, name: &str, marks: &[&str]) {
    let entry = format!("`{name}`{}", if marks.contains(&"near") { "\\*" } else { "" });
    TYPES.with_borrow_mut(|types| types.entry(entry).or_default().push(ty));
}

macro_rules! note_rows {
    (module $name:ident { $($parts:tt)* }) => { $($parts)* };
    (methods $part:ident: $ty:path, by $holder:ty { $($(#[$mark:ident])* fn $name:ident $inputs:tt -> $output:ty;)* }) => {
        $(note(stringify!($ty), stringify!($name), &[$(stringify!($mark)),*]);)*
    };
    ($other:ident $($rest:tt)*) => {};
}

/// A row for each set of types that have some method in common.
fn noted_table() -> String {
    let mut methods = BTreeMap::<_, BTreeSet<_>>::new();
    let all = TYPES.take();
    for (method, types) in &all {
        methods.entry((usize::MAX - types.len(), types)).or_default().insert(method.as_str());
    }
    let rows = methods.into_iter().map(|((_, types), methods)| {
        format!("| `{}` | {} |\n", types.join("`, `"), Vec::from_iter(methods).join(", "))
    });
    format!("| Types | Methods |\n|---|---|\n{}\n", String::from_iter(rows))
}

#[test]
fn the_manual_lists_the_methods_of_the_tables() {
    let tables: [fn(); 4] = [
        || {
            gpu_runtime::__glam_vectors!(note_rows);
        },
        || {
            gpu_runtime::__glam_transforms!(note_rows);
        },
        || {
            gpu_runtime::__complex_table!(note_rows);
        },
        || {
            gpu_runtime::__half_table!(note_rows);
        },
    ];
    let manual = include_str!("../../../docs/crates.md");
    let tables = tables.into_iter().map(|note_all| {
        note_all();
        noted_table()
    });
    let missing = String::from_iter(tables.filter(|table| !manual.contains(table)));
    assert!(missing.is_empty(), "docs/crates.md must have these tables:\n\n{missing}");
}
