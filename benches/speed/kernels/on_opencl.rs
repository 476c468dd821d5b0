//! Kernels on an OpenCL device, with the data there, beside hand-written OpenCL and CUDA.

use super::in_cuda::Cuda;
use crate::cuda::reason_to_skip;
use crate::options::Options;
use crate::rayon_build::Build;
use crate::table::{Baseline, Row, Summary, Table, describe_variant};
use crate::timing::{median, once};
use crate::verify::{require, verify};
use crate::workloads::*;
use crate::{Outcome, rayon_baselines};
use gpu_runtime::prelude::*;
use gpu_runtime::raw::Program;
use gpu_runtime::{BufferView, Result};

pub const PLAIN: &str = include_str!("plain.cl");

/// What a baseline is built with.
#[derive(Clone, Copy)]
enum By {
    /// OpenCL with Rust's floats.
    Exact,
    /// OpenCL with `-cl-fast-relaxed-math`.
    Relaxed,
    Cuda,
}

/// A hand-written baseline and its launch.
#[derive(Clone, Copy)]
pub struct Hand {
    column: &'static str,
    by: By,
    pub kernel: &'static str,
    range: [usize; 2],
    pub group: [usize; 2],
    /// The least speed-up that we aim for.
    target: Option<f64>,
}

impl Hand {
    fn plain(kernel: &'static str, range: [usize; 2], group: [usize; 2]) -> Self {
        Self { column: "plain OpenCL", by: By::Exact, kernel, range, group, target: None }
    }

    fn tuned(self, kernel: &'static str, range: [usize; 2]) -> Self {
        Self { column: "tuned OpenCL", kernel, range, ..self }
    }

    fn in_cuda(self) -> Self {
        Self { column: "plain CUDA", by: By::Cuda, target: Some(0.85), ..self }
    }

    /// Our time may be `factor` times this one's.
    fn within(self, factor: f64) -> Self {
        Self { target: Some(1.0 / factor), ..self }
    }

    pub fn padded(&self) -> [usize; 2] {
        [0, 1].map(|it| self.range[it].next_multiple_of(self.group[it]))
    }
}

struct Bench<'a> {
    table: &'a mut Table,
    device: &'a Device,
    exact: Program,
    relaxed: Program,
    options: &'a Options,
    has_tried_cuda: bool,
    cuda: Option<Cuda>,
    inputs: [Buffer<f32>; 2],
}

/// What one row of the table computes.
struct Work<'a> {
    name: String,
    /// The elements of the output.
    len: usize,
    sizes: [i32; 3],
    /// Checks an output that started as zeros. The flag says whether it must have Rust's bits.
    verify: &'a dyn Fn(&[f32], bool) -> Outcome,
}

type View<'a> = BufferView<'a, f32>;

impl Bench<'_> {
    /// `ours` gets the first `lens` elements of the inputs.
    fn compare<T: Scalar>(
        &mut self,
        work: &Work,
        lens: [usize; 2],
        ours: impl Fn(&View, &View, &mut Buffer<T>) -> Result<Report>,
        hands: &[Hand],
    ) -> Outcome {
        if !self.table.wants(&work.name) {
            return Ok(());
        }
        self.start_cuda()?;
        let (a, b) = (self.inputs[0].view(..lens[0])?, self.inputs[1].view(..lens[1])?);
        let mut output = Buffer::zeroed(self.device, work.len)?;
        let first = Some(once(|| ours(&a, &b, &mut output))?);
        let our_time = median(|| ours(&a, &b, &mut output))?;
        // The autotuner has settled by now, so this is the variant that was timed.
        output = Buffer::zeroed(self.device, work.len)?;
        let variant = describe_variant(&ours(&a, &b, &mut output)?);
        let as_floats = output.to_vec()?.into_iter().map(Scalar::cast).collect::<Vec<f32>>();
        (work.verify)(&as_floats, true)?;
        let mut baselines = Vec::new();
        for hand in hands {
            if let Some((time, mut result)) = self.by_hand(work, hand)? {
                if hand.kernel.starts_with("histogram") {
                    result.iter_mut().for_each(|count| *count = count.to_bits() as f32);
                }
                (work.verify)(&result, false)
                    .map_err(|error| format!("{}: {error}", hand.column))?;
                baselines.push(Baseline::new(hand.column, time).at_least(hand.target));
            }
        }
        self.table.push(Row { work: work.name.clone(), first, ours: our_time, baselines, variant });
        Ok(())
    }

    /// Builds the CUDA baselines when the first row needs them, since that takes seconds.
    fn start_cuda(&mut self) -> Outcome {
        if std::mem::replace(&mut self.has_tried_cuda, true) {
            return Ok(());
        }
        let reason = reason_to_skip(self.device, self.options);
        if reason.is_none() {
            self.cuda = Cuda::start()?;
        }
        if self.cuda.is_none() {
            let reason = reason.unwrap_or("as they need `nvcc`");
            self.table.note("Plain CUDA and cuBLAS", format_args!("skipped, {reason}"));
        }
        Ok(())
    }

    fn by_hand(&mut self, work: &Work, hand: &Hand) -> Outcome<Option<(f64, Vec<f32>)>> {
        let len =
            if hand.kernel.starts_with("sum") { hand.range[0] / hand.group[0] } else { work.len };
        let kernel = match hand.by {
            By::Cuda => {
                return self.cuda.as_mut().map(|cuda| cuda.run(hand, len, work.sizes)).transpose();
            }
            By::Exact => self.exact.kernel(hand.kernel)?,
            By::Relaxed => self.relaxed.kernel(hand.kernel)?,
        };
        let ([a, b], [n, m, side]) = (&self.inputs, work.sizes);
        let run = |output: &mut Buffer<f32>| {
            let launch =
                kernel.over(hand.padded()).group(hand.group).buffer(a).buffer(b).buffer_mut(output);
            // SAFETY: each baseline keeps to arrays of the sizes that it is given.
            unsafe { launch.value(n).value(m).value(side).run() }
        };
        let mut output = Buffer::zeroed(self.device, len)?;
        run(&mut output)?;
        let result = output.to_vec()?;
        Ok(Some((median(|| run(&mut output))?, result)))
    }
}

