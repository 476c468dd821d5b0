//! Part of each generated program: runs its kernels, and compares them with their plain functions.

use crate::devices::{devices, keep_denormals};
use crate::plainly::plainly;
use crate::random::Random;
use gpu_runtime::prelude::*;
use gpu_runtime::testing::{Force, with_variant};
use std::any::Any;
use std::collections::{BTreeMap, BTreeSet};

type Plain = fn(
    usize,
    usize,
    usize,
    usize,
    i32,
    &[u64],
    &[i32],
    &mut [u64],
    &mut [u8],
    &mut i64,
    &mut [u16],
    &mut dyn Any,
);

pub struct Case {
    pub seed: u64,
    pub is_flat: bool,
    /// Whether its sizes are powers of two.
    pub is_round: bool,
    pub records: Records,
    pub plain: Plain,
    pub launch: for<'a> fn(&'a Inputs, &'a mut Outputs) -> Launch<'a>,
}

/// Makes and reads an array of a kernel's own struct.
pub struct Records {
    pub most_bytes: usize,
    pub new: fn(usize) -> Box<dyn Any>,
    pub hashes: fn(&dyn Any) -> Vec<u64>,
}

impl Records {
    pub const NONE: Self = Self { most_bytes: 0, new: |_| Box::new(()), hashes: |_| Vec::new() };
}

pub struct Inputs {
    pub size: [usize; 2],
    pub k: i32,
    pub words: Vec<u64>,
    pub table: Vec<i32>,
}

pub struct Outputs {
    pub out: Vec<u64>,
    pub marks: Vec<u8>,
    pub top: i64,
    pub bins: Vec<u16>,
    pub records: Box<dyn Any>,
}

impl Outputs {
    fn new(case: &Case, items: usize) -> Self {
        Self {
            out: vec![77; items],
            marks: vec![88; 2 * items],
            top: -5,
            bins: vec![99; 7],
            records: (case.records.new)(items),
        }
    }

    fn contents(&self, case: &Case) -> (&[u64], &[u8], i64, &[u16], Vec<u64>) {
        (&self.out, &self.marks, self.top, &self.bins, (case.records.hashes)(&*self.records))
    }
}

/// The group of a kernel that shares words, for each width that is used.
pub fn group(width: usize) -> [usize; 2] {
    match width {
        531 => [59, 1],
        261 => [29, 3],
        9 => [3, 2],
        512 => [128, 1],
        32 => [8, 1],
        64 => [16, 2],
        16 => [8, 2],
        _ => [1, 1],
    }
}

/// Runs one item as plain Rust, and gives the message that it panics with.
fn plain_item(case: &Case, given: &Inputs, it: &mut Outputs, item: usize) -> Option<String> {
    let [width, height] = given.size;
    let run = || {
        (case.plain)(
            item % width,
            item / width,
            width,
            height,
            given.k,
            &given.words,
            &given.table,
            &mut it.out,
            &mut it.marks,
            &mut it.top,
            &mut it.bins,
            &mut *it.records,
        )
    };
    plainly(run).err()
}

/// The result of some work, and whether it met a denormal number that a device would take for zero. The
/// processor's flags tell that.
#[cfg(target_arch = "x86_64")]
fn with_flushing<T>(work: impl FnOnce() -> T) -> (T, bool) {
    const DENORMAL_OR_UNDERFLOW: u32 = 0x12;
    let (is_kept, mut state) = (keep_denormals(), 0u32);
    // SAFETY: this clears only flags of past exceptions.
    unsafe {
        std::arch::asm!("stmxcsr [{0}]", "and dword ptr [{0}], ~0x3f", "ldmxcsr [{0}]", in(reg) &raw mut state)
    };
    let result = std::hint::black_box(work());
    // SAFETY: it writes only `state`.
    unsafe { std::arch::asm!("stmxcsr [{}]", in(reg) &raw mut state) };
    (result, !is_kept && state & DENORMAL_OR_UNDERFLOW != 0)
}

#[cfg(not(target_arch = "x86_64"))]
fn with_flushing<T>(work: impl FnOnce() -> T) -> (T, bool) {
    (work(), false)
}

/// With `retries`, an item that panics, or that a device would flush, gets other words, so that most launches have results.
fn inputs(case: &Case, random: &mut Random, size: [usize; 2], retries: usize) -> Inputs {
    let items = size[0] * size[1];
    let table = (0..1 + random.below(40)).map(|_| random.edgy() as i32).collect();
    let mut given =
        Inputs { size, k: random.below(9) as i32 - 3, words: vec![0; 3 * items], table };
    let mut scratch = Outputs::new(case, items);
    let mut is_hopeless = false;
    for item in 0..items {
        let mut attempt = || {
            given.words[3 * item..3 * item + 3].fill_with(|| random.edgy());
            with_flushing(|| plain_item(case, &given, &mut scratch, item)) == (None, false)
        };
        is_hopeless |= !(0..=if is_hopeless { 0 } else { retries }).any(|_| attempt());
    }
    given
}

