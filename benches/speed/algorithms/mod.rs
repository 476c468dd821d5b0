//! The algorithms on buffers: beside CUB on a GPU, and beside rayon on threads.

use crate::options::Options;
use crate::table::{Baseline, Row, Table};
use crate::timing::{long_median_of, medians_of, once};
use crate::verify::require;
use crate::{Outcome, cuda};
use gpu_runtime::algorithms::{argmin, compact, inclusive_sum, sort, sort_by_key, sum_by_key};
use gpu_runtime::prelude::*;
use rayon::prelude::*;
use std::collections::HashMap;
use std::process::{Command, Stdio};

/// The length of each run of equal keys.
const RUN: usize = 100;

/// The same bits as in `cub.cu`.
fn scrambled(at: usize) -> u32 {
    let word = (at as u32).wrapping_mul(0x9e37_79b1);
    let word = (word ^ word >> 15).wrapping_mul(0x85eb_ca6b);
    let word = (word ^ word >> 13).wrapping_mul(0xc2b2_ae35);
    word ^ word >> 16
}

/// CUB's time for each algorithm, or none if there is no `nvcc`.
fn cub_times() -> Outcome<HashMap<String, f64>> {
    let Some(folder) = cuda::build(&[("cub.cu", include_str!("cub.cu"))], &[])? else {
        return Ok(HashMap::new());
    };
    let output =
        Command::new(folder.path().join(cuda::PROGRAM)).stderr(Stdio::inherit()).output()?;
    output.status.success().then_some(()).ok_or("the CUB baselines failed")?;
    let printed = String::from_utf8(output.stdout)?;
    let lines = printed.lines().filter_map(|line| line.split_once(' '));
    lines.map(|(name, time)| Ok((name.to_owned(), time.parse()?))).collect()
}

fn time_ours<T>(work: impl FnOnce() -> gpu_runtime::Result<T>) -> Outcome<f64> {
    Ok(once(work)?)
}

fn time_rayon<T>(work: impl FnOnce() -> T) -> Outcome<f64> {
    once(|| Ok(work()))
}

struct Times {
    first: Option<f64>,
    ours: f64,
    rayon: Option<f64>,
}

struct Bench<'a> {
    table: &'a mut Table,
    device: &'a Device,
    cub: HashMap<String, f64>,
    bits: Vec<u32>,
}

