//! Part of each generated program of nests: forces their schedules, and compares the results with
//! those of their plain functions.

use crate::devices::devices;
use crate::random::Random;
use gpu_runtime::prelude::*;
use gpu_runtime::testing::{Force, edit_sources, with_variant};
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

pub type Case = (u64, fn(&mut Tally) -> Result<(), String>);

/// How many launches each kind of variant has had.
pub type Tally = BTreeMap<String, usize>;

pub struct Shape {
    pub seed: u64,
    pub size: [usize; 3],
    /// The lengths of the inputs, and of the array with a row for each item.
    pub needed: usize,
    pub rows: usize,
    /// Whether sums must be exact, since their order is free.
    pub is_unordered: bool,
    pub has_gather: bool,
}

#[derive(Clone)]
pub struct Inputs<T> {
    pub a: Vec<T>,
    pub b: Vec<T>,
    pub table: Vec<u32>,
}

type Launcher<T, R> = for<'a> fn(&'a Inputs<T>, &'a mut [R], &'a mut [R]) -> Launch<'a>;
type Plain<T, R> = fn([usize; 3], &Inputs<T>, &mut [R], &mut [R]);

fn setting(name: &str, default: usize) -> usize {
    std::env::var(name).map_or(default, |it| it.parse().unwrap())
}

pub fn check<T: Number, R: Number>(
    shape: Shape,
    launch: Launcher<T, R>,
    plain: Plain<T, R>,
    tally: &mut Tally,
) -> Result<(), String> {
    let random = &mut Random(!shape.seed);
    let mut numbers = || -> Vec<T> {
        let mut number = || match shape.is_unordered {
            true => (random.below(3) as i32 - 1).cast(),
            false => (random.below(20_000) as f64 / 97.0 - 80.0).cast(),
        };
        (0..shape.needed).map(|_| number()).collect()
    };
    let (a, b) = (numbers(), numbers());
    let mut given = Inputs {
        a,
        b,
        table: (0..shape.needed).map(|_| random.below(shape.needed) as u32).collect(),
    };
    let every = setting("FUZZ_SCHEDULES_EVERY", 1);
    compare(&shape, &given, launch, plain, every, tally)?;
    if shape.has_gather {
        given.table[random.below(shape.needed)] = u32::MAX;
    } else if random.one_in(4) {
        given.a.pop();
    } else {
        return Ok(());
    }
    compare(&shape, &given, launch, plain, every, tally)
}

fn compare<T: Number, R: Number>(
    shape: &Shape,
    given: &Inputs<T>,
    launch: Launcher<T, R>,
    plain: Plain<T, R>,
    every: usize,
    tally: &mut Tally,
) -> Result<(), String> {
    let [nx, ny, nz] = shape.size;
    let start = || {
        [nx * ny * nz, shape.rows].map(|len| (0..len).map(|it| (it % 5).cast()).collect::<Vec<R>>())
    };
    let bits = |arrays: &[Vec<R>; 2]| -> Vec<_> {
        arrays.iter().flatten().map(|it| (it.cast::<f64>().to_bits(), it.cast::<i64>())).collect()
    };
    let (mut expected, mut panics) = (start(), Vec::new());
    for item in 0..nx * ny * nz {
        let ([out, wide], ids) = (&mut expected, [item % nx, item / nx % ny, item / nx / ny]);
        let outcome = catch_unwind(AssertUnwindSafe(|| plain(ids, given, out, wide)));
        panics.extend(outcome.err().map(|it| *it.downcast::<String>().unwrap()));
    }
    let expected = bits(&expected);
    for device in devices() {
        // Says whether a mapping ran.
        let mut run = |what: String, choose: &dyn Fn(Launch) -> Launch| {
            let mut found = start();
            let [out, wide] = &mut found;
            let outcome = choose(launch(given, out, wide).on(&device)).run();
            let variant = outcome
                .as_ref()
                .map_or("a fault".to_owned(), |it| it.variant().unwrap().to_string());
            let problem = match &outcome {
                Ok(_) if !panics.is_empty() => {
                    Some(format!("no error, where Rust panics with `{}`", panics[0]))
                }
                Ok(_) => bits(&found)
                    .iter()
                    .zip(&expected)
                    .position(|(a, b)| a != b)
                    .map(|at| format!("element {at} differs")),
                Err(error) => (!panics.iter().any(|it| error.to_string().ends_with(it)))
                    .then(|| format!("`{error}`")),
            };
            let kind: String = variant.chars().filter(|it| !it.is_ascii_digit()).collect();
            *tally.entry(format!("{}: {kind}", device.name())).or_default() += 1;
            problem.map_or(Ok(variant), |it| {
                Err(format!("seed {}, {device}, {what} ({kind}): {it}", shape.seed))
            })
        };
        let is_gpu = device.kind() == DeviceKind::Gpu;
        run("as it comes".to_owned(), &|it| it)?;
        for &variant in &Force::UNMAPPED[1..if is_gpu { 3 } else { Force::UNMAPPED.len() }] {
            run(format!("{variant:?}"), &|it| with_variant(it, variant))?;
        }
        // A fault does not tell its variant, and few schedules allow one.
        let count = if !is_gpu {
            0
        } else if panics.is_empty() {
            usize::MAX
        } else {
            8
        };
        for is_fixed in [true, false] {
            let every = if is_fixed { every } else { 2 * every };
            for position in (shape.seed as usize % every..count).step_by(every) {
                let variant = run(format!("schedule {position}, fixed: {is_fixed}"), &|it| {
                    with_variant(it, Force::Mapped { position, fixes_numbers: is_fixed })
                })?;
                if panics.is_empty() && !variant.contains("blocks") && !variant.contains("folded") {
                    break;
                }
            }
        }
    }
    Ok(())
}

/// Given a seed as its argument, the program starts there and prints each, in case a driver crashes.
/// It then runs `FUZZ_COUNT` nests, and leaves the C of each build in the file `FUZZ_LAST_SOURCE`.
pub fn run(cases: &[Case]) {
    if let Some(path) = std::env::var_os("FUZZ_LAST_SOURCE") {
        edit_sources(Some(Box::new(move |source| {
            std::fs::write(&path, source).unwrap();
            source.to_owned()
        })));
    }
    println!("devices: {:?}", devices());
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |it| {
        if !it.location().is_some_and(|it| it.file() == "src/main.rs") {
            report(it)
        }
    }));
    let (mut tally, mut differences) = (Tally::new(), 0);
    let first = std::env::args().nth(1).map(|it| it.parse().unwrap());
    let cases = &cases[cases.partition_point(|case| Some(case.0) < first)..];
    let cases = &cases[..cases.len().min(setting("FUZZ_COUNT", usize::MAX))];
    for (seed, check) in cases {
        first.inspect(|_| println!("seed {seed}"));
        if let Err(difference) = check(&mut tally) {
            println!("DIFFERENCE: {difference}");
            differences += 1;
        }
    }
    tally.iter().for_each(|(what, count)| println!("{count:7} {what}"));
    println!("{} nests, {differences} with differences", cases.len());
    let has_gpu = devices().iter().any(|it| it.kind() == DeviceKind::Gpu);
    let has_run_teamwork =
        ["staged", "folded"].iter().all(|word| tally.keys().any(|it| it.contains(word)));
    let has_run_fast = tally.keys().any(|it| it.starts_with("threads: fast"));
    let has_reached_all =
        (has_run_teamwork || !has_gpu) && (has_run_fast || cfg!(debug_assertions));
    std::process::exit(i32::from(differences > 0 || !has_reached_all));
}
