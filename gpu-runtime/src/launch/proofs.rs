//! Remembers the latest proofs of each instance, so that a launch like an earlier one proves nothing.
//!
//! Where one scalar steps by one from launch to launch, a proof also covers its next values.
#![deny(unsafe_code)]

use crate::kernel::{Instance, PerInstance};
use crate::lock;
use crate::sync::PerProcess;
use gpu_compiler::proof::{Proof, Question};
use std::collections::VecDeque;
use std::sync::{Arc, Mutex, Weak};

const REMEMBERED: usize = 16;
/// How many values of a scalar one proof tries to cover.
const STEPS: u64 = 64;

/// The lengths and the range, and then one word for each scalar and more for other values.
type Key = smallvec::SmallVec<[u64; 32]>;

#[derive(Default)]
struct Latest {
    proofs: VecDeque<(Key, Arc<Proof>)>,
    /// Those that a launch has been checked under.
    checked: Vec<Weak<Proof>>,
    wide: Option<WideProof>,
    /// How many new proofs to make before the next try at a wide one.
    pause: u64,
}

/// One proof for all values of one word from that in `key` up to `last`.
struct WideProof {
    key: Key,
    word: usize,
    last: u64,
    proof: Arc<Proof>,
}

static PROOFS: PerInstance<PerProcess<Mutex<Latest>>> = PerInstance::new();

/// With `may_widen`, the footprints may be those of other launches too.
pub fn answer(instance: &Instance, question: &Question, may_widen: bool) -> Arc<Proof> {
    let (latest, key) = (PROOFS.get(instance).get(), key(instance, question));
    let earlier = {
        let Latest { proofs, wide, pause, .. } = &mut *lock(latest);
        let known = proofs.iter().find(|(other, _)| *other == key).map(|(_, proof)| proof);
        if let Some(known) =
            known.or(wide.as_ref().filter(|it| may_widen && it.covers(&key)).map(|it| &it.proof))
        {
            return Arc::clone(known);
        }
        *pause = pause.saturating_sub(1);
        proofs
            .front()
            .filter(|_| may_widen && *pause == 0)
            .and_then(|(other, _)| only_difference(other, &key).map(|word| (word, other[word])))
    };
    #[cfg(feature = "testing")]
    crate::hooks::keep_all_texts(instance, question);
    let proof = Arc::new(Proof::new(instance, question));
    let wide = earlier
        .map(|(word, before)| WideProof::after(instance, question, &key, (word, before), &proof));
    let mut latest = lock(latest);
    match wide {
        Some(None) => latest.pause = STEPS,
        wide => latest.wide = wide.flatten().or(latest.wide.take()),
    }
    latest.proofs.truncate(REMEMBERED - 1);
    latest.proofs.push_front((key, Arc::clone(&proof)));
    proof
}

/// Notes that a launch is checked under a remembered proof, and says whether one was before.
pub fn is_checked_again(instance: &Instance, proof: &Arc<Proof>) -> bool {
    let checked = &mut lock(PROOFS.get(instance).get()).checked;
    let is_again = checked.iter().any(|it| it.as_ptr() == Arc::as_ptr(proof));
    checked.retain(|it| it.strong_count() > 0);
    checked.extend((!is_again).then(|| Arc::downgrade(proof)));
    is_again
}

/// Gives later launches what a check has found.
pub fn note_verdict(instance: &Instance, proof: &Arc<Proof>, are_apart: bool) {
    let proofs = &mut lock(PROOFS.get(instance).get()).proofs;
    if let Some((_, known)) = proofs.iter_mut().find(|it| Arc::ptr_eq(&it.1, proof)) {
        *known = Arc::new(proof.after_check(are_apart));
    }
}

fn only_difference(one: &Key, other: &Key) -> Option<usize> {
    let mut differences = (0..one.len()).filter(|at| one[*at] != other[*at]);
    differences.next().filter(|_| differences.next().is_none())
}

impl WideProof {
    /// For a launch whose word was `before` in the last one that had to be proved. `None` unless that
    /// is an integer which moves steadily, and the wide proof proves as much as the launch's `own` proof.
    fn after(
        instance: &Instance,
        question: &Question,
        key: &Key,
        (word, before): (usize, u64),
        own: &Proof,
    ) -> Option<Self> {
        // The elements in doubt would be those of all the launches together.
        own.doubts.is_empty().then_some(())?;
        let are_scalars = instance.values.iter().all(|(_, ty)| ty.scalar().is_some());
        let position =
            (word + instance.values.len()).checked_sub(key.len()).filter(|_| are_scalars)?;
        let (ty, now) = (instance.values[position].1.scalar().filter(|ty| ty.is_int())?, key[word]);
        let (first, last) = match now.abs_diff(before) {
            2.. if now.abs_diff(before) != STEPS => return None,
            _ if now > before => (now, now.checked_add(STEPS - 1)?),
            _ => (now.saturating_sub(STEPS - 1), now),
        };
        let values = (i128::from(last) <= ty.limits().1).then(|| first.into()..=last.into())?;
        let proof = Proof::for_each(instance, question, position, values)?;
        let is_as_good = (&proof.unproved, proof.needed_on_host, &proof.sharing)
            == (&own.unproved, own.needed_on_host, &own.sharing);
        let mut key = key.clone();
        key[word] = first;
        (is_as_good && proof.cost < 1.5 * own.cost).then(|| Self {
            key,
            word,
            last,
            proof: Arc::new(proof),
        })
    }

    fn covers(&self, key: &Key) -> bool {
        (0..key.len()).all(|at| {
            if at == self.word {
                (self.key[at]..=self.last).contains(&key[at])
            } else {
                self.key[at] == key[at]
            }
        })
    }
}

/// Has zeros for the floats, which no proof looks at.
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
        key.extend_from_slice(if ty.scalar().is_some_and(|it| it.is_float()) {
            &[0]
        } else {
            value
        });
    }
    key
}