impl Bench<'_> {
    /// Our time and, on threads, rayon's.
    fn time(
        &self,
        mut ours: impl FnMut() -> Outcome<f64>,
        rayon: impl FnMut() -> Outcome<f64>,
    ) -> Outcome<Times> {
        Ok(match self.device.kind() {
            DeviceKind::Threads => {
                let [ours, rayon] = medians_of(ours, rayon)?;
                Times { first: None, ours, rayon: Some(rayon) }
            }
            _ => Times { first: Some(ours()?), ours: long_median_of(ours)?, rayon: None },
        })
    }

    fn add(&mut self, (name, data): (&str, &str), times: Times, is_right: bool) -> Outcome {
        require(is_right, name)?;
        let cub = self.cub.get(name).map(|time| {
            Baseline::new("CUB", *time).at_least(match name {
                "argmin" => Some(1.0 / 1.1),
                "sum_by_key" => None,
                _ => Some(1.0 / 1.6),
            })
        });
        let rayon = times.rayon.map(|time| {
            Baseline::new("rayon", time).at_least(name.starts_with("sort").then_some(1.0 / 1.1))
        });
        self.table.push(Row {
            work: format!("`{name}`, 2^{} {data}", self.bits.len().ilog2()),
            first: times.first,
            ours: times.ours,
            baselines: Vec::from_iter(cub.or(rayon)),
            ..Row::default()
        });
        Ok(())
    }

    fn upload<T: Scalar>(&self, host: &[T]) -> Outcome<Buffer<T>> {
        Ok(Buffer::from_slice(self.device, host)?)
    }

    fn zeros<T: Scalar>(&self, len: usize) -> Outcome<Buffer<T>> {
        Ok(Buffer::zeroed(self.device, len)?)
    }

    fn floats(&self) -> Vec<f32> {
        self.bits.iter().map(|bits| (bits >> 8) as f32 / 16_777_216.0).collect()
    }

    fn scan(&mut self) -> Outcome {
        let (bits, len) = (&self.bits, self.bits.len());
        let (x, mut out, mut expected) = (self.upload(bits)?, self.zeros(len)?, vec![0; len]);
        let scan = |x: &[u32], out: &mut [u32], mut sum: u32| {
            for (term, out) in x.iter().zip(out) {
                sum = sum.wrapping_add(*term);
                *out = sum;
            }
        };
        let mut in_chunks = || {
            let sum = |x: &[u32]| x.iter().copied().fold(0, u32::wrapping_add);
            let sums: Vec<u32> = bits.par_chunks(1 << 16).map(sum).collect();
            let chunks = bits.par_chunks(1 << 16).zip(expected.par_chunks_mut(1 << 16));
            chunks.enumerate().for_each(|(at, (x, out))| scan(x, out, sum(&sums[..at])));
        };
        let times = self.time(
            || time_ours(|| inclusive_sum(&x, &mut out).run()),
            || time_rayon(&mut in_chunks),
        )?;
        scan(bits, &mut expected, 0);
        self.add(("inclusive_sum", "`u32`"), times, out.to_vec()? == expected)
    }

    fn sort(&mut self) -> Outcome {
        let (bits, mut expected) = (&self.bits, self.bits.clone());
        let (unsorted, mut keys) = (self.upload(bits)?, self.zeros(bits.len())?);
        let ours = || {
            keys.copy_from(&unsorted).and(self.device.sync())?;
            time_ours(|| sort(&mut keys).run())
        };
        let times = self.time(ours, || {
            expected.copy_from_slice(bits);
            time_rayon(|| expected.par_sort_unstable())
        })?;
        expected.par_sort_unstable();
        self.add(("sort", "`u32`"), times, keys.to_vec()? == expected)
    }

    fn sort_by_key(&mut self) -> Outcome {
        let pairs = Vec::from_iter(self.bits.iter().copied().zip(0u32..));
        let (unsorted, rows) =
            (self.upload(&self.bits)?, self.upload(&Vec::from_iter(0..pairs.len() as u32))?);
        let (mut keys, mut values) = (self.zeros(pairs.len())?, self.zeros(pairs.len())?);
        let ours = || {
            keys.copy_from(&unsorted).and(values.copy_from(&rows)).and(self.device.sync())?;
            time_ours(|| sort_by_key(&mut keys, &mut values).run())
        };
        let mut expected = pairs.clone();
        let times = self.time(ours, || {
            expected.copy_from_slice(&pairs);
            time_rayon(|| expected.par_sort_by_key(|pair| pair.0))
        })?;
        expected.par_sort_by_key(|pair| pair.0);
        let is_right = keys.to_vec()?.into_iter().zip(values.to_vec()?).eq(expected);
        self.add(("sort_by_key", "`u32` keys and values"), times, is_right)
    }

    fn compact(&mut self) -> Outcome {
        let (floats, flags) =
            (self.floats(), Vec::from_iter(self.bits.iter().map(|bits| bits & 1 == 1)));
        let (x, keep) = (self.upload(&floats)?, self.upload(&flags)?);
        let (mut out, mut count) = (self.zeros(x.len())?, self.zeros::<usize>(1)?);
        let filter = || -> Vec<f32> {
            floats.par_iter().zip(&flags).filter(|it| *it.1).map(|it| *it.0).collect()
        };
        let ours = || time_ours(|| compact(&x, &keep, &mut out, &mut count).run());
        let times = self.time(ours, || time_rayon(filter))?;
        let is_right = out.view(..count.to_vec()?[0])?.to_vec()? == filter();
        self.add(("compact", "`f32`, half kept"), times, is_right)
    }

    fn sum_by_key(&mut self) -> Outcome {
        let pairs = Vec::from_iter(
            self.bits.iter().enumerate().map(|(at, bits)| ((at / RUN) as u32, *bits)),
        );
        let (keys, values) =
            (self.upload(&Vec::from_iter(pairs.iter().map(|it| it.0)))?, self.upload(&self.bits)?);
        let (mut firsts, mut sums) = (self.zeros(keys.len())?, self.zeros(keys.len())?);
        let mut count = self.zeros::<usize>(1)?;
        let total =
            |run: &[(u32, u32)]| (run[0].0, run.iter().map(|it| it.1).fold(0, u32::wrapping_add));
        let totals = || -> Vec<_> { pairs.par_chunk_by(|a, b| a.0 == b.0).map(total).collect() };
        let ours =
            || time_ours(|| sum_by_key(&keys, &values, &mut firsts, &mut sums, &mut count).run());
        let times = self.time(ours, || time_rayon(totals))?;
        let found = firsts.to_vec()?.into_iter().zip(sums.to_vec()?).take(count.to_vec()?[0]);
        self.add(("sum_by_key", &format!("`u32` in runs of {RUN}")), times, found.eq(totals()))
    }

    fn argmin(&mut self) -> Outcome {
        let floats = self.floats();
        let (x, mut index) = (self.upload(&floats)?, self.zeros::<usize>(1)?);
        let least =
            || floats.par_iter().enumerate().min_by(|a, b| a.1.total_cmp(b.1)).map(|it| it.0);
        let times =
            self.time(|| time_ours(|| argmin(&x, &mut index).run()), || time_rayon(least))?;
        self.add(("argmin", "`f32`"), times, index.to_vec()?.pop() == least())
    }
}

pub fn run(table: &mut Table, device: &Device, options: &Options) -> Outcome {
    let is_gpu = device.kind() == DeviceKind::Gpu;
    let cub = match cuda::reason_to_skip(device, options) {
        None => cub_times()?,
        Some(_) => HashMap::new(),
    };
    let bits = (0..if is_gpu { 1 << 26 } else { 1 << 23 }).into_par_iter().map(scrambled).collect();
    let mut bench = Bench { table, device, cub, bits };
    let rows = [
        ("inclusive_sum", Bench::scan as fn(&mut _) -> Outcome),
        ("sort", Bench::sort),
        ("sort_by_key", Bench::sort_by_key),
        ("compact", Bench::compact),
        ("sum_by_key", Bench::sum_by_key),
        ("argmin", Bench::argmin),
    ];
    rows.into_iter().try_for_each(
        |(name, time)| if bench.table.wants(name) { time(&mut bench) } else { Ok(()) },
    )
}
