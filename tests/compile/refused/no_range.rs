use gpu_runtime::prelude::*;

fn main() {
    let mut out = [0; 4];
    gpu!(|i| out[i] = i).run().unwrap();
}
