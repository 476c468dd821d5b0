use gpu_runtime::prelude::*;

struct Rough;

impl Rough {
    fn sqrt(x: f32) -> f32 {
        x / 2.0
    }
}

#[kernel]
fn k(out: &mut [f32]) {
    out[0] = Rough::sqrt(9.0);
}

fn main() {}
