//! Checks the evaluator against brute force: random tables are run for every work-item, as a
//! device would run them, and all that happens must be allowed for by the proof.

mod brute_force;
mod tables;

use super::{Proof, Question};
use crate::range::Tile;
use brute_force::{Trace, trace};
use std::collections::BTreeMap;
use tables::{Random, instance};

const SEEDS: u64 = 6000;

/// What is wrong with a proof, given what really happened.
fn contradiction(proof: &Proof, real: &Trace) -> Option<String> {
    if let Some(site) = real.faults.iter().find(|site| !proof.unproved.contains(site)) {
        return Some(format!("site {site} was proved, and faults"));
    }
    for (&(array, index), users) in &real.touches {
        let (footprint, is_written) =
            (&proof.footprints[array], users.iter().any(|(_, writes)| *writes));
        if !footprint.window.contains(&index) || (is_written && !footprint.is_written) {
            return Some(format!("element {index} of array {array} is outside {footprint:?}"));
        }
        if proof.is_disjoint && is_written && users.iter().any(|(item, _)| *item != users[0].0) {
            return Some(format!("element {index} of array {array} is shared: {users:?}"));
        }
    }
    let is_only_written = |array, index| {
        real.touches.get(&(array, index)).is_some_and(|users| users.iter().all(|it| it.1))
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

#[test]
fn no_proof_is_contradicted_by_running_the_table() {
    let mut proved: BTreeMap<&str, u64> = BTreeMap::new();
    for seed in 0..SEEDS {
        let random = &mut Random(seed);
        let instance = instance(random);
        for _ in 0..3 {
            let start = [random.pick(&[0, 0, 0, 3, (1 << 31) - 2, (1 << 32) - 2]), 0, 0];
            let end = [start[0] + random.pick(&[1, 4, 5, 8]), random.pick(&[1, 1, 3]), 1];
            let words = [
                random.pick(&[0, 1, 4, 5, 8, 1 << 33]),
                random.pick(&[-3i64, -1, 0, 2, 127]) as u64,
            ];
            let lens = [0; 2].map(|_| random.pick(&[0, 4, 5, 8, 15, 24, 300, 1 << 34]));
            let question = Question {
                words: &words,
                lens: &lens,
                size: end,
                tile: Tile { start, end },
                group: [1; 3],
                passes: 0..1,
            };
            let (proof, Some(real)) =
                (Proof::new(&instance, &question), trace(&instance, &question, random))
            else {
                continue;
            };
            assert_eq!(contradiction(&proof, &real), None, "seed {seed}");
            let out = &proof.footprints[1];
            let claims = [
                ("no fault", !proof.may_fault()),
                ("disjoint", proof.is_disjoint && out.window.len() > 1),
                ("overwritten", out.is_overwritten),
                ("fault", !real.faults.is_empty()),
            ];
            claims
                .into_iter()
                .for_each(|(claim, holds)| *proved.entry(claim).or_default() += u64::from(holds));
        }
    }
    // An evaluator that proved nothing would pass the rest.
    assert!(proved.values().all(|count| *count > SEEDS / 50), "{proved:?}");
}
