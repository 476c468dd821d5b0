use gpu_runtime::prelude::*;

pub enum Mode {
    Fast,
}

#[kernel]
fn k(x: &[f32], out: &mut [f32]) {
    let _mode = Mode::Fast;
    out[0] = x[0];
}

fn main() {}
