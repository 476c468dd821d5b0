use gpu_runtime::prelude::*;

#[device]
fn next(state: &mut usize) -> usize {
    *state += 1;
    *state
}

#[kernel]
fn gather(from: &[u32], into: &mut [u32]) {
    let mut at = 0;
    into[next(&mut at)] += &from[next(&mut at)];
}

fn main() {}
