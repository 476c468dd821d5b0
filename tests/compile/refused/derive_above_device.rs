use gpu_runtime::prelude::*;

#[derive(Clone, Copy, PartialEq)]
#[device]
pub struct Point {
    x: f32,
}

#[kernel]
fn k(p: Point, out: &mut [bool]) {
    out[0] = p == p;
}

fn main() {}
