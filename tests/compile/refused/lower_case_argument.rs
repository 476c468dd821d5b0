use gpu_runtime::prelude::*;

#[allow(non_upper_case_globals)]
const gain: u32 = 3;

#[device]
fn scaled(value: u32, factor: u32) -> u32 {
    value * factor
}

#[kernel]
fn scale(x: &mut [u32]) {
    x[global_id(0)] = scaled(x[global_id(0)], gain);
}

fn main() {}
