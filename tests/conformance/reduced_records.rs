//! `#[reduce]` of structs and tuples, and through helpers.

use crate::devices::{devices, has_driver, thinning};
use crate::random::Random;
use crate::{RunOn, assert_error, everywhere};
use gpu_runtime::prelude::*;
use gpu_runtime::testing::{FusionOptions, force_fusion};
use std::ops::{Add, AddAssign, SubAssign};

#[device]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct V {
    x: f32,
    y: f32,
    z: f32,
}

#[device]
impl Add for V {
    type Output = V;

    fn add(self, o: V) -> V {
        V { x: self.x + o.x, y: self.y + o.y, z: self.z + o.z }
    }
}

#[device]
impl AddAssign for V {
    fn add_assign(&mut self, o: V) {
        *self = *self + o;
    }
}

#[device]
impl SubAssign for V {
    fn sub_assign(&mut self, o: V) {
        self.x -= o.x;
        self.y -= o.y;
        self.z -= o.z;
    }
}

#[device]
impl V {
    fn min(self, o: V) -> V {
        V { x: self.x.min(o.x), y: self.y.min(o.y), z: self.z.min(o.z) }
    }

    /// As glam has it.
    fn max(self, o: V) -> V {
        V {
            x: if self.x > o.x { self.x } else { o.x },
            y: if self.y > o.y { self.y } else { o.y },
            z: if self.z > o.z { self.z } else { o.z },
        }
    }

    fn lower_to(&mut self, o: V) {
        if o.x < self.x {
            self.x = o.x;
        }
        if o.z < self.z {
            self.z = o.z;
        }
    }

    fn turned(self, o: V) -> V {
        V { x: self.y + o.x, y: self.z + o.y, z: self.x + o.z }
    }
}

/// It has padding, a nested struct, narrow fields, and one that cannot be added.
#[device]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Cell {
    sum: V,
    count: u32,
    wide: i64,
    small: u8,
    is_wall: bool,
}

#[device]
impl Cell {
    fn take(&mut self, v: V) {
        self.sum += v;
        self.count += 1;
        if v.x > 6.0 {
            self.small = self.small.wrapping_add(3);
        }
        for k in 0..3 {
            self.wide -= k;
        }
    }
}

/// Small whole numbers, whose sums are exact in any order, each with an index below `bins`.
fn points(bins: usize) -> (Vec<usize>, Vec<V>) {
    let mut random = Random(bins as u64);
    let mut point = |_| {
        let [x, y, z] = [0; 3].map(|_| random.below(17) as f32 - 8.0);
        (random.below(bins), V { x, y, z })
    };
    (0..200_003 / thinning().pow(2)).map(&mut point).unzip()
}

