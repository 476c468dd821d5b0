//! Small kernels among awkward items: `Deref`s, methods of the same name, hand-written traits of std
//! and odd capitals. Each must agree with rustc or be refused, and one among tame items must run.
//!
//! A case is built twice, with its marks and without. The second is the oracle. A case that rustc
//! rejects without its marks is no Rust, and is left out.

mod methods;
mod types;

use crate::package::{Package, Profile, module};
use crate::random::Random;
use crate::seeds;
use std::collections::BTreeMap;

const QUICK: &str = "0..100";
const CASES_PER_PROGRAM: usize = 250;

/// Items, and a body among them that gives an `i64` from `x: &[i32]` and `i: usize`.
#[derive(Default)]
struct Case {
    items: String,
    /// The `let`s of what a closure captures. With any, the body is a closure's.
    captures: String,
    body: String,
    /// Whether nothing in it is beyond kernels.
    is_tame: bool,
}

fn mark(is_marked: bool) -> &'static str {
    if is_marked { "#[device]" } else { "" }
}

/// The modules of a case, without its marks and with them, and whether it is tame.
fn modules(seed: u64) -> ([String; 2], bool) {
    let random = &mut Random(seed);
    let kinds: [fn(&mut Random) -> Case; 10] = [
        methods::rival,
        methods::rival,
        methods::rival,
        methods::inherent,
        methods::inherent,
        methods::captured,
        types::dereferenced,
        types::hand_written,
        types::capitalised,
        types::stateful,
    ];
    let Case { items, captures, body, is_tame } = random.pick(&kinds)(random);
    let imports = random.pick(&["prelude::*", "{device, global_id, gpu, kernel}"]);
    let (helper, launch) = match if captures.is_empty() { random.below(3) } else { 0 } {
        0 => (String::new(), format!("gpu!(|i| {{ let x = &x[..]; out[i] = {{ {body} }} }})")),
        1 => (
            format!(
                "#[kernel] fn work(x: &[i32], out: &mut [i64]) {{ let i = global_id(0); out[i] = {{ {body} }} }}"
            ),
            "work(x, out)".to_owned(),
        ),
        _ => (
            format!("#[device] fn work(x: &[i32], i: usize) -> i64 {{ {body} }}"),
            "gpu!(|i| out[i] = work(&x, i))".to_owned(),
        ),
    };
    let head = format!("use gpu_runtime::{imports};\n{items}\n");
    let plain = format!("{head}pub fn plain(x: &[i32], i: usize) -> i64 {{ {captures} {body} }}\n");
    let marked = format!(
        "{head}{helper}\npub fn run(x: &[i32], out: &mut [i64], device: &gpu_runtime::Device) -> \
         gpu_runtime::Result<gpu_runtime::Report> {{\n{captures}\n{launch}.over(x.len()).on(device).run()\n}}\n"
    );
    ([plain.replace("#[device]", ""), marked], is_tame)
}

/// Builds the program for these cases, and gives the first error of each module that has one.
fn build(package: &Package, cases: &BTreeMap<u64, bool>) -> BTreeMap<String, String> {
    let mut main = "#![allow(warnings)]\n".to_owned();
    main += &module("devices", "common/devices.rs");
    main += &module("compare", "fuzz/surroundings/compare.rs");
    main.extend(cases.keys().map(|seed| format!("mod plain{seed}; mod marked{seed};\n")));
    main += "fn main() {\n";
    main.extend(
        cases
            .keys()
            .map(|seed| format!("compare::case({seed}, plain{seed}::plain, marked{seed}::run);\n")),
    );
    package.write("main", &(main + "}\n"));
    let output = package.build().arg("--message-format=short").output().unwrap();
    let log = String::from_utf8_lossy(&output.stderr);
    let errors = log.lines().rev().filter_map(|line| {
        let (module, rest) = line.strip_prefix("src/")?.split_once(".rs:")?;
        Some((module.to_owned(), rest.split_once(": error")?.1.to_owned()))
    });
    let errors: BTreeMap<_, _> = errors.filter(|it| it.0 != "main").collect();
    assert!(output.status.success() == errors.is_empty(), "{log}");
    errors
}

#[test]
fn kernels_among_awkward_items_agree_with_rustc_or_are_refused() {
    let package = Package::new("surroundings", Profile::Debug);
    let (mut counts, mut failures) = (BTreeMap::<String, usize>::new(), Vec::new());
    let mut note = |seed: u64, is_tame: bool, outcome: &str, reason: &str| {
        *counts.entry(outcome.to_owned()).or_default() += 1;
        let is_clear = outcome == "no Rust" || !reason.contains("__");
        if outcome == "wrong" || (is_tame && outcome.starts_with("refused")) || !is_clear {
            failures.push(format!("seed {seed} is {outcome}: {reason}"));
        }
        println!("seed {seed}: {outcome} {reason}");
    };
    for seeds in seeds(QUICK).chunks(CASES_PER_PROGRAM) {
        let mut cases = BTreeMap::new();
        for &seed in seeds {
            let ([plain, marked], is_tame) = modules(seed);
            package.write(&format!("plain{seed}"), &plain);
            package.write(&format!("marked{seed}"), &marked);
            cases.insert(seed, is_tame);
        }
        while let errors = build(&package, &cases)
            && !errors.is_empty()
        {
            cases.retain(|seed, is_tame| {
                let [plain, marked] =
                    ["plain", "marked"].map(|it| errors.get(&format!("{it}{seed}")));
                let outcome = if plain.is_some() { "no Rust" } else { "refused when compiling" };
                plain.or(marked).inspect(|error| note(*seed, *is_tame, outcome, error)).is_none()
            });
        }
        let output = package.run().output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        for line in String::from_utf8_lossy(&output.stdout).lines() {
            let [seed, outcome, reason] = Vec::from_iter(line.splitn(3, '\t'))[..] else {
                panic!("{line}")
            };
            let seed = seed.parse().unwrap();
            note(seed, cases.remove(&seed).unwrap(), outcome, reason);
        }
        assert_eq!(cases, BTreeMap::new(), "these did not run");
    }
    println!("{counts:?}");
    assert!(failures.is_empty(), "see {}:\n{}", package.folder.display(), failures.join("\n"));
    // A mistake in what all the cases share would make each of them no Rust.
    let (agreed, all) = (*counts.get("agreed").unwrap_or(&0), counts.values().sum::<usize>());
    assert!(agreed >= all / 20, "too few cases ran: {counts:?}");
}
