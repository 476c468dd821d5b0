//! Products of 16-bit floats under `reorder`, and of bytes, which some GPUs give to their matrix units.
//! Anywhere, the same products are checked at a size that is too small for those.

use crate::RunOn;
use crate::cards::{Place, anywhere_and_on_a_card};
use gpu_runtime::Result;
use gpu_runtime::prelude::*;
use gpu_runtime::testing::{Force, with_variant};
use half::{bf16, f16};
use std::any::type_name;

anywhere_and_on_a_card!(
    has_units,
    "needs the matrix units of an NVIDIA card from Ampere on, or Vulkan's cooperative matrices",
    [
        a_product_has_each_sum_whatever_its_shape,
        a_batch_of_layers_has_its_bias_and_its_activation,
        factors_may_be_transposed_strided_and_reversed,
        a_product_is_near_and_has_the_same_bits_every_time,
        products_of_bytes_are_exact_in_every_layout,
    ]
);

fn has_units(device: &Device) -> bool {
    device.kind() == DeviceKind::Gpu && (device.vendor().contains("NVIDIA") || device.is_vulkan())
}

/// Rows, columns and terms. On a card they have whole blocks and stages, edges, and odd addresses.
fn shapes(place: Place) -> &'static [[usize; 3]] {
    match place {
        Place::OnACard => {
            &[[512, 384, 96], [384, 400, 528], [389, 517, 75], [400, 392, 8], [385, 385, 0]]
        }
        Place::Anywhere => &[[5, 7, 9]],
    }
}

/// Small whole numbers, whose sums are the same in any order.
fn numbers<T>(len: usize, seed: usize, narrow: fn(f32) -> T) -> Vec<T> {
    (0..len).map(|at| narrow(((at * 2_654_435_761 + seed) % 1009 % 9) as f32 - 4.0)).collect()
}

#[track_caller]
fn check(launch: Launch, device: &Device, place: Place) -> Result<()> {
    let report = launch.run_on(device)?;
    assert_eq!(report.to_string().contains("matrix units"), place == Place::OnACard, "{report}");
    Ok(())
}

#[kernel(reorder)]
fn plain(columns: usize, depth: usize, a: &[f16], b: &[f16], out: &mut [f32]) {
    #[parallel]
    for i in 0..out.len() / columns {
        #[parallel]
        for j in 0..columns {
            let mut sum = 0.0;
            for k in 0..depth {
                sum += a[i * depth + k].to_f32() * b[k * columns + j].to_f32();
            }
            out[i * columns + j] = sum;
        }
    }
}

fn a_product_has_each_sum_whatever_its_shape(device: &Device, place: Place) -> Result<()> {
    for &[rows, columns, depth] in shapes(place) {
        let (a, b) =
            (numbers(rows * depth, 1, f16::from_f32), numbers(depth * columns, 2, f16::from_f32));
        let mut out = vec![9.0; rows * columns];
        check(plain(columns, depth, &a, &b, &mut out), device, place)?;
        for (at, found) in out.iter().enumerate() {
            let term = |k: usize| {
                a[at / columns * depth + k].to_f32() * b[k * columns + at % columns].to_f32()
            };
            assert_eq!(*found, (0..depth).map(term).sum::<f32>(), "at {at} of {rows} x {columns}");
        }
    }
    Ok(())
}

