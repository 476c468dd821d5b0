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
#[path = "../common/random.rs"]
mod random;
mod references;
mod statements;
mod surroundings;

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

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
    seeds.into_iter().collect()
}

#[derive(Clone, Copy)]
enum Profile {
    Debug,
    Release,
}

/// What a kernel becomes depends only on how its own crate is built. So both profiles are cargo's
/// `dev`, with other settings for that crate, and share one build of the libraries.
fn manifest(package: &str, profile: Profile) -> String {
    let runtime = Path::new(env!("CARGO_MANIFEST_DIR")).join("gpu-runtime");
    let cuda = if env::var_os("FUZZ_KEEP").is_some() { ", 'cuda'" } else { "" };
    let level = env::var("FUZZ_OPT_LEVEL").unwrap_or_else(|_| "3".to_owned());
    let own_settings = match profile {
        Profile::Debug => String::new(),
        Profile::Release => {
            format!("opt-level = {level}\ndebug-assertions = false\noverflow-checks = false\n")
        }
    };
    format!(
        "[package]\nname = '{package}'\nedition = '2021'\n[workspace]\n\
         [dependencies]\ngpu-runtime = {{ path = {runtime:?}, features = ['testing', 'vulkan'{cuda}] }}\n\
         [profile.dev]\ndebug = false\nincremental = false\nstrip = true\n\
         [profile.dev.package.'*']\nopt-level = 1\n[profile.dev.build-override]\nopt-level = 1\n\
         [profile.dev.package.{package}]\n{own_settings}"
    )
}

fn write_crate(family: &Family, folder: &Path, manifest: &str, seeds: &[u64]) {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let modules = [
        ("random", "common/random.rs"),
        ("devices", "common/devices.rs"),
        ("plainly", "common/plainly.rs"),
        ("compare", family.compare),
    ];
    let mut source =
        "#![allow(warnings, arithmetic_overflow, unconditional_panic, overflowing_literals)]\n"
            .to_owned();
    source.extend(modules.map(|(name, path)| {
        format!("#[path = {:?}] mod {name};\n", root.join("tests").join(path))
    }));
    source.extend(seeds.iter().copied().map(family.case));
    let cases: String = seeds.iter().map(|seed| format!("case{seed}::CASE, ")).collect();
    source += &format!("fn main() {{ compare::run(&[{cases}]) }}\n");
    fs::create_dir_all(folder.join("src")).unwrap();
    fs::copy(root.join("Cargo.lock"), folder.join("Cargo.lock")).unwrap();
    fs::write(folder.join("Cargo.toml"), manifest).unwrap();
    fs::write(folder.join("src/main.rs"), source).unwrap();
}

fn fuzz(family: &Family, profile: Profile) {
    let package = match profile {
        Profile::Debug => format!("{}-debug", family.name),
        Profile::Release => format!("{}-release", family.name),
    };
    let shared = Path::new(env!("CARGO_TARGET_TMPDIR")).join("fuzz");
    let (folder, target) = (shared.join(&package), shared.join("target"));
    for seeds in seeds(family.quick).chunks(KERNELS_PER_PROGRAM) {
        write_crate(family, &folder, &manifest(&package, profile), seeds);
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["build", "--quiet", "--offline", "--target-dir"]).arg(&target);
        assert!(
            cargo.current_dir(&folder).status().unwrap().success(),
            "{} does not build",
            folder.display()
        );
        let program = target.join(format!("debug/{package}{}", env::consts::EXE_SUFFIX));
        match env::var_os("FUZZ_KEEP") {
            Some(kept) => {
                fs::copy(program, Path::new(&kept).join(format!("{package}-{}", seeds[0])))
                    .unwrap();
            }
            None => {
                let status =
                    Command::new(program).env("GPU_RUNTIME_CACHE", "off").status().unwrap();
                assert!(status.success(), "the kernels are in {}", folder.display());
            }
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
