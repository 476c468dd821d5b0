use crate::bench::{Bench, SEEN};
use crate::loops::list::{LOOPS, Loop};
use gpu_compiler::model::{Candidates, Search, can_specialise, reordering, specialise};
use gpu_compiler::proof::{Proof, Question};
use gpu_compiler::schedule::{Facts, Schedule};
use gpu_compiler::{Kernel, Target};
use gpu_runtime::testing::{ask, kernel_of};
use std::cell::RefCell;

const H200: Target = Target::HOPPER;

/// With all its numbers, unlike a report.
fn described(schedule: Schedule) -> String {
    let Some(mapping) = schedule.mapping else { return format!("unmapped{schedule}") };
    let sides = mapping.sides.iter().filter(|it| it.axes != 0).map(|it| {
        format!("{} x {} in runs of {} along {:03b}", it.threads, it.lanes, it.run, it.axes)
    });
    format!("{}: {:?}", Vec::from_iter(sides).join(", "), mapping.teamwork)
}

/// The schedules that a launch could get, the most promising first.
fn choices(kernel: &Kernel, question: &Question) -> String {
    let mut facts = Facts::of(kernel, question, &Proof::new(kernel, question));
    // The benchmark is built without debug assertions.
    facts.kept.retain(|it| !kernel.program.sites[*it].debug_only);
    let mut schedules = match can_specialise(kernel, H200) {
        true => specialise(kernel, &facts, H200, Search::Best(H200.profile.launches.shortlist)),
        false => Vec::new(),
    };
    if schedules.is_empty() {
        schedules = Candidates::of(kernel, &facts.kept, H200).schedules;
    }
    schedules.extend(reordering(kernel, H200).iter().map(|it| Schedule::mapped(it.0)));
    let head =
        format!("  {} over {:?}, {} checks\n", kernel.name(), question.size, facts.kept.len());
    schedules.into_iter().fold(head, |all, it| format!("{all}    {}\n", described(it)))
}

/// For the first launch of each kernel of each loop.
fn choices_for(loops: &[Loop]) -> String {
    let text = RefCell::new(String::new());
    for (name, run, [on_gpu, ..]) in loops {
        *text.borrow_mut() += &format!("{name}\n");
        let seen = RefCell::new(Vec::new());
        let bench = Bench(&|launch| {
            let kernel = kernel_of(&launch);
            if !seen.borrow().contains(&&raw const *kernel) {
                seen.borrow_mut().push(kernel);
                *text.borrow_mut() += &ask(&launch, |question| choices(kernel, question))?;
            }
            Ok(())
        });
        let Err(end) = run(&bench, *on_gpu);
        assert_eq!(end.to_string(), SEEN, "in {name}");
    }
    text.into_inner()
}

#[test]
fn for_the_loops() {
    insta::assert_snapshot!("loops", choices_for(&LOOPS));
}

#[test]
fn for_the_applications() {
    insta::assert_snapshot!("applications", choices_for(&crate::applications::list::WORKLOADS));
}
