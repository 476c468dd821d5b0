use gpu_runtime::prelude::*;

#[device]
#[derive(Clone, Copy)]
pub struct Point {
    x: f32,
}

impl std::iter::Sum for Point {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        Self { x: all.map(|it| it.x).sum() }
    }
}

#[kernel]
fn k(x: &[Point], out: &mut [Point]) {
    out[0] = x.iter().copied().sum();
}

fn main() {}
