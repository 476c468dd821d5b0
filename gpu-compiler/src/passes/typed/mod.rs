//! The passes that need a program's types.
#![cfg(feature = "link")]

pub mod contract;
pub mod entry;
pub mod group_sums;
pub mod guards;
pub mod hints;
mod hoist;
pub mod inline;
pub mod instantiate;
pub mod lanes;
pub mod mapped;
pub mod nest;
pub mod references;
pub mod resolve;
pub mod setup;
pub mod simplify;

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
pub mod widening;
