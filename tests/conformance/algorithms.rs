//! The algorithms, each beside the plain Rust that it stands for.

use crate::devices::{devices, has_driver, thinning, unflushed};
use crate::random::Random;
use crate::{assert_error, everywhere};
use gpu_runtime::algorithms::*;
use gpu_runtime::prelude::*;
use gpu_runtime::testing::with_kernels;
use gpu_runtime::{Element, Result};
use std::cmp::Ordering;
use std::fmt::Debug;

/// Where an algorithm runs.
pub struct Place {
    pub device: Device,
    /// Whether the device is made to run the kernels that a GPU gets.
    is_forced: bool,
}

impl Place {
    pub fn prepare<'a>(&self, call: Algorithm<'a>) -> Algorithm<'a> {
        if self.is_forced { with_kernels(call) } else { call }.on(&self.device)
    }

    pub fn run(&self, call: Algorithm) -> Result<()> {
        self.prepare(call).run().map(|report| assert_eq!(report.device(), &self.device))
    }

    /// Lengths around the tiles and the host's chunks, as many as the place has time for.
    pub fn lengths(&self) -> &'static [usize] {
        match self.device.kind() {
            _ if thinning() > 1 => &[0, 1, 4200],
            DeviceKind::Gpu => {
                &[0, 1, 2, 257, 3328, 3329, 3840, 3841, 4097, 6657, 70_001, 1_000_003]
            }
            _ if !self.is_forced => &[0, 1, 2, 33, 16_384, 16_385, 40_001],
            _ if has_driver(&self.device) => &[0, 1, 2, 257, 3328, 3841, 6657, 20_001],
            _ => &[0, 1, 4200],
        }
    }

    /// Seeded arrays of each length: of any bits, skewed, rising, falling and all equal.
    fn arrays(&self) -> impl Iterator<Item = Vec<u64>> {
        let (lengths, mut random) = (self.lengths(), Random(15));
        let shapes = if lengths.len() > 3 { 0..5 } else { 1..2 };
        let cases =
            lengths.iter().flat_map(move |len| shapes.clone().map(move |it| (*len as u64, it)));
        cases.map(move |(len, shape)| {
            let element = |at| match shape {
                0 => random.next(),
                1 => random.edgy(),
                2 => at / 3,
                3 => (len - at) / 5000,
                _ => 7,
            };
            (0..len).map(element).collect()
        })
    }
}

/// Runs a test on each device, and again with the kernels where it would not get them.
pub fn in_each_place(test: impl Fn(&Place) -> Result<()>) {
    let natural = devices().into_iter().map(|device| Place { device, is_forced: false });
    let mut forced = devices();
    forced.retain(|device| has_driver(device) && device.kind() != DeviceKind::Gpu);
    forced.extend((thinning() == 1).then(Device::racecheck));
    for place in natural.chain(forced.into_iter().map(|device| Place { device, is_forced: true })) {
        println!("on {}, forced: {}", place.device, place.is_forced);
        test(&place).unwrap();
    }
}

#[track_caller]
pub fn assert_same<T: Copy, B: PartialEq + Debug>(
    found: &[T],
    expected: &[T],
    bits: impl Fn(T) -> B,
) {
    assert_eq!(found.len(), expected.len());
    for (at, (found, right)) in found.iter().zip(expected).enumerate() {
        assert_eq!(bits(*found), bits(*right), "at {at} of {}", expected.len());
    }
}

fn map<T>(bits: &[u64], value: impl Fn(u64) -> T) -> Vec<T> {
    bits.iter().copied().map(value).collect()
}

#[device]
#[derive(Clone, Copy, Debug, PartialEq)]
enum Label {
    Blank,
    Row(u32, bool),
}

#[device]
#[derive(Clone, Copy, Debug, PartialEq)]
struct Record {
    tag: u8,
    row: u64,
}

fn label(row: usize) -> Label {
    if row % 7 == 3 { Label::Blank } else { Label::Row(row as u32, row.is_multiple_of(2)) }
}

