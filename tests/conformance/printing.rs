//! `println!` and its kin, and the values in a fault's message.

use crate::devices::{devices, has_driver, thinning};
use crate::schedules::each_schedule;
use crate::{RunOn, assert_error, everywhere, everywhere_and_racecheck, faults_as_rust, plainly};
use gpu_runtime::Result;
use gpu_runtime::prelude::*;
use gpu_runtime::testing::{Force, FusionOptions, force_fusion, printed, with_variant};
use std::fmt;

/// What some work prints to standard output. It must succeed, and print nothing else.
#[track_caller]
fn output<T>(work: impl FnOnce() -> Result<T>) -> String {
    let (outcome, [out, error]) = printed(work);
    assert_eq!((outcome.err(), &*error), (None, ""));
    out
}

fn lines<T>(items: impl IntoIterator<Item = T>, line: impl Fn(T) -> String) -> String {
    items.into_iter().map(|item| line(item) + "\n").collect()
}

#[device]
#[derive(Clone, Copy, Debug, PartialEq)]
struct Particle {
    at: [f32; 2],
    charge: i8,
    state: State,
}

#[device]
#[derive(Clone, Copy, Debug, PartialEq)]
enum State {
    Free,
    Bound { to: u16, is_tight: bool },
}

impl fmt::Display for Particle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("<{} {}>", self.at[0], self.charge))
    }
}

const PARTICLES: [Particle; 2] = [
    Particle { at: [0.5, -1.0], charge: -3, state: State::Free },
    Particle { at: [f32::NAN, 1e20], charge: 7, state: State::Bound { to: 9, is_tight: true } },
];

/// Declares a test that a kernel's `print!` gives what `format!` does, for each input.
macro_rules! prints_as_rust {
    ($test:ident, $inputs:expr, |$x:ident: $ty:ty| $(($($format:tt)*))*) => {
        #[test]
        fn $test() {
            #[kernel]
            fn each(inputs: &[$ty]) {
                #[parallel]
                for &$x in inputs {
                    $(print!($($format)*);)*
                }
            }
            let expected: String = $inputs.iter().flat_map(|&$x| [$(format!($($format)*)),*]).collect();
            everywhere(|device| {
                assert_eq!(output(|| each(&$inputs).run_on(device)), expected);
                Ok(())
            });
        }
    };
}

const WIDTH: usize = 7;

prints_as_rust!(formats_are_rust_s, [0, 5, 12], |n: usize| (
    "{n} {0} {0:#x} {1:?} {n:>WIDTH$} {{n}}",
    n + 1,
    n > 4
)(
    "{:n$}|{:0n$}|{:.*}|{value:>+8.n$e}|{:}<4}",
    1,
    2u8,
    n,
    1.0 / 3.0f32,
    n,
    value = n as f32
)(
    "{} {:?} {}",
    "text",
    'c',
    -(n as i64) << 40
)(
    "{:?} {:?} {:?}",
    (n, (n as i8 - 9,), ()),
    [n as u8; 3],
    (n as u16).checked_sub(1)
));

prints_as_rust!(marked_types_have_their_own_debug_and_display, PARTICLES, |p: Particle| (
    "{p:?} {p:#?} {p:^20} {}",
    &p
)(
    "{:?} {:?} {:?}",
    p.state,
    Some(p),
    [p.state, State::Free]
));

#[test]
fn a_user_s_text_never_reaches_the_c() {
    #[kernel]
    fn tricky(x: &mut [u32]) {
        println!("secret */ }} \" ??/ \\\n#error é {}", x[0]);
        assert!(x[0] < 9, "secret */ {:?} \\", (x[0], 1, 2));
        x[0] += 1;
    }
    let source = tricky(&mut []).source();
    let code = source.lines().filter(|line| !line.trim_start().starts_with("//"));
    assert!(!code.collect::<String>().contains("secret"), "{source}");
    everywhere(|device| {
        let mut x = [4];
        let out = output(|| tricky(&mut x).over(1).run_on(device));
        assert_eq!((&*out, x), ("secret */ } \" ??/ \\\n#error é 4\n", [5]));
        Ok(())
    });
}

#[test]
fn a_kernel_that_does_not_print_has_no_log() {
    let mut x = [0];
    let quiet = gpu!(|i| x[i] += 1).source();
    let loud = gpu!(|i| println!("{i}")).source();
    assert_eq!([quiet, loud].map(|it| it.contains("uint* log")), [false, true]);
}

