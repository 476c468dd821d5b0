use gpu_runtime::prelude::*;

fn main() {
    let (rows, mut out) = (vec![vec![1.0f32]], [0.0f32]);
    gpu!(|i| out[i] = rows[0][i]).over(1).run().unwrap();
}
