//! Takes the place of `gpu_runtime::testing` in the release's tests, so that the files that name
//! its hooks compile without it. A test that calls one fails, and belongs in `left-out.txt`.
#![allow(dead_code)]

use gpu_runtime::Launch;

pub const METHOD_LIST: &str = "a testing hook";
pub const VARIANTS: usize = 1;

pub fn builds() -> usize {
    panic!("this test uses a testing hook")
}

pub fn sabotage(_: Option<Box<dyn FnMut(&'static str) -> i32 + Send>>) {
    panic!("this test uses a testing hook")
}

pub fn with_variant(_: Launch<'_>, _: usize) -> Launch<'_> {
    panic!("this test uses a testing hook")
}
