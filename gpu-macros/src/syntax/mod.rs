//! Parses what the macros are put on, checks the subset, and lowers it to the IR.
//!
//! `item` parses, and `lower` walks each body. It looks `names` up, notes each `refusal`, and has the
//! `witness` confirm its guesses.
//!
//! Only this module sees syn's trees. What leaves it is the IR, and tokens to be pasted.

mod item;
mod lower;
mod names;
mod refusal;
mod tree;
mod witness;

pub use item::closure::{Closure, ClosureBody, DeviceFnBody, closure, device_fn};
pub use item::helper::Helper;
pub use item::kernel::{Kernel, kernel};
pub use item::marked::{Field, Marked, MarkedType, Methods, Shape, Twin, TwinKind, marked};
pub use lower::function::device_fn_variables;
pub use lower::signature::{Input, InputKind};
pub use names::bounds::Generics;
pub use names::capture::Capture;
pub use names::scope::among_items;
pub use tree::find_ident;
pub use witness::assumption::{confirmations, not_its_slice};
pub use witness::{
    WitnessCode, call_variable, callee_variable, located, shown_at, slot_variable, with_callee,
};

use crate::ir::{Function, Slots, Tables, Ty};
use std::rc::Rc;

/// A function that passed the checks.
pub struct Checked {
    /// Its types are renumbered by their slots, and so are those of the sites.
    pub function: Function,
    pub tables: Tables,
    pub slots: Rc<Slots>,
    pub witness: WitnessCode,
    pub closures: Vec<CheckedClosure>,
}

/// A closure that the function passes to a helper. It has the function's slots, and no witness.
pub struct CheckedClosure {
    pub checked: Checked,
    /// The type of its captures, as a node.
    pub captures: Ty,
    /// The [`call_variable`] that stands for its code.
    pub call: usize,
}
