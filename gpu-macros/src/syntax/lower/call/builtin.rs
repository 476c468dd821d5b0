//! Lowers ids, sizes and barriers.

use crate::ir::{Expr, Id};
use crate::syntax::lower::{BodyKind, Lower};
use crate::syntax::tree::bare;
use quote::quote;

const IDS: [(&str, Id); 7] = [
    ("global_id", Id::Global),
    ("global_size", Id::GlobalSize),
    ("local_id", Id::Local),
    ("local_size", Id::LocalSize),
    ("group_id", Id::Group),
    ("num_groups", Id::Groups),
    ("pass_id", Id::Pass),
];

pub fn is_builtin(name: &syn::Ident) -> bool {
    name == "barrier" || IDS.iter().any(|(known, _)| name == known)
}

impl Lower {
    /// Refuses an id, or with `None` a barrier, in a function that cannot have it.
    pub fn check_available(&mut self, name: &syn::Ident, id: Option<Id>) -> Option<()> {
        let of_group = id.is_none_or(Id::is_of_group);
        let instead = match self.body_kind {
            BodyKind::Helper if id.is_none() => {
                Some("belongs to the kernel's body; call it there, between two helpers")
            }
            BodyKind::Helper => Some("belongs to the kernel's body; pass its value as an argument"),
            BodyKind::Closure if of_group => {
                Some("needs work-groups, which closures do not have; write a `#[kernel]`")
            }
            BodyKind::Setup | BodyKind::Nest(_) if id != Some(Id::Pass) => Some(
                "belongs to work-item kernels; use the loop's variable and bounds, or remove the \
                 `#[parallel]` loop",
            ),
            _ => None,
        };
        instead.map_or(Some(()), |instead| self.errors.refuse(name, format!("`{name}` {instead}")))
    }

    pub fn builtin(&mut self, name: &syn::Ident, call: &syn::ExprCall) -> Option<Expr> {
        let id = IDS.iter().find(|(known, _)| name == known).map(|found| found.1);
        self.check_available(name, id)?;
        match id {
            None => {
                let barrier = self.ir.barrier(name.span());
                self.ir.push(barrier);
                None
            }
            Some(Id::Pass) => Some(self.ir.id(Id::Pass, 0)),
            Some(id) => match call.args.first().and_then(dimension) {
                Some(dimension) => Some(self.ir.id(id, dimension)),
                None => self.errors.refuse(
                    call.args.first().map_or_else(|| quote!(#call), |first| quote!(#first)),
                    format!("the dimension must be a literal 0, 1 or 2, as in `{name}(0)`"),
                ),
            },
        }
    }
}

fn dimension(node: &syn::Expr) -> Option<usize> {
    match bare(node) {
        syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Int(it), .. }) => {
            it.base10_parse().ok().filter(|dimension| *dimension < 3)
        }
        _ => None,
    }
}
