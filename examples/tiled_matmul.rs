//! Multiplies matrices in tiles that each work-group shares through local memory.

use gpu_runtime::prelude::*;

const N: usize = 256;
const TILE: usize = 16;

#[kernel]
fn tiled_matmul(a: &[f32], b: &[f32], n: usize, product: &mut [f32]) {
    #[local]
    let mut a_tile = [0.0f32; TILE * TILE];
    #[local]
    let mut b_tile = [0.0f32; TILE * TILE];
    let (column, row, x, y) = (global_id(0), global_id(1), local_id(0), local_id(1));
    let mut sum = 0.0;
    for start in (0..n).step_by(TILE) {
        a_tile[y * TILE + x] = a[row * n + start + x];
        b_tile[y * TILE + x] = b[(start + y) * n + column];
        barrier();
        for k in 0..TILE {
            sum += a_tile[y * TILE + k] * b_tile[k * TILE + x];
        }
        barrier();
    }
    product[row * n + column] = sum;
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let a: Vec<f32> = (0..N * N).map(|i| (i % 17) as f32 * 0.25).collect();
    let b: Vec<f32> = (0..N * N).map(|i| (i % 13) as f32 - 6.0).collect();
    let mut product = vec![0.0; N * N];

    let report = tiled_matmul(&a, &b, N, &mut product).over([N, N]).group([TILE, TILE]).run()?;
    println!("device: {}", report.device());

    let plain = |at: usize| (0..N).map(|k| a[at / N * N + k] * b[k * N + at % N]).sum::<f32>();
    if let Some(at) = (0..N * N).find(|at| product[*at] != plain(*at)) {
        return Err(format!("element {at} differs from the plain loops'").into());
    }
    println!("all {N} x {N} elements equal those of the plain loops");

    let small = 2 * TILE;
    let checked =
        tiled_matmul(&a, &b, small, &mut product).over([small, small]).group([TILE, TILE]);
    checked.on(&Device::racecheck()).run()?;
    println!("the race checker finds nothing");
    Ok(())
}
