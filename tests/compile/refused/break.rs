use gpu_runtime::prelude::*;

#[kernel]
fn k(out: &mut [u32]) {
    for i in 0..4 {
        if out[i] == 0 {
            break;
        }
    }
}

fn main() {
    // The caller gets no error of its own.
    k(&mut [1, 2]).over(1).run().unwrap();
}
