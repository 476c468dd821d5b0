//! Tests of what only NVIDIA's cards have. Elsewhere they are reported as ignored, and never as passed.

use gpu_runtime::prelude::*;
use std::sync::{Mutex, PoisonError};

/// Whether a test must reach what only a card has.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Anywhere,
    OnACard,
}

/// Runs a test on each device that suits it, of which there must be one.
pub fn on_cards(suits: fn(&Device) -> bool, test: fn(&Device, Place) -> gpu_runtime::Result<()>) {
    // Another test's commands would keep a plan from being replayed.
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let cards = Vec::from_iter(crate::devices::driven().into_iter().filter(suits));
    assert!(!cards.is_empty(), "no card here suits this test");
    for card in cards {
        println!("on {card}");
        test(&card, Place::OnACard).unwrap();
    }
}

/// Declares two tests for each function: one in `anywhere`, and an ignored one in `on_a_card`.
macro_rules! anywhere_and_on_a_card {
    ($suits:ident, $reason:literal, [$($test:ident),* $(,)?]) => {
        mod anywhere {$(
            #[test]
            fn $test() {
                $crate::everywhere(|device| super::$test(device, $crate::cards::Place::Anywhere));
            }
        )*}
        mod on_a_card {$(
            #[test]
            #[ignore = $reason]
            fn $test() {
                $crate::cards::on_cards(super::$suits, super::$test);
            }
        )*}
    };
}
pub(crate) use anywhere_and_on_a_card;
