use gpu_runtime::prelude::*;

#[device]
#[derive(Clone, Copy)]
struct Point(f32);

trait Add {
    fn add(self, other: Self) -> Self;
}

#[device]
impl Add for Point {
    fn add(self, _: Self) -> Self {
        self
    }
}

fn main() {}