/// A kernel, and the same loop in plain Rust.
macro_rules! twins {
    ($kernel:ident, $plain:ident, ($(#[$mark:meta])? $out:ident: $ty:ty), |$k:ident, $v:ident| $body:block) => {
        #[kernel]
        fn $kernel(at: &[usize], all: &[V], $(#[$mark])? $out: &mut $ty) {
            #[parallel]
            for (&$k, &$v) in at.iter().zip(all) $body
        }

        fn $plain(at: &[usize], all: &[V], $out: &mut $ty) {
            for (&$k, &$v) in at.iter().zip(all) $body
        }
    };
}

/// Declares a test that compares a total with plain Rust's.
macro_rules! total_as_rust {
    ($test:ident, $op:ident, $out:ident: $ty:ty = $start:expr, |$k:ident, $v:ident| $body:block) => {
        #[test]
        fn $test() {
            twins!(kernel, plain, (#[reduce($op)] $out: $ty), |$k, $v| $body);
            let ((at, all), mut expected) = (points(1000), $start);
            plain(&at, &all, &mut expected);
            everywhere(|device| {
                let mut total = $start;
                kernel(&at, &all, &mut total).run_on(device)?;
                assert_eq!(total, expected);
                Ok(())
            });
        }
    };
}

/// The same for arrays that fit local memory, and that do not.
macro_rules! bins_as_rust {
    ($test:ident, $(#[$mark:meta])? $out:ident: [$ty:ty] = $start:expr, |$k:ident, $v:ident| $body:block) => {
        #[test]
        fn $test() {
            twins!(kernel, plain, ($(#[$mark])? $out: [$ty]), |$k, $v| $body);
            for bins in [1, 37, 20_000] {
                let ((at, all), mut expected) = (points(bins), vec![$start; bins]);
                plain(&at, &all, &mut expected);
                everywhere(|device| {
                    let mut found = vec![$start; bins];
                    kernel(&at, &all, &mut found).run_on(device)?;
                    assert_eq!(found.iter().zip(&expected).find(|(a, b)| a != b), None);
                    Ok(())
                });
            }
        }
    };
}

const START: V = V { x: 1.0, y: -20.0, z: 30.0 };
const WALL: Cell = Cell { sum: START, count: 5, wide: 1 << 40, small: 9, is_wall: true };

#[device]
fn add(total: &mut f32, term: f32) {
    *total += term;
}

#[device]
fn push(total: &mut V, term: V) {
    *total += term;
    total.y -= 1.0;
}

#[device]
fn deposit(grid: &mut [f32], k: usize, mass: f32) {
    for near in k.saturating_sub(1)..grid.len().min(k + 2) {
        grid[near] += mass;
    }
}

#[device]
fn keep_least(best: &mut (f32, usize), other: (f32, usize)) {
    if other < *best {
        *best = other;
    }
}

total_as_rust!(a_total_takes_an_operator, add, t: V = START, |_k, v| { *t += v });
total_as_rust!(a_total_takes_a_method, min, t: V = START, |_k, v| { *t = t.min(v) });
total_as_rust!(a_total_takes_choices, max, t: V = START, |_k, v| { *t = t.max(v) });
total_as_rust!(a_total_takes_comparisons, min, t: V = START, |_k, v| { t.lower_to(v) });
total_as_rust!(a_total_has_fields_of_any_type, add, t: Cell = WALL, |_k, v| { t.take(v) });
total_as_rust!(a_scalar_is_lent, add, t: f32 = 2.0, |_k, v| { add(t, v.x) });
total_as_rust!(a_struct_is_lent, add, t: V = START, |_k, v| { push(t, v) });
total_as_rust!(a_tuple_is_lent, min, t: (f32, usize) = (0.0, 0), |k, v| {
    keep_least(t, (v.x, k))
});
total_as_rust!(a_tuple_is_added_by_fields, add, t: (f32, usize) = (0.0, 7), |k, v| {
    *t = (t.0 + v.x, t.1 + k)
});
total_as_rust!(a_total_beside_a_long_loop, add, t: V = START, |k, v| {
    let mut count = 0;
    for other in 0..150 {
        count += (other == k) as u32;
    }
    t.x += v.x * count as f32;
    t.z += v.z;
});

bins_as_rust!(bins_take_fields, #[reduce(add)] g: [V] = START, |k, v| {
    g[k].x += v.x;
    g[k].z -= v.y;
});
bins_as_rust!(bins_take_operators, #[reduce(add)] g: [V] = START, |k, v| {
    g[k] += v;
    g[k / 2] -= v;
});
bins_as_rust!(bins_take_choices, #[reduce(max)] g: [V] = START, |k, v| { g[k] = g[k].max(v) });
bins_as_rust!(bins_have_fields_of_any_type, #[reduce(add)] g: [Cell] = WALL, |k, v| {
    g[k].take(v)
});
bins_as_rust!(bins_are_lent, #[reduce(add)] g: [f32] = 1.0, |k, v| { deposit(g, k, v.x) });
bins_as_rust!(a_bin_is_lent, #[reduce(add)] g: [V] = START, |k, v| {
    push(&mut g[k], v);
    add(&mut g[k / 3].z, v.x);
});
bins_as_rust!(unmarked_fields_are_reduced, g: [V] = START, |k, v| { g[k].x += v.x });
bins_as_rust!(unmarked_structs_are_reduced, g: [Cell] = WALL, |k, v| { g[k].take(v) });
bins_as_rust!(unmarked_totals_are_reduced, g: [V] = START, |_k, v| { g[0] += v });
bins_as_rust!(bins_of_tuples_are_compared, #[reduce(max)] g: [(f32, i64)] = (0.0, -1), |k, v| {
    let candidate = (v.x, (v.y * 100.0 + v.z) as i64);
    if candidate > g[k] {
        g[k] = candidate;
    }
});
bins_as_rust!(bins_of_tuples_take_a_method, #[reduce(min)] g: [(i8, bool, u32)] = (3, true, 9), |k, v| {
    g[k] = g[k].min((v.x as i8, v.y > 0.0, v.z.to_bits()))
});

#[device]
fn for_each_near(k: usize, mut visit: impl FnMut(usize)) {
    for near in k.saturating_sub(2)..=k {
        visit(near);
    }
}

#[device]
struct Grid<'a> {
    cells: &'a mut [f32],
}

#[device]
impl Grid<'_> {
    fn deposit(&mut self, k: usize, mass: f32) {
        self.cells[k] += mass;
    }
}

total_as_rust!(a_closure_updates_a_total, add, t: u32 = 3, |k, v| {
    for_each_near(k, |near| *t += near as u32 + v.x as u32)
});
bins_as_rust!(a_closure_updates_bins, #[reduce(add)] g: [V] = START, |k, v| {
    for_each_near(k, |near| g[near] += v)
});
bins_as_rust!(a_view_updates_bins, #[reduce(add)] g: [f32] = 0.0, |k, v| {
    let mut grid = Grid { cells: g };
    grid.deposit(k, v.x);
});
bins_as_rust!(fields_are_borrowed, #[reduce(add)] g: [V] = START, |k, v| {
    let V { x, y, .. } = &mut g[k];
    *x += v.x;
    *y += v.y;
});
bins_as_rust!(a_part_of_the_bins_is_lent, #[reduce(add)] g: [f32] = 0.0, |k, v| {
    deposit(&mut g[k / 2..], k / 2, v.x)
});

