//! Doubles the numbers from 3 to 9.

use gpu_runtime::prelude::*;

#[kernel]
fn scalar_multiply(input: &[f32], factor: f32, output: &mut [f32]) {
    #[parallel]
    for i in 0..input.len() {
        output[i] = factor * input[i];
    }
}

fn main() -> gpu_runtime::Result<()> {
    let input = [3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0];
    let mut output = [0.0; 7];

    let report = scalar_multiply(&input, 2.0, &mut output).run()?;

    println!("device: {}", report.device());
    println!("{}", output.map(|value| format!("{value:.4}")).join(" "));
    Ok(())
}
