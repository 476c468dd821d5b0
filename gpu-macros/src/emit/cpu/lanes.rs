//! The regions of interleaved code, each of which runs for one lane after another.

use super::{Width, Writer};
use crate::ir::{Block, Steps, Stmt, any_stmt, variables_changed, variables_declared};
use proc_macro2::TokenStream;
use quote::quote;

pub fn is_region(stmt: &Stmt) -> bool {
    matches!(stmt, Stmt::Lanes(_))
}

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

    /// The body with few lanes runs when each item's own elements are adjacent. LLVM then vectorises
    /// a loop that only stores along its rounds, so the lanes do not share it. `shared` is the
    /// loop's usual code.
    pub fn unshared_if_few(&self, steps: &Steps, body: &Block, shared: TokenStream) -> TokenStream {
        let is_simple =
            |stmt: &Stmt| is_region(stmt) || matches!(stmt, Stmt::Let(..) | Stmt::Comment(_));
        if self.width != Width::Simd
            || !body.iter().any(is_region)
            || !body.iter().all(is_simple)
            || !any_stmt(body, &|it| matches!(it, Stmt::Store(..)))
            || any_stmt(body, &|it| matches!(it, Stmt::Accumulate(..) | Stmt::Bin(..)))
            || !variables_changed(body).is_empty()
        {
            return shared;
        }
        let flat = body.iter().flat_map(|stmt| match stmt {
            Stmt::Lanes(region) => region.clone(),
            other => vec![other.clone()],
        });
        let carried = &(self.carried - &variables_declared(body));
        let unshared = Writer { carried, is_in_loop: false, ..*self }
            .lanes(&vec![Stmt::For(steps.clone(), flat.collect())]);
        quote!(if const { __COLUMNS == __rt::FEW_LANES && __ROWS == 1 } { #unshared } else { #shared })
    }
}
