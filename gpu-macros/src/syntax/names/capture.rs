//! The free paths and field chains of a closure, which become its arguments.

use super::scope::Name;
use crate::ir::{Array, ArrayId, Origin, Param, Role, Ty, VarId};
use crate::syntax::lower::Lower;
use crate::syntax::lower::place::Location;
use crate::syntax::tree::{bare, capture_root, ident_of, is_constant_name};
use crate::syntax::witness::confirm::Access;
use crate::syntax::witness::{located, shown_at};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use std::collections::BTreeSet;
use syn::spanned::Spanned;

pub struct Capture {
    key: Key,
    /// The expression that is captured.
    pub source: TokenStream,
    pub span: Span,
    /// The variable that holds it in the expansion.
    pub local: Ident,
    pub param: Param,
    /// The items of the closure's blocks around it, outermost first.
    pub scope: Vec<TokenStream>,
    /// The ways in which the closure indexes it or loops over it.
    pub accesses: BTreeSet<Access>,
    /// The variable for the slot of its own type, if a probe needs that.
    pub probed: Option<Ident>,
    /// Whether it is the receiver of a method, and so is taken from behind any references.
    pub is_receiver: bool,
    /// Whether it is named like a constant.
    pub is_constant: bool,
    /// Whether the closure does more with the array than lend it to helpers.
    is_used: bool,
    /// Those of `len` and `is_empty` that the closure calls on it.
    pub measures: Vec<Ident>,
}

#[derive(Clone, PartialEq)]
struct Key {
    root: Option<Name>,
    text: String,
    /// The imports that could give the root another meaning than it has outside the closure.
    imports: String,
}

#[derive(Default)]
pub struct Captures {
    pub found: Vec<Capture>,
    /// What an earlier reading of the closure found to be arrays, and whether it writes each.
    arrays: Vec<(Key, Role)>,
    used: Vec<Key>,
}

impl Capture {
    fn probed(&mut self) -> TokenStream {
        self.probed.insert(format_ident!("{}_type", self.local)).to_token_stream()
    }
}

