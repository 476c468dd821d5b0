//! When one launch's proof holds of another: if they ask the same, or if the proof is a wide one.

use super::{Proof, Question};
use crate::Kernel;
use std::sync::Arc;

/// All that a proof looks at of a question: the lengths and the range, and then one word for each
/// scalar and more for other values.
#[derive(Clone, PartialEq)]
pub struct Key(smallvec::SmallVec<[u64; 32]>);

/// One proof for a run of values of one scalar, which steps by one from launch to launch.
pub struct WideProof {
    /// It has the scalar's first value, at `word`.
    key: Key,
    word: usize,
    last: u64,
    proof: Arc<Proof>,
}

impl Key {
    /// It has zeros for the floats.
    pub fn of(kernel: &Kernel, question: &Question) -> Self {
        // Every field is named, since a proof that is taken for another launch's is unsound.
        let Question { words, lens, size, items, group, passes } = question;
        let (mut key, mut words) = (smallvec::SmallVec::new(), *words);
        for sizes in [*lens, size, group] {
            sizes.iter().for_each(|size| key.push(*size as u64));
        }
        for range in items.iter().chain([passes]) {
            key.extend_from_slice(&[range.start as u64, range.end as u64]);
        }
        for (_, ty) in &kernel.values {
            let value = words.split_off(..ty.word_count()).unwrap_or_default();
            let is_float = ty.scalar().is_some_and(|it| it.is_float());
            key.extend_from_slice(if is_float { &[0] } else { value });
        }
        Self(key)
    }

    /// The position of the one word in which another key differs, with that key's value there.
    pub fn only_difference(&self, other: &Self) -> Option<(usize, u64)> {
        let mut differences = (0..self.0.len()).filter(|at| self.0[*at] != other.0[*at]);
        differences.next().filter(|_| differences.next().is_none()).map(|at| (at, other.0[at]))
    }
}

impl WideProof {
    /// How many values it covers.
    pub const STEPS: u64 = 64;

    /// For a launch whose word was `before` in the last one that had to be proved. `None` unless that
    /// is an integer which moves steadily, and the result proves as much as the launch's `own` proof.
    pub fn new(
        kernel: &Kernel,
        question: &Question,
        (word, before): (usize, u64),
        own: &Proof,
    ) -> Option<Self> {
        // The elements in doubt would be those of all the launches together.
        own.doubts.is_empty().then_some(())?;
        let (Key(mut key), values) = (Key::of(kernel, question), &kernel.values);
        let are_scalars = values.iter().all(|(_, ty)| ty.scalar().is_some());
        let position = (word + values.len()).checked_sub(key.len()).filter(|_| are_scalars)?;
        let (ty, now) = (values[position].1.scalar().filter(|ty| ty.is_int())?, key[word]);
        let (first, last) = match now.abs_diff(before) {
            2.. if now.abs_diff(before) != Self::STEPS => return None,
            _ if now > before => (now, now.checked_add(Self::STEPS - 1)?),
            _ => (now.saturating_sub(Self::STEPS - 1), now),
        };
        let covered = (i128::from(last) <= ty.limits().1).then(|| first.into()..=last.into())?;
        let proof = Proof::for_each(kernel, question, position, covered)?;
        let is_as_good = (&proof.unproved, proof.needed_on_host, &proof.sharing)
            == (&own.unproved, own.needed_on_host, &own.sharing);
        key[word] = first;
        (is_as_good && proof.cost < 1.5 * own.cost).then(|| Self {
            key: Key(key),
            word,
            last,
            proof: Arc::new(proof),
        })
    }

    /// Its proof, if that holds of a launch. The footprints are those of all that it covers.
    pub fn for_launch(&self, Key(key): &Key) -> Option<&Arc<Proof>> {
        let own = &self.key.0;
        let covers = |at: usize| match at == self.word {
            true => (own[at]..=self.last).contains(&key[at]),
            false => own[at] == key[at],
        };
        (0..key.len()).all(covers).then_some(&self.proof)
    }
}
