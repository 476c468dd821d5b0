//! The differential fuzzer: generates kernels, builds them beside the same bodies as plain Rust,
//! and compares the two on every device, in debug and in release.
//!
//! `FUZZ_SEEDS=7,1000..6000` chooses the kernels, one for each seed. `FUZZ_OPT_LEVEL` lowers the
//! release build's optimisation, which shortens a long run. `FUZZ_KEEP=folder` copies the
//! programs there, with the feature `cuda`, and does not run them: that is for a machine that has a GPU and no cargo.
//!
//! The loop nests have their own seeds. In every second million, bounds and indices come from data. On a GPU
//! each runs every schedule that applies, or with `FUZZ_SCHEDULES_EVERY=3` a third of them.
//! `FUZZ_MOST_WORK` limits their items times their iterations.
//!
//! So have the kernels among awkward items, in `surroundings`. `--nocapture` shows each one's outcome.

mod expressions;
mod generator;
mod irregular;
mod iterators;
mod marked;
mod nests;
mod package;
#[path = "../common/random.rs"]
mod random;
mod references;
mod statements;
mod surroundings;

use package::{Package, Profile, module};
use std::collections::BTreeSet;
use std::path::Path;
use std::{env, fs};

/// What is generated, and what compares it.
struct Family {
    name: &'static str,
    case: fn(u64) -> String,
    compare: &'static str,
    /// The seeds of a quick run.
    quick: &'static str,
}

const KERNELS: Family = Family {
    name: "kernels",
    case: generator::case,
    compare: "fuzz/compare.rs",
    // The single seeds each find a fault that a driver has, or that the compiler had.
    quick: "0..14,3179,3243,3293,3924,5883,1000150,2000000..2000004,3000000..3000006,4000000..4000010,4001216,4001716,5000000..5000006,5000441,5000629,5000701",
};
const NESTS: Family = Family {
    name: "nests",
    case: nests::case,
    compare: "fuzz/compare_nests/mod.rs",
    quick: "0..8,310,1000000..1000006",
};

const KERNELS_PER_PROGRAM: usize = 125;

fn seeds(quick: &str) -> Vec<u64> {
    let number = |text: &str| text.parse::<u64>().expect("FUZZ_SEEDS is like 7,100..200");
    let range = |text: &str| match text.split_once("..") {
        Some((first, end)) => number(first)..number(end),
        None => number(text)..number(text) + 1,
    };
    let text = env::var("FUZZ_SEEDS").unwrap_or_else(|_| quick.to_owned());
    let seeds: BTreeSet<u64> = text.split(',').flat_map(range).collect();
    assert!(!seeds.is_empty(), "FUZZ_SEEDS has no seed");
    seeds.into_iter().collect()
}

fn source(family: &Family, seeds: &[u64]) -> String {
    let modules = [
        ("random", "common/random.rs"),
        ("devices", "common/devices.rs"),
        ("plainly", "common/plainly.rs"),
        ("compare", family.compare),
    ];
    let mut source =
        "#![allow(warnings, arithmetic_overflow, unconditional_panic, overflowing_literals)]\n"
            .to_owned();
    source.extend(modules.map(|(name, path)| module(name, path)));
    source.extend(seeds.iter().copied().map(family.case));
    let cases: String = seeds.iter().map(|seed| format!("case{seed}::CASE, ")).collect();
    source + &format!("fn main() {{ compare::run(&[{cases}]) }}\n")
}

fn fuzz(family: &Family, profile: Profile) {
    let name = match profile {
        Profile::Debug => format!("{}-debug", family.name),
        Profile::Release => format!("{}-release", family.name),
    };
    let package = Package::new(&name, profile);
    let folder = package.folder.display();
    for seeds in seeds(family.quick).chunks(KERNELS_PER_PROGRAM) {
        package.write("main", &source(family, seeds));
        assert!(package.build().status().unwrap().success(), "{folder} does not build");
        if let Some(kept) = env::var_os("FUZZ_KEEP") {
            let copy = Path::new(&kept).join(format!("{name}-{}", seeds[0]));
            fs::copy(&package.program, copy).unwrap();
        } else {
            assert!(package.run().status().unwrap().success(), "the kernels are in {folder}");
        }
    }
}

#[test]
fn random_kernels_agree_with_rustc_in_debug() {
    fuzz(&KERNELS, Profile::Debug);
}

#[test]
fn random_kernels_agree_with_rustc_in_release() {
    fuzz(&KERNELS, Profile::Release);
}

#[test]
fn random_nests_agree_with_rustc_in_debug() {
    fuzz(&NESTS, Profile::Debug);
}

#[test]
fn random_nests_agree_with_rustc_in_release() {
    fuzz(&NESTS, Profile::Release);
}
