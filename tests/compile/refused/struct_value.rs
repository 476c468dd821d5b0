use gpu_runtime::prelude::*;

pub struct Point {
    pub x: f32,
}

#[kernel]
fn k(x: &[f32], out: &mut [f32]) {
    let p = Point { x: x[0] };
    out[0] = p.x;
}

fn main() {}
