//! Remembers the latest proofs of each instance, so that a launch like an earlier one proves nothing.
//!
//! Where the range and the scalars move by equal steps, one proof also covers the launches to come.
#![deny(unsafe_code)]

use crate::kernel::{Instance, PerInstance};
use crate::lock;
use crate::sync::PerProcess;
use gpu_compiler::proof::{Family, Key, Proof, Question};
use std::sync::{Arc, Mutex, Weak};

const REMEMBERED: usize = 128;
/// The launches that lead up to a family are looked for among so many.
const RECENT: usize = 16;
/// After a family could not be proved, this many launches are proved alone.
const PAUSE: usize = 16;

#[derive(Default)]
struct Latest {
    /// The one that was used last comes first.
    families: Vec<Family>,
    /// The proofs that a launch has been checked under.
    checked: Vec<Weak<Proof>>,
    /// What is left of a [`PAUSE`].
    pause: usize,
}

static PROOFS: PerInstance<PerProcess<Mutex<Latest>>> = PerInstance::new();

/// The proof for a question. With `may_widen`, its footprints may be those of other launches too.
pub fn answer(instance: &Instance, question: &Question, may_widen: bool) -> Arc<Proof> {
    let (latest, key) = (PROOFS.get(instance).get(), Key::of(instance, question));
    {
        let families = &mut lock(latest).families;
        let covers = |it: &Family| if may_widen { it.has(&key) } else { it.is_only(&key) };
        if let Some(at) = families.iter().position(covers) {
            families[..=at].rotate_right(1);
            return Arc::clone(&families[0].proof);
        }
    }
    #[cfg(feature = "testing")]
    crate::hooks::keep_all_texts(instance, question);
    let proof = Arc::new(Proof::new(instance, question));
    let single = Family::single(key, Arc::clone(&proof));
    let before = {
        let Latest { families, pause, .. } = &mut *lock(latest);
        *pause = pause.saturating_sub(1);
        (may_widen && *pause == 0)
            .then(|| single.predecessor(&families[..families.len().min(RECENT)]).cloned())
            .flatten()
    };
    let extended = before.map(|it| single.extended(instance, &it));
    let Latest { families, pause, .. } = &mut *lock(latest);
    if let Some(None) = extended {
        *pause = PAUSE;
    }
    families.truncate(REMEMBERED - 1);
    families.insert(0, extended.flatten().unwrap_or(single));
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
    let families = &mut lock(PROOFS.get(instance).get()).families;
    if let Some(known) = families.iter_mut().find(|it| Arc::ptr_eq(&it.proof, proof)) {
        known.proof = Arc::new(proof.after_check(are_apart));
    }
}
