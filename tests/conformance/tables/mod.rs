//! Makes tests of the runtime's tables of foreign types, with each type's own crate as the oracle.

pub mod listing;
pub mod samples;

use crate::random::Random;
use crate::{RunOn, devices, everywhere, plainly};
use gpu_runtime::Element;
use gpu_runtime::prelude::*;
use samples::{Numbers, Sample};
use std::fmt::Debug;

/// Arguments for which a row does not panic.
pub fn arguments<A: Sample + Copy, R>(
    random: &mut Random,
    numbers: Numbers,
    marks: &[&str],
    row: impl Fn(A) -> R,
) -> A {
    // No bound holds for a composition of functions at extreme arguments.
    let is_too_wild = marks.contains(&"near") && numbers == Numbers::Extreme;
    let numbers = if is_too_wild { Numbers::Special } else { numbers };
    let mut samples = (0..10_000).map(|_| A::sample(random, numbers));
    samples.find(|it| plainly(|| row(*it)).is_ok()).expect("the row always panics")
}

fn is_near(found: &str, right: &str) -> bool {
    let [found, right] = [found, right].map(|text| {
        let words = text.split(|it: char| !it.is_alphanumeric() && !"-.".contains(it));
        Vec::from_iter(words.filter_map(|it| it.parse::<f64>().ok()))
    });
    let scale = right.iter().filter(|it| it.is_finite()).fold(1.0, |most, it| it.abs().max(most));
    let agree =
        |(a, b): (&f64, &f64)| a == b || (a - b).abs() <= 1e-5 * scale || a.is_nan() && b.is_nan();
    !right.is_empty() && found.len() == right.len() && found.iter().zip(&right).all(agree)
}

/// `{:?}` tells all floats apart but NaNs, whose bits Rust leaves open.
pub fn compare(device: &Device, marks: &[&str], call: impl Debug, results: [&dyn Debug; 2]) {
    let [found, right] = results.map(|it| format!("{it:?}"));
    let may_differ = marks.contains(&"near") && *device != Device::sequential();
    assert!(
        found == right || may_differ && is_near(&found, &right),
        "{call:?} gave {found}, not {right}"
    );
}

/// Whether the runtime checks for overflow and these tests do not, as under `.ci/optimised`.
fn only_the_runtime_checks() -> bool {
    let mut cells = [glam::UVec2::ZERO];
    let launch = gpu!(|i| cells[i] -= glam::UVec2::ONE).over(1);
    !cfg!(debug_assertions) && launch.run_on(&Device::sequential()).is_err()
}

/// Runs a kernel with all the rows of one part on each device.
pub fn run<A: Element, R: Element>(
    sample: impl Fn(&mut Random, Numbers) -> A,
    kernel: impl for<'a> Fn(&'a [A], &'a mut Buffer<R>) -> Launch<'a>,
    check: impl Fn(&Device, &A, &R),
) {
    everywhere(|device| {
        let (mut random, count) = (Random(29), 240usize.div_ceil(devices::thinning()));
        let kinds = [Numbers::Ordinary, Numbers::Special, Numbers::Extreme];
        let kinds = &kinds[..if device.limits().keeps_denormals { 3 } else { 2 }];
        let all = Vec::from_iter((0..count).map(|at| sample(&mut random, kinds[at % kinds.len()])));
        let mut results = Buffer::zeroed(device, count)?;
        match kernel(&all, &mut results).run_on(device) {
            // The host wraps, so `arguments` has kept some that overflow in the runtime's helpers.
            Err(it) if only_the_runtime_checks() && it.to_string().contains("overflow") => {
                assert_eq!(it.kind(), ErrorKind::Fault);
                return Ok(());
            }
            outcome => outcome?,
        };
        all.iter()
            .zip(results.to_vec()?)
            .for_each(|(arguments, found)| check(device, arguments, &found));
        Ok(())
    });
}

/// Takes the parts of a table, and declares a test for each.
macro_rules! test_rows {
    (module $name:ident { $($parts:tt)* }) => {
        mod $name {
            use super::*;
            $($parts)*
        }
    };
    (methods $part:ident: $ty:path, by $holder:ty {$(
        $(#[$mark:ident])*
        fn $name:ident($($parameter:ident: $(&$lent:tt)? $($value:path)? $([$($array:tt)*])?),*) -> $output:ty;
    )*}) => {
        test_rows!(@ $part $(
            $name [$($mark)*] ($($parameter: $($lent)? $($value)? $([$($array)*])?),*) -> $output {
                $(let $parameter: $(&$lent = &)? $($value =)? $([$($array)*] =)? $parameter;)*
                <$ty>::$name($($parameter),*)
            }
        )*);
    };
    (operators $part:ident: $ty:path, by $holder:ty {
        $($name:ident $([$left:ty])? ($sign:tt $($assign:tt)?) [$right:ty] -> $output:ty;)*
    }) => {
        test_rows!(@ $part $(
            $name [] ($(a: $left,)? b: $right) -> ($output, $output) {
                let result = $({ let a: $left = a; a })? $sign b;
                let mut assigned = result;
                $(assigned = a; assigned $assign b;)?
                (result, assigned)
            }
        )*);
    };
    (conversions $part:ident { $($holder:ty => $name:ident($from:ty) -> $to:ty;)* }) => {
        test_rows!(@ $part $($name [] (a: $from) -> ($to, $to) { (<$to>::from(a), a.into()) })*);
    };
    (traits $part:ident: $ty:path, by $holder:ty { Sum, Product $(, Index<$lane:ty>)? }) => {
        test_rows! {
            @ $part
            sum [] (terms: [$ty; 2]) -> $ty { terms.iter().sum::<$ty>() }
            product [] (factors: [$ty; 3]) -> $ty { factors.iter().copied().product::<$ty>() }
            $(index [] (a: $ty, at: [usize; 3], value: $lane) -> ($ty, $lane) {
                let mut changed = a;
                changed[at[0]] = value;
                changed[at[1]] += value;
                (changed, a[at[2]])
            })?
        }
    };
    (@ $part:ident $($name:ident [$($mark:ident)*] ($($parameter:ident: $ty:ty),*) -> $output:ty { $($body:tt)* })*) => {
        #[test]
        #[allow(unused_mut, unused_assignments, clippy::redundant_locals, clippy::let_and_return)]
        fn $part() {
            /// An element cannot hold `()`, so each row's start with a byte.
            #[device]
            #[derive(Clone, Copy)]
            struct Arguments { $($name: (u8, $($ty,)*),)* }

            #[device]
            #[derive(Clone, Copy)]
            struct Results { $($name: $output,)* }

            #[kernel]
            fn rows(all: &[Arguments], results: &mut [Results]) {
                #[parallel]
                for i in 0..all.len() {
                    $(results[i].$name = {
                        let (_, $($parameter,)*) = all[i].$name;
                        $($body)*
                    };)*
                }
            }

            $(fn $name((_, $($parameter,)*): (u8, $($ty,)*)) -> $output { $($body)* })*

            $crate::tables::run(
                |random, numbers| Arguments {
                    $($name: $crate::tables::arguments(random, numbers, &[$(stringify!($mark)),*], $name),)*
                },
                |all, results| rows(all, results),
                |device, arguments, found| {$(
                    let (call, marks) = ((stringify!($name), arguments.$name), [$(stringify!($mark)),*]);
                    $crate::tables::compare(device, &marks, call, [&found.$name, &$name(call.1)]);
                )*},
            );
        }
    };
}
pub(crate) use test_rows;
