//! Lowers `for x in TABLE`, whose items are values if `TABLE` is an array and references if it is
//! a slice. Only rustc knows which, so the loop's use of its items decides, and rustc confirms it.

use super::source::Indexed;
use super::{Chain, Head, Purpose};
use crate::builder::Location;
use crate::syntax::lower::Lower;
use crate::syntax::lower::expr::constant::Usage;
use crate::syntax::names::scope::{Name, among_items};
use crate::syntax::tree::{
    Part, Parts, bare, bindings, dereferenced, find_ident, ident_of, is_constant_name,
};
use proc_macro2::TokenStream;
use quote::quote;
use syn::spanned::Spanned;
use syn::visit_mut::VisitMut;

/// The methods that may mean one thing on a value and another on a reference.
const TELL_APART: [&str; 6] = ["min", "max", "clamp", "into", "len", "is_empty"];

#[derive(Clone, Copy, PartialEq)]
pub enum Items {
    Values,
    References,
    /// They are lowered as values, and used only where a reference means the same.
    Either,
}

fn items_of(it: &syn::ExprForLoop) -> Items {
    let names = bindings(&it.pat);
    if matches!(*it.pat, syn::Pat::Reference(_)) {
        return Items::References;
    } else if names.iter().any(|it| it.by_ref.is_some()) {
        return Items::Values;
    }
    let is_name = |word: &syn::Ident| names.iter().any(|it| it.ident == *word);
    let count = |node: &syn::Expr| usize::from(ident_of(node).is_some_and(is_name));
    let (mut uses, mut indifferent, mut is_dereferenced, mut is_shadowed) = (0, 0, false, false);
    Parts(&mut |part| match part {
        Part::Binding(it) => is_shadowed |= is_name(&it.ident),
        Part::Macro(it) => uses += usize::from(find_ident(it.tokens.clone(), &is_name).is_some()),
        Part::Expr(node) => match node {
            syn::Expr::Path(_) => uses += count(node),
            syn::Expr::Binary(it) => indifferent += count(&it.left) + count(&it.right),
            syn::Expr::Field(it) => indifferent += count(&it.base),
            syn::Expr::Cast(it) => indifferent += count(&it.expr),
            syn::Expr::MethodCall(it) if !TELL_APART.iter().any(|name| it.method == name) => {
                indifferent += count(&it.receiver)
            }
            syn::Expr::Unary(it) => match dereferenced(node).and_then(ident_of).map(Name::of) {
                Some(name) => is_dereferenced |= names.iter().any(|it| Name::of(&it.ident) == name),
                None => indifferent += count(&it.expr),
            },
            _ => {}
        },
    })
    .visit_block_mut(&mut it.body.clone());
    match (is_dereferenced && !is_shadowed, uses == indifferent) {
        (true, _) => Items::References,
        (_, true) => Items::Either,
        _ => Items::Values,
    }
}

impl Lower {
    pub(super) fn names_constant(&mut self, node: &syn::Expr) -> bool {
        matches!(bare(node), syn::Expr::Path(_))
            && (self.is_constant(node) || (self.is_capture(node) && is_constant_name(node)))
    }

    /// What a `for` loop runs over, and an expression for its constant if its items are [`Items::Either`].
    pub fn loop_chain<'a>(
        &mut self,
        it: &'a syn::ExprForLoop,
        purpose: Purpose,
    ) -> Option<(Chain<'a>, Option<TokenStream>)> {
        if !self.names_constant(&it.expr) {
            return Some((self.chain(&it.expr, purpose)?, None));
        }
        let (node, items) = (bare(&it.expr), items_of(it));
        let head = Head::Indexed(self.constant_items(node, items)?);
        let either_of =
            (items == Items::Either).then(|| among_items(self.scope.items(), quote!(&#node)));
        Some((Chain { head, stages: Vec::new() }, either_of))
    }

    pub(super) fn constant_items<'a>(
        &mut self,
        node: &syn::Expr,
        items: Items,
    ) -> Option<Indexed<'a>> {
        let slice = if self.is_capture(node) {
            let slice = self.slice(node)?;
            // The stand-in of a capture would always give references.
            self.witness.replace(node, Box::new(node.clone()));
            slice
        } else {
            let table = self.constant_place(node, Usage::Lent)?;
            self.as_slice(Location::Place(table), node.span())?
        };
        let check = match items {
            Items::Values => "gives_values",
            Items::References => "gives_references",
            Items::Either => "gives_items",
        };
        self.witness.require(node, check);
        Some(self.slice_items(slice, (items == Items::References).then_some(false), node.span()))
    }
}
