//! The free paths and field chains of a closure, which become its arguments.

use super::lower::{Lower, bare, ident_of};
use super::place::capture_root;
use super::scope::Name;
use super::witness::located;
use crate::ir::{Array, ArrayId, Expr, Origin, Param, Role, Ty};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote_spanned};
use syn::spanned::Spanned;

pub struct Capture {
    key: Key,
    /// The expression that is captured.
    pub source: TokenStream,
    pub span: Span,
    /// The variable that holds it in the expansion.
    pub holder: Ident,
    pub param: Param,
}

#[derive(Clone, PartialEq)]
struct Key(Option<Name>, String);

impl Key {
    fn of(node: &syn::Expr) -> Self {
        let root = capture_root(node).and_then(ident_of);
        Self(root.map(Name::of), bare(node).to_token_stream().to_string())
    }
}

#[derive(Default)]
pub struct Captures {
    pub found: Vec<Capture>,
    /// What an earlier reading of the closure found to be arrays, and whether it writes each.
    arrays: Vec<(Key, Role)>,
}

impl Captures {
    pub fn is_array(&self, node: &syn::Expr) -> bool {
        let key = Key::of(node);
        self.arrays.iter().any(|(known, _)| *known == key)
    }
}

impl Lower {
    /// What a second reading of the closure must know from the start: a name that is passed bare
    /// to a helper is an array if any other use shows that.
    pub fn captures_for_second_reading(&self) -> Captures {
        let arrays = self.captures.found.iter().filter_map(|capture| match capture.param {
            Param::Array(id) => Some((capture.key.clone(), self.function.arrays[id].role)),
            Param::Value(_) => None,
        });
        Captures { found: Vec::new(), arrays: arrays.collect() }
    }

    pub fn captured_scalar(&mut self, node: &syn::Expr) -> Expr {
        let param = self.capture(node, false, |this, name, ty| {
            Param::Value(this.function.add_variable(Some(name), ty, false))
        });
        match param {
            Param::Value(var) => self.function.read(var),
            Param::Array(_) => self.or_zero(None),
        }
    }

    pub fn captured_array(&mut self, node: &syn::Expr) -> ArrayId {
        let key = Key::of(node);
        let known = self.captures.arrays.iter().find(|(known, _)| *known == key);
        let role = known.map_or(Role::Read, |known| known.1);
        let param = self.capture(node, true, |this, name, element| {
            this.function.arrays.push(Array { name, element, role });
            Param::Array(this.function.arrays.len() - 1)
        });
        match param {
            Param::Array(id) | Param::Value(id) => id,
        }
    }

    pub fn capture_written(&mut self, id: ArrayId) {
        self.function.arrays[id].role = Role::Write;
    }

    fn capture(
        &mut self,
        node: &syn::Expr,
        is_array: bool,
        declare: impl FnOnce(&mut Self, String, Ty) -> Param,
    ) -> Param {
        let (key, span) = (Key::of(node), node.span());
        let same = |it: &Capture| it.key == key && matches!(it.param, Param::Array(_)) == is_array;
        let position = self.captures.found.iter().position(same).unwrap_or_else(|| {
            let position = self.captures.found.len();
            let holder =
                format_ident!("__capture{position}", span = Span::mixed_site().located_at(span));
            let runtime = located(&self.runtime, span);
            let slot = quote_spanned!(span=> #runtime::Captured::slot(&#holder));
            let ty = self.function.types.add(Origin::Given(slot));
            let param = declare(self, key.1.replace(' ', ""), ty);
            self.function.params.push(param);
            let source = bare(node).to_token_stream();
            self.captures.found.push(Capture { key: key.clone(), source, span, holder, param });
            position
        });
        let capture = &self.captures.found[position];
        self.edits.capture(bare(node), &capture.holder);
        capture.param
    }
}
