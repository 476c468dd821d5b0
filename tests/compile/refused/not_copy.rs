use gpu_runtime::prelude::*;

#[device]
pub struct Point {
    pub x: f32,
}

fn main() {}
