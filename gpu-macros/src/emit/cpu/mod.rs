//! Emits the bodies that run on the host.
//!
//! They are generic over the function's slots and touch values only through the runtime's `Value`
//! trait. So they compile whatever the user wrote, and a type error is shown once, by the witness.

mod expr;
mod stmt;

use crate::analysis::{Bodies, Interleaved, Shape};
use crate::ir::{ArrayId, Function, Origin, Param, Role, Setup, Slots, Ty, VarId};
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use std::collections::BTreeSet;

/// The generic parameter for a slot, unless its type is fixed.
pub fn slot_parameter(slots: &Slots, slot: usize) -> Option<Ident> {
    let is_fixed = matches!(slots.origins[slot], Origin::Known(_) | Origin::Open);
    (!is_fixed).then(|| format_ident!("__T{slot}"))
}

pub fn slot_type(slots: &Slots, slot: usize) -> TokenStream {
    match (slot_parameter(slots, slot), &slots.origins[slot]) {
        (Some(parameter), _) => quote!(#parameter),
        (None, Origin::Known(name)) => {
            let name = format_ident!("{name}");
            quote!(::core::primitive::#name)
        }
        (None, _) => quote!(()),
    }
}

pub fn callee_parameter(callee: usize) -> Ident {
    format_ident!("__H{callee}")
}

pub fn constant_getter(constant: usize) -> Ident {
    format_ident!("__constant{constant}")
}

/// A table's getter gives its address. Other constants may be generic, and those have none.
pub fn constant_value(function: &Function, constant: usize) -> TokenStream {
    let (getter, star) =
        (constant_getter(constant), function.constants[constant].is_table.then(|| quote!(*)));
    quote!((#star Self::#getter(__cx)))
}

/// Which checks a body leaves out.
#[derive(Clone, Copy, PartialEq)]
enum Checks {
    All,
    Unprovable,
    /// A helper's body: the caller chooses with `__PROVED`.
    AsCalled,
}

/// How many lanes a body has.
#[derive(Clone, Copy, PartialEq)]
enum Width {
    One,
    Simd,
    Group,
}

struct Writer<'a> {
    function: &'a Function,
    slots: &'a Slots,
    checks: Checks,
    width: Width,
    carried: &'a BTreeSet<VarId>,
}

static NONE_CARRIED: BTreeSet<VarId> = BTreeSet::new();

/// The items of the `KernelCode` implementation.
pub fn kernel(function: &Function, slots: &Slots, bodies: &Bodies) -> TokenStream {
    let writer =
        |checks| Writer { function, slots, checks, width: Width::One, carried: &NONE_CARRIED };
    let setup = function.setup.as_ref().map(|setup| writer(Checks::All).setup(setup));
    let has_totals = function.arrays.iter().any(|array| matches!(array.role, Role::Total(_)));
    let (checked, fast) = match (&bodies.interleaved, bodies.shape) {
        (Some(lanes), Shape::Grouped) => (writer(Checks::All).group(lanes), None),
        // LLVM vectorises a plain streaming loop by itself, unless it must keep a sum in order.
        (Some(lanes), shape) if shape == Shape::SharedLoop || has_totals => (
            writer(Checks::All).items(bodies),
            Some((writer(Checks::Unprovable).simd(lanes), quote!(__rt::LANES))),
        ),
        _ => (
            writer(Checks::All).items(bodies),
            Some((writer(Checks::Unprovable).items(bodies), quote!(1))),
        ),
    };
    let signature = quote!((__frame: &__rt::Frame, __tile: &__rt::Tile, __cx: &mut __rt::Context<'_>) -> __rt::Flow);
    let fast = fast.map(|(body, lanes)| {
        quote! {
            #[cfg(not(debug_assertions))]
            const FAST_LANES: ::core::primitive::usize = #lanes;
            #[cfg(not(debug_assertions))]
            #[inline(always)]
            unsafe fn fast #signature { unsafe { #body } }
        }
    });
    quote! {
        #setup
        unsafe fn checked #signature { unsafe { #checked } }
        #fast
    }
}

/// The item of the `HelperCode` implementation.
pub fn helper(function: &Function, slots: &Slots, bodies: &Bodies) -> TokenStream {
    let writer = Writer {
        function,
        slots,
        checks: Checks::AsCalled,
        width: Width::One,
        carried: &NONE_CARRIED,
    };
    let (names, types): (Vec<_>, Vec<_>) = (function.params.iter())
        .map(|param| match *param {
            Param::Value(var) => (variable(var), writer.ty(function.variables[var].ty)),
            Param::Array(id) => {
                let element = writer.ty(function.arrays[id].element);
                (array(id), quote!(__rt::View<#element>))
            }
        })
        .unzip();
    let body = writer.block(&bodies.item);
    quote! {
        #[cfg_attr(not(debug_assertions), inline(always))]
        unsafe fn call<const __PROVED: ::core::primitive::bool, __A, __R>(
            __cx: &mut __rt::Context<'_>,
            __arguments: __A,
        ) -> __rt::Flow<__R> {
            unsafe {
                let (#(mut #names,)*): (#(#types,)*) = __rt::same(__arguments);
                #body
            }
        }
    }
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

fn primitive(name: &str) -> Ident {
    format_ident!("op_{name}")
}

impl<'a> Writer<'a> {
    fn ty(&self, ty: Ty) -> TokenStream {
        slot_type(self.slots, self.slots.of(ty))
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
            Param::Value(var) => {
                let (name, value) = (variable(var), self.value(self.function.variables[var].ty));
                quote!(let mut #name = #value::from_words(&mut __words);)
            }
            Param::Array(id) => {
                let (name, element) = (array(id), self.ty(self.function.arrays[id].element));
                let is_read_only = self.function.arrays[id].role == Role::Read && setup.is_none();
                let is_direct = is_read_only || self.checks == Checks::Unprovable;
                quote!(let #name = __frame.view::<#element>(#id, #is_direct);)
            }
        });
        quote! {
            let mut __words = __frame.words();
            let (__size, __pass) = (__frame.size, __frame.pass);
            #(#declarations)*
        }
    }

    fn setup(&self, setup: &Setup) -> TokenStream {
        let (parameters, body) = (self.parameters(Some(setup)), self.block(&setup.body));
        let exports = setup.exports.iter().map(|var| variable(*var));
        quote! {
            unsafe fn setup(__frame: &__rt::Frame, __setup: &mut __rt::Setup, __cx: &mut __rt::Context<'_>) -> __rt::Flow {
                unsafe {
                    #parameters
                    #body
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
            let (name, view, combine) = (total(id), array(id), primitive(operation));
            let value = self.value(it.element);
            let lanes = if self.width == Width::Simd { quote!(__rt::LANES) } else { quote!(1) };
            start.extend(quote!(let mut #name = [__rt::neutral(#operation); #lanes];));
            end.extend(quote!(for __part in #name { #view.combine(0, __part, #value::#combine); }));
        }
        quote!(#start #work #end ::core::result::Result::Ok(()))
    }

    fn items(&self, bodies: &Bodies) -> TokenStream {
        let body = self.block(&bodies.item);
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

    /// The runtime gives it tiles whose width is a multiple of `LANES`.
    fn simd(self, lanes: &'a Interleaved) -> TokenStream {
        let writer = Self { width: Width::Simd, carried: &lanes.carried, ..self };
        let body = writer.block(&lanes.body);
        let carried = writer.declare_carried(|zero| quote!([#zero; __rt::LANES]));
        writer.framed(quote! {
            for __id2 in __tile.range(2) {
                for __id1 in __tile.range(1) {
                    for __block in 0..__tile.range(0).len() / __rt::LANES {
                        let __first = __tile.range(0).start + __block * __rt::LANES;
                        #carried
                        #body
                    }
                }
            }
        })
    }

    /// The runtime gives it one group as a tile.
    fn group(self, lanes: &'a Interleaved) -> TokenStream {
        let writer = Self { width: Width::Group, carried: &lanes.carried, ..self };
        let body = writer.block(&lanes.body);
        let carried = writer.declare_carried(|zero| quote!(::std::vec![#zero; __group.items()]));
        writer.framed(quote! {
            let __group = __frame.group(__tile);
            #carried
            #body
        })
    }

    fn declare_carried(&self, lanes_of: impl Fn(TokenStream) -> TokenStream) -> TokenStream {
        let declarations = self.carried.iter().map(|&var| {
            let (name, value) = (variable(var), self.value(self.function.variables[var].ty));
            let lanes = lanes_of(quote!(#value::ZEROED));
            quote!(let mut #name = #lanes;)
        });
        declarations.collect()
    }
}
