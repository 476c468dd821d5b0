use gpu_runtime::prelude::*;

#[kernel]
fn k(out: &mut [f32]) {
    #[allow(non_snake_case, unused_variables)]
    let PI = 3.0;
    {
        use std::f32::consts::*;
        out[0] = PI;
    }
}

fn main() {}