fn check_scans<T: Number>(value: fn(u64) -> T, add: fn(T, T) -> T) {
    in_each_place(|place| {
        for x in place.arrays().map(|it| map(&it, value)) {
            let mut sums = vec![T::ZERO];
            x.iter().for_each(|term| sums.push(add(sums[sums.len() - 1], *term)));
            let mut out = vec![T::ONE; x.len()];
            place.run(inclusive_sum(&x, &mut out).overflow_checks(false))?;
            assert_same(&out, &sums[1..], |it| it);
            place.run(exclusive_sum(&x, &mut out).overflow_checks(false))?;
            assert_same(&out, &sums[..x.len()], |it| it);
        }
        Ok(())
    });
}

#[test]
fn integer_scans_can_wrap() {
    check_scans(|bits| bits as i8, i8::wrapping_add);
    check_scans(|bits| bits, u64::wrapping_add);
}

#[test]
fn float_scans_are_near_and_the_same_on_every_run() {
    // Small whole numbers have one sum in any order.
    check_scans(|bits| (bits % 8) as f32, |a, b| a + b);
    in_each_place(|place| {
        let (len, mut random) = (*place.lengths().last().unwrap(), Random(1));
        let x = Vec::from_iter((0..len).map(|_| random.below(1 << 24) as f32 / 1e7));
        let [mut first, mut second] = [0.0, 1.0].map(|it| vec![it; len]);
        place.run(inclusive_sum(&x, &mut first))?;
        place.run(inclusive_sum(&x, &mut second))?;
        assert_same(&first, &second, f32::to_bits);
        let mut exact = 0.0;
        for (term, found) in x.iter().zip(first) {
            exact += f64::from(*term);
            assert!((f64::from(found) - exact).abs() <= exact * 1e-5, "{found} for {exact}");
        }
        Ok(())
    });
}

fn check_sort<K: Scalar>(key: fn(u64) -> K, order: fn(&K, &K) -> Ordering, bits: fn(K) -> u64) {
    in_each_place(|place| {
        for mut keys in place.arrays().map(|it| map(&it, key)) {
            let mut expected = keys.clone();
            expected.sort_by(order);
            place.run(sort(&mut keys))?;
            assert_same(&keys, &expected, bits);
        }
        Ok(())
    });
}

#[test]
fn integers_are_sorted() {
    check_sort(|bits| bits as u32, u32::cmp, u64::from);
    check_sort(|bits| bits as i32, i32::cmp, |it| it as u64);
    check_sort(|bits| bits as i8, i8::cmp, |it| it as u64);
    check_sort(|bits| bits % 2 == 1, bool::cmp, u64::from);
}

#[test]
fn floats_are_sorted_as_by_total_cmp() {
    check_sort(|bits| f32::from_bits(bits as u32), f32::total_cmp, |it| it.to_bits().into());
    check_sort(f64::from_bits, f64::total_cmp, f64::to_bits);
}

fn check_pairs<K: Scalar, V: Element + PartialEq + Debug>(
    key: fn(u64) -> K,
    order: fn(&K, &K) -> Ordering,
    value: fn(usize) -> V,
) {
    in_each_place(|place| {
        for mut keys in place.arrays().map(|it| map(&it, key)) {
            let mut values = Vec::from_iter((0..keys.len()).map(value));
            let mut expected = Vec::from_iter(keys.iter().copied().zip(values.iter().copied()));
            expected.sort_by(|a, b| order(&a.0, &b.0));
            place.run(sort_by_key(&mut keys, &mut values))?;
            assert!(keys.iter().zip(&expected).all(|(key, pair)| order(key, &pair.0).is_eq()));
            assert_same(&values, &Vec::from_iter(expected.iter().map(|it| it.1)), |it| it);
        }
        Ok(())
    });
}

#[test]
fn values_of_equal_keys_keep_their_order() {
    check_pairs(|bits| f32::from_bits(bits as u32), f32::total_cmp, |row| row as u32);
    check_pairs(|bits| bits as i64, i64::cmp, |row| (row as u32, 1.5f32));
}

