//! What the compiler works out about a function, and the rewrites that follow from it.

mod barriers;
mod lanes;
mod open_loops;
mod provable;
mod returns;
mod uniform;

pub use barriers::diverging_barriers;
pub use lanes::Interleaved;
pub use open_loops::has_open_loops;
pub use provable::mark_provable;

use crate::ir::{Block, Function, Role, Stmt, any_stmt};

/// The forms in which a function's body is emitted.
pub struct Bodies {
    /// The code of one work-item, or of a helper.
    pub item: Block,
    /// The code of several items at once, where that can be faster or barriers need it.
    pub interleaved: Option<Interleaved>,
    pub shape: Shape,
}

/// What decides which variants of a kernel are worth having.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Shape {
    /// No loops: wider accesses help.
    Streaming,
    /// A loop with the same rounds for all items: they can share it, and its loads.
    SharedLoop,
    /// The items go their own ways.
    Separate,
    /// A work-group kernel.
    Grouped,
}

impl Bodies {
    pub fn of(function: &mut Function) -> Self {
        let body = function.body.clone();
        // A lock taken in one lane could wait forever for the next lane.
        let has_atomics = function.arrays.iter().any(|array| array.role == Role::Atomic);
        if function.result.is_some() || (has_atomics && !function.is_grouped()) {
            return Self { item: body, interleaved: None, shape: Shape::Separate };
        }
        let structured = returns::remove(function, body.clone());
        let interleaved = Interleaved::of(function, structured.clone());
        if function.is_grouped() {
            return Self {
                item: structured,
                interleaved: Some(interleaved),
                shape: Shape::Grouped,
            };
        }
        let shape = if interleaved.shares_a_loop() {
            Shape::SharedLoop
        } else if any_stmt(&body, &Stmt::is_loop) {
            Shape::Separate
        } else {
            Shape::Streaming
        };
        Self { item: body, interleaved: (shape != Shape::Separate).then_some(interleaved), shape }
    }
}
