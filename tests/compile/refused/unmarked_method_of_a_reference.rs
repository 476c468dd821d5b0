use gpu_runtime::prelude::*;

#[device]
#[derive(Clone, Copy)]
struct Point(f32);

impl Point {
    fn norm(&self) -> f32 {
        self.0.abs()
    }
}

#[device]
fn size(point: &Point) -> f32 {
    point.norm()
}

fn main() {}