#[test]
fn dbg_and_eprintln_go_to_standard_error() {
    everywhere(|device| {
        let (x, mut y, scale) = ([3, 4], [0; 2], 10);
        let (column, line) = (column!() as usize, line!() + 2);
        let launch = gpu!(|i| {
            let (a, b) = dbg!(x[i] * scale, i);
            y[i] = *dbg!(&x[b]) + a;
            eprintln!("{scale}");
            dbg!();
            println!();
        });
        let (outcome, [out, error]) = printed(|| launch.over(2).run_on(device));
        let at = |lines, columns| format!("[{}:{}:{}]", file!(), line + lines, column - columns);
        let expected = lines(0..2, |i| {
            let (first, second, third) = (at(0, 5), at(1, 10), at(3, 18));
            let (product, v) = (x[i] * scale, x[i]);
            format!(
                "{first} x[i] * scale = {product}\n{first} i = {i}\n{second} &x[b] = {v}\n10\n{third}"
            )
        });
        assert_eq!((error, &*out, y), (expected, "\n\n", [33, 44]));
        outcome.map(drop)
    });
}

#[device]
fn shown<T: Copy + fmt::Debug>(value: T) -> T {
    println!("{value:?}");
    value
}

#[test]
fn lines_come_in_the_order_of_the_loops() {
    #[kernel]
    fn grid(width: usize, out: &mut [usize]) {
        let height = shown(out.len() / width);
        println!("{height} rows");
        #[parallel]
        for y in 0..height {
            #[parallel]
            for x in 0..width {
                out[y * width + x] = (0..2).map(|k| shown((x, y, k)).2).sum();
            }
        }
    }

    #[kernel]
    fn rows(width: usize) {
        #[parallel]
        for y in 0..3 {
            print!("{y}:");
            #[parallel]
            for x in 0..width {
                print!(" {x}");
            }
        }
    }
    let items = (0..5).flat_map(|y| (0..70).flat_map(move |x| [(x, y, 0), (x, y, 1)]));
    let expected = "5\n5 rows\n".to_owned() + &lines(items, |it| format!("{it:?}"));
    everywhere(|device| {
        for force in Force::UNMAPPED {
            let mut out = [0; 350];
            assert_eq!(output(|| with_variant(grid(70, &mut out), force).run_on(device)), expected);
            assert_eq!(out, [1; 350]);
        }
        assert_eq!(output(|| grid(70, &mut [0; 350]).passes(2).run_on(device)), expected.repeat(2));
        assert_eq!(output(|| grid(1, &mut []).run_on(device)), "0\n0 rows\n");
        assert_eq!(output(|| rows(2).run_on(device)), "0: 0 11: 0 12: 0 1");
        assert_eq!(output(|| rows(0).run_on(device)), "0:1:2:");
        Ok(())
    });
}

#[test]
fn what_a_device_could_not_print_as_rust_does_is_refused() {
    #[kernel]
    fn between(out: &mut [usize]) {
        #[parallel]
        for y in 0..2 {
            let row = shown(y);
            #[parallel]
            for x in 0..2 {
                out[2 * row + x] = x;
            }
        }
    }
    let advice = ["printing.rs:", "remove that loop's attribute"];
    assert_error(between(&mut [0; 4]).run(), ErrorKind::Refused, &advice);
    let long = gpu!(|i| println!("{:?}", [i; 2000])).over(1).run();
    assert_error(long, ErrorKind::Refused, &["printing.rs:", "2000 numbers", "1024"]);
}

#[test]
fn each_item_of_a_group_prints_for_itself() {
    #[kernel]
    fn sums(x: &[u32]) {
        let total = work_group::sum(x[global_id(1) * 4 + global_id(0)]);
        for round in 0..shown(2usize) {
            barrier();
            print!("{round} ");
        }
        println!("{} {} {total}", global_id(0), global_id(1));
    }
    let ids = (0..2).flat_map(|y| (0..4).map(move |x| (x, y)));
    let expected = lines(ids, |(x, y)| format!("2\n0 1 {x} {y} {}", if x < 2 { 10 } else { 18 }));
    everywhere(|device| {
        let x = Vec::from_iter(0..8);
        assert_eq!(output(|| sums(&x).over([4, 2]).group([2, 2]).run_on(device)), expected);
        Ok(())
    });
}

#[device]
impl std::ops::Neg for State {
    type Output = Self;

    fn neg(self) -> Self {
        print!("-");
        self
    }
}

#[test]
fn closures_operators_and_large_helpers_print_as_often_as_in_rust() {
    /// Its copies would be too many to inline.
    #[device]
    fn large() -> usize {
        print!("{:?}", [PARTICLES[1]; 40]);
        1
    }

    #[kernel]
    fn calls(x: &[u32]) {
        let state = -State::Free;
        let at = x.iter().map(|it| shown(*it)).skip(1).position(|it| it > 2);
        barrier();
        println!("{state:?} {at:?} {} {}", large() + large() + large(), local_id(0));
    }
    let large = format!("{:?}", [PARTICLES[1]; 40]).repeat(3);
    let expected = lines(0..2, |id| format!("-1\n2\n3\n{large}Free Some(1) 3 {id}"));
    everywhere(|device| {
        assert_eq!(output(|| calls(&[1, 2, 3, 4]).over(2).group(2).run_on(device)), expected);
        Ok(())
    });
}

