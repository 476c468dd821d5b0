//! The fuzzer of whole plans: each runs fused and unfused, and is compared with plain Rust.
//!
//! `FUZZ_PLANS=0..1000` chooses the plans, one for each seed. `--nocapture` shows what each has fused.
#![forbid(unsafe_code)]

mod case;
#[allow(dead_code)]
#[path = "../common/devices.rs"]
mod devices;
mod kernels;
#[path = "../common/plainly.rs"]
mod plainly;
#[path = "../common/random.rs"]
mod random;

use case::{Case, Panics};
use gpu_runtime::prelude::*;
use gpu_runtime::testing::{Force, FusionOptions, force_fusion};
use gpu_runtime::{Error, Result};
use kernels::Shape;
use random::Random;
use std::collections::BTreeMap;
use std::ops::Range;

/// The passes of the search that a plan may get.
const TILES: (&str, usize) = ("tiles", 0b100);
const ALL: (&str, usize) = ("all kinds", usize::MAX);
const OTHERS: [(&str, usize); 7] = [
    ("chains", 0b11),
    ("producers", 0b1000),
    ("folds", 0b10001),
    ("notes", 0b100000),
    ("blocks", 0b1000000),
    ("all but blocks", 0b111111),
    ALL,
];

fn seeds() -> Range<u64> {
    let Ok(text) = std::env::var("FUZZ_PLANS") else { return 0..24 };
    let parsed = text.split_once("..").and_then(|it| Some(it.0.parse().ok()?..it.1.parse().ok()?));
    parsed.expect("FUZZ_PLANS is like 100..200")
}

/// Any NaN stands for any other.
fn bits(state: &[Vec<f32>]) -> Vec<Vec<u32>> {
    let of = |it: &f32| if it.is_nan() { u32::MAX } else { it.to_bits() };
    state.iter().map(|array| array.iter().map(of).collect()).collect()
}

/// Any work-item of the first task that panics may be the one reported.
fn assert_fault(error: &Error, Panics { task, messages }: &Panics) {
    let (text, item) = (error.to_string(), error.work_item());
    assert!(text.starts_with(&format!("task `{task}`")), "`{text}` is not of task {task}");
    let message = messages.iter().find(|it| Some(it.0) == item);
    assert!(message.is_some_and(|it| text.ends_with(&it.1)), "`{text}` is none of {messages:?}");
}

/// What is the same whichever work-item is reported: the task, the kernel and the line.
fn origin(error: &Error) -> (ErrorKind, Option<String>, Option<usize>) {
    (error.kind(), error.to_string().split(',').next().map(str::to_owned), error.line())
}

/// Says whether any tasks were fused, and whether the plan faulted.
fn compare(case: &Case, device: &Device, options: FusionOptions) -> Result<[bool; 2]> {
    let built = [case.build(device)?, case.build(device)?];
    let mut plans = built.each_ref().map(|it| it.graph.snapshot().plan());
    plans[0].on(device).fuse(false);
    force_fusion(plans[1].on(device), options);
    let (mut plain, mut has_fused) = (case.start(), false);
    for (execution, &scalars) in case.scalars.iter().enumerate() {
        let times = 1 + usize::from(execution == 1);
        let wanted = (0..times).try_for_each(|_| case.plainly(&mut plain, scalars));
        let outcomes = plans.each_mut().map(|plan| {
            // A plan may have no task that takes them.
            _ = plan.set_scalars("k", scalars.k).and_then(|it| it.set_scalars("s", scalars.s));
            plan.execute_times(times).map(|it| it.launches())
        });
        has_fused |= plans[1].to_string().contains(" + ");
        if case.is_exact() {
            for outcome in &outcomes {
                match (outcome, &wanted) {
                    (Err(error), Err(panics)) => assert_fault(error, panics),
                    _ => assert_eq!(outcome.is_ok(), wanted.is_ok(), "{outcome:?}"),
                }
            }
        }
        match outcomes {
            [Ok(unfused), Ok(fused)] => {
                assert_eq!(fused < unfused, plans[1].to_string().contains(" + "), "{}", plans[1])
            }
            outcomes => {
                let [unfused, fused] = outcomes.map(|it| it.map_err(|error| origin(&error)));
                assert_eq!(fused, unfused, "in execution {execution} of\n{}", plans[1]);
                assert!(matches!(fused, Err((ErrorKind::Fault, ..))), "{fused:?} is no fault");
                return Ok([has_fused, true]);
            }
        }
        let unfused = bits(&case.state_of(&built[0], &mut plans[0], &plain)?);
        let fused = bits(&case.state_of(&built[1], &mut plans[1], &plain)?);
        assert!(fused == unfused, "execution {execution} has other bits:\n{}", plans[1]);
        assert!(!case.is_exact() || fused == bits(&plain), "execution {execution} is not Rust's");
    }
    println!("{}", plans[1]);
    Ok([has_fused, false])
}

#[test]
fn fused_plans_agree_with_unfused_ones_and_with_rust() -> Result<()> {
    for device in devices::driven().into_iter().chain([Device::threads()]) {
        // For each set of kinds: its plans, those that were fused, and those of them that faulted.
        let mut counts = BTreeMap::<_, [usize; 3]>::new();
        for seed in seeds() {
            let random = &mut Random(seed);
            let case = Case::new(random);
            let choices: &[_] = if case.has_only_stencils { &[TILES, TILES, ALL] } else { &OTHERS };
            let ((name, kinds), Shape { w, h }) = (random.pick(choices), case.shape);
            // There may be room for only one row or array, or for small tiles.
            let elements = if case.has_only_stencils {
                [200, 600, 1000, 3000]
            } else {
                [w, w * h / 2, w * h, 8192]
            };
            let local_bytes = 4 * random.pick(&elements);
            // A launch this small would get none of a GPU's schedules.
            let mapped =
                Force::Mapped { position: random.below(12), fixes_numbers: !random.one_in(3) };
            let variant =
                random.pick(&[None, Some(Force::Interleaved(0)), Some(mapped), Some(mapped)]);
            let options = FusionOptions { kinds, local_bytes, variant };
            println!("\nseed {seed} on {device}, with {name} and {options:?}: {case:?}");
            let [has_fused, has_faulted] = compare(&case, &device, options)?;
            let own = [true, has_fused, has_fused && has_faulted].map(usize::from);
            counts.entry(name).or_default().iter_mut().zip(own).for_each(|(all, own)| *all += own);
        }
        println!("on {device}, the plans, those fused, and those that also faulted: {counts:?}");
        for (name, [all, fused, _]) in &counts {
            assert!(*all < 12 || *fused > 0, "no plan was fused with {name}");
        }
        let [all, fused, faulted] =
            [0, 1, 2].map(|at| counts.values().map(|it| it[at]).sum::<usize>());
        assert!(all < 24 || (3 * fused > all && faulted > 0), "too little was tested");
    }
    Ok(())
}
