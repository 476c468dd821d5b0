use gpu_runtime::prelude::*;

#[kernel]
fn k(x: &[f32], out: &mut [f32]) {
    out[0] = x.first().map_or(0.0, |it| it * 2.0);
}

fn main() {}
