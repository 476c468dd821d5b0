//! Variables, of which those that outlive a region have a value for each lane.

use super::{Width, Writer, variable};
use crate::ir::VarId;
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};

impl Writer<'_> {
    /// Whether its lanes are in the runtime's `Spread`: it may be a struct, and needs no address.
    pub fn is_spread(&self, var: VarId) -> bool {
        self.width == Width::Simd
            && self.carried.contains(&var)
            && !self.slots.is_scalar(self.function.variables[var].ty)
            && !self.is_addressed(var)
    }

    pub fn declare_carried(&self) -> TokenStream {
        let declarations = self.carried.iter().map(|&var| {
            let ty = self.function.variables[var].ty;
            let (name, value, ty) = (variable(var), self.value(ty), self.ty(ty));
            let lanes = match self.width {
                _ if self.is_spread(var) => quote!(__rt::Spread::<#ty, __COLUMNS, __ROWS>::ZEROED),
                Width::Simd => quote!([[#value::ZEROED; __COLUMNS]; __ROWS]),
                _ => quote!(::std::vec![#value::ZEROED; __group.items()]),
            };
            quote!(let mut #name = #lanes;)
        });
        declarations.collect()
    }

    /// Its value, which is a place unless it is spread.
    pub fn variable(&self, var: VarId) -> TokenStream {
        match self.carried.contains(&var) {
            true => self.in_lane(var, quote!(__row), quote!(__lane)),
            false => variable(var).into_token_stream(),
        }
    }

    pub fn in_lane(&self, var: VarId, row: TokenStream, lane: TokenStream) -> TokenStream {
        let name = variable(var);
        match self.width {
            _ if self.is_spread(var) => quote!(#name.get(#row, #lane)),
            Width::Simd => quote!(#name[#row][#lane]),
            _ => quote!(#name[#lane]),
        }
    }

    pub fn assign(&self, var: VarId, value: TokenStream) -> TokenStream {
        let (name, place) = (variable(var), self.variable(var));
        match self.is_spread(var) {
            true => quote!({ let __value = #value; #name.set(__row, __lane, __value); }),
            false => quote!(#place = #value;),
        }
    }

    /// Gives every lane its value from an array of rows.
    pub fn assign_all(&self, var: VarId, rows: TokenStream) -> TokenStream {
        let name = variable(var);
        if !self.is_spread(var) {
            return quote!(#name = #rows;);
        }
        let ty = self.ty(self.function.variables[var].ty);
        quote! {
            let __rows: [[#ty; __COLUMNS]; __ROWS] = #rows;
            for __row in 0..__ROWS {
                for __lane in 0..__COLUMNS { #name.set(__row, __lane, __rows[__row][__lane]); }
            }
        }
    }
}
