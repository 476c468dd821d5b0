//! Loads and stores, of arrays and through a marked `Index`.

use super::expr::site;
use super::{Writer, array};
use crate::ir::{ArrayRef, CallLine, Depends, Element, Indexer, Ty};
use proc_macro2::TokenStream;
use quote::quote;

impl Writer<'_> {
    /// All the elements of an array, or of the one that a reference leads to.
    pub fn loan(&self, of: &ArrayRef, element: Ty) -> TokenStream {
        match of {
            ArrayRef::Param(id) => {
                let name = array(*id);
                quote!(__rt::Loan::whole(#name))
            }
            ArrayRef::Place(place) => {
                let (pointer, element) = (self.pointer(place), self.ty(element));
                quote!(__rt::Loan::<#element>::of(#pointer))
            }
        }
    }

    /// Declares `__view` and a checked `__index`.
    pub fn element(&self, element: &Element) -> TokenStream {
        let index = self.expr(&element.index);
        let checked = self.checked(element);
        quote!(let __index = #index; #checked)
    }

    /// The same, given `__index` as it is written.
    fn checked(&self, element: &Element) -> TokenStream {
        let site =
            element.site.filter(|_| !self.tested.iter().any(|it| std::ptr::eq(*it, element)));
        let check = |len: TokenStream| {
            site.map(|it| self.check(it, quote!(__index >= #len), &[quote!(__index), len]))
        };
        if let ArrayRef::Param(id) = element.array {
            let (name, check) = (array(id), check(quote!(__view.len)));
            return quote!(let __view = #name; #check);
        }
        let (loan, check) = (self.loan(&element.array, element.whole()), check(quote!(__loan.len)));
        quote!(let __loan = #loan; #check let (__view, __index) = (__loan.view, __loan.first.wrapping_add(__index));)
    }

    /// Makes an access with `__view` and `__index`, unless a marked `Index` takes its place. That has
    /// `__whole`, a pointer, and `__index`.
    fn access(
        &self,
        element: &Element,
        builtin: TokenStream,
        marked: impl FnOnce(&Indexer) -> TokenStream,
    ) -> TokenStream {
        let (Some(indexer), ArrayRef::Place(place)) = (&element.overload, &element.array) else {
            let locate = self.element(element);
            return quote!({ #locate #builtin });
        };
        let (index, whole, checked) =
            (self.expr(&element.index), self.pointer(place), self.checked(element));
        let (is_builtin, marked) = (super::flag(indexer.get, "is_builtin"), marked(indexer));
        quote!({
            let __index = #index;
            if #is_builtin {
                let __index = __rt::retyped::<_, ::core::primitive::usize>(__index);
                #checked #builtin
            } else {
                let __whole = #whole;
                #marked
            }
        })
    }

    /// Calls one of an `Index`'s helpers, which takes `more` after the index.
    fn indexing(
        &self,
        element: &Element,
        callee: usize,
        more: TokenStream,
        result: TokenStream,
    ) -> TokenStream {
        let line = element.overload.as_ref().map_or(CallLine(None), |it| it.line);
        let depends = element.site.map_or(Depends::DATA, |it| self.tables.sites[it].depends);
        let (helper, data, returned) = (
            super::callee_parameter(callee),
            self.data(&[depends, depends, Depends::DATA]),
            self.returned(line),
        );
        quote!(({ let __result = __rt::call::<#helper, _, #result>(__cx, #data, (*__whole, __index, #more)); #returned }))
    }

    /// The whole element, by a marked `Index` or `IndexMut`.
    fn whole_element(&self, element: &Element, get: usize) -> TokenStream {
        let (ty, whole) =
            (self.ty(element.whole()), element.array.place_type().map(|it| self.ty(it)));
        let changes = super::flag(get, "changes_receiver");
        let [changed, unchanged] = [quote!((#ty, #whole)), quote!((#ty, ()))]
            .map(|it| self.indexing(element, get, quote!(), it));
        quote!((if #changes { #changed.0 } else { #unchanged.0 }))
    }

    pub fn load(&self, element: &Element, ty: &TokenStream) -> TokenStream {
        let (site, field) = (site(element.site), self.offset(element));
        let builtin = match self.is_fast() {
            true => quote!(__view.fast_load::<#ty>(__index, #field)),
            false => quote!(__view.load::<#ty>(__index, #field, __cx, #site)),
        };
        let access = self.access(element, builtin, |it| {
            let whole = self.whole_element(element, it.get);
            quote!(let __element = #whole; *(&raw const __element).byte_add(#field).cast::<#ty>())
        });
        quote!((#access))
    }

    /// Stores `__value`.
    pub fn store(&self, element: &Element) -> TokenStream {
        let (site, field) = (site(element.site), self.offset(element));
        let builtin = match self.is_fast() {
            true => quote!(__view.fast_store(__index, #field, __value);),
            false => quote!(__view.store(__index, #field, __value, __cx, #site);),
        };
        self.access(element, builtin, |it| {
            let (whole, ty) = (element.array.place_type().map(|it| self.ty(it)), self.ty(element.ty));
            let changed = (!element.fields.is_empty()).then(|| self.whole_element(element, it.get)).into_iter();
            let set = self.indexing(element, it.set.unwrap_or(it.get), quote!(__value,), quote!(((), #whole)));
            quote! {
                #(let __value = { let mut __element = #changed; *(&raw mut __element).byte_add(#field).cast::<#ty>() = __value; __element };)*
                *__whole = #set.1;
            }
        })
    }
}
