use gpu_runtime::prelude::*;

#[derive(Clone, Copy)]
pub struct Point;

#[kernel]
fn k(_point: Point, out: &mut [f32]) {
    out[0] = 1.0;
}

fn main() {}
