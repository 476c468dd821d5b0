use gpu_runtime::prelude::*;

#[device]
#[derive(Clone, Copy)]
pub struct Matrix([[f32; 2]; 2]);

fn main() {}
