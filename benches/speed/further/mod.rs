//! More loops of the 24's families at awkward sizes, beside their own plain variant: one work-item
//! for each thread, with the proved checks left out.

mod kernels;

use crate::Outcome;
use crate::loops::data::{hash, tabulate};
use crate::table::{Baseline, Row, Summary, Table, describe_variant};
use crate::timing::{median, once};
use crate::verify::{verify, verify_all};
use crate::workloads::{exact_sum, numbers, sum};
use gpu_runtime::prelude::*;
use gpu_runtime::testing::{Force, with_variant};
use kernels::*;

const PLAIN: &str = "plain variant";

type Kernel<T, R> =
    for<'a> fn([usize; 3], &'a Buffer<T>, &'a Buffer<T>, &'a mut Buffer<R>) -> Launch<'a>;

/// `lens` are those of the two inputs and of the output. The result must equal that on threads.
fn compare<T: Number, R: Number>(
    table: &mut Table,
    device: &Device,
    work: String,
    sizes: [usize; 3],
    lens: [usize; 3],
    kernel: Kernel<T, R>,
) -> Outcome {
    if !table.wants(&work) {
        return Ok(());
    }
    let inputs = [1, 2].map(|seed| {
        tabulate(lens[seed - 1], |i| {
            (f64::from(hash(seed as u32, i) >> 12) / 5000.0 - 90.0).cast::<T>()
        })
    });
    let arrays = |device| -> Outcome<_> {
        Ok((
            Buffer::from_slice(device, &inputs[0])?,
            Buffer::from_slice(device, &inputs[1])?,
            Buffer::zeroed(device, lens[2])?,
        ))
    };
    let (a, b, mut out) = arrays(device)?;
    let first = Some(once(|| kernel(sizes, &a, &b, &mut out).run())?);
    let ours = median(|| kernel(sizes, &a, &b, &mut out).run())?;
    let plain = median(|| with_variant(kernel(sizes, &a, &b, &mut out), Force::Plain).run())?;

    out = Buffer::zeroed(device, lens[2])?;
    let variant = describe_variant(&kernel(sizes, &a, &b, &mut out).run()?);
    let threads = Device::threads();
    let (a, b, mut wanted) = arrays(&threads)?;
    kernel(sizes, &a, &b, &mut wanted).run()?;
    verify_all(&work, &out.to_vec()?, &wanted.to_vec()?, 0.0)?;
    table.push(Row { work, first, ours, baselines: vec![Baseline::new(PLAIN, plain)], variant });
    Ok(())
}

pub fn run(table: &mut Table, device: &Device) -> Outcome {
    table.summarise(Summary { mean: &[(PLAIN, 3.0)], worst: &[(PLAIN, 0.85)], first: Some(600.0) });
    let shrink = |size: usize| {
        if device.kind() == DeviceKind::Gpu || size < 50 { size } else { size.isqrt() + 9 }
    };
    macro_rules! rows {
        ($($name:literal $kernel:ident$(.$more:ident($with:expr))? [$m:ident $n:ident $k:ident] = $sizes:expr => $lens:expr;)*) => {$(
            let [$m, $n, $k] = $sizes.map(shrink);
            let shown: Vec<String> = [$m, $n, $k].iter().filter(|it| **it > 0).map(usize::to_string).collect();
            let work = format!("{}, {}", $name, shown.join(" x "));
            compare(table, device, work, [$m, $n, $k], $lens, |[$m, $n, $k], a, b, out| $kernel($m, $n, $k, a, b, out)$(.$more($with))?)?;
        )*};
    }
    rows! {
        "min-plus product in place" min_plus [m n k] = [1777, 1531, 1203] => [m * k, k * n, m * n];
        "i8 product, one loop" byte_product [m n k] = [1500, 2100, 999] => [m * k, n * k, m * n];
        "f64 distances in a helper" distances.over([n + 7, m + 3]) [m n k] = [3001, 2003, 130] => [m * k, n * k, m * n];
        "column-major product" column_major [m n k] = [4001, 333, 2222] => [m * k, n * k, m * n];
        "triangular product" triangular [m n k] = [1900, 1700, 1900] => [m * k, k * n, m * n];
        "convolution, channels last" channels_last [m n k] = [33, 4003, 48] => [m * n * k, 5 * k * k, m * n * k];
        "u8 dilation" dilate [m n k] = [3001, 4003, 11] => [m * n, k * k, m * n];
        "best dot product" nearest [m n k] = [500_009, 101, 20] => [m * k, n * k, m];
        "best long dot product" nearest [m n k] = [50_021, 200, 300] => [m * k, n * k, m];
        "f64 RMS norm" rms_norm [m n k] = [20_011, 1001, 0] => [m * n, n, m * n];
        "i16 argmax of rows" row_argmax [m n k] = [5003, 20_011, 0] => [m * n, n, m];
        "running sums of rows" running_sums [m n k] = [9001, 3001, 0] => [m * n, m, m * n];
        "spread of columns" column_spread [m n k] = [30_011, 1999, 0] => [m * n, n, n];
        "u16 swap of axes" swap_axes [m n k] = [70, 1001, 903] => [m * n * k, m, m * n * k];
        "rows into a reduced array" reduced_rows [m n k] = [3001, 10_007, 0] => [m * n, n, m];
    }
    few_long_rows(table, device)
}

/// Under `reorder` a few rows should take little longer than one sum of them all.
fn few_long_rows(table: &mut Table, device: &Device) -> Outcome {
    let (rows, n) = (16, if device.kind() == DeviceKind::Gpu { 1 << 20 } else { 1 << 12 });
    let work = format!("row sums, {rows} x {n}");
    compare::<f32, f32>(
        table,
        device,
        work.clone(),
        [0, n, 0],
        [rows * n, 1, rows],
        |[_, n, _], a, _, out| long_rows(n, a, out),
    )?;
    let work = work + ", with `reorder`";
    if !table.wants(&work) {
        return Ok(());
    }
    let host = numbers(rows * n, 1);
    let a = Buffer::from_slice(device, &host)?;
    let (mut sums, mut total) = (Buffer::zeroed(device, rows)?, Buffer::zeroed(device, 1)?);
    let first = Some(once(|| reordered_rows(n, &a, &mut sums).run())?);
    let ours = median(|| reordered_rows(n, &a, &mut sums).run())?;
    let one_sum = median(|| sum(&a, &mut total).run())?;
    let variant = describe_variant(&reordered_rows(n, &a, &mut sums).run()?);
    verify(&work, &sums.to_vec()?, 1e-4, |row| exact_sum(&host[row * n..][..n]))?;
    let baselines = vec![Baseline::new("one sum of all", one_sum).within(2.0)];
    table.push(Row { work, first, ours, baselines, variant });
    Ok(())
}
