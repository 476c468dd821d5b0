use gpu_runtime::prelude::*;

#[device]
#[derive(Clone, Copy)]
struct Point {
    x: f32,
}

impl From<f32> for Point {
    fn from(x: f32) -> Self {
        Self { x }
    }
}

#[kernel]
fn k(x: &[f32], out: &mut [f32]) {
    out[0] = Point::from(x[0]).x;
}

fn main() {}
