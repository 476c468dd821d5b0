//! The constants through which a function tells rustc, and so its callers and the runtime, what its
//! fast variants can do.

use super::{rust_type, summary};
use crate::ir::{ExprKind, Stmt, Ty, VarId, any_stmt, each_expr, each_stmt, node_count};
use crate::syntax::Checked;
use gpu_compiler::analysis::host::{Variants, operators_in_loops};
use gpu_compiler::pipeline::host::{Helper, Lanes};
use proc_macro2::TokenStream;
use quote::quote;
use std::collections::BTreeSet;

/// Whether no variable can write through a loan. The analyses would not see what that changes.
fn has_no_mutable_loans(Checked { function, slots, .. }: &Checked) -> TokenStream {
    let types = function
        .variables
        .iter()
        .map(|it| it.ty)
        .chain(function.arrays.iter().map(|it| it.element));
    let open = BTreeSet::from_iter(types.filter_map(|ty| match ty {
        Ty::Slot(slot) if !slots.is_owned(ty) => Some(slot),
        _ => None,
    }));
    let types = open.into_iter().map(|slot| rust_type(slots, Ty::Slot(slot)));
    quote!((true #(&& !<#types as __rt::Value>::HAS_MUTABLE_LOANS)*))
}

/// What must hold of loans and of marked operators if lanes are to run the function.
pub fn condition(checked: &Checked, lanes: &Lanes) -> TokenStream {
    let (function, is_plain) = (&checked.function, has_no_mutable_loans(checked));
    let operators = operators_in_loops(function).into_iter().filter(|_| lanes.has_masks);
    let flags = operators.map(|(callee, divides)| {
        let summary = summary(callee);
        if divides { quote!(#summary.is_builtin) } else { quote!(#summary.is_harmless) }
    });
    quote!((#is_plain #(&& #flags)*))
}

/// Which fast variants a kernel has, given its helpers.
pub fn variants(checked: &Checked, variants: &Variants, lanes: &Lanes) -> TokenStream {
    let Variants { gains, helpers, rows_gain, may_have_block, lanes_may_share, is_repeatable } =
        variants;
    let condition = condition(checked, lanes);
    let is_plain = has_no_mutable_loans(checked);
    let summaries: Vec<_> = helpers.iter().copied().map(summary).collect();
    let elements = checked.function.arrays.iter().map(|it| rust_type(&checked.slots, it.element));
    let takes_masks = !checked.function.reduces();
    quote!({
        let __helper_shares = false #(|| #summaries.shares_a_loop && (#takes_masks || #summaries.shares_without_masks))*;
        __rt::HostVariants {
            has_fast: true,
            has_lanes: #condition && (#gains || __helper_shares),
            has_block: #condition && #may_have_block && (#rows_gain #(|| #summaries.shares_a_loop && #summaries.shares_without_masks)*) #(&& !#summaries.needs_a_row)*,
            has_long_elements: false #(|| ::core::mem::size_of::<#elements>() > 4)*,
            lanes_may_share: #condition && #lanes_may_share && (#gains || __helper_shares),
            is_repeatable: #is_repeatable && #is_plain,
        }
    })
}

/// What a helper's callers need to know of it.
pub fn own_summary(checked: &Checked, helper: &Helper, receiver: Option<bool>) -> TokenStream {
    let Checked { function, tables, .. } = checked;
    let Helper { lanes: Lanes { code: lanes, .. }, shares_without_masks, needs_a_row, .. } = helper;
    let shares_a_loop = lanes.shared_loops() > 0;
    let (weight, has_loop) = (node_count(&function.body), any_stmt(&function.body, &Stmt::is_loop));
    let is_harmless = !has_loop && tables.sites.iter().all(|it| it.debug_only);
    let (takes_receiver, changes_receiver) = (receiver.is_some(), receiver == Some(true));
    let (joined, mut called) = (lanes.joined_calls(), Vec::new());
    function.each_call(&mut |call| called.push(call.callee));
    let is_receiver =
        |var: Option<VarId>| changes_receiver && var == function.value_params().next();
    let assigns_receiver = any_stmt(
        &function.body,
        &|it| matches!(it, Stmt::Assign(place, _) if is_receiver(place.root.variable())),
    );
    let mut reads_data = false;
    each_expr(&function.body, &mut |expr| {
        called.extend(expr.overload());
        reads_data |= match &expr.kind {
            ExprKind::Field(whole, _) => assigns_receiver && is_receiver(whole.variable()),
            kind => matches!(kind, ExprKind::Load(_)),
        };
    });
    each_stmt(&function.body, &mut |stmt| {
        called.extend(stmt.target().and_then(|it| it.overload.as_ref()?.set))
    });
    let calls = called.into_iter().map(|callee| {
        let (summary, is_joined) = (summary(callee), joined.contains(&callee));
        quote!(.calling(#summary, #is_joined))
    });
    quote! {
        const RECURSION_IS_NOT_SUPPORTED_USE_A_LOOP: __rt::Summary = __rt::Summary {
            weight: #weight,
            has_loop: #has_loop,
            shares_a_loop: #shares_a_loop,
            shares_without_masks: #shares_without_masks,
            needs_a_row: #needs_a_row,
            is_harmless: #is_harmless,
            reads_data: #reads_data,
            is_builtin: false,
            takes_receiver: #takes_receiver,
            changes_receiver: #changes_receiver,
        } #(#calls)*;
    }
}
