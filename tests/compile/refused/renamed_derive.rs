use gpu_runtime::prelude::*;
use std::hash::Hash as Default;

#[device]
#[derive(Clone, Copy, Default)]
struct Point(u32);

fn main() {}
