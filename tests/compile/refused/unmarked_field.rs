use gpu_runtime::prelude::*;

#[derive(Clone, Copy)]
pub struct Mass(f32);

#[device]
#[derive(Clone, Copy)]
pub struct Body {
    pub mass: Mass,
}

fn main() {}
