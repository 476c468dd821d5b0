//! Dense products of bytes, and of floats that give up Rust's last bits, beside cuBLAS on the same card.

use crate::options::Options;
use crate::table::{Baseline, Row, Table, describe_variant};
use crate::timing::{median, once};
use crate::verify::verify;
use crate::workloads::{numbers, product_at};
use crate::{Outcome, cuda};
use cudarc::cublas::sys::cublasComputeType_t::{CUBLAS_COMPUTE_32F, CUBLAS_COMPUTE_32I};
use cudarc::cublas::sys::cublasOperation_t::{CUBLAS_OP_N, CUBLAS_OP_T};
use cudarc::cublas::sys::cudaDataType_t::{self, *};
use cudarc::cublas::{result as cublas, sys};
use gpu_runtime::prelude::*;
use gpu_runtime::{Element, raw};
use half::{bf16, f16};

macro_rules! product {
    ($name:ident, $ty:ty, $option:ident, |$x:ident| $widened:expr) => {
        #[kernel($option)]
        fn $name(a: &[$ty], b: &[$ty], n: usize, product: &mut [f32]) {
            #[parallel]
            for row in 0..n {
                #[parallel]
                for column in 0..n {
                    let mut sum = 0.0;
                    for k in 0..n {
                        sum += {
                            let $x = a[row * n + k];
                            $widened
                        } * {
                            let $x = b[k * n + column];
                            $widened
                        };
                    }
                    product[row * n + column] = sum;
                }
            }
        }
    };
}

product!(of_f32, f32, fast_math, |x| x);
product!(of_f16, f16, reorder, |x| x.to_f32());
product!(of_bf16, bf16, reorder, |x| x.to_f32());

/// The second factor is stored by its columns, as a layer's weights are.
#[kernel]
fn of_i8(a: &[i8], b: &[i8], n: usize, product: &mut [i32]) {
    #[parallel]
    for (row, sums) in a.chunks_exact(n).zip(product.chunks_exact_mut(n)) {
        #[parallel]
        for (column, sum) in b.chunks_exact(n).zip(sums) {
            *sum = row.iter().zip(column).map(|(a, b)| i32::from(*a) * i32::from(*b)).sum();
        }
    }
}

/// The time of cuBLAS, which sums in `S` too, and its product.
fn by_cublas<T: Element, S: Number>(
    card: &Device,
    [a, b]: [&[T]; 2],
    n: usize,
    ty: cudaDataType_t,
) -> Outcome<(f64, Vec<S>)> {
    let (a, b) = (Buffer::from_slice(card, a)?, Buffer::from_slice(card, b)?);
    let (product, stream) = (Buffer::<S>::zeroed(card, n * n)?, raw::cuda::handles(card)?.stream);
    let [a, b, c] =
        [raw::cuda::pointer(&a)?, raw::cuda::pointer(&b)?, raw::cuda::pointer(&product)?]
            .map(|it| it as *mut _);
    let (handle, n, factors) = (cublas::create_handle()?, n as i32, [1, 0].map(u8::cast::<S>));
    let [one, zero] = factors.each_ref().map(|it| std::ptr::from_ref(it).cast());
    let (of_b, of_sums, sum) = match ty {
        CUDA_R_8I => (CUBLAS_OP_T, CUDA_R_32I, CUBLAS_COMPUTE_32I),
        _ => (CUBLAS_OP_N, CUDA_R_32F, CUBLAS_COMPUTE_32F),
    };
    let how = sys::cublasGemmAlgo_t::CUBLAS_GEMM_DEFAULT;
    // SAFETY: each buffer has n x n elements of its type, and outlives the wait. cuBLAS goes by
    // columns, so the factors change places.
    unsafe {
        cublas::set_stream(handle, stream.cast())?;
        let time = median(|| -> Outcome {
            cublas::gemm_ex(
                handle,
                of_b,
                CUBLAS_OP_N,
                n,
                n,
                n,
                one,
                b,
                ty,
                n,
                a,
                ty,
                n,
                zero,
                c,
                of_sums,
                n,
                sum,
                how,
            )?;
            Ok(card.sync()?)
        })?;
        cublas::destroy_handle(handle)?;
        Ok((time, product.to_vec()?))
    }
}

