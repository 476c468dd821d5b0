//! All the mistakes in one item, which are reported together.

use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use std::fmt::Display;

#[derive(Default)]
pub struct Errors {
    found: Vec<syn::Error>,
    /// How often a name was used whose declaration is refused. Such a use gets no further error.
    silent: usize,
}

impl Errors {
    pub fn push(&mut self, error: syn::Error) {
        self.found.push(error);
    }

    pub fn add(&mut self, tokens: impl ToTokens, message: impl Display) {
        self.push(syn::Error::new_spanned(tokens, message));
    }

    pub fn add_at(&mut self, span: Span, message: impl Display) {
        self.push(syn::Error::new(span, message));
    }

    /// As [`Self::add`], for a step that then has no result.
    pub fn refuse<T>(&mut self, tokens: impl ToTokens, message: impl Display) -> Option<T> {
        self.add(tokens, message);
        None
    }

    pub fn refuse_at<T>(&mut self, span: Span, message: impl Display) -> Option<T> {
        self.add_at(span, message);
        None
    }

    /// Counts a use of something that has been refused already.
    pub fn refuse_silently(&mut self) {
        self.silent += 1;
    }

    pub fn is_empty(&self) -> bool {
        self.found.is_empty()
    }

    /// The refusals so far, with the silent ones. If it rises during a step, that step has failed.
    pub fn count(&self) -> usize {
        self.found.len() + self.silent
    }

    pub fn to_tokens(&self) -> TokenStream {
        self.found.iter().map(syn::Error::to_compile_error).collect()
    }
}

impl From<syn::Error> for Errors {
    fn from(error: syn::Error) -> Self {
        Self { found: vec![error], silent: 0 }
    }
}