/// Counts of what the launches did.
type Tally = BTreeMap<String, usize>;

fn compare(case: &Case, given: &Inputs, tally: &mut Tally) -> Result<(), String> {
    let items = given.size[0] * given.size[1];
    let mut expected = Outputs::new(case, items);
    let (of_items, is_flushed) = with_flushing(|| {
        Vec::from_iter((0..items).map(|item| plain_item(case, given, &mut expected, item)))
    });
    let panics: BTreeSet<&String> = of_items.iter().flatten().collect();
    let panic_of = |error: &gpu_runtime::Error| {
        let [x, y, _] = error.work_item()?;
        of_items.get(y * given.size[0] + x)?.as_ref()
    };
    for device in devices() {
        if is_flushed && device.inexactness().next().is_some() {
            *tally.entry(format!("{}: left out for a denormal", device.name())).or_default() += 1;
            continue;
        }
        let whole = Force::UNMAPPED.map(|variant| (variant, false));
        for (variant, is_batched) in whole.into_iter().chain([(Force::Checked, true)]) {
            let mut found = Outputs::new(case, items);
            let launch = with_variant((case.launch)(given, &mut found).on(&device), variant);
            let outcome = if is_batched {
                launch
                    .batch(
                        (35 + case.records.most_bytes) * items / 2
                            + 350
                            + 10 * case.records.most_bytes,
                    )
                    .run()
            } else {
                launch.run()
            };
            let problem = match &outcome {
                Ok(_) if !panics.is_empty() => {
                    Some(format!("no error, where Rust panics with {panics:?}"))
                }
                Ok(_) if found.contents(case) != expected.contents(case) => Some(format!(
                    "other results; the item, its words, its `out` and Rust's are {:x?}",
                    (0..items).find(|it| found.out[*it] != expected.out[*it]).map(|it| {
                        (it, &given.words[3 * it..][..3], found.out[it], expected.out[it])
                    })
                )),
                Err(error)
                    if !panic_of(error)
                        .is_some_and(|message| error.to_string().ends_with(message)) =>
                {
                    Some(format!(
                        "`{error}`, where Rust has {:?} for that item and {panics:?} in all",
                        panic_of(error)
                    ))
                }
                _ => None,
            };
            if let Some(problem) = problem {
                return Err(format!(
                    "seed {}, {device}, {variant:?}, batched: {is_batched}, size {:?}: {problem}",
                    case.seed, given.size
                ));
            }
            let what =
                outcome.map_or("faults".to_owned(), |report| report.variant().unwrap().to_string());
            *tally.entry(format!("{}: {what}", device.name())).or_default() += 1;
        }
    }
    Ok(())
}

/// Given a seed as its argument, the program starts there and prints each, in case a driver crashes.
pub fn run(cases: &[Case]) {
    println!("devices: {:?}", devices());
    let (mut tally, mut differences) = (Tally::new(), 0);
    let first = std::env::args().nth(1).map(|it| it.parse().unwrap());
    let cases = &cases[cases.partition_point(|case| Some(case.seed) < first)..];
    for case in cases {
        first.inspect(|_| println!("seed {}", case.seed));
        let random = &mut Random(!case.seed);
        // Wide enough for every interleaved variant, with something left over.
        let [large, small] = match (case.is_flat, case.is_round) {
            (true, false) => [[531, 1], [37, 1]],
            (false, false) => [[261, 9], [9, 4]],
            (true, true) => [[512, 1], [32, 1]],
            (false, true) => [[64, 8], [16, 4]],
        };
        let mut runs = [(large, 100), (small, 100), ([1, 1], 0), ([5, 1], 0)].into_iter();
        if let Err(difference) = runs.try_for_each(|(size, retries)| {
            compare(case, &inputs(case, random, size, retries), &mut tally)
        }) {
            println!("DIFFERENCE: {difference}");
            differences += 1;
        }
    }
    tally.iter().for_each(|(what, count)| println!("{count:7} {what}"));
    println!("{} kernels, {differences} with differences", cases.len());
    let lacks_fast =
        !cfg!(debug_assertions) && !tally.keys().any(|it| it.starts_with("threads: fast"));
    if lacks_fast {
        println!("NOT REACHED: threads: fast");
    }
    std::process::exit(i32::from(differences > 0 || lacks_fast));
}