struct Bench<'a> {
    table: &'a mut Table,
    device: &'a Device,
    /// Where cuBLAS runs.
    card: Option<Device>,
}

impl Bench<'_> {
    /// Adds a row, whose time may be `allowance` times that of cuBLAS.
    fn add<T: Element, S: Number>(
        &mut self,
        (name, n, allowance): (&str, usize, Option<f64>),
        (narrow, ty): (fn(f32) -> T, cudaDataType_t),
        launch: impl for<'a> Fn(&'a Buffer<T>, &'a Buffer<T>, usize, &'a mut Buffer<S>) -> Launch<'a>,
    ) -> Outcome {
        let work = format!("{name}, {n}");
        if !self.table.wants(&work) {
            return Ok(());
        }
        // Each type holds these exactly.
        let wide = [1, 2].map(|seed| {
            Vec::from_iter(numbers(n * n, seed).iter().map(|it| (it * 128.0).floor() - 32.0))
        });
        let [a, mut b] = wide.each_ref().map(|all| Vec::from_iter(all.iter().copied().map(narrow)));
        if ty == CUDA_R_8I {
            b = Vec::from_iter((0..n * n).map(|at| narrow(wide[1][at % n * n + at / n])));
        }
        let check = |product: &[S]| {
            let product = Vec::from_iter(product.iter().map(|it| it.cast()));
            verify(&work, &product, 1e-4, |at| product_at(&wide[0], &wide[1], n, at))
        };
        let (x, y) = (Buffer::from_slice(self.device, &a)?, Buffer::from_slice(self.device, &b)?);
        let mut product = Buffer::zeroed(self.device, n * n)?;
        let mut run = || launch(&x, &y, n, &mut product).run();
        let (first, ours, variant) =
            (Some(once(&mut run)?), median(&mut run)?, describe_variant(&run()?));
        check(&product.to_vec()?)?;
        let mut baselines = Vec::new();
        if let Some(card) = &self.card {
            let (time, product) = by_cublas(card, [&a, &b], n, ty)?;
            check(&product)?;
            baselines.push(Baseline::new("cuBLAS", time).at_least(allowance.map(f64::recip)));
        }
        self.table.push(Row { work, first, ours, baselines, variant });
        Ok(())
    }
}

pub fn run(table: &mut Table, device: &Device, options: &Options) -> Outcome {
    if device.kind() != DeviceKind::Gpu {
        return Ok(());
    }
    // SAFETY: loading the library has no conditions.
    let has_cublas =
        || cuda::reason_to_skip(device, options).is_none() && unsafe { sys::is_culib_present() };
    let card = Device::all()
        .into_iter()
        .find(|it| it.is_cuda() && it.name() == device.name() && has_cublas());
    if card.is_none() {
        table.note("cuBLAS", "skipped; it needs its library and a CUDA device");
    }
    let mut bench = Bench { table, device, card };
    let allowance = device.is_cuda().then_some(1.3);
    bench.add(("`f32` with `fast_math`", 4096, allowance), (|it| it, CUDA_R_32F), of_f32)?;
    let allowance = Some(if device.is_cuda() { 1.0 / 0.6 } else { 4.0 });
    for n in [4096, 4001] {
        bench.add(("`f16` with `reorder`", n, allowance), (f16::from_f32, CUDA_R_16F), of_f16)?;
    }
    bench.add(
        ("`bf16` with `reorder`", 4096, allowance),
        (bf16::from_f32, CUDA_R_16BF),
        of_bf16,
    )?;
    bench.add(("`i8` into `i32`", 4096, allowance), (|it| it as i8, CUDA_R_8I), of_i8)
}