#[test]
fn a_line_comes_once_from_a_launch_that_is_reduced_checked_or_split() {
    #[kernel]
    fn total(x: &[u32], #[reduce(add)] sum: &mut u32) {
        #[parallel]
        for value in x {
            *sum += shown(*value);
        }
    }

    #[kernel]
    fn scatter(at: &[u32], out: &mut [u32]) {
        #[parallel]
        for &place in at {
            out[shown(place) as usize] *= 1;
            out[place as usize] |= 0;
        }
    }
    let x = Vec::from_iter((0..3000 / thinning() as u32).map(|it| it / 2));
    let expected = lines(&x, u32::to_string);
    everywhere_and_racecheck(|device| {
        let mut sum = 0;
        assert_eq!(output(|| total(&x, &mut sum).run_on(device)), expected);
        assert_eq!(sum, x.iter().sum::<u32>());
        assert_eq!(output(|| total(&x, &mut 0).batch(256).run_on(device)), expected);
        // The host checks again if items meet. A simulator would take that for a race.
        let at = if has_driver(device) { Vec::from_iter(0..99) } else { x.clone() };
        let out = output(|| scatter(&at, &mut at.clone()).run_on(device));
        assert_eq!(out, lines(&at, u32::to_string));
        Ok(())
    });
    assert_eq!(output(|| total(&x, &mut 0).batch(256).across(&devices()).run()), expected);
}

#[kernel]
fn divide(x: &mut [u32]) {
    println!("{} items", x.len());
    #[parallel]
    for v in x {
        println!("dividing by {v}");
        *v = 1 / *v;
        println!("got {v}");
    }
}

#[test]
fn lines_come_up_to_a_fault_and_no_further() {
    #[kernel]
    fn early(x: &[u32]) {
        println!("before");
        let first = x[0];
        println!("after");
        #[parallel]
        for i in 0..first {
            println!("{i}");
        }
    }
    everywhere(|device| {
        let (outcome, [out, _]) = printed(|| divide(&mut [2]).passes(4).run_on(device));
        assert_error(outcome, ErrorKind::Fault, &["divide by zero"]);
        assert_eq!(out, "1 items\ndividing by 2\ngot 0\n1 items\ndividing by 0\n");
        let (outcome, [out, _]) = printed(|| early(&[]).run_on(device));
        assert_error(outcome, ErrorKind::Fault, &["the len is 0"]);
        assert_eq!(out, "before\n");
        Ok(())
    });
}

#[test]
fn a_plan_prints_in_each_execution() {
    everywhere(|device| {
        let mut graph = Graph::new();
        let (mut a, mut b) = (graph.intermediate::<usize>("a", 3), graph.output::<usize>("b", 3));
        graph.task("count", gpu!(|i| a[i] += i + 1).over(3))?;
        graph.task("copy", gpu!(|i| b[i] = shown(a[i])).over(3))?;
        graph.task("tell", gpu!(|i| println!("b is {}", b[i + 2])).over(1))?;
        let mut plan = graph.snapshot().plan();
        let expected = |n: usize| format!("{n}\n{}\n{1}\nb is {1}\n", 2 * n, 3 * n);
        force_fusion(plan.on(device), FusionOptions::default());
        assert_eq!(output(|| plan.warm_up()), "");
        let only = std::slice::from_ref(device);
        assert_eq!(output(|| plan.choose_among(Policy::FastestEndToEnd, only)), "");
        for n in 1..6 {
            assert_eq!(output(|| plan.execute()), expected(n));
        }
        assert_eq!(output(|| plan.execute_times(3)), (6..9).map(expected).collect::<String>());
        assert_eq!(
            (plan.device(), plan.to_string().contains("one prints")),
            (Some(device), device.kind() != DeviceKind::Sequential)
        );
        Ok(())
    });
}

#[test]
fn past_the_limit_lines_are_counted() {
    // A line takes four words, and one for each of its numbers.
    const KEPT: usize = (1 << 17) / (4 + 60);
    everywhere(|device| {
        let launch = gpu!(|i| println!("{:?}", [i; 60])).over(KEPT + 500);
        let (outcome, [out, error]) = printed(|| launch.run_on(device));
        let ids = out.lines().map(|it| it[1..it.find(',').unwrap()].parse::<usize>().unwrap());
        assert!(ids.clone().is_sorted_by(|a, b| a < b) && ids.count() == KEPT);
        assert!(error.ends_with("printed 500 more lines, which were not kept\n"), "{error}");
        assert_eq!(output(|| gpu!(|i| println!("{i}")).over(1).run_on(device)), "0\n");
        outcome.map(drop)
    });
}