fn a_batch_of_layers_has_its_bias_and_its_activation(device: &Device, place: Place) -> Result<()> {
    #[kernel(reorder, fast_math)]
    fn layers(
        rows: usize,
        depth: usize,
        x: &[bf16],
        weights: &[bf16],
        bias: &[f32],
        out: &mut [bf16],
    ) {
        let columns = bias.len();
        #[parallel]
        for batch in 0..2 {
            #[parallel]
            for i in 0..rows {
                #[parallel]
                for j in 0..columns {
                    let (row, of_column) =
                        (&x[(batch * rows + i) * depth..][..depth], &weights[j * depth..][..depth]);
                    let sum: f32 =
                        of_column.iter().zip(row).map(|(w, v)| w.to_f32() * v.to_f32()).sum();
                    out[(batch * rows + i) * columns + j] =
                        bf16::from_f32((sum + bias[j]).max(1.0));
                }
            }
        }
    }
    for &[rows, columns, depth] in shapes(place) {
        let (x, weights) = (
            numbers(2 * rows * depth, 3, bf16::from_f32),
            numbers(columns * depth, 4, bf16::from_f32),
        );
        let (bias, mut out) = (numbers(columns, 5, |it| it), vec![bf16::NAN; 2 * rows * columns]);
        // Vulkan's matrices are not given `bf16`s.
        let place = if device.is_vulkan() { Place::Anywhere } else { place };
        check(layers(rows, depth, &x, &weights, &bias, &mut out), device, place)?;
        for (at, found) in out.iter().enumerate() {
            let (i, j) = (at / columns, at % columns);
            let sum: f32 = (0..depth)
                .map(|k| x[i * depth + k].to_f32() * weights[j * depth + k].to_f32())
                .sum();
            assert_eq!(*found, bf16::from_f32((sum + bias[j]).max(1.0)), "at {at}");
        }
    }
    Ok(())
}

fn factors_may_be_transposed_strided_and_reversed(device: &Device, place: Place) -> Result<()> {
    #[kernel(reorder)]
    fn update(rows: usize, columns: usize, depth: usize, a: &[f16], b: &[f16], out: &mut [f32]) {
        #[parallel]
        for i in 0..rows {
            #[parallel]
            for j in 0..columns {
                let mut sum = out[i * columns + j];
                for k in 0..depth {
                    sum += a[k * rows + i].to_f32() * b[2 * (j * depth + (depth - 1 - k))].to_f32();
                }
                out[i * columns + j] = sum;
            }
        }
    }
    for &[rows, columns, depth] in shapes(place) {
        let (a, b) = (
            numbers(depth * rows, 6, f16::from_f32),
            numbers(2 * columns * depth, 7, f16::from_f32),
        );
        let mut out = vec![3.0; rows * columns];
        check(update(rows, columns, depth, &a, &b, &mut out), device, place)?;
        for (at, found) in out.iter().enumerate() {
            let (i, j) = (at / columns, at % columns);
            let term =
                |k: usize| a[k * rows + i].to_f32() * b[2 * (j * depth + depth - 1 - k)].to_f32();
            assert_eq!(*found, 3.0 + (0..depth).map(term).sum::<f32>(), "at {at}");
        }
    }
    Ok(())
}

fn a_product_is_near_and_has_the_same_bits_every_time(device: &Device, place: Place) -> Result<()> {
    let [rows, columns, depth] = shapes(place)[0];
    let uneven = |it: f32| f16::from_f32((it * 1.7).exp());
    let (mut a, b) = (numbers(rows * depth, 8, uneven), numbers(depth * columns, 9, uneven));
    a[depth] = f16::NAN;
    let mut runs = [(); 14].map(|()| vec![0.0; rows * columns]);
    for out in &mut runs {
        check(plain(columns, depth, &a, &b, out), device, place)?;
        device.finish_builds();
    }
    for (at, found) in runs[0].iter().enumerate() {
        let term = |k: usize| {
            a[at / columns * depth + k].to_f64() * b[k * columns + at % columns].to_f64()
        };
        let exact: f64 = (0..depth).map(term).sum();
        let is_near = (f64::from(*found) - exact).abs() <= 1e-5 * exact;
        assert!(if at / columns == 1 { found.is_nan() } else { is_near }, "{found} for {exact}");
        assert!(runs.iter().all(|other| other[at].to_bits() == found.to_bits()));
    }
    Ok(())
}

