//! What the macros refuse, with the exact errors, and the OpenCL C that they make.

mod source;

use std::fs;

/// `TRYBUILD=overwrite` records the errors anew.
#[test]
fn refusals() {
    trybuild::TestCases::new().compile_fail("tests/compile/refused/*.rs");
}

#[test]
fn one_mistake_gives_one_error() {
    let paths = fs::read_dir("tests/compile/refused").unwrap().map(|entry| entry.unwrap().path());
    for path in paths.filter(|path| path.extension().is_some_and(|it| it == "stderr")) {
        let errors = fs::read_to_string(&path)
            .unwrap()
            .lines()
            .filter(|line| line.starts_with("error"))
            .count();
        assert_eq!(
            errors,
            if path.ends_with("two_mistakes.stderr") { 2 } else { 1 },
            "{}",
            path.display()
        );
    }
}
