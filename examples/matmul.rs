//! Multiplies a 4 x 2 by a 2 x 3 matrix in two ways: as three plain loops, and as work-items.

use gpu_runtime::prelude::*;

/// The way to write it. For large matrices the library arranges these loops in blocks.
#[kernel]
fn matmul(a: &[f32], b: &[f32], inner: usize, columns: usize, product: &mut [f32]) {
    #[parallel]
    for row in 0..product.len() / columns {
        #[parallel]
        for column in 0..columns {
            let mut sum = 0.0;
            for k in 0..inner {
                sum += a[row * inner + k] * b[k * columns + column];
            }
            product[row * columns + column] = sum;
        }
    }
}

/// As in Aparapi: one work-item for a row, and one pass for a column.
#[kernel]
fn by_passes(a: &[f32], b: &[f32], inner: usize, columns: usize, product: &mut [f32]) {
    let (row, column) = (global_id(0), pass_id());
    let across = &a[row * inner..][..inner];
    let down = &b[column..];
    product[row * columns + column] =
        across.iter().zip(down.iter().step_by(columns)).map(|(a, b)| a * b).sum();
}

fn main() -> gpu_runtime::Result<()> {
    let (rows, inner, columns) = (4, 2, 3);
    let a = [0.1950, 0.0311, 0.3588, 0.2203, 0.1716, 0.5931, 0.2105, 0.3242];
    let b = [0.0502, 0.9823, 0.9472, 0.5732, 0.2694, 0.916];
    let (mut product, mut again) = (vec![0.0; rows * columns], vec![0.0; rows * columns]);

    let report = matmul(&a, &b, inner, columns, &mut product).run()?;
    by_passes(&a, &b, inner, columns, &mut again).over(rows).passes(columns).run()?;
    assert_eq!(product, again);

    println!("device: {}", report.device());
    for row in product.chunks(columns) {
        let row: Vec<String> = row.iter().map(|value| format!("{value:.4}")).collect();
        println!("{}", row.join(" "));
    }
    Ok(())
}
