use gpu_runtime::prelude::*;

#[device]
#[derive(Clone, Copy)]
struct Point {
    x: f32,
}

#[device]
impl std::ops::Neg for Point {
    type Output = f32;
    fn neg(self) -> f32 {
        -self.x
    }
}

#[device]
impl std::ops::Neg for &Point {
    type Output = f32;
    fn neg(self) -> f32 {
        self.x
    }
}

const POINTS: &[Point] = &[Point { x: 1.0 }];

#[kernel]
fn k(out: &mut [f32]) {
    for point in POINTS {
        out[0] += -point;
    }
}

fn main() {}
