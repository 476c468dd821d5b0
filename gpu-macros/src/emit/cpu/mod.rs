//! Emits the bodies that run on the host.
//!
//! They are generic over the function's slots and touch values only through the runtime's `Value`
//! trait. So they compile whatever the user wrote, and a type error is shown once, by the witness.

mod call;
mod carried;
mod epilogues;
mod expr;
mod forms;
mod lanes;
mod masks;
mod registers;
mod runs;
mod stmt;
mod tuples;

use crate::ir::{
    ArrayId, Computed, Depends, Expr, Function, Member, Origin, Param, Role, Setup, Slots, Stmt,
    Tables, Ty, VarId, any_stmt, each_expr, node_count,
};
use crate::operations::Primitive;
use crate::syntax::Checked;
use forms::Layout;
use gpu_compiler::ScalarType;
use gpu_compiler::analysis::array_readers;
use gpu_compiler::passes::Interleaved;
use gpu_compiler::sorted::Set;
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

/// The generic parameter for a slot, unless its type is fixed.
pub fn slot_parameter(slots: &Slots, slot: usize) -> Option<Ident> {
    let is_fixed = matches!(slots.origins[slot], Origin::Known(_) | Origin::Open);
    (!is_fixed).then(|| format_ident!("__T{slot}"))
}

