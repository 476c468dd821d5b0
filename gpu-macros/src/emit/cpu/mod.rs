//! Emits the bodies that run on the host.
//!
//! They are generic over the function's slots and touch values only through the runtime's `Value`
//! trait. So they compile whatever the user wrote, and a type error is shown once, by the witness.

mod call;
mod carried;
mod epilogues;
mod expr;
mod forms;
mod frame;
mod lanes;
mod masks;
mod names;
mod registers;
mod runs;
mod stmt;
mod tuples;

use crate::ir::{
    Depends, Expr, Function, Slots, Stmt, Tables, Ty, VarId, any_stmt, each_expr, node_count,
};
use crate::syntax::Checked;
use forms::LaneCode;
use gpu_compiler::passes::Interleaved;
use gpu_compiler::sorted::Set;
use names::{array, flag, primitive, rust_type, summary, total, variable};
pub use names::{
    callee_parameter, computed, constant_getter, member, name_types, slot_parameter, slot_type,
};
use proc_macro2::TokenStream;
use quote::quote;

/// The function as fast bodies have it, and what the checks that it has lost depend on.
fn optimised(Checked { function, tables, .. }: &Checked) -> (Function, Depends) {
    let mut function = function.clone();
    if function.is_grouped() {
        return (function, Depends::NOTHING);
    }
    // More loops may then be shared, which would change the order of a total.
    if !reduces(&function) {
        tuples::split(&mut function);
    }
    let dropped = registers::promote(&mut function, &tables.sites);
    (function, dropped)
}

fn reduces(function: &Function) -> bool {
    function.arrays.iter().any(|it| it.role.reduction().is_some())
}

/// A function as code for several lanes, and whether a loop of it has a mask.
fn interleaved(checked: &Checked, function: &Function, may_mask: bool) -> (Interleaved, bool) {
    let (is_float, mut has_masks) = (|ty| checked.slots.looks_float(ty), false);
    let mut prepare = |it: &mut Function| has_masks = may_mask && masks::apply(it, checked);
    (Interleaved::for_host(function, &is_float, &mut prepare), has_masks)
}

/// What a helper's callers need to know of it. `lanes` is its optimised form, interleaved.
fn own_summary(
    checked: &Checked,
    optimised: &Function,
    (lanes, has_masks): &(Interleaved, bool),
    receiver: Option<bool>,
) -> TokenStream {
    let Checked { function, tables, .. } = checked;
    let (shares_a_loop, needs_a_row) = (lanes.shared_loops() > 0, needs_a_row(checked, lanes));
    let without_masks = if *has_masks {
        interleaved(checked, optimised, false).0.shared_loops() > 0
    } else {
        shares_a_loop
    };
    let (weight, has_loop) = (node_count(&function.body), any_stmt(&function.body, &Stmt::is_loop));
    let is_harmless = !has_loop && tables.sites.iter().all(|it| it.debug_only);
    let (takes_receiver, changes_receiver) = (receiver.is_some(), receiver == Some(true));
    let (joined, mut called) = (lanes.joined_calls(), Vec::new());
    function.each_call(&mut |call| called.push(call.callee));
    each_expr(&function.body, &mut |expr| called.extend(expr.overload()));
    let calls = called.into_iter().map(|callee| {
        let (summary, is_joined) = (summary(callee), joined.contains(&callee));
        quote!(.calling(#summary, #is_joined))
    });
    quote! {
        const RECURSION_IS_NOT_SUPPORTED_USE_A_LOOP: __rt::Summary = __rt::Summary {
            weight: #weight,
            has_loop: #has_loop,
            shares_a_loop: #shares_a_loop,
            shares_without_masks: #without_masks,
            needs_a_row: #needs_a_row,
            is_harmless: #is_harmless,
            is_builtin: false,
            takes_receiver: #takes_receiver,
            changes_receiver: #changes_receiver,
        } #(#calls)*;
    }
}

/// Whether a shared loop is fast only if its lanes are neighbours in one row.
fn needs_a_row(checked: &Checked, lanes: &Interleaved) -> bool {
    Writer::new(checked, Checks::OfData, Width::Simd).interleaved(lanes, Width::Simd).has_runs()
}

/// Which checks a body makes.
#[derive(Clone, Copy, PartialEq)]
enum Checks {
    All,
    /// Those that depend on data. The launch has proved the others.
    OfData,
    /// A helper's body: `__data` says which of its parameters hold data.
    AsCalled,
}

/// What one run of a body's code is for.
#[derive(Clone, Copy, PartialEq)]
enum Width {
    /// A setup, or a call of a helper.
    Call,
    Item,
    Simd,
    Group,
}

#[derive(Clone, Copy)]
struct Writer<'a> {
    function: &'a Function,
    tables: &'a Tables,
    slots: &'a Slots,
    checks: Checks,
    width: Width,
    carried: &'a Set<VarId>,
    addressed: &'a Set<VarId>,
    /// The parameters that each lane of a helper has its own value for.
    varying_params: &'a [VarId],
    /// Whether the lanes may be in several rows.
    has_rows: bool,
    /// Whether the code is in a loop that the lanes share.
    is_in_loop: bool,
    /// The counter of the innermost `for` loop around the code.
    counter: Option<VarId>,
    /// Whether the code is in a region, and so for one lane.
    is_in_lane: bool,
    /// The code to write for some expressions in place of their own.
    replaced: &'a [(&'a Expr, TokenStream)],
    /// Whether expressions are computed ahead of their place, and so must not fault.
    is_probing: bool,
}

