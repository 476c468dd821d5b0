//! What the names in a body stand for.

use crate::builder::{Location, Operand};
use crate::ir::{ArrayId, Block, VarId, variables_changed, variables_used};
use crate::syntax::lower::call::closure::Callable;
use crate::syntax::lower::iterator::Named;
use proc_macro2::{Ident, TokenStream};
use quote::ToTokens;
use quote::quote;
use std::ops::Range;
use std::rc::Rc;
use syn::ext::IdentExt;

#[derive(Clone)]
pub enum Binding {
    Variable(VarId),
    /// One of a kernel's own arrays.
    Array(ArrayId),
    /// A reference, or anything else that is no plain value.
    Operand(Rc<Operand>),
    Callable(Rc<Callable>),
    /// A range or an iterator.
    Iterator(Rc<Named>),
    /// A `const` in the body.
    Item,
    /// Its declaration has an error, so its uses get none.
    Refused,
}

/// An identifier with its hygiene: `macro_rules!` keeps its own `x` apart from its caller's.
#[derive(Clone, PartialEq)]
pub struct Name {
    pub text: String,
    context: Option<u32>,
}

impl Name {
    pub fn of(ident: &Ident) -> Self {
        // Stable Rust shows a span's context only in its debug form, as `#5 bytes(10..11)`.
        let span = format!("{:?}", ident.span());
        let context = span.strip_prefix('#').and_then(|rest| rest.split(' ').next()?.parse().ok());
        Self { text: ident.unraw().to_string(), context }
    }
}

#[derive(Clone, Default)]
pub struct Scope {
    /// Each with the number of blocks with items that were open when it was bound.
    names: Vec<(Name, Binding, usize)>,
    /// The items of each enclosing block that has any.
    items: Vec<TokenStream>,
    bindings_made: usize,
    /// The variables of each loop over a constant whose items may be values or references, with that constant.
    either_items: Vec<(Range<VarId>, TokenStream)>,
    /// The variables that the closures of unfinished iterators name, and do not assign.
    pub read_by_iterators: Vec<VarId>,
}

pub struct Mark(usize, usize, usize);

impl Scope {
    pub fn bind(&mut self, ident: &Ident, binding: Binding) {
        self.bindings_made += 1;
        self.names.push((Name::of(ident), binding, self.items.len()));
    }

    pub fn bind_operand(&mut self, ident: &Ident, operand: Operand) {
        self.bind(ident, Binding::Operand(operand.into()));
    }

    /// How many names have been bound, including those that have been left.
    pub fn bindings_made(&self) -> usize {
        self.bindings_made
    }

    /// The binding that Rust's hygiene gives `ident`.
    pub fn find(&self, ident: &Ident) -> Option<(Binding, usize)> {
        let wanted = Name::of(ident);
        self.search(|name, binding| {
            *name == wanted || (matches!(binding, Binding::Item) && name.text == wanted.text)
        })
    }

    /// The binding with this spelling. Other procedural macros mix contexts that Rust takes as one.
    pub fn find_spelling(&self, ident: &Ident) -> Option<(Binding, usize)> {
        let wanted = ident.unraw().to_string();
        self.search(|name, _| name.text == wanted)
    }

    fn search(&self, test: impl Fn(&Name, &Binding) -> bool) -> Option<(Binding, usize)> {
        let found = self.names.iter().rev().find(|(name, binding, _)| test(name, binding));
        found.map(|(_, binding, items_before)| (binding.clone(), *items_before))
    }

    /// The bindings that a closure may name. A format names variables too, so this goes by its text.
    pub fn named_in(
        &mut self,
        closure: &syn::ExprClosure,
    ) -> impl Iterator<Item = (&Name, &mut Binding)> {
        let text = closure.body.to_token_stream().to_string();
        let found = self.names.iter_mut().filter(move |(name, ..)| {
            text.split(|it: char| !it.is_alphanumeric() && it != '_').any(|word| word == name.text)
        });
        found.map(|(name, binding, _)| (&*name, binding))
    }

    /// Whether a name stands for a reference to an element of an array in the variable.
    pub fn borrows_element_of(&self, var: VarId) -> bool {
        let is_it =
            |it: &Location| matches!(it, Location::Element(..)) && it.variable() == Some(var);
        self.names.iter().any(|it| matches!(&it.1, Binding::Operand(it) if matches!(&**it, Operand::Reference(target, _) if is_it(target))))
    }

    /// Whether a name or an iterator has a closure that reads the variable and does not change it.
    pub fn has_closure_reading(&self, var: VarId) -> bool {
        let reads = |body: &Block| {
            variables_used(body).contains(&var) && !variables_changed(body).contains(&var)
        };
        self.read_by_iterators.contains(&var)
            || self.names.iter().any(|it| match &it.1 {
                Binding::Callable(it) => {
                    matches!(&**it, Callable::Written(code) if reads(&code.body))
                }
                _ => false,
            })
    }

    /// Whether a block that was opened after this many has a `use`.
    pub fn imports_since(&self, items_before: usize) -> bool {
        let is_use = |token| matches!(token, proc_macro2::TokenTree::Ident(word) if word == "use");
        self.items[items_before..].iter().any(|items| items.clone().into_iter().any(is_use))
    }

    pub fn add_items(&mut self, items: TokenStream) {
        self.items.push(items);
    }

    pub fn items(&self) -> &[TokenStream] {
        &self.items
    }

    pub fn mark(&self) -> Mark {
        Mark(self.names.len(), self.items.len(), self.read_by_iterators.len())
    }

    /// Leaves the names that were bound since the mark, and gives them.
    pub fn take_since(&mut self, mark: Mark) -> Vec<(Name, Binding)> {
        self.names.drain(mark.0..).map(|(name, binding, _)| (name, binding)).collect()
    }

    pub fn bind_again(&mut self, name: Name, binding: Binding) {
        self.names.push((name, binding, self.items.len()));
    }

    pub fn leave(&mut self, mark: Mark) {
        self.names.truncate(mark.0);
        self.items.truncate(mark.1);
        self.read_by_iterators.truncate(mark.2);
    }

    pub fn note_either_items(&mut self, variables: Range<VarId>, constant: TokenStream) {
        self.either_items.push((variables, constant));
    }

    /// The constant that a variable holds an item of, if only rustc knows whether that is a reference.
    pub fn constant_of_item(&self, var: Option<VarId>) -> Option<&TokenStream> {
        let var = var?;
        self.either_items.iter().find(|it| it.0.contains(&var)).map(|it| &it.1)
    }
}

/// Makes an expression that means the same outside the body as `expr` does among these items.
pub fn among_items(items: &[TokenStream], expr: TokenStream) -> TokenStream {
    items.iter().rev().fold(expr, |inner, items| quote!({ #items #inner }))
}
