//! A launch gives the result of running its items one at a time, or a `Race`.

mod checked;
mod groups;
mod racecheck;
mod random;
mod unchecked;

use gpu_runtime::prelude::*;

fn is_checked(report: &Report) -> bool {
    report.to_string().contains("it is checked for races")
}

#[track_caller]
fn assert_apart(report: Report) {
    assert!(!report.to_string().contains("may share"), "{report}");
}

#[device]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Body {
    place: f32,
    speed: f64,
    tags: [u8; 3],
}
