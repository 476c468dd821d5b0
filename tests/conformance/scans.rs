//! The algorithms that take a function, and sums that widen.

use crate::algorithms::{assert_same, in_each_place};
use crate::assert_error;
use crate::random::Random;
use gpu_runtime::algorithms::*;
use gpu_runtime::prelude::*;
use gpu_runtime::{DeviceFn, Element, Number, Result};
use std::fmt::Debug;

/// Compares the three algorithms with plain loops, at each length.
fn check<T: Element + PartialEq + Debug>(
    value: fn(u64) -> T,
    f: impl DeviceFn<Closure: Fn(T, T) -> T>,
) {
    let running = |first: T, terms: &[T]| {
        let mut all = vec![first];
        terms.iter().for_each(|term| all.push((*f)(all[all.len() - 1], *term)));
        all
    };
    in_each_place(|place| {
        for &len in place.lengths() {
            let mut random = Random(len as u64);
            let (first, x) = (value(5), Vec::from_iter((0..len).map(|_| value(random.next()))));
            let (mut out, mut total, expected) = (vec![value(0); len], first, running(first, &x));
            place.run(exclusive_scan(&x, &mut out, first, f))?;
            assert_same(&out, &expected[..len], |it| it);
            place.run(reduce(&x, &mut total, f))?;
            assert_eq!(total, expected[len]);
            place.run(inclusive_scan(&x, &mut out, f))?;
            assert_same(&out, &x.first().map_or(Vec::new(), |it| running(*it, &x[1..])), |it| it);
        }
        Ok(())
    });
}

/// `x * self.0 + self.1`. With odd factors no step is forgotten, and two seldom commute.
#[device]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Step(u32, u32);

#[device]
impl Step {
    fn then(self, next: Step) -> Step {
        Step(self.0.wrapping_mul(next.0), self.1.wrapping_mul(next.0).wrapping_add(next.1))
    }
}

fn step(bits: u64) -> Step {
    Step(bits as u32 | 1, (bits >> 32) as u32)
}

#[test]
fn a_function_need_not_commute() {
    check(step, device_fn!(|a: Step, b: Step| a.then(b)));
}

#[test]
fn a_function_can_capture() {
    let limit = 9000u16;
    check(|bits| bits as u16 % 3, device_fn!(move |a: u16, b: u16| (a + b).min(limit)));
}

#[test]
fn tuples_and_options_are_scanned() {
    // The latest value, and the sum since then.
    type Run = (Option<u8>, u64);
    let since = device_fn!(|a: Run, b: Run| if b.0.is_some() { b } else { (a.0, a.1 + b.1) });
    check(|bits| ((bits % 700 == 0).then_some((bits >> 20) as u8), bits % 100), since);
}

#[test]
fn large_elements_are_scanned() {
    #[device]
    #[derive(Clone, Copy, Debug, PartialEq)]
    struct Large {
        head: [u64; 6],
        step: Step,
        tail: [u64; 6],
    }
    let joined = device_fn!(|a: Large, b: Large| Large {
        head: a.head,
        step: a.step.then(b.step),
        tail: b.tail
    });
    check(|bits| Large { head: [bits; 6], step: step(bits), tail: [!bits; 6] }, joined);
}

#[test]
fn floats_are_near_and_the_same_on_every_run() {
    let plus = device_fn!(|a: f32, b: f32| a + b);
    in_each_place(|place| {
        let (len, mut random) = (*place.lengths().last().unwrap(), Random(1));
        let x = Vec::from_iter((0..len).map(|_| random.below(1 << 24) as f32 / 1e7));
        let run = || -> Result<_> {
            let (mut out, mut total) = (vec![0.0; len], 0.0);
            place.run(inclusive_scan(&x, &mut out, plus))?;
            place.run(reduce(&x, &mut total, plus)).map(|()| (out, total))
        };
        let ((out, total), exact) = (run()?, x.iter().map(|it| f64::from(*it)).sum::<f64>());
        assert!([out[len - 1], total].iter().all(|it| (f64::from(*it) / exact - 1.0).abs() < 1e-5));
        assert!(run()? == (out, total));
        Ok(())
    });
}

#[test]
fn a_panic_in_the_function_is_a_fault() {
    let bounded = device_fn!(|a: u32, b: u32| {
        assert!(a + b <= 4200, "too much");
        a + b
    });
    in_each_place(|place| {
        // Neither what lies past the end nor the last term of an exclusive scan is combined.
        let (x, mut out, mut total) = ([1; 4201], [0; 4201], 0);
        place.run(exclusive_scan(&x, &mut out, 0, bounded))?;
        place.run(reduce(&x[1..], &mut total, bounded))?;
        assert_eq!((out[4200], total), (4200, 4200));
        let outcome = place.run(inclusive_scan(&x, &mut out, bounded));
        assert_error(outcome, ErrorKind::Fault, &["`inclusive_scan`", "too much"]);
        Ok(())
    });
}

#[test]
fn wrong_lengths_are_refused() -> Result<()> {
    let most = device_fn!(|a: u8, b: u8| a.max(b));
    let outcome = inclusive_scan(&[1, 2], &mut [0], most).run();
    assert_error(outcome, ErrorKind::Refused, &["`out` has 1 elements"]);
    let outcome = reduce(&[1], &mut Buffer::zeroed(&Device::threads(), 2)?, most).run();
    assert_error(outcome, ErrorKind::Refused, &["`total` is one value"]);
    Ok(())
}

