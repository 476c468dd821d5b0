//! Running sums, through which the other algorithms also number their results.
#![deny(unsafe_code)]

use super::host::{CHUNK, Host};
use super::lister::{ArrayName, Lister};
use super::outline::Usage;
use super::overflow::{check, check_running_sums, turn};
use super::scanning::{Rows, Shape, Start, rows_ahead, scan_from_totals};
use super::tiles::{ITEMS, THREADS, TILE, load_tile};
use super::{Algorithm, Sums};
use crate::value::Value;
use crate::{Array, DeviceFn, Number, Result, Scalar, device_fn, group_id, local_id, work_group};
use gpu_macros::kernel;
use rayon::prelude::*;

/// The plain Rust of `+` on floats, and of `wrapping_add` on integers.
pub trait Plus: Number {
    fn __plus(self, other: Self) -> Self;
}

#[allow(unsafe_code)]
impl<T: Number> Plus for T {
    #[inline(always)]
    fn __plus(self, other: Self) -> Self {
        // SAFETY: the result has no related type.
        unsafe { Value::op_add(self, other) }
    }
}

/// Sets `out[i]` to the sum of `x[..=i]`. The two must have one length.
///
/// The sums are made in the type of `out`, which may be [wider](Sums). An integer sum that does not fit
/// is a fault [in a debug build](Algorithm::overflow_checks), and otherwise wraps. Floats are added in
/// another order than a loop's, the same on every run.
pub fn inclusive_sum<'a, T: Number, S: Number>(
    x: &'a (impl Array<T> + ?Sized),
    out: &'a mut (impl Sums<T, S> + ?Sized),
) -> Algorithm<'a> {
    running_sums::<T, S, true>("inclusive_sum", x, out)
}

/// Sets `out[i]` to the sum of `x[..i]`, and is otherwise as [`inclusive_sum`].
pub fn exclusive_sum<'a, T: Number, S: Number>(
    x: &'a (impl Array<T> + ?Sized),
    out: &'a mut (impl Sums<T, S> + ?Sized),
) -> Algorithm<'a> {
    running_sums::<T, S, false>("exclusive_sum", x, out)
}

fn running_sums<'a, T: Number, S: Number, const IS_INCLUSIVE: bool>(
    name: &'static str,
    x: &'a (impl Array<T> + ?Sized),
    out: &'a mut (impl Sums<T, S> + ?Sized),
) -> Algorithm<'a> {
    Algorithm::new(name, kernels::<T, S, IS_INCLUSIVE>, on_host::<T, S, IS_INCLUSIVE>)
        .input("x", x)
        .output("out", Usage::Set, out)
        .of_one_length()
}

fn from_zero<S: Number>(is_inclusive: bool) -> Start<S> {
    if is_inclusive { Start::Inclusive(S::ZERO) } else { Start::Exclusive(S::ZERO) }
}

fn widened<T: Scalar, S: Number>() -> impl DeviceFn<Closure: Fn(T) -> S> {
    device_fn!(|it: T| it.cast::<S>())
}

fn plus<S: Number>() -> impl DeviceFn<Closure: Fn(S, S) -> S> {
    device_fn!(|a: S, b: S| a.__plus(b))
}

fn on_host<T: Number, S: Number, const IS_INCLUSIVE: bool>(host: &mut Host) -> Result<()> {
    let (x, out) = (host.input::<T>(), host.output::<S>());
    host.scan(x, out, from_zero(IS_INCLUSIVE), (T::cast::<S>, |sum| sum), S::__plus);
    let terms = x.get(usize::from(IS_INCLUSIVE)..).unwrap_or_default();
    let additions = out.par_windows(2).zip(terms).with_min_len(CHUNK);
    let fits = |(sums, term): (&[S], &T)| turn(sums[0], term.cast::<S>()) == 0;
    check(!host.outline.checks::<S>() || host.spread(additions).all(fits))
}

fn kernels<T: Number, S: Number, const IS_INCLUSIVE: bool>(steps: &mut Lister) {
    let (x, out) = (steps.argument::<T>(0), steps.argument::<S>(1));
    let mut totals = steps.scratch::<S>(rows_ahead::<S>(x.len()));
    if totals.len() > 0 {
        steps.add_groups(totals.len(), sum_rows::<T, S>(S::ROW, &x, &mut totals));
    }
    let start = from_zero(IS_INCLUSIVE);
    scan_from_totals(
        steps,
        (x, totals, out),
        start,
        (widened::<T, S>(), widened::<S, S>()),
        plus::<S>(),
    );
    if steps.outline.checks::<S>() {
        steps.add(check_running_sums::<T, S>(IS_INCLUSIVE.into(), &x, &out));
    }
}

/// Gives the exclusive sums of a short array, and leaves the sum of all in `total`.
pub fn starts_of<T: Scalar, S: Number>(
    steps: &mut Lister,
    terms: ArrayName<T>,
    total: ArrayName<S>,
) -> ArrayName<S> {
    let starts = steps.scratch::<S>(terms.len());
    let row = Rows { out: Some(starts), totals: Some(total), ..Rows::one(terms, from_zero(false)) };
    row.add(steps, widened::<T, S>(), plus::<S>());
    starts
}

/// Each group sums `width` elements, which is a multiple of a tile. Addition commutes, so unlike a
/// scan it needs no local memory to put them in order.
#[kernel]
pub fn sum_rows<T: Scalar, S: Number>(width: usize, x: &[T], sums: &mut [S]) {
    let mut sum = S::ZERO;
    for tile in 0..width / TILE {
        let (first, me) = (group_id(0) * width + tile * TILE, local_id(0));
        let (own, held) =
            (load_tile::<T, ITEMS>(x, first, me), x.len().saturating_sub(first).min(TILE));
        for item in 0..ITEMS {
            sum = sum.__plus(if item * THREADS + me < held {
                own[item].cast::<S>()
            } else {
                S::ZERO
            });
        }
    }
    let sum = work_group::wrapping_sum(sum);
    if local_id(0) == 0 {
        sums[group_id(0)] = sum;
    }
}
