//! Plain loops beside schedules that are written by hand in OpenCL C, with the same bits.

use crate::Outcome;
use crate::loops::ml::{column_sums, convolve, flip, matrix_times_vector, softmax_of_rows};
use crate::loops::others::nearest_centres;
use crate::table::{Baseline, Row, Table, describe_variant};
use crate::timing::median;
use crate::verify::verify_all;
use crate::workloads::{blur, matmul, numbers};
use gpu_runtime::prelude::*;
use gpu_runtime::raw::Program;
use gpu_runtime::{BufferView, Result};

/// The launches that are queued for one wait.
const QUEUED: usize = 10;
/// The local memory of the greediest schedule.
const LOCAL_BYTES: usize = 576 * 16 * size_of::<f32>();

/// One schedule's launch.
struct Hand {
    kernel: &'static str,
    groups: [usize; 2],
    sizes: [usize; 2],
    /// The elements of the two inputs and of the output.
    lens: [usize; 3],
}

struct Bench<'a> {
    table: &'a mut Table,
    device: &'a Device,
    program: Program,
    inputs: [Buffer<f32>; 2],
}

type View<'a> = BufferView<'a, f32>;

impl Bench<'_> {
    fn time(&self, mut enqueue: impl FnMut() -> Result<()>) -> Result<f64> {
        let queue = || (0..QUEUED).try_for_each(|_| enqueue()).and_then(|()| self.device.sync());
        Ok(median(queue)? / QUEUED as f64)
    }

    fn compare<T: Number>(
        &mut self,
        work: String,
        hand: Hand,
        ours: impl for<'a> Fn(&'a View, &'a View, &'a mut Buffer<T>) -> Launch<'a>,
    ) -> Outcome {
        if !self.table.wants(&work) {
            return Ok(());
        }
        let ([a, b], [n, m], [across, down]) = (&self.inputs, hand.sizes, hand.groups);
        let views = (a.view(..hand.lens[0])?, b.view(..hand.lens[1])?);
        let mut given = Buffer::zeroed(self.device, hand.lens[2])?;
        let our_time = self.time(|| ours(&views.0, &views.1, &mut given).enqueue())?;
        let variant = describe_variant(&ours(&views.0, &views.1, &mut given).run()?);

        let kernel = self.program.kernel(hand.kernel)?;
        let mut wanted = Buffer::<T>::zeroed(self.device, hand.lens[2])?;
        let their_time = self.time(|| {
            let launch = kernel.over([across * 256, down]).group([256, 1]).buffer(a).buffer(b);
            // SAFETY: each schedule keeps to arrays of the sizes that it is given.
            unsafe { launch.buffer_mut(&mut wanted).value(n as u32).value(m as u32).enqueue() }
        })?;
        verify_all(&work, &given.to_vec()?, &wanted.to_vec()?, 0.0)?;
        let baselines = vec![Baseline::new("by hand", their_time).within(1.25)];
        self.table.push(Row { work, first: None, ours: our_time, baselines, variant });
        Ok(())
    }
}

pub fn run(table: &mut Table, device: &Device) -> Outcome {
    if device.limits().local_bytes < LOCAL_BYTES || !device.limits().rounds_division_correctly {
        table.note("All rows", "skipped, as they need 36 KiB of local memory and exact division");
        return Ok(());
    }
    let is_gpu = device.kind() == DeviceKind::Gpu;
    let big = if is_gpu { 8192 } else { 512 };
    let input = |seed| Buffer::from_slice(device, &numbers(big * big, seed));
    let (source, options) =
        (include_str!("schedules.cl"), "-cl-fp32-correctly-rounded-divide-sqrt");
    let program = Program::build(device, source, options)?;
    let bench = &mut Bench { table, device, program, inputs: [input(1)?, input(2)?] };
    let hand = |kernel, groups, sizes, lens| Hand { kernel, groups, sizes, lens };

    let n = big / 2;
    let by_hand = hand("matmul", [n / 128; 2], [n; 2], [n * n; 3]);
    bench.compare(format!("matmul, {n}"), by_hand, |a, b, out| matmul(a, b, n, out))?;

    let n = big;
    let by_hand = hand("matvec", [n / 16, 1], [n; 2], [n * n, n, n]);
    bench.compare(format!("matvec, {n}"), by_hand, |a, x, y| matrix_times_vector(n, a, x, y))?;
    let by_hand = hand("column_sums", [n / 32, 1], [n; 2], [n * n, 1, n]);
    bench.compare(format!("column sums, {n}"), by_hand, |a, _, sums| column_sums(n, a, sums))?;
    let by_hand = hand("transpose", [n / 64; 2], [n; 2], [n * n, 1, n * n]);
    bench.compare(format!("transpose, {n}"), by_hand, |a, _, out| flip(n, a, out))?;

    let (n, m) = (big * big / 1024, 1024);
    let by_hand = hand("softmax", [n / 16, 1], [n, m], [n * m, 1, n * m]);
    bench.compare(format!("softmax, {n} x {m}"), by_hand, |x, _, y| softmax_of_rows(n, m, x, y))?;

    let (n, m) = if is_gpu { (5120, 4000) } else { (256, 64) };
    let by_hand = hand("blur", [n / 128, m / 16], [n, m], [n * m, 31 * 31, n * m]);
    bench.compare(format!("blur, {n} x {m}, 31 x 31"), by_hand, |image, filter, out| {
        blur(image, filter, n as i32, m as i32, 31, out)
    })?;

    let (pictures, n) = (if is_gpu { 32 } else { 1 }, 56);
    let len = pictures * 64 * n * n;
    let by_hand = hand("convolve", [13, pictures * 4], [n, 64], [len, 64 * 576, len]);
    bench.compare(format!("conv2d, {pictures} x 64 x {n} x {n}"), by_hand, |x, weights, out| {
        convolve(pictures, 64, n, x, weights, out)
    })?;

    let points = big * big / 64;
    let by_hand =
        hand("nearest_centres", [points / 256, 1], [64, 32], [points * 32, 64 * 32, points]);
    bench.compare(format!("k-means, {points} x 64 x 32"), by_hand, |x, centres, labels| {
        nearest_centres(64, 32, x, centres, labels)
    })
}
