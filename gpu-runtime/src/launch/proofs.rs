//! Remembers the latest proofs of each instance, so that a launch like an earlier one proves nothing.
#![deny(unsafe_code)]

use crate::kernel::{Instance, PerInstance};
use crate::lock;
use gpu_compiler::proof::{Proof, Question};
use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

const REMEMBERED: usize = 16;

type Key = smallvec::SmallVec<[u64; 32]>;
type Latest = VecDeque<(Key, Arc<Proof>)>;

static PROOFS: PerInstance<Mutex<Latest>> = PerInstance::new();

pub fn answer(instance: &Instance, question: &Question) -> Arc<Proof> {
    let (latest, key) = (PROOFS.get(instance), key(instance, question));
    if let Some((_, known)) = lock(latest).iter().find(|(other, _)| *other == key) {
        return Arc::clone(known);
    }
    let proof = Arc::new(Proof::new(instance, question));
    let mut latest = lock(latest);
    latest.truncate(REMEMBERED - 1);
    latest.push_front((key, Arc::clone(&proof)));
    proof
}

/// Leaves out the floats, which no proof looks at.
fn key(instance: &Instance, question: &Question) -> Key {
    let (Question { lens, size, items, group, passes, .. }, mut words) = (question, question.words);
    let mut key = Key::new();
    for sizes in [*lens, size, group] {
        sizes.iter().for_each(|size| key.push(*size as u64));
    }
    for range in items.iter().chain([passes]) {
        key.extend_from_slice(&[range.start as u64, range.end as u64]);
    }
    for (_, ty) in &instance.values {
        let value = words.split_off(..ty.word_count()).unwrap_or_default();
        if !ty.scalar().is_some_and(|scalar| scalar.is_float()) {
            key.extend_from_slice(value);
        }
    }
    key
}
