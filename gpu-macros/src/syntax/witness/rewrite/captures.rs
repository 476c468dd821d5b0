//! Puts variables in the place of what a `device_fn!` captures.

use super::{Edit, Edits, Witness, address};
use crate::syntax::names::capture::Capture;
use quote::{ToTokens, quote};
use syn::visit_mut::{self, VisitMut};

struct Namer<'a> {
    edits: Edits,
    found: &'a [Capture],
    /// One for each expression, whether it was taken for an array or for a value.
    kept: Vec<usize>,
}

impl Witness {
    /// Takes the witness of a first reading. Gives the captures that are no constants, each once.
    pub fn name_captures(self, body: &mut syn::Expr, found: Vec<Capture>) -> Vec<Capture> {
        let mut namer = Namer { edits: self.edits, found: &found, kept: Vec::new() };
        namer.visit_expr_mut(body);
        let kept = namer.kept;
        found.into_iter().enumerate().filter(|it| kept.contains(&it.0)).map(|it| it.1).collect()
    }
}

impl Namer<'_> {
    /// The first capture of the same expression as the one that a variable holds.
    fn first_like(&self, variable: &str) -> Option<usize> {
        let own = self.found.iter().find(|it| it.local == variable).filter(|it| !it.is_item())?;
        self.found.iter().position(|it| it.is_of_same(own))
    }
}

impl VisitMut for Namer<'_> {
    fn visit_expr_mut(&mut self, expr: &mut syn::Expr) {
        let Some(Edit::Capture(variable, _)) = self.edits.exprs.get(&address(expr)) else {
            return visit_mut::visit_expr_mut(self, expr);
        };
        if let Some(position) = self.first_like(&variable.to_string()) {
            let local = &self.found[position].local;
            self.kept.push(position);
            *expr = syn::Expr::Verbatim(local.to_token_stream());
        }
    }

    fn visit_field_value_mut(&mut self, it: &mut syn::FieldValue) {
        visit_mut::visit_field_value_mut(self, it);
        it.colon_token.get_or_insert_default();
    }

    fn visit_macro_mut(&mut self, mac: &mut syn::Macro) {
        if let Some(mut arguments) = self.edits.macros.remove(&address(mac)) {
            let before = self.kept.len();
            arguments.iter_mut().for_each(|argument| self.visit_expr_mut(argument));
            if self.kept.len() > before {
                mac.tokens = quote!(#(#arguments),*);
            }
        }
    }
}