#[test]
fn values_may_be_structs_and_enums() {
    check_pairs(|bits| bits as u8, u8::cmp, |row| Record { tag: row as u8, row: row as u64 });
    check_pairs(|bits| bits as u8, u8::cmp, label);
}

fn check_compaction<T: Element + PartialEq + Debug>(value: fn(usize) -> T) {
    in_each_place(|place| {
        for (number, bits) in place.arrays().enumerate() {
            let keep = map(&bits, |bits| bits % 2 == 1);
            let x = Vec::from_iter((1..=keep.len()).map(value));
            let mut expected =
                Vec::from_iter(x.iter().zip(&keep).filter(|it| *it.1).map(|it| *it.0));
            let (kept, spare) = (expected.len(), number % 2 * x.len());
            let (mut out, mut count) = (vec![value(0); kept + spare], 99);
            place.run(compact(&x, &keep, &mut out, &mut count))?;
            expected.resize(out.len(), value(0));
            assert_eq!(count, kept);
            assert_same(&out, &expected, |it| it);
        }
        Ok(())
    });
}

#[test]
fn compaction_keeps_the_order_and_the_rest_of_its_output() {
    check_compaction(|row| row as f32);
    check_compaction(label);
}

fn check_runs<K: Scalar, V: Number>(key: fn(u64) -> K, value: fn(usize) -> V, add: fn(V, V) -> V) {
    in_each_place(|place| {
        for keys in place.arrays().map(|it| map(&it, key)) {
            let values = Vec::from_iter((0..keys.len()).map(value));
            let pairs = Vec::from_iter(keys.iter().copied().zip(values.iter().copied()));
            let runs = pairs.chunk_by(|a, b| a.0 == b.0);
            let expected = Vec::from_iter(
                runs.map(|run| (run[0].0, run.iter().map(|it| it.1).fold(V::ZERO, add))),
            );
            let (mut firsts, mut sums) =
                (vec![key(1); expected.len()], vec![V::ONE; expected.len() + 1]);
            let mut count = 99;
            let call = sum_by_key(&keys, &values, &mut firsts, &mut sums, &mut count);
            place.run(call.overflow_checks(false))?;
            assert_eq!((count, sums.pop()), (expected.len(), Some(V::ONE)));
            assert_same(&Vec::from_iter(firsts.into_iter().zip(sums)), &expected, |it| {
                format!("{it:?}")
            });
        }
        Ok(())
    });
}

#[test]
fn each_run_of_equal_keys_has_one_sum() {
    check_runs(
        |bits| bits as u8 % 8,
        |row| (row as i32).wrapping_mul(40_000_001),
        i32::wrapping_add,
    );
    // The two zeros are one run, and each NaN is its own.
    check_runs(
        |bits| unflushed(f32::from_bits(bits as u32 & 0xffc0_0003)),
        |row| (row % 9) as f32,
        |a, b| a + b,
    );
}

/// Asserts that a call with checks has Rust's fault unless all of its `exact` results fit.
#[track_caller]
fn assert_checked(place: &Place, call: Algorithm, exact: &[i32]) -> Result<()> {
    let outcome = place.run(call.overflow_checks(true));
    if exact.iter().all(|it| i8::try_from(*it).is_ok()) {
        return outcome;
    }
    assert_error(outcome, ErrorKind::Fault, &["attempt to add with overflow"]);
    Ok(())
}

