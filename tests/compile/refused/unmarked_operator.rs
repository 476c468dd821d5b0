use gpu_runtime::prelude::*;

#[device]
#[derive(Clone, Copy)]
pub struct Point {
    x: f32,
}

impl std::ops::Add for Point {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self { x: self.x + other.x }
    }
}

#[kernel]
fn k(p: Point, out: &mut [Point]) {
    out[0] = p + p;
}

fn main() {}
