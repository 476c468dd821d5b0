//! A test of each pass that `gpu-compiler/src/pipeline.rs` names: a snapshot of what it does to a small
//! kernel, and kernels that it must leave alone. Nothing runs. `INSTA_UPDATE=always` records them anew.

// The snapshots have the debug profile's checks for overflow.
#![cfg(debug_assertions)]
#![allow(clippy::needless_range_loop, clippy::assign_op_pattern, reason = "they are kernels")]

mod guards;
mod linking;
mod lowering;
mod mapped;
mod nest;
mod normalising;

use gpu_compiler::pipeline::{self, runs_in};
use gpu_compiler::proof::Proof;
use gpu_compiler::schedule::{Facts, Mapping, Request, Schedule, Side, Teamwork, Variant};
use gpu_compiler::{Kernel, Target};
use gpu_runtime::Unranged;
use gpu_runtime::prelude::*;
use gpu_runtime::testing::{ask, kernel_of};

/// Compares with its snapshot what a pass changes during some work. Making a kernel's first launch
/// links and normalises it.
#[track_caller]
fn changes<T>(pass: &str, work: impl FnOnce() -> T) {
    let mut diff = String::new();
    for run in runs_in(|| drop(work())).iter().filter(|it| it.pass == pass) {
        let lines = similar::TextDiff::from_lines(&run.before, &run.after);
        diff += &lines.unified_diff().context_radius(4).to_string();
    }
    assert!(!diff.is_empty(), "`{pass}` has changed nothing");
    insta::with_settings!({ omit_expression => true, prepend_module_to_snapshot => false }, {
        insta::assert_snapshot!(pass.replace(' ', "_").replace('\'', ""), diff);
    });
}

/// Requires that a pass runs during some work, and changes nothing.
#[track_caller]
fn leaves<T>(pass: &str, work: impl FnOnce() -> T) {
    let mut runs = runs_in(|| drop(work()));
    runs.retain(|it| it.pass == pass);
    assert!(!runs.is_empty(), "`{pass}` has not run");
    for run in runs {
        assert!(run.before == run.after, "`{pass}` has made\n{}of\n{}", run.after, run.before);
    }
}

/// A size, an input and an output.
fn data() -> (usize, Vec<f32>, Vec<f32>) {
    (32, vec![0.0; 1 << 14], vec![0.0; 1 << 10])
}

/// Lowers a variant that has no mapping, and keeps the checks at these sites.
fn lower<State>(launch: Launch<'_, State>, variant: Variant, kept: &[usize]) {
    let variants = [variant];
    pipeline::lower(kernel_of(&launch), &Request::new(&variants, kept, Target::FULL_GPU));
}

/// Gives `then` a launch's kernel, proof and facts.
fn proved<T>(launch: Launch, then: impl FnOnce(&Kernel, &Proof, &Facts) -> T) -> T {
    let kernel = kernel_of(&launch);
    let answer = ask(&launch, |question| {
        let proof = Proof::new(kernel, question);
        then(kernel, &proof, &Facts::of(kernel, question, &proof))
    });
    answer.unwrap()
}

/// Lowers a mapping for a launch, and says whether it suits.
fn map_for(target: Target, launch: Launch, sides: [Side; 2], teamwork: Teamwork) -> bool {
    let variants = &[Variant::Tuned(Schedule::mapped(Mapping { sides, teamwork }))];
    proved(launch, |kernel, _, facts| {
        let request = Request { facts: Some(facts), ..Request::new(variants, &facts.kept, target) };
        pipeline::lower(kernel, &request).is_some()
    })
}

/// A box of four threads along the first axis, which each run one work-item.
const LINE: [Side; 2] = [
    Side { axes: 1, threads: 4, lanes: 1, run: 1 },
    Side { axes: 0, threads: 1, lanes: 1, run: 1 },
];

fn map(launch: Launch, teamwork: Teamwork) -> bool {
    map_for(Target::FULL_GPU, launch, LINE, teamwork)
}

#[test]
fn each_pass_has_a_test() {
    let pipeline = include_str!("../../gpu-compiler/src/pipeline.rs");
    // The passes for CPU bodies have their tests in `gpu-macros`.
    let (shared, rest) = pipeline.split_once("#[cfg(feature = \"host\")]").unwrap();
    let pipeline = [shared, rest.split_once("mod typed {").unwrap().1].concat();
    // A pass's name is the first argument of a call, or the first of a pair.
    let calls = pipeline.split('(').zip(pipeline.split('(').skip(1));
    let names = calls.filter(|(callee, _)| !callee.ends_with('!')).filter_map(|(_, arguments)| {
        arguments.trim_start().strip_prefix('"')?.split_once('"').map(|it| it.0)
    });
    let mut names = Vec::from_iter(names);
    assert!(names.contains(&"jam loops") && names.contains(&"keep loops rolled"), "{names:?}");
    let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/passes")).unwrap();
    let tests: String =
        folder.filter_map(|it| std::fs::read_to_string(it.unwrap().path()).ok()).collect();
    names.retain(|name| !name.is_empty() && !tests.contains(&format!("changes({name:?}")));
    assert!(names.is_empty(), "these have no test: {names:?}");
}

#[test]
fn a_variable_has_the_changes_to_a_kernel_printed() {
    const VARIABLE: &str = "GPU_RUNTIME_PRINT_IR";

    #[kernel]
    fn wanted(v: &mut [f32]) {
        v[0] = 1.0;
    }

    if std::env::var_os(VARIABLE).is_some() {
        let mut other = vec![0];
        return drop((wanted(&mut []).source(), gpu!(|i| other[i] = 1).source()));
    }
    let mut child = std::process::Command::new(std::env::current_exe().unwrap());
    child.args(["--exact", std::thread::current().name().unwrap()]).env(VARIABLE, "want");
    let output = child.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let printed = String::from_utf8(output.stderr).unwrap();
    let dropped = "// `wanted`, tuned: after \"drop proved checks\"\nfn wanted(v: Write [f32])\n    v[0] = 1.0\n";
    assert!(printed.contains(dropped), "{printed}");
    assert!(!printed.contains("closure") && !printed.contains("\"inline\""), "{printed}");
}
