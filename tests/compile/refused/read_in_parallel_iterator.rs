use gpu_runtime::prelude::*;

#[kernel]
fn k(x: &[usize], out: &mut [usize]) {
    #[parallel]
    for (i, x) in x.iter().take(out.iter().sum()).enumerate() {
        out[i] = *x;
    }
}

fn main() {}
