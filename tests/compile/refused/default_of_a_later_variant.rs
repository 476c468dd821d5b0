use gpu_runtime::prelude::*;

#[device]
#[derive(Clone, Copy, Default)]
enum Side {
    Left,
    #[default]
    Right,
}

#[kernel]
fn k(out: &mut [f32]) {
    out[0] = Side::default() as u8 as f32;
}

fn main() {}