#[device]
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(align(32))]
struct Flags<T> {
    bits: T,
    weight: f32,
    seen: Option<bool>,
}

const NO_FLAGS: Flags<u16> = Flags { bits: 0, weight: -0.5, seen: Some(true) };

total_as_rust!(a_total_keeps_what_is_not_updated, xor, t: Flags<u16> = NO_FLAGS, |k, _v| {
    t.bits ^= k as u16
});
bins_as_rust!(bins_keep_what_is_not_updated, #[reduce(or)] g: [Flags<u16>] = NO_FLAGS, |k, v| {
    g[k].bits |= 1 << (v.x as u32)
});

#[test]
fn the_race_checker_takes_these_reductions() {
    twins!(unmarked, plain, (g: [V]), |k, v| { g[k] += v });
    let ((at, all), mut expected) = (points(5), [START; 5]);
    plain(&at, &all, &mut expected);
    let (mut first, mut second) = ([START; 5], [START; 5]);
    unmarked(&at, &all, &mut first).run_on(&Device::racecheck()).unwrap();
    scatter(&at, &all, &mut second).run_on(&Device::racecheck()).unwrap();
    assert_eq!([first, second], [expected; 2]);
}

twins!(sum, plain_sum, (#[reduce(add)] t: V), |_k, v| { *t += v });
twins!(scatter, plain_scatter, (#[reduce(add)] g: [V]), |k, v| { g[k] += v });
twins!(lowest, plain_lowest, (#[reduce(min)] g: [V]), |k, v| { g[k] = g[k].min(v) });

#[test]
fn a_total_has_the_same_bits_on_every_run() {
    let (at, mut all) = points(9);
    all.iter_mut().enumerate().for_each(|(at, it)| it.x /= (at % 97 + 1) as f32);
    let exact: f64 = all.iter().map(|it| f64::from(it.x)).sum();
    everywhere(|device| {
        let mut totals = [V::default(); 6];
        totals.iter_mut().try_for_each(|it| sum(&at, &all, it).run_on(device).map(drop))?;
        assert_eq!(totals, [totals[0]; 6]);
        assert!((f64::from(totals[0].x) - exact).abs() < 0.1, "{totals:?} is not {exact}");
        Ok(())
    });
}

#[test]
fn queued_launches_start_afresh() {
    let (at, all) = points(50);
    let far = V { x: f32::INFINITY, y: f32::INFINITY, z: f32::INFINITY };
    let (mut total, mut sums, mut least) = (V::default(), [V::default(); 51], [far; 51]);
    plain_sum(&at, &all, &mut total);
    plain_scatter(&at, &all, &mut sums);
    plain_lowest(&at, &all, &mut least);
    everywhere(|device| {
        let (at, all) = (Buffer::from_slice(device, &at)?, Buffer::from_slice(device, &all)?);
        let start = |len| Buffer::from_slice(device, &vec![START; len]);
        let (mut one, mut added, mut lowered) = (start(1)?, start(51)?, start(51)?);
        for _ in 0..3 {
            sum(&at, &all, &mut one).afresh().enqueue()?;
            scatter(&at, &all, &mut added).afresh().enqueue()?;
            lowest(&at, &all, &mut lowered).afresh().enqueue()?;
        }
        assert_eq!(one.to_vec()?, [total]);
        assert_eq!((added.to_vec()?, lowered.to_vec()?), (sums.to_vec(), least.to_vec()));
        Ok(())
    });
}

#[test]
fn split_launches_combine_their_pieces() {
    let ((at, all), mut total, mut sums) = (points(50), START, [START; 50]);
    plain_sum(&at, &all, &mut total);
    plain_scatter(&at, &all, &mut sums);
    let (mut found, mut bins, budget) = (START, [START; 50], all.len() * 8);
    let reports = [
        sum(&at, &all, &mut found).across(&devices()).batch(budget).run().unwrap(),
        scatter(&at, &all, &mut bins).across(&devices()).batch(budget).run().unwrap(),
    ];
    assert!(reports.iter().all(|it| it.pieces().len() > 1));
    assert_eq!((found, bins), (total, sums));
}

#[test]
fn a_plan_reduces_structs() {
    #[kernel]
    fn doubled(all: &[V], out: &mut [V]) {
        #[parallel]
        for i in 0..all.len() {
            out[i] = all[i] + all[i];
        }
    }
    let ((at, all), mut total, mut sums) = (points(50), V::default(), [V::default(); 50]);
    let twice = Vec::from_iter(all.iter().map(|it| *it + *it));
    plain_sum(&at, &twice, &mut total);
    plain_scatter(&at, &twice, &mut sums);
    everywhere(|device| {
        let mut graph = Graph::new();
        let mut twice = graph.temporary::<V>("twice", all.len());
        let (at, all) = (graph.input("at", at.clone()), graph.input("all", all.clone()));
        let (mut one, mut bins) = (graph.output::<V>("one", 1), graph.output::<V>("bins", 50));
        graph.task("double", doubled(&all, &mut twice))?;
        graph.task("sum", sum(&at, &twice, &mut one).afresh())?;
        graph.task("scatter", scatter(&at, &twice, &mut bins).afresh())?;
        let mut plan = graph.snapshot().plan();
        force_fusion(plan.on(device), FusionOptions::default());
        for _ in 0..3 {
            let launches = plan.execute()?.launches();
            assert!(launches < 3 || !has_driver(device), "{plan}");
            assert_eq!(plan.host(&one)?, [total]);
            assert_eq!(plan.host(&bins)?, sums);
        }
        Ok(())
    });
}

#[test]
fn a_field_that_overflows_is_a_fault_in_debug() {
    twins!(total, _total, (#[reduce(add)] t: Cell), |_k, v| { t.take(v) });
    twins!(marked, _marked, (#[reduce(add)] g: [Cell]), |k, v| { g[k].take(v) });
    twins!(unmarked, _unmarked, (g: [Cell]), |k, v| { g[k].take(v) });
    let (at, all) = ([1; 300], [START; 300]);
    everywhere(|device| {
        for room in [300, 299] {
            let start = Cell { count: u32::MAX - room, ..WALL };
            let (mut one, mut first, mut second) = (start, [start; 2], [start; 2]);
            let outcomes = [
                total(&at, &all, &mut one).run_on(device).map(|_| one),
                marked(&at, &all, &mut first).run_on(device).map(|_| first[1]),
                unmarked(&at, &all, &mut second).run_on(device).map(|_| second[1]),
            ];
            for outcome in outcomes {
                match room == 300 || !cfg!(debug_assertions) {
                    true => assert_eq!(outcome?.count, start.count.wrapping_add(300)),
                    false => assert_error(outcome, ErrorKind::Fault, &["add with overflow"]),
                }
            }
        }
        Ok(())
    });
}

#[test]
fn an_index_is_checked_even_if_nothing_is_updated() {
    twins!(lower, _lower, (#[reduce(min)] g: [V]), |k, v| {
        let mut copy = g[k];
        if k < 2 {
            copy.lower_to(v);
        }
        g[k] = copy;
    });
    everywhere(|device| {
        let outcome = lower(&[0, 2], &[START; 2], &mut [START; 2]).run_on(device);
        assert_error(outcome, ErrorKind::Fault, &["the len is 2 but the index is 2"]);
        Ok(())
    });
}

#[test]
fn a_group_kernel_reduces_structs() {
    #[kernel]
    fn in_groups(all: &[V], #[reduce(add)] total: &mut V, #[reduce(min)] low: &mut [V]) {
        *total += all[global_id(0)];
        barrier();
        let (k, v) = (local_id(0) % 2, all[global_id(0)]);
        low[k] = low[k].min(v);
    }
    let (all, at) = (&points(2).1[..256], Vec::from_iter((0..256).map(|it| it % 2)));
    let mut expected = (START, [START; 2]);
    plain_sum(&at, all, &mut expected.0);
    plain_lowest(&at, all, &mut expected.1);
    everywhere(|device| {
        let (mut total, mut low) = (START, [START; 2]);
        in_groups(all, &mut total, &mut low).over(256).group(32).run_on(device)?;
        assert_eq!((total, low), expected);
        Ok(())
    });
}

/// Declares a test that a kernel is refused on every device, and leaves its reduction alone.
macro_rules! refused {
    ($test:ident, $op:ident, $out:ident: $ty:ty = $start:expr, $reason:literal, |$k:ident, $v:ident| $body:block) => {
        #[test]
        fn $test() {
            twins!(kernel, _plain, (#[reduce($op)] $out: $ty), |$k, $v| $body);
            everywhere(|device| {
                let mut $out = $start;
                let outcome = kernel(&[0, 1], &[START; 2], &mut $out).run_on(device);
                let name = concat!("`", stringify!($out), "` is marked `#[reduce(", stringify!($op));
                assert_error(outcome, ErrorKind::Refused, &[name, $reason]);
                assert_eq!($out, $start);
                Ok(())
            });
        }
    };
}

#[device]
fn add_if_small(total: &mut f32, term: f32) {
    if *total < 10.0 {
        *total += term;
    }
}

#[device]
#[derive(Clone, Copy, Debug, PartialEq)]
struct Row([f32; 2]);

refused!(fields_that_mix, add, t: V = START, "field by field", |_k, v| { *t = t.turned(v) });
refused!(another_operation, max, t: V = START, "`p = p.max(value)`", |_k, v| { *t += v });
refused!(a_helper_that_reads, add, t: f32 = 1.0, "reads it", |_k, v| { add_if_small(t, v.x) });
refused!(a_field_that_is_set, add, t: V = START, "field by field", |_k, v| { t.x = v.x });
refused!(a_field_that_is_read, add, t: V = START, "reads it", |_k, v| { t.x += t.y * v.x });
refused!(a_sum_of_itself, add, t: V = START, "reads it", |_k, _v| { *t += *t });
refused!(a_copy_that_may_be_dropped, add, t: V = START, "reads it", |k, v| {
    let next = *t + v;
    if k > 0 {
        *t = next;
    }
});
refused!(a_copy_that_is_stale, add, g: [V] = [START; 2], "reads it", |k, v| {
    let (one, other) = (g[k], g[0]);
    g[k] = one + v;
    g[0] = other + v;
});
refused!(a_copy_that_moves, add, g: [V] = [START; 2], "reads it", |k, v| {
    let mut at = k;
    let old = g[at];
    at = 1 - at;
    g[at] = old + v;
});
refused!(a_field_of_a_compared_tuple, min, g: [(f32, u32)] = [(0.0, 0); 2], "reads it", |k, v| {
    g[k].0 = g[k].0.min(v.x)
});
refused!(a_half_float, add, t: half::f16 = half::f16::ONE, "field by field", |_k, v| {
    *t += half::f16::from_f32(v.x)
});
refused!(an_array_in_a_struct, add, t: Row = Row([0.0; 2]), "holds an array", |k, v| {
    t.0[k] += v.x
});

#[test]
fn a_setup_cannot_use_a_total() {
    #[kernel]
    fn early(all: &[V], #[reduce(add)] total: &mut V) {
        let first = total.x;
        #[parallel]
        for v in all {
            total.y += v.y * first;
        }
    }
    let outcome = early(&[START], &mut V::default()).run();
    assert_error(outcome, ErrorKind::Refused, &["`total`", "before the `#[parallel]` loops"]);
}

/// These race on purpose.
mod races {
    use super::*;

    #[test]
    fn a_group_kernel_s_update_around_a_uniform_loop_is_a_race() {
        #[kernel]
        fn slowly(n: u32, sum: &mut [u32]) {
            let (old, mut term) = (sum[local_id(0) % 2], 0);
            for k in 0..n {
                term += k * local_id(0) as u32;
            }
            sum[local_id(0) % 2] = old + term;
        }
        everywhere(|device| {
            let outcome = slowly(2, &mut [0; 2]).over(8).group(8).run_on(device);
            assert_error(outcome, ErrorKind::Race, &["`sum["]);
            Ok(())
        });
    }

    #[test]
    fn unmarked_fields_that_mix_are_a_race() {
        twins!(turn, _turn, (g: [V]), |k, v| { g[k] = g[k].turned(v) });
        everywhere(|device| {
            let outcome = turn(&[0; 64], &[START; 64], &mut [START]).run_on(device);
            assert_error(outcome, ErrorKind::Race, &["`g[0]"]);
            Ok(())
        });
    }
}
