//! The passes that need a program's types.
#![cfg(feature = "link")]

pub mod contract;
pub mod copies;
pub mod entry;
pub mod group_sums;
pub mod guards;
pub mod hints;
mod hoist;
pub mod inline;
pub mod instantiate;
pub mod lanes;
pub mod loans;
pub mod mapped;
pub mod nest;
pub mod references;
pub mod resolve;
pub mod setup;
pub mod simplify;
pub mod texts;
pub mod widening;

use crate::ir::{Block, Function, Program};

/// Takes each function out of the program, and its body out of it, so that a pass can add types and
/// variables while it changes that body.
pub(super) fn each_body(
    program: &mut Program,
    pass: &dyn Fn(&mut Program, &mut Function, &mut Block),
) {
    for number in 0..program.functions.len() {
        let mut function = std::mem::take(&mut program.functions[number]);
        let mut body = std::mem::take(&mut function.body);
        pass(program, &mut function, &mut body);
        program.functions[number] = Function { body, ..function };
    }
}

/// Changes the setup's blocks and then the body, each of which is taken out meanwhile.
pub(super) fn each_block(
    function: &mut Function,
    change: &mut dyn FnMut(&mut Function, &mut Block),
) {
    let (mut setup, mut body) = (function.setup.take(), std::mem::take(&mut function.body));
    for block in setup.iter_mut().flat_map(|it| [&mut it.body, &mut it.idle]).chain([&mut body]) {
        change(function, block);
    }
    (function.setup, function.body) = (setup, body);
}