faults_as_rust!(messages_take_values, 0..10, |n: usize| -> usize {
    let (p, half) = (PARTICLES[n % 2], n as f32 / 2.0);
    assert!(n != 1, "particle {n} left the box: {half:6.2}");
    assert_eq!(n / 3, n.min(1) / 2 + n / 3 + usize::from(n == 2), "at {:?} of {}", p.at, "many");
    assert_ne!((n, half), (3, 1.5));
    assert_ne!(p.state, if n == 4 { State::Free } else { PARTICLES[1 - n % 2].state }, "{{}}");
    match n {
        5 => panic!("{p} and {0:#?}", p),
        6 => unreachable!("{n}"),
        7 => todo!("{} {}", n, 1 / (n - 7)),
        8 => unimplemented!("{:?}", [n as u8; 40]),
        _ => debug_assert!(n == 0, "{n}"),
    }
    // The values are computed only if it fails.
    assert!(n < 99, "{}", 1 / n);
    n
});

#[test]
fn a_message_has_its_values_in_every_schedule() {
    #[device]
    fn check(row: usize, column: usize, value: f32) {
        assert!(value < 9.0, "{value} at {row}, {column} of {:?}", (row, true));
    }

    #[kernel]
    fn row_sums(x: &[f32], sums: &mut [f32]) {
        #[parallel]
        for row in 0..sums.len() {
            let mut sum = sums[row];
            for column in 0..8 {
                check(row, column, x[row * 8 + column]);
                sum += x[row * 8 + column];
            }
            assert!(sum < 50.0, "row {row} has {sum} after {}", sums[row]);
            sums[row] = sum;
        }
    }
    each_schedule("", |device, choose| {
        let (mut x, mut sums) = ([1.0; 320], [0.0; 40]);
        let report = choose(row_sums(&x, &mut sums)).run_on(device);
        assert_eq!(sums, [8.0; 40]);
        sums[21] = 42.5;
        let parts = ["work-item 21", ": row 21 has 50.5 after 42.5"];
        assert_error(choose(row_sums(&x, &mut sums)).run_on(device), ErrorKind::Fault, &parts);
        x[8 * 33 + 5] = 9.5;
        let message = plainly(|| check(33, 5, 9.5)).unwrap_err();
        let outcome = choose(row_sums(&x, &mut [0.0; 40])).run_on(device);
        assert_error(outcome, ErrorKind::Fault, &["work-item 33", "in the call at", &message]);
        report
    });
}

#[test]
fn a_message_has_its_values_ahead_of_the_nest() {
    #[kernel]
    fn scale(by: &[u32], x: &mut [u32]) {
        assert!(by[0] > 0, "{} of {}, {}", by[0], by.len(), x.len());
        #[parallel]
        for v in x {
            *v *= by[0];
        }
    }
    everywhere(|device| {
        let (by, mut x) = (Buffer::from_slice(device, &[0])?, Buffer::zeroed(device, 3)?);
        scale(&by, &mut x).enqueue()?;
        assert_error(x.to_vec(), ErrorKind::Fault, &[": 0 of 1, 3"]);
        Ok(())
    });
}

#[test]
fn a_message_has_its_values_in_a_fused_plan() {
    // Whether the message is long, and whether an earlier task may fault too.
    for (is_long, has_rival) in [(false, false), (true, false), (false, true), (true, true)] {
        everywhere(|device| {
            let mut graph = Graph::new();
            let x = graph.input("x", vec![1u32, 2, 30, 4]);
            let (mut a, mut b) = (graph.temporary::<u32>("a", 4), graph.output::<u32>("b", 4));
            let first = match has_rival {
                true => gpu!(|i| a[i] = 900 / x[i]),
                false => gpu!(|i| a[i] = x[i]),
            };
            graph.task("first", first.over(4))?;
            let check = match is_long {
                true => gpu!(|i| b[i] = if a[i] == 30 { panic!("{i} {:?}", [a[i]; 2]) } else { 0 }),
                false => gpu!(|i| b[i] = if a[i] == 30 { panic!("{i} [{}, 30]", a[i]) } else { 0 }),
            };
            graph.task("check", check.over(4))?;
            let mut plan = graph.snapshot().plan();
            force_fusion(plan.on(device), FusionOptions::default());
            assert_error(plan.execute(), ErrorKind::Fault, &["task `check`", ": 2 [30, 30]"]);
            plan.host_mut(&x)?[2] = 3;
            let launches = plan.execute()?.launches();
            assert!(!has_driver(device) || has_rival || launches == 1, "{plan}");
            Ok(())
        });
    }
}