#[test]
fn a_checked_scan_has_a_fault_just_if_a_result_does_not_fit() {
    in_each_place(|place| {
        for &len in place.lengths().iter().filter(|it| **it < 100_000) {
            // The sums swing from end to end of the type, so those of parts do not fit.
            let swings = [-128, 127, 127, 1, -127]
                .into_iter()
                .chain([-128, 127, 127, 1, -127].repeat(len / 5));
            let sound = Vec::from_iter(swings.take(len));
            for spoilt in [len, len.saturating_sub(1), len / 10 * 5 + 3] {
                let (mut x, mut out, mut sums) = (sound.clone(), vec![0i8; len], vec![0]);
                x.get_mut(spoilt).into_iter().for_each(|it| *it = it.saturating_add(100));
                x.iter().for_each(|term| sums.push(sums[sums.len() - 1] + i32::from(*term)));
                assert_checked(place, inclusive_sum(&x, &mut out), &sums[1..])?;
                assert_checked(place, exclusive_sum(&x, &mut out), &sums[..len])?;
            }
        }
        assert_checked(place, exclusive_sum(&[127i8, 1], &mut [0; 2]), &[0, 127])?;
        assert_checked(place, exclusive_sum(&[127i8, 1, 0], &mut [0; 3]), &[0, 127, 128])?;
        assert_checked(place, inclusive_sum(&[-128i8, -1], &mut [0; 2]), &[-128, -129])?;
        assert_checked(place, inclusive_sum(&[u64::MAX, 0, 1], &mut [0; 3]), &[i32::MAX])?;
        place.run(inclusive_sum(&[1e30f32, 1.0, -1e30], &mut [0.0; 3]).overflow_checks(true))
    });
}

#[test]
fn a_checked_sum_by_key_has_a_fault_just_if_a_result_does_not_fit() {
    in_each_place(|place| {
        // The second run climbs far out of the type and comes back. The longest holds whole tiles.
        for half in [0, 1, 100, 4000].into_iter().take(if thinning() > 1 { 3 } else { 4 }) {
            for last in [[27, 100], [28, 100], [-28, -100], [-29, -100]] {
                let second = [vec![99i8; half], last.to_vec(), vec![-99; half]].concat();
                let keys = [vec![1], vec![2; second.len()], vec![3]].concat();
                let values = [vec![127], second, vec![-128]].concat();
                let (mut firsts, mut sums, mut count) = ([0; 3], [0; 3], 0);
                let call = sum_by_key(&keys, &values, &mut firsts, &mut sums, &mut count);
                assert_checked(place, call, &[last.into_iter().map(i32::from).sum()])?;
            }
        }
        Ok(())
    });
}

/// Where only this crate lacks debug assertions, the library cannot know that.
#[cfg(debug_assertions)]
#[test]
fn sums_are_checked_in_a_debug_build_when_queued_and_in_a_plan_too() {
    in_each_place(|place| {
        let (x, mut out) =
            (Buffer::from_slice(&place.device, &[200u8, 100])?, Buffer::zeroed(&place.device, 2)?);
        let mut graph = Graph::new();
        graph.task("sum", place.prepare(inclusive_sum(&x, &mut out)))?;
        assert_error(graph.snapshot().plan().execute(), ErrorKind::Fault, &["`sum`", "overflow"]);
        place.prepare(inclusive_sum(&x, &mut out)).enqueue()?;
        assert_error(out.to_vec(), ErrorKind::Fault, &["attempt to add with overflow"]);
        Ok(())
    });
}

fn check_search<T: Scalar>(value: fn(u64) -> T) {
    let first_best = |x: &[T], wanted: Ordering| {
        let numbers = (0..x.len()).filter(|at| x[*at].partial_cmp(&x[*at]).is_some());
        let better = |best: usize, at: usize| {
            if x[at].partial_cmp(&x[best]) == Some(wanted) { at } else { best }
        };
        numbers.reduce(better).unwrap_or(0)
    };
    in_each_place(|place| {
        for x in place.arrays().filter(|it| !it.is_empty()).map(|it| map(&it, value)) {
            let (mut least, mut greatest) = (usize::MAX, usize::MAX);
            place.run(argmin(&x, &mut least))?;
            place.run(argmax(&x, &mut greatest))?;
            assert_eq!(
                (least, greatest),
                (first_best(&x, Ordering::Less), first_best(&x, Ordering::Greater))
            );
        }
        Ok(())
    });
}

#[test]
fn a_search_gives_the_first_of_equals_and_passes_over_nan() {
    check_search(|bits| bits as i16);
    check_search(|bits| unflushed(f32::from_bits(bits as u32)));
    check_search(|bits| if bits % 1000 == 9 { f32::INFINITY } else { f32::NAN });
    check_search(|bits| [f32::NAN, 0.0, -0.0][bits as usize % 3]);
}