/// A check of the elements against plain Rust, to within `loose` where the bits may differ.
fn elements(loose: f32, right: impl Fn(usize) -> f32) -> impl Fn(&[f32], bool) -> Outcome {
    move |result, is_exact| verify("the output", result, if is_exact { 0.0 } else { loose }, &right)
}

pub fn run(table: &mut Table, device: &Device, options: &Options) -> Outcome {
    table.summarise(Summary::default());
    let is_gpu = device.kind() == DeviceKind::Gpu;
    let len = if is_gpu {
        (1 << 28).min(1 << (device.limits().max_buffer_bytes / 8).ilog2())
    } else {
        1 << 22
    };
    let (x, y) = (numbers(len, 1), numbers(len, 2));
    let source = format!("#define LOCAL __local\n{PLAIN}{}", include_str!("tuned.cl"));
    let rounding = if device.limits().rounds_division_correctly {
        "-cl-fp32-correctly-rounded-divide-sqrt"
    } else {
        ""
    };
    let mut bench = Bench {
        table,
        device,
        exact: Program::build(
            device,
            &format!("#pragma OPENCL FP_CONTRACT OFF\n{source}"),
            rounding,
        )?,
        relaxed: Program::build(device, &source, "-cl-fast-relaxed-math")?,
        options,
        has_tried_cuda: false,
        cuda: None,
        inputs: [Buffer::from_slice(device, &x)?, Buffer::from_slice(device, &y)?],
    };
    streams(&mut bench, &x)?;
    matrices(&mut bench, &x, &y, if is_gpu { 4096 } else { 256 })?;
    filters(&mut bench, &x, &y, if is_gpu { [5000, 4000, 31] } else { [400, 300, 15] })?;
    bodies_and_primes(&mut bench, &x, if is_gpu { [65_536, 100_000] } else { [2048, 5000] })
}

fn streams(bench: &mut Bench, x: &[f32]) -> Outcome {
    let (n, threads) = (x.len(), [bench.device.limits().compute_units * 8 * 256, 1]);
    let work = |name: &str, len, verify| Work {
        name: format!("{name}, 2^{}", n.ilog2()),
        len,
        sizes: [n as i32, 0, 0],
        verify,
    };

    let (check, plain) = (elements(0.0, |at| 2.0 * x[at]), Hand::plain("saxpy", [n, 1], [256, 1]));
    let hands = [plain.in_cuda(), plain, plain.tuned("saxpy_wide", [n / 4, 1]).within(1.05)];
    bench.compare(&work("saxpy", n, &check), [n, 0], |x, _, y| saxpy(2.0, x, y).run(), &hands)?;

    let check =
        |partials: &[f32], _| verify("the sum", &[exact_sum(partials)], 1e-4, |_| exact_sum(x));
    let plain = Hand::plain("sum", threads, [256, 1]);
    let hands = [plain.in_cuda(), plain, plain.tuned("sum_wide", threads).within(1.1)];
    bench.compare(&work("sum", 1, &check), [n, 0], |x, _, total| sum(x, total).run(), &hands)?;

    let check = |bins: &[f32], _| {
        require(
            bins == rayon_baselines::histogram(Build::widest(), x).map(|count| count as f32),
            "the histogram",
        )
    };
    let plain = Hand::plain("histogram", threads, [256, 1]);
    let hands = [plain.in_cuda(), plain];
    bench.compare(
        &work("histogram", BINS, &check),
        [n, 0],
        |x, _, bins| histogram(x, bins).run(),
        &hands,
    )
}

