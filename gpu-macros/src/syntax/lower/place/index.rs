//! Lowers `value[index]`, where the value may be an array, a reference to one, or of a marked type.
//!
//! It is an element like any other, which also names the helpers that rustc finds for it.

use crate::builder::Location;
use crate::ir::{ArrayRef, Callee, Fact, Indexer, Indexing, Origin};
use crate::syntax::lower::Lower;
use crate::syntax::tree::{bare, dereferenced};
use crate::syntax::witness::{address, shown_at};
use proc_macro2::Ident;
use quote::quote;
use syn::spanned::Spanned;

/// Whether an index has several parts, and so is no array's.
pub fn is_compound(index: &syn::Expr) -> bool {
    matches!(bare(index), syn::Expr::Tuple(_) | syn::Expr::Array(_) | syn::Expr::Struct(_))
}

impl Lower {
    /// Notes how a place is used, and with it each index that leads there.
    pub fn note_use(&mut self, place: &syn::Expr, indexing: Indexing) {
        match bare(place) {
            syn::Expr::Index(it) => {
                self.indexings.insert(address(&it.bracket_token), indexing.clone());
                self.note_use(&it.expr, indexing);
            }
            syn::Expr::Field(it) => self.note_use(&it.base, indexing),
            other => {
                dereferenced(other).into_iter().for_each(|it| self.note_use(it, indexing.clone()))
            }
        }
    }

    /// Notes that a method is called on a place. Only a marked one may still turn out to change it.
    pub fn note_receiver(&mut self, call: &syn::Expr, receiver: &syn::Expr) {
        let indexing = Indexing::Receiver(Default::default());
        self.indexings.insert(address(call), indexing.clone());
        self.note_use(receiver, indexing);
    }

    pub fn note_passing(&mut self, call: &syn::Expr, passing: usize) {
        if let Some(Indexing::Receiver(it)) = self.indexings.get(&address(call)) {
            it.set(Some(passing));
        }
    }

    pub fn overloaded_index(
        &mut self,
        mut whole: Location,
        it: &syn::ExprIndex,
    ) -> Option<Location> {
        let (span, is_compound) = (it.span(), is_compound(&it.index));
        if let (Location::Whole(slice, ty), true) = (&whole, is_compound) {
            whole = self.ir.only_element(slice, *ty);
        }
        let (place, home) = self.in_a_variable(whole, it.expr.span())?;
        let array = ArrayRef::Place(place.clone());
        self.indexed_copies.extend(home.is_some().then(|| array.clone()));
        let index = self.index_into(&array, &home, &it.index);
        let types = [place.ty, index.ty];
        let known = self
            .ir
            .types()
            .named(index.ty)
            .map_or(if is_compound { "compound" } else { "" }, |it| it.name());
        let make = || Origin::Derived(types.into(), Ident::new("output", shown_at(span)), quote!());
        // Of an index whose type is not known, each use may have another.
        let ty = if known.is_empty() || is_compound {
            self.ir.add_type(make())
        } else {
            self.ir.part_type(place.ty, &format!("[{known}]"), make)
        };
        if !is_compound {
            self.ir.note(place.ty, Fact::Indexed);
        }
        let indexing =
            self.indexings.get(&address(&it.bracket_token)).cloned().unwrap_or(Indexing::Read);
        let is_read = matches!(indexing, Indexing::Read);
        let mut callee = |sets| {
            self.ir.index_callee(Callee::Index { types, indexing: indexing.clone(), sets, span })
        };
        let (get, set) = (callee(false), (!is_read).then(|| callee(true)));
        let mut element = self.ir.element_at(array, ty, index, span);
        element.overload = Some(Box::new(Indexer { get, set, line: self.ir.call_line(span) }));
        Some(Location::Element(element, home))
    }
}