#[test]
fn wrong_lengths_are_errors_that_name_the_argument() {
    in_each_place(|place| {
        let refused =
            |call, parts: &[&str]| assert_error(place.run(call), ErrorKind::Refused, parts);
        let (x, [mut a, mut b, mut c, mut d, mut e, mut f]) =
            ([1.0f32, 2.0, 3.0], [[0.0f32; 2]; 6]);
        let ([mut g, mut h, mut i, mut j], mut long) =
            ([[0.0f32; 3]; 4], Buffer::<usize>::zeroed(&place.device, 2)?);
        let [mut k, mut l, mut m, mut n, mut o, mut p] = [0usize; 6];
        let mut one = [0.0f32];
        refused(
            inclusive_sum(&x, &mut a),
            &["`inclusive_sum`", "`out` has 2 elements, and `x` has 3"],
        );
        refused(sort_by_key(&mut g, &mut b), &["`values` has 2 elements, and `keys` has 3"]);
        refused(compact(&x, &[true], &mut h, &mut k), &["`keep` has 1 elements"]);
        refused(
            compact(&x, &[true; 3], &mut c, &mut l),
            &["`out` is too short", "2 elements, and 3 are needed"],
        );
        refused(sum_by_key(&x, &x[..1], &mut one, &mut d, &mut m), &["`values` has 1 elements"]);
        refused(sum_by_key(&x, &x, &mut e, &mut i, &mut n), &["`out_keys` is too short"]);
        refused(sum_by_key(&x, &x, &mut j, &mut f, &mut o), &["`sums` is too short"]);
        refused(argmax(&x[..0], &mut p), &["`argmax`", "`x` is empty"]);
        refused(argmin(&x, &mut long), &["`index`", "length 1, not 2"]);
        Ok(())
    });
}

#[test]
fn outputs_that_are_too_short_stay_as_they_were() {
    in_each_place(|place| {
        let (x, buffer) = ([1u32, 2, 3], || Buffer::from_slice(&place.device, &[9u32; 2]));
        let (mut keys, mut sums) = (buffer()?, buffer()?);
        let mut count = Buffer::from_slice(&place.device, &[9usize])?;
        let refused = [
            place.run(compact(&x, &[true; 3], &mut keys, &mut count)),
            place.run(sum_by_key(&x, &x, &mut keys, &mut sums, &mut count)),
        ];
        refused.into_iter().for_each(|it| assert_error(it, ErrorKind::Refused, &["too short"]));
        assert_eq!([keys.to_vec()?, sums.to_vec()?], [[9; 2]; 2]);
        assert_eq!(count.to_vec()?, [9]);
        place.run(compact(&x, &[false, true, false], &mut keys, &mut count))?;
        assert_eq!((keys.to_vec()?, count.to_vec()?), (vec![2, 9], vec![1]));
        Ok(())
    });
}

#[test]
fn a_pipeline_is_queued_on_buffers_and_views() {
    in_each_place(|place| {
        let device = &place.device;
        let x = Buffer::from_slice(device, &[0u32, 9, 3, 8, 3, 9, 1, 0])?;
        let keep = Buffer::from_slice(device, &[true, true, false, true, true, false])?;
        let (mut kept, mut numbers) =
            (Buffer::zeroed(device, 6)?, Buffer::<usize>::zeroed(device, 3)?);
        place
            .prepare(compact(
                &x.view(1..7)?,
                &keep,
                &mut kept.view_mut(1..)?,
                &mut numbers.view_mut(1..2)?,
            ))
            .enqueue()?;
        place.prepare(sort(&mut kept.view_mut(1..5)?)).enqueue()?;
        place.prepare(argmax(&kept.view(1..)?, &mut numbers.view_mut(2..)?)).enqueue()?;
        assert_eq!((kept.to_vec()?, numbers.to_vec()?), (vec![0, 3, 3, 9, 9, 0], vec![0, 4, 2]));

        let (mut again, mut count) = (Buffer::zeroed(device, 5)?, 0);
        place.run(compact(&x.view(1..7)?, &keep, &mut again, &mut count))?;
        assert_eq!((again.to_vec()?, count), (vec![9, 3, 3, 9, 0], 4));

        let mut on_host = [0; 6];
        place.run(inclusive_sum(&kept, &mut on_host))?;
        assert_eq!(on_host, [0, 3, 6, 15, 24, 24]);
        let queued = place.prepare(inclusive_sum(&kept, &mut on_host)).enqueue();
        assert_error(queued, ErrorKind::Refused, &["`out` borrows host memory"]);
        Ok(())
    });
}

