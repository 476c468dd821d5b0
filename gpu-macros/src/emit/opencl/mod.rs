//! Emits a body as OpenCL C with holes, which the runtime fills once it has the types.
//!
//! A hole is `«kind words¦operand¦operand»`; operands are C and may hold holes themselves.
//! `holes.rs` and `groups.rs` in `gpu-runtime/src/source` list the kinds.

mod expr;
mod names;
mod stmt;

pub use names::Names;

use crate::ir::{Block, Function, Slots, VarId};
use std::collections::BTreeSet;

/// `carried` lists the variables that have one copy for each lane.
pub fn template(
    function: &Function,
    slots: &Slots,
    names: &Names,
    body: &Block,
    carried: &BTreeSet<VarId>,
) -> String {
    let mut writer =
        Writer { function, slots, names, carried, text: String::new(), indent: 1, in_lanes: false };
    for &var in carried {
        let ty = writer.ty(function.variables[var].ty);
        writer.line(format!("{ty} {}[«lanes»];", names.variables[var]));
    }
    writer.block(body, false);
    writer.text
}

struct Writer<'a> {
    function: &'a Function,
    slots: &'a Slots,
    names: &'a Names,
    carried: &'a BTreeSet<VarId>,
    text: String,
    indent: usize,
    in_lanes: bool,
}

impl Writer<'_> {
    fn line(&mut self, line: impl AsRef<str>) {
        self.text += &"    ".repeat(self.indent);
        self.text += line.as_ref();
        self.text.push('\n');
    }
}

fn hole(head: String, operands: impl IntoIterator<Item = String>) -> String {
    let parts: Vec<String> = [head].into_iter().chain(operands).collect();
    format!("«{}»", parts.join("¦"))
}
