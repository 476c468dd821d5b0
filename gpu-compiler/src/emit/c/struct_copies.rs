//! Keeps a struct's stores from Mesa before 26.2.
//!
//! That compiler does not count a copy of a struct as a read of it. So it drops a store to the
//! original if the same block stores there again, as an unrolled loop does. It keeps volatile
//! stores, and still puts their variables in registers. It also loses the end of a struct that has
//! padding there.

use super::writer::Writer;
use crate::Type;

/// The way from a value to one of its scalars, if it has any.
fn first_scalar(ty: &Type) -> Option<String> {
    match ty {
        Type::Scalar(_) => Some(String::new()),
        Type::Array(element, _) => Some(format!(".at[0]{}", first_scalar(element)?)),
        Type::Tuple(fields, _) => fields
            .iter()
            .enumerate()
            .find_map(|(at, it)| Some(format!(".f{at}{}", first_scalar(it)?))),
    }
}

impl Writer<'_> {
    fn if_miscopied(&self, text: &'static str) -> &'static str {
        if self.target.miscopies_structs { text } else { "" }
    }

    /// What stands ahead of a member's type.
    pub fn member_qualifier(&self) -> &'static str {
        self.if_miscopied("volatile ")
    }

    /// The line that gives pointers into private structs the same qualifier.
    pub fn private_qualifier(&self) -> &'static str {
        self.if_miscopied("#define __private __private volatile\n")
    }

    /// What a function with this parameter starts with. The stores that pass structs cannot be made
    /// volatile, so a branch that is never taken ends their block.
    pub fn keep_parameter(&self, ty: &Type, name: &str) -> String {
        match first_scalar(ty).filter(|way| self.target.miscopies_structs && !way.is_empty()) {
            Some(way) => format!("    if (get_work_dim() >> 2) {name}{way} = 0;\n"),
            None => String::new(),
        }
    }
}