/// The items of the `KernelCode` implementation.
pub fn kernel(checked: &Checked) -> TokenStream {
    let (function, writer) =
        (&checked.function, |checks| Writer::new(checked, checks, Width::Item));
    let mut setup = writer(Checks::All).arguments_taken();
    setup.extend(
        function.setup.as_ref().map(|it| Writer::new(checked, Checks::All, Width::Call).setup(it)),
    );
    let signature = quote!((__frame: &__rt::Frame, __tile: &__rt::Tile, __cx: &mut __rt::Context<'_>) -> __rt::Flow);
    if function.is_grouped() {
        let body = writer(Checks::All)
            .interleaved(&interleaved(checked, function, false).0, Width::Group)
            .group();
        return quote!(#setup unsafe fn checked #signature { unsafe { #body } });
    }

    let function = optimised(checked).0;
    let (forms, LaneCode { lanes, common_ids, .. }) = forms::Forms::of(checked, &function);
    let plain = Writer { function: &function, ..writer(Checks::OfData) }.items();
    let simd = forms.may_have_lanes().then(|| {
        let writer = Writer { has_rows: forms.may_have_block, ..writer(Checks::OfData) };
        let (body, is_shared) = (writer.interleaved(&lanes, Width::Simd).simd(&common_ids), forms.lanes_may_share);
        quote! {
            #[cfg(not(debug_assertions))]
            #[inline(always)]
            unsafe fn interleaved<const __COLUMNS: ::core::primitive::usize, const __ROWS: ::core::primitive::usize> #signature {
                const __IS_SHARED: ::core::primitive::bool = #is_shared;
                unsafe { #body }
            }
        }
    });
    let (body, forms) = (writer(Checks::All).items(), forms.constant(checked));
    quote! {
        #setup
        unsafe fn checked #signature { unsafe { #body } }
        #[cfg(not(debug_assertions))]
        const FORMS: __rt::Forms = #forms;
        #[cfg(not(debug_assertions))]
        #[inline(always)]
        unsafe fn plain<const __IS_SHARED: ::core::primitive::bool> #signature { unsafe { #plain } }
        #simd
    }
}

/// The items of the `HelperCode` implementation.
pub fn helper(checked: &Checked, receiver: Option<bool>) -> TokenStream {
    let writer = Writer::new(checked, Checks::AsCalled, Width::Call);
    let (function, dropped) = optimised(checked);
    let both = interleaved(checked, &function, true);
    let (summary, (lanes, has_masks)) = (own_summary(checked, &function, &both, receiver), &both);
    let may_gain = lanes.shared_loops() > 0 || !lanes.joined_calls().is_empty();
    let call_lanes = may_gain.then(|| {
        Writer { has_rows: true, ..writer }
            .interleaved(lanes, Width::Simd)
            .called_by_lanes(dropped, &masks::condition(&function, *has_masks))
    });
    let call = writer.called();
    quote!(#summary #call #call_lanes)
}

impl<'a> Writer<'a> {
    fn new(
        Checked { function, tables, slots, .. }: &'a Checked,
        checks: Checks,
        width: Width,
    ) -> Self {
        let carried = const { &Set::new() };
        Self {
            function,
            tables,
            slots,
            checks,
            width,
            carried,
            addressed: carried,
            varying_params: &[],
            has_rows: false,
            is_in_loop: false,
            counter: None,
            is_in_lane: false,
            replaced: &[],
            is_probing: false,
        }
    }

    fn interleaved(self, lanes: &'a Interleaved, width: Width) -> Self {
        let Interleaved { function, carried, addressed, varying_params } = lanes;
        Self { function, carried, addressed, varying_params, width, ..self }
    }

    fn ty(&self, ty: Ty) -> TokenStream {
        rust_type(self.slots, ty)
    }

    /// The type, as the start of a path to the items of `Value`.
    fn value(&self, ty: Ty) -> TokenStream {
        let ty = self.ty(ty);
        quote!(<#ty as __rt::Value>)
    }
}
