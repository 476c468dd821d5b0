//! Checks the prover and the passes ahead of it against brute force. Random programs are run for
//! every work-item, as a device would run them, and the proof must allow for all that happens.

mod arithmetic;
mod interpreter;
mod programs;

use super::{Proof, Question, Sharing, Strides};
use crate::operations::Primitive;
use crate::{Kernel, Options};
use interpreter::{Trace, trace};
pub use programs::Random;
use programs::program;
use std::collections::{BTreeMap, BTreeSet};

const SEEDS: u64 = 6000;

/// What is wrong with a proof, given what really happened.
fn contradiction(kernel: &Kernel, proof: &Proof, real: &Trace) -> Option<String> {
    let unproved: BTreeSet<_> =
        proof.unproved.iter().map(|site| kernel.program.sites[*site].origin).collect();
    if let Some(site) = real.faults.difference(&unproved).next() {
        return Some(format!("site {site} was proved, and faults"));
    }
    if real.faults_unchecked_on_host && proof.needed_on_host.is_none() {
        return Some("a fast CPU body would run, and lack a check that fails".to_owned());
    }
    for (&(array, index), users) in &real.touches {
        let footprint = &proof.footprints[array];
        if !footprint.window.contains(&index)
            || (users.iter().any(|it| it.writes) && !footprint.is_written)
        {
            return Some(format!("element {index} of array {array} is outside {footprint:?}"));
        }
        let mut writers = users.iter().filter(|it| it.writes);
        let is_shared = writers
            .any(|it| users.iter().any(|other| other.pass == it.pass && other.item != it.item));
        let is_allowed = match proof.doubts.iter().find(|it| it.array == array) {
            Some(doubt) => doubt.place(index).is_some(),
            None => proof.sharing[array] != Sharing::Apart,
        };
        if is_shared && !is_allowed {
            return Some(format!("element {index} of array {array} is shared: {users:?}"));
        }
        let suspects =
            proof.doubts.iter().filter(|_| !kernel.is_grouped).find_map(|it| it.suspects());
        let is_suspect = |item: [usize; 3]| {
            suspects.iter().flatten().any(|it| (0..3).all(|at| it[at].contains(&item[at])))
        };
        let mut colliding = users.iter().filter(|it| {
            it.writes && users.iter().any(|other| other.pass == it.pass && other.item != it.item)
        });
        if suspects.is_some() && !colliding.all(|it| is_suspect(it.item)) {
            return Some(format!("a writer of element {index} is no suspect: {users:?}"));
        }
    }
    let is_only_written = |array, index| {
        real.touches.get(&(array, index)).is_some_and(|users| users.iter().all(|it| it.writes))
    };
    let mut overwritten = proof
        .footprints
        .iter()
        .enumerate()
        .filter(|(_, it)| it.is_overwritten && real.faults.is_empty());
    let gap = overwritten
        .find(|(array, it)| !it.window.clone().all(|index| is_only_written(*array, index)));
    gap.map(|(array, footprint)| format!("array {array} is not overwritten in {footprint:?}"))
}

fn with_question(kernel: &Kernel, random: &mut Random, ask: impl FnOnce(&Question)) {
    let group =
        if kernel.is_grouped { random.pick(&[[1, 1, 1], [2, 1, 1], [4, 3, 1]]) } else { [1; 3] };
    let start = group[0] * random.pick(&[0, 0, 0, 3, (1 << 31) - 2, (1 << 32) - 2]);
    let end = start + group[0] * random.pick(&[1, 2, 4, 5, 8]);
    let height = group[1].max(random.pick(&[1, 1, 3]));
    ask(&Question {
        words: &[
            random.pick(&[0, 1, 4, 5, 8, 1 << 33]),
            random.pick(&[-3i64, -1, 0, 2, 127]) as u64,
        ],
        lens: &[0; 2].map(|_| random.pick(&[0, 4, 5, 8, 15, 24, 300, 1 << 34])),
        size: [end + group[0] * random.below(2), height, 1],
        items: [start..end, 0..height, 0..1],
        group,
        passes: random.pick(&[0, 0, 2])..random.pick(&[3, 4]),
    });
}

