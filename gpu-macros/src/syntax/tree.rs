//! Small questions about syn's trees.

use syn::visit_mut::{self, VisitMut};

/// Calls back for each part of a tree. Every visitor costs build time, so this one is shared.
pub struct Parts<'a>(pub &'a mut dyn FnMut(Part));

pub enum Part<'a> {
    Expr(&'a syn::Expr),
    Binding(&'a syn::PatIdent),
    Macro(&'a syn::Macro),
}

impl VisitMut for Parts<'_> {
    fn visit_expr_mut(&mut self, it: &mut syn::Expr) {
        self.0(Part::Expr(it));
        visit_mut::visit_expr_mut(self, it);
    }

    fn visit_pat_ident_mut(&mut self, it: &mut syn::PatIdent) {
        self.0(Part::Binding(it));
        visit_mut::visit_pat_ident_mut(self, it);
    }

    fn visit_macro_mut(&mut self, it: &mut syn::Macro) {
        self.0(Part::Macro(it));
    }
}

/// The names that a pattern binds.
pub fn bindings(pattern: &syn::Pat) -> Vec<syn::PatIdent> {
    let mut found = Vec::new();
    Parts(&mut |part| {
        if let Part::Binding(it) = part {
            found.push(it.clone());
        }
    })
    .visit_pat_mut(&mut pattern.clone());
    found
}