pub fn slot_type(slots: &Slots, slot: usize) -> TokenStream {
    match (slot_parameter(slots, slot), &slots.origins[slot]) {
        (Some(parameter), _) => quote!(#parameter),
        (None, Origin::Known(scalar)) => scalar_type(*scalar),
        (None, _) => quote!(()),
    }
}

fn scalar_type(scalar: ScalarType) -> TokenStream {
    let name = format_ident!("{}", scalar.name());
    quote!(::core::primitive::#name)
}

pub fn callee_parameter(callee: usize) -> Ident {
    format_ident!("__H{callee}")
}

/// A constant that comes from a slot.
pub fn computed(computed: &Computed, slots: &Slots, ty: &TokenStream) -> TokenStream {
    match computed {
        Computed::Variant(of, name) => {
            let of = slot_type(slots, slots.of(*of));
            quote!(const { __rt::variant::<#of>(#name) })
        }
        Computed::Flag(callee, flag) => {
            let (summary, flag) = (summary(*callee), format_ident!("{flag}"));
            quote!(const { #summary.#flag })
        }
        Computed::Inferred(callee) => {
            let callee = callee_parameter(*callee);
            quote!(<#callee as __rt::Helper>::constant::<#ty>())
        }
    }
}

/// The position of a named field.
pub fn member(Member { of, variant, name }: &Member, slots: &Slots) -> TokenStream {
    let of = slot_type(slots, slots.of(*of));
    quote!(const { __rt::member::<#of>(#variant, #name) })
}

fn summary(callee: usize) -> TokenStream {
    let callee = callee_parameter(callee);
    quote!(<#callee as __rt::Helper>::SUMMARY)
}

pub fn constant_getter(constant: usize) -> Ident {
    format_ident!("__constant{constant}")
}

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
    weight: #weight, has_loop: #has_loop, shares_a_loop: #shares_a_loop, shares_without_masks: #without_masks, needs_a_row: #needs_a_row,
    is_harmless: #is_harmless, is_builtin: false, takes_receiver: #takes_receiver, changes_receiver: #changes_receiver,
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
    let (forms, Layout { lanes, common_ids, .. }) = forms::Forms::of(checked, &function);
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

fn variable(var: VarId) -> Ident {
    format_ident!("__v{var}")
}

fn array(id: ArrayId) -> Ident {
    format_ident!("__a{id}")
}

fn total(id: ArrayId) -> Ident {
    format_ident!("__total{id}")
}

fn primitive(primitive: Primitive) -> Ident {
    format_ident!("op_{}", primitive.name())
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
        match ty {
            Ty::Scalar(scalar) => scalar_type(scalar),
            Ty::Slot(slot) => slot_type(self.slots, slot),
        }
    }

    /// The type, as the start of a path to the items of `Value`.
    fn value(&self, ty: Ty) -> TokenStream {
        let ty = self.ty(ty);
        quote!(<#ty as __rt::Value>)
    }

    /// Declares the parameters. A setup has no exports yet, and its arrays may be on a device.
    fn parameters(&self, setup: Option<&Setup>) -> TokenStream {
        let declarations = self.function.params.iter().map(|param| match *param {
            Param::Value(var) if setup.is_some_and(|setup| setup.exports.contains(&var)) => {
                quote!()
            }
            Param::Array(id)
                if setup.is_some() && matches!(self.function.arrays[id].role, Role::Local(_)) =>
            {
                quote!()
            }
            Param::Value(var) => {
                let (name, value) = (variable(var), self.value(self.function.variables[var].ty));
                quote!(let mut #name = #value::from_words(&mut __words);)
            }
            Param::Array(id) => {
                let (name, element) = (array(id), self.ty(self.function.arrays[id].element));
                let role = self.function.arrays[id].role;
                let is_direct = role == Role::Read && setup.is_none();
                match (self.checks, role) {
                    (Checks::OfData, Role::Write) => {
                        quote!(let #name = __frame.fast_view::<#element>(#id, __IS_SHARED);)
                    }
                    (Checks::OfData, _) => {
                        quote!(let #name = __frame.fast_view::<#element>(#id, false);)
                    }
                    _ => quote!(let #name = __frame.view::<#element>(#id, #is_direct);),
                }
            }
        });
        quote! {
            let mut __words = __frame.words();
            let (__size, __pass) = (__frame.size, __frame.pass);
            #(#declarations)*
        }
    }

    /// `KernelCode::arguments`.
    fn arguments_taken(&self) -> TokenStream {
        let function = self.function;
        let taken = function.params.iter().filter_map(|param| match *param {
            Param::Value(var)
                if function.setup.as_ref().is_some_and(|it| it.exports.contains(&var)) =>
            {
                None
            }
            Param::Value(var) => {
                let ty = self.ty(function.variables[var].ty);
                Some(quote!(value::<#ty>()))
            }
            Param::Array(id) => {
                let (ty, role) = (self.ty(function.arrays[id].element), function.arrays[id].role);
                let is_written = role != Role::Read;
                (!matches!(role, Role::Local(_))).then(|| quote!(array::<#ty>(#is_written)))
            }
        });
        quote!(#[inline] unsafe fn arguments(__sink: &mut impl __rt::ArgumentSink) { unsafe { #(__sink.#taken;)* } })
    }

    fn setup(&self, setup: &Setup) -> TokenStream {
        let readers = array_readers(setup).unwrap_or_else(|| vec![false; setup.body.len()]);
        let body = setup.body.iter().zip(readers).map(|(stmt, is_reader)| {
            let code = self.stmt(stmt);
            match stmt.declares().map(|var| (variable(var), self.value(self.function.variables[var].ty))) {
                _ if !is_reader => code,
                Some((name, value)) => quote!(let mut #name = if __setup.leaves_reads { #value::ZEROED } else { #code #name };),
                None => quote!(if !__setup.leaves_reads { #code }),
            }
        });
        let parameters = self.parameters(Some(setup));
        let exports = setup.exports.iter().map(|var| variable(*var));
        quote! {
            unsafe fn setup(__frame: &__rt::Frame, __setup: &mut __rt::Setup, __cx: &mut __rt::Context<'_>) -> __rt::Flow {
                unsafe {
                    #parameters
                    #(#body)*
                    #(__setup.export(&#exports);)*
                    ::core::result::Result::Ok(())
                }
            }
        }
    }

    /// Surrounds the work with the parameters and the private accumulators of `#[reduce]` scalars.
    fn framed(&self, work: TokenStream) -> TokenStream {
        let (mut start, mut end) = (self.parameters(None), quote!());
        for (id, it) in self.function.arrays.iter().enumerate() {
            let Role::Total(operation) = it.role else { continue };
            let (name, view, combine) = (total(id), array(id), primitive(operation.primitive()));
            let operation = format_ident!("{operation:?}");
            let value = self.value(it.element);
            let lanes = if self.width == Width::Simd { quote!(__rt::LANES) } else { quote!(1) };
            start.extend(
                quote!(let mut #name = [__rt::neutral(__rt::Reduction::#operation); #lanes];),
            );
            end.extend(quote!(for __part in #name { #view.combine(0, __part, #value::#combine); }));
        }
        quote!(#start #work #end ::core::result::Result::Ok(()))
    }

    fn items(&self) -> TokenStream {
        let body = self.block(&self.function.body);
        self.framed(quote! {
            for __id2 in __tile.range(2) {
                for __id1 in __tile.range(1) {
                    for __id0 in __tile.range(0) {
                        '__item: { #body }
                    }
                }
            }
        })
    }

    /// Blocks go down a column, since they are chosen where rows load the same elements.
    fn simd(&self, common_ids: &[(VarId, usize)]) -> TokenStream {
        let common_ids = common_ids.iter().map(|&(var, dimension)| {
            let (name, id) = (variable(var), format_ident!("__id{dimension}"));
            quote!(let #name = #id;)
        });
        let body = self.block(&self.function.body);
        let carried = self.declare_carried();
        self.framed(quote! {
            let (__across, __down) = (__tile.range(0).len() / __COLUMNS, __tile.range(1).len() / __ROWS);
            for __id2 in __tile.range(2) {
                for __outer in 0..if const { __ROWS > 1 } { __across } else { __down } {
                    for __inner in 0..if const { __ROWS > 1 } { __down } else { __across } {
                        let (__block, __band) = if const { __ROWS > 1 } { (__outer, __inner) } else { (__inner, __outer) };
                        let __first = __tile.range(0).start + __block * __COLUMNS;
                        let __top = __tile.range(1).start + __band * __ROWS;
                        let (__id0, __id1) = (__first, __top);
                        #(#common_ids)*
                        #carried
                        #body
                    }
                }
            }
        })
    }

    /// The runtime gives it one group as a tile.
    fn group(&self) -> TokenStream {
        let body = self.block(&self.function.body);
        let carried = self.declare_carried();
        self.framed(quote! {
            let (__group, [__local0, __local1, __local2]) = (__frame.group(__tile), [0; 3]);
            #carried
            #body
        })
    }
}
