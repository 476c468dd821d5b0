//! What the macros refuse, with the exact errors, and the OpenCL C that they make.

mod source;

use std::fs;

/// `TRYBUILD=overwrite` records the errors anew.
#[test]
fn refusals() {
    trybuild::TestCases::new().compile_fail("tests/compile/refused/*.rs");
}

/// Rustc gives the one message of `unmarked_from` at the path and at the call. What is taken for a function
/// also has the wrong type for its parameter.
const TWO_PLACES: [&str; 3] = ["lower_case_argument", "two_mistakes", "unmarked_from"];
/// Plain Rust refuses these too, so rustc's error in the plain body stands beside our advice.
const NOT_RUST: [&str; 3] =
    ["constant_array_item_dereferenced", "error_function", "unknown_method"];

#[test]
fn one_mistake_gives_one_error() {
    let paths = fs::read_dir("tests/compile/refused").unwrap().map(|entry| entry.unwrap().path());
    for path in paths.filter(|path| path.extension().is_some_and(|it| it == "stderr")) {
        let errors = fs::read_to_string(&path)
            .unwrap()
            .lines()
            .filter(|line| line.starts_with("error"))
            .count();
        let name = path.file_stem().unwrap().to_str().unwrap();
        let expected = 1 + usize::from(TWO_PLACES.contains(&name) || NOT_RUST.contains(&name));
        assert_eq!(errors, expected, "{name}");
    }
}