/// One proof for the question and for others on both sides of it, unless those would be impossible.
fn proof_of_family(kernel: &Kernel, question: &Question, random: &mut Random) -> Option<Proof> {
    let [start, end, size, pass, one, other] = [(); 6].map(|()| random.pick(&[0, 0, 0, 1, -1, 2]));
    let (Question { words, items: [x, y, z], passes, group, .. }, taken) =
        (question, random.below(3));
    let earlier = |steps: usize| {
        let back = |now: usize, step: isize| now.checked_add_signed(-step * steps as isize);
        let width = group[0] as isize;
        let x = back(x.start, start * width)?..back(x.end, end * width)?;
        let words = [back(words[0] as usize, one)? as u64, back(words[1] as usize, other)? as u64];
        let passes = back(passes.start, pass)?..back(passes.end, pass)?;
        let size = [back(question.size[0], size * width)?, question.size[1], 1];
        (!x.is_empty()).then(|| (words, size, [x, y.clone(), z.clone()], passes))
    };
    let both = [earlier(taken)?, earlier(taken + 1)?];
    let [first, before] = both.each_ref().map(|(words, size, items, passes)| Question {
        words,
        size: *size,
        items: items.clone(),
        passes: passes.clone(),
        ..*question
    });
    super::evaluate::prove(kernel, &first, &before, (taken + random.pick(&[0, 1, 9])) as u64)
}

#[test]
fn no_proof_is_contradicted_by_running_the_program() {
    let mut seen: BTreeMap<&str, u64> = BTreeMap::new();
    for seed in 0..SEEDS {
        let random = &mut Random(seed);
        let written = program(random);
        let kernel = Kernel::of_program(written, Options::default()).unwrap();
        for _ in 0..3 {
            with_question(&kernel, random, |question| {
                let Some(real) = trace(&kernel.written, question) else { return };
                let proof = Proof::new(&kernel, question);
                assert_eq!(
                    contradiction(&kernel, &proof, &real),
                    None,
                    "seed {seed}\n{}",
                    kernel.written
                );
                if let Some(family) = proof_of_family(&kernel, question, &mut Random(!seed)) {
                    let wrong = contradiction(&kernel, &family, &real);
                    assert_eq!(wrong, None, "seed {seed}, in a family\n{}", kernel.written);
                    *seen.entry("no fault in a family").or_default() +=
                        u64::from(!family.may_fault() && !kernel.sites.is_empty());
                }
                if real.faults.is_empty() {
                    assert!(
                        trace(&kernel.program, question).as_ref() == Some(&real),
                        "the passes change seed {seed}\n{}\n{}",
                        kernel.written,
                        kernel.program
                    );
                }
                let has_strides = proof.strides != Strides::default();
                assert!(
                    !has_strides || question.items[0].len() > 1,
                    "seed {seed} has no neighbours"
                );
                let (out, is_safe) =
                    (&proof.footprints[1], !proof.may_fault() && !kernel.sites.is_empty());
                let claims = [
                    ("no fault", is_safe),
                    ("no fault in a group", is_safe && kernel.is_grouped),
                    (
                        "no fault in a helper",
                        is_safe && kernel.written.live_functions().count() > 1,
                    ),
                    ("disjoint", proof.shared_array().is_none() && out.window.len() > 1),
                    ("few in doubt", proof.doubts.iter().any(|it| it.count() < out.window.len())),
                    ("strides", has_strides),
                    ("overwritten", out.is_overwritten),
                    ("fault", !real.faults.is_empty()),
                    (
                        "fault that the host checks",
                        !real.faults.is_empty() && proof.needed_on_host.is_none(),
                    ),
                ];
                claims
                    .into_iter()
                    .for_each(|(claim, holds)| *seen.entry(claim).or_default() += u64::from(holds));
            });
        }
    }
    // A prover that proved nothing would pass the rest.
    assert!(seen.values().all(|count| *count > SEEDS / 200), "{seen:?}");
}

#[test]
fn the_programs_use_every_operation_that_the_prover_knows() {
    let mut used = BTreeSet::new();
    for function in (0..500).flat_map(|seed| program(&mut Random(seed)).functions) {
        crate::ir::each_expr(&function.body, &mut |expr| {
            if let crate::ir::ExprKind::Op(op) = &expr.kind {
                used.insert(op.primitive.name());
            }
        });
    }
    let unused: Vec<_> =
        Primitive::ALL.iter().filter(|it| it.is_bounded() && !used.contains(it.name())).collect();
    assert!(unused.is_empty(), "{unused:?}");
}
