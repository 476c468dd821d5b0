use gpu_runtime::prelude::*;

#[kernel]
fn k(x: &[f32], out: &mut [f32]) {
    loop {
        format!("{}", x[0]);
        break;
    }
}

fn main() {}