#[test]
fn scans_are_queued_and_planned() {
    let then = device_fn!(|a: Step, b: Step| a.then(b));
    let x = Vec::from_iter((0..7000u64).map(|it| step(it.wrapping_mul(0x9E37_79B9_7F4A_7C15))));
    let running = x.iter().scan(Step(1, 0), |all, it| Some(std::mem::replace(all, all.then(*it))));
    let expected = running.reduce(Step::then).unwrap();
    in_each_place(|place| {
        let terms = Buffer::from_slice(&place.device, &x)?;
        let (mut out, mut total) =
            (Buffer::zeroed(&place.device, x.len())?, Buffer::zeroed(&place.device, 1)?);
        place.prepare(exclusive_scan(&terms, &mut out, Step(1, 0), then)).enqueue()?;
        place.prepare(reduce(&out, &mut total, then)).enqueue()?;
        assert_eq!(total.to_vec()?, [Step(0, 0).then(expected)]);

        let mut graph = Graph::new();
        let (mut out, mut total) = (graph.temporary("out", x.len()), graph.output("total", 1));
        graph.task("scan", place.prepare(exclusive_scan(&terms, &mut out, Step(1, 0), then)))?;
        graph.task("reduce", place.prepare(reduce(&out, &mut total, then)))?;
        let (mut plan, mut all) = (graph.snapshot().plan(), Step(0, 0));
        for _ in 0..2 {
            assert_eq!(plan.execute()?.device(), &place.device);
            all = all.then(expected);
            assert_eq!(plan.host(&total)?, [all]);
        }
        Ok(())
    });
}

/// Compares sums of `T` that are made in `S` with plain loops.
macro_rules! check_widening {
    ($place:ident, $narrow:ty, $wide:ty) => {
        for &len in $place.lengths() {
            let mut random = Random(len as u64);
            let x = Vec::from_iter((0..len).map(|_| random.next() as i8 as $narrow));
            let mut sums = vec![0 as $wide];
            x.iter().for_each(|term| sums.push(sums[sums.len() - 1] + <$wide>::from(*term)));
            let mut out = vec![1 as $wide; len];
            $place.run(inclusive_sum(&x, &mut out))?;
            assert!(out == sums[1..]);
            $place.run(exclusive_sum(&x, &mut out))?;
            assert!(out == sums[..len]);
            let (keys, mut count) = (Vec::from_iter((0..len).map(|it| it / 4000)), 0);
            $place.run(sum_by_key(&keys, &x, &mut keys.clone(), &mut out, &mut count))?;
            let runs = x.chunks(4000).map(|run| run.iter().map(|it| <$wide>::from(*it)).sum());
            assert_eq!(out[..count], runs.collect::<Vec<$wide>>());
        }
    };
}

#[test]
fn sums_can_be_wider_than_their_terms() {
    in_each_place(|place| {
        check_widening!(place, u8, u32);
        check_widening!(place, i8, f64);
        Ok(())
    });
}

#[test]
fn a_wide_sum_overflows_in_its_own_type() {
    in_each_place(|place| {
        let (x, mut out) = ([255u8; 258], [0u16; 258]);
        place.run(exclusive_sum(&x, &mut out).overflow_checks(true))?;
        assert_eq!(out[257], u16::MAX);
        let outcome = place.run(inclusive_sum(&x, &mut out).overflow_checks(true));
        assert_error(outcome, ErrorKind::Fault, &["overflow"]);
        Ok(())
    });
}

#[test]
fn a_checked_sum_by_key_overflows_in_its_wide_type() {
    in_each_place(|place| {
        let (x, mut out, keys, mut count) = ([255u8; 258], [0u16], &mut [0], 0);
        place
            .run(sum_by_key(&x[1..], &x[1..], keys, &mut out, &mut count).overflow_checks(true))?;
        assert_eq!(out, [u16::MAX]);
        let outcome =
            place.run(sum_by_key(&x, &x, keys, &mut out, &mut count).overflow_checks(true));
        assert_error(outcome, ErrorKind::Fault, &["overflow"]);
        Ok(())
    });
}

#[test]
fn an_output_of_open_type_gets_that_of_the_terms() -> Result<()> {
    fn generic<T: Number>(x: &[T]) -> Result<Vec<T>> {
        let mut out = Buffer::zeroed(&Device::threads(), x.len())?;
        inclusive_sum(x, &mut out).run().and_then(|_| out.to_vec())
    }
    let (mut bytes, mut words, mut floats) = ([0; 2], vec![0; 2], Box::new([0.0; 2]));
    inclusive_sum(&[1u8, 2], &mut bytes).run()?;
    exclusive_sum(&[1u32, 2], &mut words).run()?;
    inclusive_sum(&[1f32, 2.0], &mut *floats).run()?;
    assert_eq!([size_of_val(&bytes), size_of_val(&words[..]), size_of_val(&*floats)], [2, 8, 8]);
    assert_eq!((bytes, words, *floats), ([1, 3], vec![0, 1], [1.0, 3.0]));
    assert_eq!(generic(&[4i16, 5])?, [4, 9]);
    Ok(())
}
