use gpu_runtime::prelude::*;

mod f32 {
    pub fn sqrt(x: f32) -> f32 {
        x
    }
}

#[device]
fn root(x: f32) -> f32 {
    f32::sqrt(x)
}

fn main() {}