#[test]
fn a_queued_algorithm_has_and_spreads_faults_as_a_launch_does() {
    in_each_place(|place| {
        let device = &place.device;
        let (x, keep) =
            (Buffer::from_slice(device, &[3u32, 2, 1])?, Buffer::from_slice(device, &[true; 3])?);
        let (mut out, mut count) =
            (Buffer::zeroed(device, 2)?, Buffer::<usize>::zeroed(device, 1)?);
        let mut sums = Buffer::zeroed(device, 2)?;
        place.prepare(compact(&x, &keep, &mut out, &mut count)).enqueue()?;
        place.prepare(inclusive_sum(&out, &mut sums)).enqueue()?;
        assert_error(sums.to_vec(), ErrorKind::Fault, &["`out` is too short"]);
        assert_error(place.run(sort(&mut out)), ErrorKind::Fault, &["`out` is too short"]);
        assert_eq!(x.to_vec()?, [3, 2, 1]);
        out.clear_fault()?;
        place.run(sort(&mut out))
    });
}

#[test]
fn algorithms_are_tasks_of_a_graph() {
    in_each_place(|place| {
        let weights = Buffer::from_slice(&place.device, &[1u32, 10, 100, 1000])?;
        let mut graph = Graph::new();
        let (mut keys, mut values) =
            (graph.input("keys", vec![2.0f32, 1.0, 2.0, 1.0]), graph.intermediate("values", 4));
        let (mut firsts, mut sums) =
            (graph.output::<f32>("firsts", 3), graph.output::<u32>("sums", 3));
        let mut count = graph.output::<usize>("count", 1);
        graph.task("copy", gpu!(|i| values[i] = weights[i]).over(4))?;
        graph.task("sort", place.prepare(sort_by_key(&mut keys, &mut values)))?;
        graph.task(
            "sum",
            place.prepare(sum_by_key(&keys, &values, &mut firsts, &mut sums, &mut count)),
        )?;
        graph.task("double", gpu!(|i| sums[i] *= 2).over(2))?;
        assert_error(
            graph.task("bad", inclusive_sum(&values, &mut sums)),
            ErrorKind::Refused,
            &["task `bad`", "`out`"],
        );

        let mut plan = graph.snapshot().plan();
        assert_eq!(plan.execute()?.device(), &place.device);
        assert_eq!(plan.host(&count)?, [2]);
        assert_eq!(plan.host(&sums)?, [2020, 202, 0]);
        assert_error(plan.task_group("sort", 64), ErrorKind::Refused, &["is an algorithm"]);
        plan.host_mut(&keys)?.copy_from_slice(&[4.0, 3.0, 2.0, 1.0]);
        assert_error(plan.execute(), ErrorKind::Fault, &["task `sum`", "`out_keys` is too short"]);
        Ok(())
    });
}

#[test]
fn with_no_device_named_the_preferred_one_runs_it() {
    let mut keys = [3, -1, 2];
    assert_eq!(sort(&mut keys).run().unwrap().device(), &Device::preferred().unwrap());
    assert_eq!(keys, [-1, 2, 3]);
    everywhere(|device| {
        let mut keys = Buffer::from_slice(device, &[3, -1, 2])?;
        assert_eq!(sort(&mut keys).run()?.device(), device);
        assert_error(
            sort(&mut keys).on(&Device::racecheck()).run(),
            ErrorKind::Refused,
            &["`keys`"],
        );
        assert_eq!(keys.to_vec()?, [-1, 2, 3]);
        Ok(())
    });
}
