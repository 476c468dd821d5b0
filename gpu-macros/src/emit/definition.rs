//! Emits the statics that describe a function to the runtime, whatever its types turn out to be.

use super::opencl::{self, Names};
use super::table::table;
use crate::analysis::{Bodies, has_open_loops};
use crate::ir::{ExprKind, Function, Id, Param, Role, Slots, Stmt, each_stmt};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use std::collections::BTreeSet;

/// What only the syntax of a kernel or closure tells.
pub struct Launching {
    pub fast_math: bool,
    /// The number of a closure's ids.
    pub dimensions: Option<usize>,
}

/// `__SITES` and `__DEFINITION`.
pub fn function(function: &Function, slots: &Slots, bodies: &Bodies) -> TokenStream {
    let names = Names::of(function);
    let sites = function.sites.iter().map(|site| {
        let crate::ir::Site { file, line, message, provable, .. } = site;
        let (slot, predicate) = (slots.of(site.ty), site.predicate.unwrap_or_default());
        let active = if site.debug_only { quote!(::core::cfg!(debug_assertions)) } else { quote!(true) };
        quote!(__rt::Site { file: #file, line: #line, message: #message, slot: #slot, predicate: #predicate, active: #active, provable: #provable })
    });
    let params = function.params.iter().map(|param| {
        let (name, c_name, ty, kind) = match *param {
            Param::Value(var) => {
                let it = &function.variables[var];
                (
                    it.name.as_deref().unwrap_or_default(),
                    &names.variables[var],
                    it.ty,
                    quote!(Value(#var)),
                )
            }
            Param::Array(id) => {
                let it = &function.arrays[id];
                (it.name.as_str(), &names.arrays[id], it.element, role(it.role, slots))
            }
        };
        let slot = slots.of(ty);
        quote!(__rt::Param { name: #name, c_name: #c_name, slot: #slot, role: __rt::Role::#kind })
    });
    let (name, c_name, site_count) =
        (&function.name, Names::ascii(&function.name), function.sites.len());
    let constants = function.constants.iter().map(|constant| Names::ascii(&constant.name));
    let variables = function.variables.iter().map(|var| slots.of(var.ty));
    let result = optional(function.result.map(|ty| slots.of(ty)));
    let template = opencl::template(function, slots, &names, &bodies.item, &BTreeSet::new());
    let interleaved = bodies.interleaved.as_ref();
    let carried = interleaved.into_iter().flat_map(|lanes| &lanes.carried);
    let carried = carried.map(|var| slots.of(function.variables[*var].ty));
    let interleaved = interleaved
        .map(|lanes| opencl::template(function, slots, &names, &lanes.body, &lanes.carried))
        .unwrap_or_default();
    let table = table(function, slots);
    let has_open_loops = has_open_loops(function);
    let mut mentions = vec![0usize; slots.origins.len()];
    each_stmt(&function.body, &mut |stmt| stmt.each_expr(&mut |it| mentions[slots.of(it.ty)] += 1));
    each_stmt(function.setup.as_ref().map_or(&[], |setup| &setup.body), &mut |stmt| {
        stmt.each_expr(&mut |it| mentions[slots.of(it.ty)] += 1)
    });
    let mut provable_calls = vec![true; function.callees.len()];
    each_stmt(&function.body, &mut |stmt| {
        if let Stmt::Call(call) = stmt {
            provable_calls[call.callee] = call.provable;
        }
    });
    quote! {
        static __SITES: [__rt::Site; #site_count] = [#(#sites),*];
        static __DEFINITION: __rt::Definition = __rt::Definition {
            name: #name,
            c_name: #c_name,
            params: &[#(#params),*],
            result: #result,
            variables: &[#(#variables),*],
            mentions: &[#(#mentions),*],
            carried: &[#(#carried),*],
            constant_names: &[#(#constants),*],
            provable_calls: &[#(#provable_calls),*],
            sites: &__SITES,
            template: #template,
            interleaved_template: #interleaved,
            table: #table,
            has_open_loops: #has_open_loops,
        };
    }
}

fn optional(value: Option<usize>) -> TokenStream {
    match value {
        Some(value) => quote!(::core::option::Option::Some(#value)),
        None => quote!(::core::option::Option::None),
    }
}

fn role(role: Role, slots: &Slots) -> TokenStream {
    match role {
        Role::Read => quote!(Read),
        Role::Write => quote!(Write),
        Role::Atomic => quote!(Atomic),
        Role::Total(operation) => quote!(Total(#operation)),
        Role::Bins(operation) => quote!(Bins(#operation)),
        Role::Local(whole) => {
            let slot = slots.of(whole);
            quote!(Local(#slot))
        }
    }
}

/// An expression for the kernel's `&'static KernelDefinition`.
pub fn kernel(function: &Function, bodies: &Bodies, launching: &Launching) -> TokenStream {
    let shape = format_ident!("{}", format!("{:?}", bodies.shape));
    let ids = function.ids().into_iter().filter(|(id, _)| *id == Id::Global);
    let used_dimensions = ids.map(|(_, dimension)| dimension + 1).max().unwrap_or(1);
    let mut setup_reads_pass = false;
    each_stmt(function.setup.as_ref().map_or(&[], |setup| &setup.body), &mut |stmt| {
        stmt.each_expr(&mut |expr| {
            setup_reads_pass |= matches!(expr.kind, ExprKind::Id(Id::Pass, _))
        });
    });
    let dimensions =
        optional(launching.dimensions.or(function.setup.as_ref().map(|it| it.dimensions)));
    let (has_setup, fast_math) = (function.setup.is_some(), launching.fast_math);
    quote!({
        static __KERNEL: __rt::KernelDefinition = __rt::KernelDefinition {
            shape: __rt::Shape::#shape,
            fast_math: #fast_math,
            dimensions: #dimensions,
            used_dimensions: #used_dimensions,
            has_setup: #has_setup,
            setup_reads_pass: #setup_reads_pass,
            instances: __rt::Instances::new(),
        };
        &__KERNEL
    })
}
