//! Scans and reductions by a function of the user's.
#![deny(unsafe_code)]

use super::Algorithm;
use super::host::{Host, Moved};
use super::lister::Lister;
use super::outline::Usage;
use super::scanning::{Shape, Start, rows_ahead, scan_from_totals, totals_of_rows, unchanged};
use crate::{Array, ArrayMut, DeviceFn, Element, Result, Total};
use gpu_macros::kernel;

/// Sets `out[i]` to all of `x[..=i]` combined by `f`, in order. The two must have one length.
///
/// `f` comes from [`device_fn!`](crate::device_fn). It must be associative, and need not commute. It is
/// only given what neighbouring elements combine to, in a grouping that is the same on every run on
/// one device. If it panics, that is a fault.
///
/// ```
/// use gpu_runtime::{algorithms::inclusive_scan, prelude::*};
///
/// let mut peaks = [0; 4];
/// inclusive_scan(&[2, 1, 5, 3], &mut peaks, device_fn!(|a: u32, b: u32| a.max(b))).run()?;
/// assert_eq!(peaks, [2, 2, 5, 5]);
/// # Ok::<(), gpu_runtime::Error>(())
/// ```
pub fn inclusive_scan<'a, T: Element, F: DeviceFn<Closure: Fn(T, T) -> T>>(
    x: &'a (impl Array<T> + ?Sized),
    out: &'a mut (impl ArrayMut<T> + ?Sized),
    f: F,
) -> Algorithm<'a> {
    scan("inclusive_scan", x, out, Start::Nothing, f)
}

/// Sets `out[i]` to `first` and then all of `x[..i]` combined by `f`, and is otherwise as
/// [`inclusive_scan`].
pub fn exclusive_scan<'a, T: Element, F: DeviceFn<Closure: Fn(T, T) -> T>>(
    x: &'a (impl Array<T> + ?Sized),
    out: &'a mut (impl ArrayMut<T> + ?Sized),
    first: T,
    f: F,
) -> Algorithm<'a> {
    scan("exclusive_scan", x, out, Start::Exclusive(first), f)
}

/// Sets `total` to its own value and then all of `x` combined by `f`, which is as for
/// [`inclusive_scan`].
pub fn reduce<'a, T: Element, F: DeviceFn<Closure: Fn(T, T) -> T>>(
    x: &'a (impl Array<T> + ?Sized),
    total: &'a mut (impl Total<T> + ?Sized),
    f: F,
) -> Algorithm<'a> {
    let call = Algorithm::new("reduce", reduce_kernels::<T, F>, reduce_on_host::<T, F>).given(f);
    call.input("x", x).one("total", Usage::Change, total)
}

fn scan<'a, T: Element, F: DeviceFn<Closure: Fn(T, T) -> T>>(
    name: &'static str,
    x: &'a (impl Array<T> + ?Sized),
    out: &'a mut (impl ArrayMut<T> + ?Sized),
    start: Start<T>,
    f: F,
) -> Algorithm<'a> {
    let call = Algorithm::new(name, kernels::<T, F>, on_host::<T, F>).given((start, f));
    call.input("x", x).output("out", Usage::Set, out).of_one_length()
}

fn on_host<T: Element, F: DeviceFn<Closure: Fn(T, T) -> T>>(host: &mut Host) -> Result<()> {
    let (start, f) = host.outline.given::<(Start<T>, F)>();
    let (x, out) = (host.input::<Moved<T::Stored>>(), host.output::<Moved<T::Stored>>());
    host.catching(|host| host.scan(x, out, start, (Moved::get, Moved::of), move |a, b| (*f)(a, b)))
}

fn kernels<T: Element, F: DeviceFn<Closure: Fn(T, T) -> T>>(steps: &mut Lister) {
    let (start, f) = steps.outline.given::<(Start<T>, F)>();
    let (x, out) = (steps.argument::<T>(0), steps.argument::<T>(1));
    let totals = totals_of_rows(steps, x, rows_ahead::<T>(x.len()), f);
    scan_from_totals(steps, (x, totals, out), start, (unchanged::<T>(), unchanged::<T>()), f);
}

fn reduce_on_host<T: Element, F: DeviceFn<Closure: Fn(T, T) -> T>>(host: &mut Host) -> Result<()> {
    let f = host.outline.given::<F>();
    let (x, total) = (host.input::<Moved<T::Stored>>(), host.output::<Moved<T::Stored>>());
    host.catching(|host| {
        let totals = host.totals_of_chunks(x, Moved::get, move |a, b| (*f)(a, b));
        total[0] = Moved::of(totals.into_iter().fold(total[0].get(), &*f));
    })
}

fn reduce_kernels<T: Element, F: DeviceFn<Closure: Fn(T, T) -> T>>(steps: &mut Lister) {
    let (f, mut total) = (steps.outline.given::<F>(), steps.argument::<T>(1));
    let mut terms = steps.argument::<T>(0);
    while terms.len() > 1 {
        terms = totals_of_rows(steps, terms, terms.len().div_ceil(T::ROW), f);
    }
    steps.add(append(&terms, &mut total, f).over(1));
}

#[kernel]
fn append<T: Element, F: Fn(T, T) -> T>(terms: &[T], total: &mut [T], f: F) {
    for term in terms {
        total[0] = f(total[0], *term);
    }
}
