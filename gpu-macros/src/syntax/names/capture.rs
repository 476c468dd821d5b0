//! The free paths and field chains of a closure, which become its arguments.

use super::scope::{Name, Scope};
use crate::ir::{ArrayId, Function, Param, Role, VarId};
use crate::syntax::tree::{bare, capture_root, ident_of, is_constant_name};
use crate::syntax::witness::confirm::Access;
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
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

/// What tells one captured expression from another.
#[derive(Clone, PartialEq)]
pub struct Key {
    root: Option<Name>,
    text: String,
    /// The imports that could give the root another meaning than it has outside the closure.
    imports: String,
}

#[derive(Default)]
pub struct Captures {
    found: Vec<Capture>,
    /// What an earlier reading of the closure found to be arrays, and whether it writes each.
    arrays: Vec<(Key, Role)>,
    used: Vec<Key>,
}

impl Capture {
    pub fn is_of_same(&self, other: &Self) -> bool {
        self.key == other.key
    }

    /// Whether it is written like a constant or a variant, and not like a variable.
    pub fn is_item(&self) -> bool {
        self.key.root.as_ref().is_none_or(|it| it.text.starts_with(char::is_uppercase))
    }

    fn probed(&mut self) -> TokenStream {
        self.probed.insert(format_ident!("{}_type", self.local)).to_token_stream()
    }
}

impl Key {
    pub fn of(node: &syn::Expr, scope: &Scope) -> Self {
        let (root, items) = (capture_root(node).and_then(ident_of), scope.items());
        let imports = match scope.imports_since(0) {
            true => quote!(#(#items)*).to_string(),
            false => String::new(),
        };
        Self { root: root.map(Name::of), text: bare(node).to_token_stream().to_string(), imports }
    }

    /// What the IR calls it.
    pub fn name(&self) -> String {
        self.text.replace(' ', "")
    }
}

impl Captures {
    /// What a second reading of the closure must know from the start: a name that is passed bare
    /// to a helper is an array if any other use shows that.
    pub fn for_second_reading(&self, function: &Function) -> Self {
        let arrays = self.found.iter().filter_map(|capture| match capture.param {
            Param::Array(id) => Some((capture.key.clone(), function.arrays[id].role)),
            Param::Value(_) => None,
        });
        let used = self.found.iter().filter(|it| it.is_used).map(|it| it.key.clone());
        Self { found: Vec::new(), arrays: arrays.collect(), used: used.collect() }
    }

    pub fn into_found(self) -> Vec<Capture> {
        self.found
    }

    /// The capture of an expression as an array or as a value. If it is new, `declare` makes its
    /// parameter, given the variable that holds it.
    pub fn find_or_add(
        &mut self,
        node: &syn::Expr,
        scope: &Scope,
        is_array: bool,
        declare: impl FnOnce(&Ident) -> Param,
    ) -> &Capture {
        let (key, span) = (Key::of(node, scope), node.span());
        let same = |it: &Capture| it.key == key && matches!(it.param, Param::Array(_)) == is_array;
        let position = self.found.iter().position(same).unwrap_or(self.found.len());
        if position == self.found.len() {
            let local =
                format_ident!("__capture{position}", span = Span::mixed_site().located_at(span));
            self.found.push(Capture {
                source: bare(node).to_token_stream(),
                span,
                param: declare(&local),
                local,
                scope: if key.imports.is_empty() { Vec::new() } else { scope.items().to_vec() },
                key,
                accesses: BTreeSet::new(),
                probed: None,
                is_receiver: false,
                is_constant: is_constant_name(node),
                is_used: false,
                measures: Vec::new(),
            });
        }
        &self.found[position]
    }

    pub fn is_array(&self, key: &Key) -> bool {
        self.arrays.iter().any(|(known, _)| known.root == key.root && known.text == key.text)
    }

    /// What the closure does with an array, as far as an earlier reading has shown.
    pub fn role(&self, key: &Key) -> Role {
        self.arrays.iter().find(|(known, _)| known == key).map_or(Role::Read, |known| known.1)
    }

    /// Whether it may as well be one value as an array.
    pub fn is_only_lent(&self, key: &Key) -> bool {
        !self.used.contains(key)
    }

    pub fn is_value(&self, var: VarId) -> bool {
        self.found.iter().any(|it| matches!(it.param, Param::Value(own) if own == var))
    }

    fn of_array(&mut self, id: ArrayId) -> Option<&mut Capture> {
        self.found.iter_mut().find(|it| matches!(it.param, Param::Array(of) if of == id))
    }

    /// An expression for the slot of the type that is captured as this array, if one is.
    pub fn source_of_array(&mut self, id: ArrayId) -> Option<TokenStream> {
        self.of_array(id).map(Capture::probed)
    }

    pub fn source_of_value(&mut self, key: &Key) -> Option<TokenStream> {
        self.found.iter_mut().find(|it| it.key == *key).map(Capture::probed)
    }

    pub fn note_access(&mut self, id: ArrayId, access: Access) {
        self.of_array(id).into_iter().for_each(|it| it.accesses.extend([access]));
    }

    pub fn note_use(&mut self, id: ArrayId) {
        self.of_array(id).into_iter().for_each(|it| it.is_used = true);
    }

    pub fn note_receiver(&mut self, key: &Key) {
        self.found.iter_mut().filter(|it| it.key == *key).for_each(|it| it.is_receiver = true);
    }

    /// Notes a call of `len` or `is_empty`. Gives the variable that holds the array, if it is a capture.
    pub fn note_measure(&mut self, id: ArrayId, method: &Ident) -> Option<&Ident> {
        let capture = self.of_array(id)?;
        if !capture.measures.contains(method) {
            capture.measures.push(method.clone());
        }
        Some(&capture.local)
    }
}
