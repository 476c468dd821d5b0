//! Copies the user's body before the witness edits it, for rustc to check and a debugger to step through.
//!
//! The copy loses only the attributes of kernels. In a closure it reads each capture from a variable,
//! since a buffer cannot be indexed.

use super::{Edit, Edits, StripKernelAttributes, address};
use crate::syntax::tree::{bare, find_ident, ident_of};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use std::collections::BTreeMap;
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};

/// For the variable of each capture that is one name: that variable and the user's name.
type Names = BTreeMap<String, (TokenStream, Ident)>;

impl Edits {
    /// The body as a block. A capture keeps its name, unless that has another meaning there too.
    pub fn plain_body(&mut self, body: &mut syn::Block) -> TokenStream {
        let (copy, found) = self.copy(body, &Names::new());
        let copy = copy.into_token_stream();
        let is_free = |name: &Ident| {
            found.values().filter(|it| it.1 == *name).count() == 1
                && find_ident(copy.clone(), &|it| it == name).is_none()
        };
        let names: Names = found.clone().into_iter().filter(|it| is_free(&it.1.1)).collect();
        if names.is_empty() {
            return copy;
        }
        let stmts = self.copy(body, &names).0.stmts;
        let (locals, names): (Vec<_>, Vec<_>) = names.into_values().unzip();
        // A constant's name can be bound only once a function hides it.
        quote!({
            #(#[allow(dead_code, non_snake_case)] fn #names() {})*
            #(#[allow(unused_mut, non_snake_case)] let mut #names = #locals;)*
            #(#stmts)*
        })
    }

    fn copy(&mut self, body: &mut syn::Block, names: &Names) -> (syn::Block, Names) {
        let mut copier =
            Copier { edits: self, names, found: Names::new(), nodes: Nodes::default() };
        (copier.copy(body, Copier::visit_block_mut), copier.found)
    }
}

/// Edits are known by the addresses of nodes. So a first visit lists those, and a second one
/// comes to the nodes of the copy in the same order.
#[derive(Default)]
struct Nodes {
    addresses: Vec<usize>,
    /// Those that borrow a captured array, whose variable is a reference already.
    borrows: Vec<usize>,
    /// How many the second visit has passed.
    passed: Option<usize>,
}

impl Nodes {
    /// In the second visit, the address of the node that this one is a copy of.
    fn original<T>(&mut self, node: &T) -> Option<usize> {
        let Some(passed) = &mut self.passed else {
            self.addresses.push(address(node));
            return None;
        };
        *passed += 1;
        Some(self.addresses[*passed - 1])
    }
}

struct Copier<'a> {
    edits: &'a mut Edits,
    names: &'a Names,
    found: Names,
    nodes: Nodes,
}

impl Copier<'_> {
    fn copy<T: Clone>(&mut self, node: &mut T, visit: fn(&mut Self, &mut T)) -> T {
        let (outer, mut copy) = (std::mem::take(&mut self.nodes), node.clone());
        visit(self, node);
        self.nodes.passed = Some(0);
        visit(self, &mut copy);
        self.nodes = outer;
        copy
    }
}

/// The variable that stands for a capture, which only the copy can see.
fn stand_in(name: &Ident) -> Ident {
    let mut name = name.clone();
    name.set_span(Span::mixed_site().located_at(name.span()));
    name
}

impl VisitMut for Copier<'_> {
    fn visit_expr_mut(&mut self, expr: &mut syn::Expr) {
        let (original, name) = (self.nodes.original(expr), ident_of(expr).map(stand_in));
        if let (syn::Expr::Reference(it), None) = (&*expr, original)
            && let Some(Edit::Capture(_, true)) = self.edits.exprs.get(&address(bare(&it.expr)))
        {
            self.nodes.borrows.push(address(expr));
        }
        visit_mut::visit_expr_mut(self, expr);
        let Some(original) = original else { return };
        match (self.edits.exprs.get(&original), &mut *expr) {
            (Some(Edit::Capture(local, _)), _) => {
                let key = local.to_string();
                let renamed = name.clone().filter(|_| self.names.contains_key(&key));
                self.found.extend(name.map(|name| (key, (local.clone(), name))));
                *expr = syn::Expr::Verbatim(
                    renamed.map_or_else(|| local.clone(), ToTokens::into_token_stream),
                );
            }
            // Rust has no array whose length a launch gives.
            (Some(Edit::Replace(call)), syn::Expr::Repeat(_)) => *expr = (**call).clone(),
            (_, syn::Expr::Reference(it)) if self.nodes.borrows.contains(&original) => {
                let inner = &it.expr;
                *it.expr = syn::Expr::Verbatim(quote_spanned!(inner.span()=> *#inner));
            }
            _ => {}
        }
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}

    fn visit_field_value_mut(&mut self, it: &mut syn::FieldValue) {
        visit_mut::visit_field_value_mut(self, it);
        if self.nodes.passed.is_some() && matches!(it.expr, syn::Expr::Verbatim(_)) {
            it.colon_token.get_or_insert_default();
        }
    }

    fn visit_macro_mut(&mut self, mac: &mut syn::Macro) {
        let Some(original) = self.nodes.original(mac) else { return };
        let Some(mut arguments) = self.edits.macros.remove(&original) else { return };
        let copies = arguments.iter_mut().map(|it| self.copy(it, Self::visit_expr_mut));
        let copies = Vec::from_iter(copies);
        if self.edits.exprs.values().any(|it| matches!(it, Edit::Capture(..))) {
            mac.tokens = quote!(#(#copies),*);
        }
        self.edits.macros.insert(original, arguments);
    }

    fn visit_attributes_mut(&mut self, attrs: &mut Vec<syn::Attribute>) {
        if self.nodes.passed.is_some() {
            StripKernelAttributes.visit_attributes_mut(attrs);
        }
    }
}
