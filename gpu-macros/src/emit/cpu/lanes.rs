//! The regions of interleaved code, each of which runs for one lane after another.

use super::{Width, Writer, summary, variable};
use crate::ir::{Block, Steps, Stmt, variables_declared};
use gpu_compiler::analysis::host::{Results, results_to_copy};
use gpu_compiler::passes::host::unshared;
use proc_macro2::TokenStream;
use quote::quote;

impl Writer<'_> {
    pub fn lanes(&self, region: &Block) -> TokenStream {
        if self.width != Width::Simd {
            let region = self.block(region);
            return quote! {
                for (__lane, [__local0, __local1, __local2]) in __group.lanes() {
                    __cx.enter(__lane);
                    #region
                }
            };
        }
        let in_lane = Writer { is_in_lane: true, ..*self };
        let row = in_lane.with_runs(region).unwrap_or_else(|| in_lane.row(region));
        if !self.has_rows {
            return quote!({ let __row = 0; #row });
        }
        let prefetches = in_lane.prefetches(region);
        quote!(#prefetches __rt::each_row::<__ROWS>(#[inline(always)] |__row| { #row ::core::result::Result::Ok(()) })?;)
    }

    /// Runs a region for the lanes of one row.
    pub fn row(&self, region: &Block) -> TokenStream {
        let (start, region) = (self.enter_lane(), self.block(region));
        quote!(for __lane in 0..__COLUMNS { #start #region })
    }

    /// Gives the variant with few lanes a loop of its own, if it needs one. `shared` is the loop's usual code.
    pub fn unshared_if_few(&self, steps: &Steps, body: &Block, shared: TokenStream) -> TokenStream {
        let Some(region) = (self.width == Width::Simd).then(|| unshared(steps, body)).flatten()
        else {
            return shared;
        };
        let carried = &(self.carried - &variables_declared(body));
        let unshared = Writer { carried, is_in_loop: false, ..*self }.lanes(&region);
        quote!(if const { __COLUMNS == __rt::FEW_LANES && __ROWS == 1 } { #unshared } else { #shared })
    }

    /// What to put after the statement at `position`: copies of its results, if they need them.
    pub fn copied_results(&self, block: &[Stmt], position: usize) -> Option<TokenStream> {
        let lanes = self.lanes.filter(|_| self.width == Width::Simd && !self.is_in_lane)?;
        let Results { variables, callee } =
            results_to_copy(lanes, block, position, self.is_in_loop)?;
        let has_shared_loop =
            callee.map(summary).map_or(quote!(true), |it| quote!(#it.shares_a_loop));
        let names = variables.into_iter().map(variable);
        Some(quote!(#(
            let mut #names = if const { #has_shared_loop } { ::core::hint::black_box(#names) } else { #names };
        )*))
    }
}
