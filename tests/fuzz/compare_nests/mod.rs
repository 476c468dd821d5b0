//! Part of each generated program of nests: forces their schedules, and compares the results with
//! those of their plain functions.

mod affine;
pub mod irregular;

pub use affine::{Shape, check};

use crate::devices::devices;
use crate::plainly::plainly;
use gpu_runtime::prelude::*;
use gpu_runtime::testing::{Force, edit_sources, take_forced_mapping, with_variant};
use std::collections::BTreeMap;

/// The kinds of teamwork that a GPU must come to, and those that it must also have a fault in.
const TEAMWORK: [&str; 6] = ["Alone", "Staged", "Folded", "Ragged", "Rows", "Records"];
const WITH_FAULTS: [&str; 4] = ["Alone", "Ragged", "Rows", "Records"];

pub type Case = (u64, fn(&mut Tally) -> Result<(), String>);

/// How many launches each device has had, by the kind of their variant and by whether they faulted.
pub type Tally = BTreeMap<(String, String, bool), usize>;

/// The text of each element of each array that a kernel writes.
type Shown = Vec<Vec<String>>;
/// Runs a launch in the variant that is being tested.
type Run<'a> = &'a dyn Fn(Launch) -> gpu_runtime::Result<()>;

/// What plain Rust gives.
struct Expected {
    seed: u64,
    arrays: Shown,
    /// The message of each work-item that panics.
    panics: BTreeMap<usize, String>,
    /// The items of a row, if an error's ids tell which item it is of.
    width: Option<usize>,
}

fn setting(name: &str, default: usize) -> usize {
    std::env::var(name).map_or(default, |it| it.parse().unwrap())
}

fn panics_of(items: usize, run: &mut dyn FnMut(usize)) -> BTreeMap<usize, String> {
    (0..items).filter_map(|item| Some((item, plainly(|| run(item)).err()?))).collect()
}

impl Expected {
    fn difference(&self, outcome: &gpu_runtime::Result<Shown>) -> Option<String> {
        match (outcome, self.panics.first_key_value()) {
            (Ok(_), Some(first)) => Some(format!("no error, where Rust has {first:?}")),
            (Ok(found), None) => {
                found.iter().zip(&self.arrays).enumerate().find_map(|(array, (a, b))| {
                    let at = (0..a.len()).find(|at| a[*at] != b[*at])?;
                    Some(format!("element {at} of output {array} is {}, not {}", a[at], b[at]))
                })
            }
            (Err(error), first) => {
                let item = self.width.map(|width| error.work_item().map(|[x, y, _]| y * width + x));
                let is_it = |(at, message): (&usize, &String)| {
                    item.is_none_or(|it| it == Some(*at)) && error.to_string().ends_with(message)
                };
                let rusts = item.flatten().and_then(|it| self.panics.get_key_value(&it)).or(first);
                (!self.panics.iter().any(is_it))
                    .then(|| format!("`{error}`, where Rust has {rusts:?}"))
            }
        }
    }
}

fn in_each_variant(
    expected: &Expected,
    launch: &dyn Fn(&Device, Run) -> gpu_runtime::Result<Shown>,
    tally: &mut Tally,
) -> Result<(), String> {
    let (seed, every) = (expected.seed, setting("FUZZ_SCHEDULES_EVERY", 1));
    for device in devices() {
        // Says whether a mapping ran.
        let mut compare = |force: Option<Force>| {
            let is_fast = std::cell::Cell::new(false);
            let outcome = launch(&device, &|launch| {
                let launch = force.into_iter().fold(launch.on(&device), with_variant);
                launch.run().map(|it| is_fast.set(it.variant().unwrap().is_fast()))
            });
            let mapping = take_forced_mapping();
            let kind = match mapping {
                Some(it) => format!("{:?}", it.teamwork).split(' ').next().unwrap().to_owned(),
                None => if is_fast.get() { "fast" } else { "unmapped" }.to_owned(),
            };
            *tally.entry((device.name().to_string(), kind, outcome.is_err())).or_default() += 1;
            expected.difference(&outcome).map_or(Ok(mapping.is_some()), |it| {
                Err(format!("seed {seed}, {device}, {force:?}, {mapping:?}: {it}"))
            })
        };
        let is_gpu = device.kind() == DeviceKind::Gpu;
        compare(None)?;
        for &variant in &Force::UNMAPPED[1..if is_gpu { 3 } else { Force::UNMAPPED.len() }] {
            compare(Some(variant))?;
        }
        if is_gpu {
            compare(Some(Force::Untuned))?;
        }
        for (fixes_numbers, every) in [(true, every), (false, 2 * every)] {
            let mut position = seed as usize % every;
            while is_gpu && compare(Some(Force::Mapped { position, fixes_numbers }))? {
                position += every;
            }
        }
    }
    Ok(())
}

/// What the nests should have come to, and have not.
fn unreached(tally: &Tally) -> Vec<String> {
    let mut wanted = Vec::new();
    for device in devices() {
        let name = device.name().to_string();
        if device.kind() == DeviceKind::Gpu {
            wanted.extend(TEAMWORK.map(|it| (name.clone(), it.to_owned(), false)));
            wanted.extend(WITH_FAULTS.map(|it| (name.clone(), it.to_owned(), true)));
        } else if device == Device::threads() && !cfg!(debug_assertions) {
            wanted.push((name, "fast".to_owned(), false));
        }
    }
    wanted.iter().filter(|it| !tally.contains_key(it)).map(describe).collect()
}

fn describe((device, kind, has_faulted): &(String, String, bool)) -> String {
    format!("{device}: {kind}{}", if *has_faulted { ", with a fault" } else { "" })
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
    tally.iter().for_each(|(what, count)| println!("{count:7} {}", describe(what)));
    println!("{} nests, {differences} with differences", cases.len());
    let unreached = unreached(&tally);
    unreached.iter().for_each(|it| println!("NOT REACHED: {it}"));
    std::process::exit(i32::from(differences > 0 || !unreached.is_empty()));
}