impl Lower {
    fn capture_key(&self, node: &syn::Expr) -> Key {
        let (root, items) = (capture_root(node).and_then(ident_of), self.scope.items());
        let imports = match self.scope.imports_since(0) {
            true => quote!(#(#items)*).to_string(),
            false => String::new(),
        };
        Key { root: root.map(Name::of), text: bare(node).to_token_stream().to_string(), imports }
    }

    pub fn is_captured_array(&self, node: &syn::Expr) -> bool {
        let key = self.capture_key(node);
        self.captures
            .arrays
            .iter()
            .any(|(known, _)| known.root == key.root && known.text == key.text)
    }

    fn capture_of(&mut self, id: ArrayId) -> Option<&mut Capture> {
        self.captures.found.iter_mut().find(|it| matches!(it.param, Param::Array(of) if of == id))
    }

    pub fn capture_accessed(&mut self, id: ArrayId, access: Access) {
        self.capture_of(id).into_iter().for_each(|it| it.accesses.extend([access]));
    }

    /// An expression for the slot of the type that is captured as this array, if one is.
    pub fn source_of_array(&mut self, id: ArrayId) -> Option<TokenStream> {
        self.capture_of(id).map(Capture::probed)
    }

    pub fn source_of_value(&mut self, node: &syn::Expr) -> Option<TokenStream> {
        let key = self.capture_key(node);
        self.captures.found.iter_mut().find(|it| it.key == key).map(Capture::probed)
    }

    pub fn capture_used(&mut self, id: ArrayId) {
        self.capture_of(id).into_iter().for_each(|it| it.is_used = true);
    }

    /// Whether it may as well be one value as an array.
    pub fn is_only_lent(&self, node: &syn::Expr) -> bool {
        !self.captures.used.contains(&self.capture_key(node))
    }

    pub fn is_captured_value(&self, var: VarId) -> bool {
        self.captures.found.iter().any(|it| matches!(it.param, Param::Value(own) if own == var))
    }

    /// Says whether the array is a capture.
    pub fn capture_measured(&mut self, id: ArrayId, method: &Ident) -> bool {
        let Some(capture) = self.capture_of(id) else { return false };
        if !capture.measures.contains(method) {
            capture.measures.push(method.clone());
            let span = shown_at(method.span());
            let local = located(&capture.local.to_token_stream(), span);
            let runtime = located(&self.runtime, span);
            self.assume_anywhere(
                quote_spanned!(span=> #runtime::has_length(#runtime::identity(&#local))),
            );
        }
        true
    }

    /// What a second reading of the closure must know from the start: a name that is passed bare
    /// to a helper is an array if any other use shows that.
    pub fn captures_for_second_reading(&self) -> Captures {
        let arrays = self.captures.found.iter().filter_map(|capture| match capture.param {
            Param::Array(id) => Some((capture.key.clone(), self.function.arrays[id].role)),
            Param::Value(_) => None,
        });
        let used = self.captures.found.iter().filter(|it| it.is_used).map(|it| it.key.clone());
        Captures { found: Vec::new(), arrays: arrays.collect(), used: used.collect() }
    }

    pub fn captured(&mut self, node: &syn::Expr) -> Location {
        self.capture_value(node, "checked")
    }

    /// `check` is the runtime's function that holds it to the subset.
    pub fn capture_value(&mut self, node: &syn::Expr, check: &str) -> Location {
        let param = self.capture(node, Some(check), |this, name, ty| {
            Param::Value(this.function.add_variable(Some(name), ty, false))
        });
        match param {
            Param::Value(var) | Param::Array(var) => Location::Place(self.function.place(var)),
        }
    }

    pub fn captured_receiver(&mut self, node: &syn::Expr) -> Location {
        let (location, key) = (self.captured(node), self.capture_key(node));
        self.captures
            .found
            .iter_mut()
            .filter(|it| it.key == key)
            .for_each(|it| it.is_receiver = true);
        location
    }

    pub fn captured_array(&mut self, node: &syn::Expr) -> ArrayId {
        let key = self.capture_key(node);
        let known = self.captures.arrays.iter().find(|(known, _)| *known == key);
        let role = known.map_or(Role::Read, |known| known.1);
        let param = self.capture(node, None, |this, name, element| {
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

    /// With no `check`, it is an array.
    fn capture(
        &mut self,
        node: &syn::Expr,
        check: Option<&str>,
        declare: impl FnOnce(&mut Self, String, Ty) -> Param,
    ) -> Param {
        let (key, span, is_array) = (self.capture_key(node), node.span(), check.is_none());
        let same = |it: &Capture| it.key == key && matches!(it.param, Param::Array(_)) == is_array;
        let position = self.captures.found.iter().position(same).unwrap_or_else(|| {
            let position = self.captures.found.len();
            let local =
                format_ident!("__capture{position}", span = Span::mixed_site().located_at(span));
            let runtime = located(&self.runtime, span);
            let slot = match check.map(|it| Ident::new(it, span)) {
                None => quote_spanned!(span=> #runtime::checked_element(#local.slot())),
                Some(check) => {
                    quote_spanned!(span=> #runtime::#check(#runtime::Slot::of(&#local)))
                }
            };
            let ty = self.tables.types.add(Origin::Given(slot));
            let param = declare(self, key.text.replace(' ', ""), ty);
            self.function.params.push(param);
            let source = bare(node).to_token_stream();
            self.captures.found.push(Capture {
                key: key.clone(),
                source,
                span,
                local,
                param,
                scope: if key.imports.is_empty() {
                    Vec::new()
                } else {
                    self.scope.items().to_vec()
                },
                accesses: BTreeSet::new(),
                probed: None,
                is_receiver: false,
                is_constant: is_constant_name(node),
                is_used: false,
                measures: Vec::new(),
            });
            position
        });
        let capture = &self.captures.found[position];
        self.edits.capture(bare(node), &capture.local, is_array);
        capture.param
    }
}
