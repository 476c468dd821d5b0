use gpu_runtime::prelude::*;

#[device]
#[derive(Clone, Copy)]
struct Point {
    x: f32,
}

#[device]
impl Default for Point {
    fn default() -> Self {
        Self { x: 1.0 }
    }
}

#[kernel]
fn k(out: &mut [f32]) {
    let point: Point = Default::default();
    out[0] = point.x;
}

fn main() {}
