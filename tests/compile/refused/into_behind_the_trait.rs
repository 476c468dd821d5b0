use gpu_runtime::prelude::*;

#[device]
#[derive(Clone, Copy)]
struct Point {
    x: f32,
}

#[device]
impl Point {
    fn into(&self) -> f32 {
        self.x
    }
}

impl From<Point> for f32 {
    fn from(_: Point) -> f32 {
        0.0
    }
}

#[kernel]
fn k(point: Point, out: &mut [f32]) {
    out[0] = point.into();
}

fn main() {}
