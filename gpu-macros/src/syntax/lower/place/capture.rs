//! Lowers what a `gpu!` closure captures, each as a parameter.

use crate::builder::Location;
use crate::ir::{ArrayId, Fact, Origin, Param};
use crate::syntax::lower::Lower;
use crate::syntax::names::capture::Key;
use crate::syntax::tree::bare;
use crate::syntax::witness::located;
use proc_macro2::Ident;
use quote::quote_spanned;
use syn::spanned::Spanned;

impl Lower {
    pub fn is_captured_array(&self, node: &syn::Expr) -> bool {
        self.captures.is_array(&Key::of(node, &self.scope))
    }

    /// Whether a capture may as well be one value as an array.
    pub fn is_only_lent(&self, node: &syn::Expr) -> bool {
        self.captures.is_only_lent(&Key::of(node, &self.scope))
    }

    /// `check` is the runtime's function that holds it to the subset.
    pub fn captured_value(&mut self, node: &syn::Expr, check: &str) -> Location {
        let (Param::Value(var) | Param::Array(var)) = self.capture(node, Some(check));
        Location::Place(self.ir.place(var))
    }

    pub fn captured_receiver(&mut self, node: &syn::Expr) -> Location {
        let location = self.captured_value(node, "checked_plain");
        self.captures.note_receiver(&Key::of(node, &self.scope));
        location
    }

    pub fn captured_array(&mut self, node: &syn::Expr) -> ArrayId {
        let (Param::Array(id) | Param::Value(id)) = self.capture(node, None);
        id
    }

    /// With no `check`, it is an array.
    fn capture(&mut self, node: &syn::Expr, check: Option<&str>) -> Param {
        let (key, span) = (Key::of(node, &self.scope), node.span());
        let (runtime, role) = (located(&self.runtime, span), self.captures.role(&key));
        let declare = |local: &Ident| match check.map(|it| Ident::new(it, span)) {
            None => {
                let slot = quote_spanned!(span=> #runtime::checked_element(#local.slot()));
                let element = self.ir.add_type(Origin::Given(slot));
                self.ir.note(element, Fact::Owned);
                Param::Array(self.ir.add_array(key.name(), element, role))
            }
            Some(check) => {
                let slot = quote_spanned!(span=> #runtime::#check(#runtime::Slot::of(&#local)));
                let ty = self.ir.add_type(Origin::Given(slot));
                self.ir.note(ty, Fact::Owned);
                Param::Value(self.ir.add_parameter(key.name(), ty))
            }
        };
        let capture = self.captures.find_or_add(node, &self.scope, check.is_none(), declare);
        self.witness.capture(bare(node), &capture.local, check.is_none());
        capture.param
    }
}
