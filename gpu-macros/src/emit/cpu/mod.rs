//! Prints the CPU bodies, from what the compiler's `pipeline::host` makes of a function.
//!
//! They are generic over the function's slots and touch values only through the runtime's `Value`
//! trait. So they compile whatever the user wrote, and a type error is shown once, by the witness.

mod call;
mod carried;
mod constants;
mod element;
mod expr;
mod frame;
mod lanes;
mod names;
mod runs;
mod stmt;

use crate::ir::{Element, Expr, Function, Interleaved, Slots, Tables, Ty, VarId};
use crate::syntax::Checked;
use gpu_compiler::analysis::host::UnitInfo;
use gpu_compiler::pipeline::host::{self, Kernel, Lanes};
use gpu_compiler::sorted::Set;
use names::{array, flag, primitive, rust_type, summary, total, variable};
pub use names::{
    callee_parameter, computed, constant_getter, member, name_types, slot_parameter, slot_type,
};
use proc_macro2::TokenStream;
use quote::quote;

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
    unit: UnitInfo<'a>,
    checks: Checks,
    width: Width,
    lanes: Option<&'a Interleaved>,
    /// The variables that have a value for each lane.
    carried: &'a Set<VarId>,
    common_ids: &'a [(VarId, usize)],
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
    /// The elements whose indices have been checked for all lanes at once.
    tested: &'a [&'a Element],
    /// Whether expressions are computed ahead of their place, and so must not fault.
    is_probing: bool,
}

/// The items of the `KernelCode` implementation.
pub fn kernel(checked: &Checked) -> TokenStream {
    let looks_float = &|ty| checked.slots.looks_float(ty);
    let (function, writer) = (&checked.function, Writer::new(checked, looks_float));
    let mut setup = writer.arguments_method();
    setup.extend(
        function.setup.as_ref().map(|it| Writer { width: Width::Call, ..writer }.setup(it)),
    );
    let signature = quote!((__frame: &__rt::Frame, __tile: &__rt::Tile, __cx: &mut __rt::Context<'_>) -> __rt::Flow);
    let (plain, lanes, variants) = match host::kernel(function, writer.unit) {
        Kernel::Grouped(lanes) => {
            let body = writer.interleaved(&lanes, Width::Group).group();
            return quote!(#setup unsafe fn checked #signature { unsafe { #body } });
        }
        Kernel::Items { plain, lanes, variants } => (plain, lanes, variants),
    };
    let fast_signature = quote!((__frame: &__rt::Frame, __inputs: __rt::Inputs, __tile: &__rt::Tile, __cx: &mut __rt::Context<'_>) -> __rt::Flow);
    let fast = Writer { checks: Checks::OfData, ..writer };
    let plain = Writer { function: &plain, ..fast }.items();
    let simd = variants.may_have_lanes().then(|| {
        let writer = Writer { has_rows: variants.may_have_block, ..fast };
        let (body, is_shared) = (writer.interleaved(&lanes, Width::Simd).simd(), variants.lanes_may_share);
        quote! {
            #[cfg(not(debug_assertions))]
            #[inline(always)]
            unsafe fn interleaved<const __COLUMNS: ::core::primitive::usize, const __ROWS: ::core::primitive::usize> #fast_signature {
                const __IS_SHARED: ::core::primitive::bool = #is_shared;
                unsafe { #body }
            }
        }
    });
    let (body, variants) = (writer.items(), constants::variants(checked, &variants, &lanes));
    quote! {
        #setup
        unsafe fn checked #signature { unsafe { #body } }
        #[cfg(not(debug_assertions))]
        const VARIANTS: __rt::HostVariants = #variants;
        #[cfg(not(debug_assertions))]
        #[inline(always)]
        unsafe fn plain<const __IS_SHARED: ::core::primitive::bool> #fast_signature { unsafe { #plain } }
        #simd
    }
}

/// The items of the `HelperCode` implementation.
pub fn helper(checked: &Checked, receiver: Option<bool>) -> TokenStream {
    let looks_float = &|ty| checked.slots.looks_float(ty);
    let writer = Writer {
        checks: Checks::AsCalled,
        width: Width::Call,
        ..Writer::new(checked, looks_float)
    };
    let helper = host::helper(&checked.function, writer.unit);
    let (summary, lanes) = (constants::own_summary(checked, &helper, receiver), &helper.lanes);
    let may_gain = lanes.code.shared_loops() > 0 || !lanes.code.joined_calls().is_empty();
    let call_lanes = may_gain.then(|| {
        Writer { has_rows: true, ..writer }
            .interleaved(lanes, Width::Simd)
            .call_lanes_method(helper.dropped, &constants::condition(checked, lanes))
    });
    let call = writer.call_method();
    quote!(#summary #call #call_lanes)
}

impl<'a> Writer<'a> {
    /// For the function as it is written, with every check, one item at a time.
    fn new(
        Checked { function, tables, slots, .. }: &'a Checked,
        looks_float: &'a dyn Fn(Ty) -> bool,
    ) -> Self {
        Self {
            function,
            tables,
            slots,
            unit: UnitInfo {
                sites: &tables.sites,
                implied_sites: &tables.implied_sites,
                looks_float,
            },
            checks: Checks::All,
            width: Width::Item,
            lanes: None,
            carried: const { &Set::new() },
            common_ids: &[],
            has_rows: false,
            is_in_loop: false,
            counter: None,
            is_in_lane: false,
            replaced: &[],
            tested: &[],
            is_probing: false,
        }
    }

    fn interleaved(self, Lanes { code, common_ids, .. }: &'a Lanes, width: Width) -> Self {
        let Interleaved { function, carried, .. } = code;
        Self { function, lanes: Some(code), carried, common_ids, width, ..self }
    }

    fn is_addressed(&self, var: VarId) -> bool {
        self.lanes.is_some_and(|it| it.addressed.contains(&var))
    }

    /// Whether it is a helper's parameter that each lane has its own value for.
    fn varies(&self, var: VarId) -> bool {
        self.lanes.is_some_and(|it| it.varying_params.contains(&var))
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
