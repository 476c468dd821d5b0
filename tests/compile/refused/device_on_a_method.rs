use gpu_runtime::prelude::*;

#[device]
#[derive(Clone, Copy)]
pub struct Point {
    x: f32,
}

impl Point {
    #[device]
    pub fn norm(self) -> f32 {
        self.x.abs()
    }
}

fn main() {}