fn matrices(bench: &mut Bench, x: &[f32], y: &[f32], size: usize) -> Outcome {
    for n in [size, size - 95, size / 4 - 23] {
        let check = elements(1e-4, |at| product_at(x, y, n, at));
        let work = |name: &str| Work {
            name: format!("{name}, {n}"),
            len: n * n,
            sizes: [n as i32, 0, 0],
            verify: &check,
        };
        let plain = Hand::plain("matmul", [n, n], [32, 8]);
        let mut hands = vec![plain.in_cuda(), plain];
        if n == size {
            hands.push(Hand {
                column: "cuBLAS",
                kernel: "cublas",
                target: None,
                ..plain.in_cuda()
            });
        }
        bench.compare(
            &work("matmul"),
            [n * n; 2],
            |a, b, out| matmul(a, b, n, out).run(),
            &hands,
        )?;
        if n == size {
            let tiled = Hand::plain("matmul_tiled", [n, n], [TILE; 2]);
            let ours = |a: &View, b: &View, out: &mut Buffer<f32>| {
                tiled_matmul(a, b, n, out).over([n, n]).group([TILE; 2]).run()
            };
            bench.compare(&work("tiled matmul"), [n * n; 2], ours, &[tiled.within(1.1)])?;
        }
    }
    Ok(())
}

fn filters(
    bench: &mut Bench,
    x: &[f32],
    y: &[f32],
    sizes @ [width, height, side]: [i32; 3],
) -> Outcome {
    let (range, len) = ([width as usize, height as usize], (width * height) as usize);
    let check = elements(1e-4, |at| blurred_at(x, y, sizes, at));
    let work = Work {
        name: format!("blur, {width} x {height}, {side} x {side}"),
        len,
        sizes,
        verify: &check,
    };
    let (plain, lens) = (Hand::plain("blur", range, [32, 8]), [len, (side * side) as usize]);
    let ours = |image: &View, filter: &View, out: &mut Buffer<f32>| {
        blur(image, filter, width, height, side, out).run()
    };
    bench.compare(&work, lens, ours, &[plain, plain.in_cuda()])?;

    let check = elements(1e-6, |at| stencil_at(&x[..len], range[0], at));
    let work = Work { name: format!("stencil, {width} x {height}"), len, sizes, verify: &check };
    let plain = Hand::plain("stencil", range, [32, 8]);
    bench.compare(
        &work,
        [len, 0],
        |grid, _, out| stencil(grid, range[0], range[1], out).run(),
        &[plain, plain.in_cuda()],
    )?;

    let (len, taps) = (len + 3, 101);
    let check = elements(1e-5, |at| filtered_at(x, &y[..taps], at));
    let work = Work {
        name: format!("filter, {len} x {taps} taps"),
        len,
        sizes: [len as i32, 0, taps as i32],
        verify: &check,
    };
    let plain = Hand::plain("fir", [len, 1], [256, 1]);
    bench.compare(
        &work,
        [len + taps, taps],
        |signal, taps, out| fir(signal, taps, out).run(),
        &[plain, plain.in_cuda()],
    )
}

fn bodies_and_primes(bench: &mut Bench, x: &[f32], [bodies, count]: [usize; 2]) -> Outcome {
    let (len, sizes) = (3 * bodies, [bodies as i32, 0, 0]);
    // Pulls in all directions mostly cancel, so the error is measured against their number.
    let force = |at: usize| force_on(&x[..len], at / 3)[at % 3];
    let roughly = |forces: &[f32], _| {
        let scaled: Vec<f32> = forces.iter().map(|force| force / bodies as f32).collect();
        verify("the forces", &scaled, 1e-3, |at| force(at) / bodies as f32)
    };
    let check = |forces: &[f32], is_exact| {
        if is_exact { verify("the forces", forces, 0.0, force) } else { roughly(forces, false) }
    };
    let plain = Hand::plain("nbody", [bodies, 1], [128, 1]);
    let work = Work { name: format!("n-body, {bodies}"), len, sizes, verify: &check };
    bench.compare(&work, [len, 0], |at, _, out| nbody(at, out).run(), &[plain, plain.in_cuda()])?;
    let work =
        Work { name: format!("n-body with fast_math, {bodies}"), len, sizes, verify: &roughly };
    let relaxed = Hand { by: By::Relaxed, ..plain };
    bench.compare(
        &work,
        [len, 0],
        |at, _, out| fast_nbody(at, out).run(),
        &[relaxed.within(1.1)],
    )?;

    let (check, plain) = (elements(0.0, primality_at), Hand::plain("primes", [count, 1], [128, 1]));
    let work = Work {
        name: format!("primes, {count}"),
        len: count,
        sizes: [count as i32, 0, 0],
        verify: &check,
    };
    bench.compare(&work, [0, 0], |_, _, out| primes(out).run(), &[plain, plain.in_cuda()])
}
