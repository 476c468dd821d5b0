//! Parses the three ways to write a function, checks the subset, and lowers it to the IR.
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

pub use item::closure::{Closure, ClosureBody, closure};
pub use item::helper::Helper;
pub use item::kernel::{Kernel, kernel};
pub use item::marked::{Field, Marked, MarkedType, Methods, Shape, Twin, TwinKind, marked};
pub use lower::signature::{Input, InputKind};
pub use names::bounds::Generics;
pub use names::capture::Capture;
pub use names::scope::among_items;
pub use tree::find_ident;
pub use witness::assumption::{confirmations, not_its_slice};
pub use witness::{
    WitnessCode, call_variable, callee_variable, located, shown_at, type_slot, with_callee,
};

use crate::ir::{Function, Slots, Tables};

/// A function that passed the checks.
pub struct Checked {
    /// Its types are renumbered by their slots, and so are those of the sites.
    pub function: Function,
    pub tables: Tables,
    pub slots: Slots,
    pub witness: WitnessCode,
}
