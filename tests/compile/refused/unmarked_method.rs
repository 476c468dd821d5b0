use gpu_runtime::prelude::*;

#[device]
#[derive(Clone, Copy)]
pub struct Point {
    x: f32,
}

impl Point {
    fn norm(self) -> f32 {
        self.x.abs()
    }
}

#[kernel]
fn k(p: Point, out: &mut [f32]) {
    out[0] = p.norm();
}

fn main() {}
