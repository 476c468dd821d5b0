//! Remembers the latest proofs of each instance, so that a launch like an earlier one proves nothing.
//!
//! Where one scalar steps by one from launch to launch, a proof also covers its next values.
#![deny(unsafe_code)]

use crate::kernel::{Instance, PerInstance};
use crate::lock;
use crate::sync::PerProcess;
use gpu_compiler::proof::{Key, Proof, Question, WideProof};
use std::collections::VecDeque;
use std::sync::{Arc, Mutex, Weak};

const REMEMBERED: usize = 16;

#[derive(Default)]
struct Latest {
    proofs: VecDeque<(Key, Arc<Proof>)>,
    /// Those that a launch has been checked under.
    checked: Vec<Weak<Proof>>,
    wide: Option<WideProof>,
    /// How many new proofs to make before the next try at a wide one.
    pause: u64,
}

static PROOFS: PerInstance<PerProcess<Mutex<Latest>>> = PerInstance::new();

/// With `may_widen`, the footprints may be those of other launches too.
pub fn answer(instance: &Instance, question: &Question, may_widen: bool) -> Arc<Proof> {
    let (latest, key) = (PROOFS.get(instance).get(), Key::of(instance, question));
    let earlier = {
        let Latest { proofs, wide, pause, .. } = &mut *lock(latest);
        let known = proofs.iter().find(|(other, _)| *other == key).map(|(_, proof)| proof);
        if let Some(known) = known.or_else(|| wide.as_ref().filter(|_| may_widen)?.for_launch(&key))
        {
            return Arc::clone(known);
        }
        *pause = pause.saturating_sub(1);
        proofs
            .front()
            .filter(|_| may_widen && *pause == 0)
            .and_then(|it| key.only_difference(&it.0))
    };
    #[cfg(feature = "testing")]
    crate::hooks::keep_all_texts(instance, question);
    let proof = Arc::new(Proof::new(instance, question));
    let wide = earlier.map(|it| WideProof::new(instance, question, it, &proof));
    let mut latest = lock(latest);
    match wide {
        Some(None) => latest.pause = WideProof::STEPS,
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