fn products_of_bytes_are_exact_in_every_layout(device: &Device, place: Place) -> Result<()> {
    /// Each factor has its steps from item to item, and from term to term.
    #[kernel]
    fn product<A: Number, B: Number>(
        depth: usize,
        steps: (usize, usize, usize, usize),
        a: &[A],
        b: &[B],
        out: &mut [i32],
    ) {
        let (j, i) = (global_id(0), global_id(1));
        let mut sum = i32::MAX - 99;
        for k in 0..depth {
            let (a, b) = (a[i * steps.0 + k * steps.1], b[j * steps.2 + k * steps.3]);
            sum = sum.wrapping_add(a.cast::<i32>().wrapping_mul(b.cast::<i32>()));
        }
        out[i * global_size(0) + j] = sum;
    }
    fn of<A: Number, B: Number>(device: &Device, place: Place, layout: [bool; 2]) -> Result<()> {
        for &[rows, columns, depth] in shapes(place).iter().filter(|it| it[2] > 0) {
            let byte = |at: usize| at * 2_654_435_761 % 1009;
            let a = Vec::from_iter((0..rows * depth).map(|at| byte(at).cast::<A>()));
            let b = Vec::from_iter((0..columns * depth).map(|at| byte(at + 5).cast::<B>()));
            let steps = |items, is_by_term| if is_by_term { (depth, 1) } else { (1, items) };
            let (of_a, of_b) = (steps(rows, layout[0]), steps(columns, layout[1]));
            let mut out = vec![0; rows * columns];
            let launch = product(depth, (of_a.0, of_a.1, of_b.0, of_b.1), &a, &b, &mut out);
            let force = Force::Mapped { position: 0, fixes_numbers: true };
            let report = with_variant(launch.over([columns, rows]), force).run_on(device)?;
            // A card's first mapping of bytes has the matrix units at any size.
            let has_units = report.to_string().contains("matrix units");
            let may_lack = device.is_vulkan() && type_name::<A>() != type_name::<B>();
            assert!(has_units || may_lack || place == Place::Anywhere, "{report}");
            let stride = if place == Place::OnACard { 7 } else { 1 };
            for (at, found) in out.iter().enumerate().step_by(stride) {
                let term = |k: usize| {
                    a[at / columns * of_a.0 + k * of_a.1].cast::<i32>()
                        * b[at % columns * of_b.0 + k * of_b.1].cast::<i32>()
                };
                let right = (0..depth).map(term).fold(i32::MAX - 99, i32::wrapping_add);
                assert_eq!(*found, right, "at {at} of {rows} x {columns} x {depth}, {layout:?}");
            }
        }
        Ok(())
    }
    of::<i8, i8>(device, place, [true, true])?;
    of::<u8, i8>(device, place, [true, false])?;
    of::<i8, u8>(device, place, [false, true])?;
    of::<u8, u8>(device, place, [false, false])
}

#[test]
fn only_a_plain_sum_of_products_has_a_variant_for_the_matrix_units() {
    #[kernel]
    fn in_order(n: usize, a: &[f16], out: &mut [f32]) {
        let (j, i) = (global_id(0), global_id(1));
        out[i * n + j] = (0..n).map(|k| a[i * n + k].to_f32() * a[k * n + j].to_f32()).sum();
    }
    #[kernel(reorder)]
    fn wrapped(n: usize, a: &[f16], out: &mut [f32]) {
        let (j, i) = (global_id(0), global_id(1));
        out[i * n + j] = (0..n).map(|k| a[(i + k) % 7].to_f32() * a[k * n + j].to_f32()).sum();
    }
    #[kernel(reorder)]
    fn guarded(n: usize, a: &[f16], out: &mut [f32]) {
        let (j, i) = (global_id(0), global_id(1));
        if i < 5 {
            out[i * n + j] = (0..n).map(|k| a[i * n + k].to_f32() * a[k * n + j].to_f32()).sum();
        }
    }
    assert!(plain(1, 1, &[], &[], &mut []).cuda_source().contains("mma.sync"));
    for launch in [in_order(1, &[], &mut []), wrapped(1, &[], &mut []), guarded(1, &[], &mut [])] {
        assert!(!launch.cuda_source().contains("mma.sync"));
    }
}
