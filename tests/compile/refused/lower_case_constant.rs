use gpu_runtime::prelude::*;

#[allow(non_upper_case_globals)]
const limit: usize = 4;

#[kernel]
#[allow(unused)]
fn k(x: &[f32], out: &mut [f32]) {
    out[0] = match x.len() {
        limit => 1.0,
        _ => 2.0,
    };
}

fn main() {}
