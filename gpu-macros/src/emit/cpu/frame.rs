//! What surrounds a kernel's statements: its parameters, its setup, and the loops over a tile.

use super::{Checks, Width, Writer, array, primitive, total, variable};
use crate::ir::{Param, Role, Setup};
use gpu_compiler::analysis::array_readers;
use proc_macro2::TokenStream;
use quote::{format_ident, quote};

impl Writer<'_> {
    /// Declares the parameters. A setup has no exports yet, and its arrays may be on a device.
    fn parameters(&self, setup: Option<&Setup>) -> TokenStream {
        let declarations = self.function.params.iter().map(|param| match *param {
            Param::Value(var) if setup.is_some_and(|setup| setup.exports.contains(&var)) => {
                quote!()
            }
            Param::Value(var) if self.common_ids.iter().any(|it| it.0 == var) => quote!(),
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
                    (Checks::OfData, Role::Read) => {
                        let earlier = self.function.arrays[..id].iter();
                        let position = earlier.filter(|it| it.role == Role::Read).count();
                        quote!(let #name = __frame.input_view::<#element>(#id, &__inputs, #position);)
                    }
                    (Checks::OfData, Role::Write) => {
                        quote!(let #name = __frame.fast_view::<#element>(#id, __IS_SHARED);)
                    }
                    (Checks::OfData, Role::Bins(_)) => {
                        quote!(let #name = __frame.view::<#element>(#id, !__IS_SHARED);)
                    }
                    (Checks::OfData, _) => {
                        quote!(let #name = __frame.fast_view::<#element>(#id, false);)
                    }
                    _ => quote!(let #name = __frame.view::<#element>(#id, #is_direct);),
                }
            }
        });
        // A loan that the setup has made comes as the number of its array.
        let exports =
            self.function.setup.iter().filter(|_| setup.is_none()).flat_map(|it| &it.exports);
        let lenders = exports
            .filter(|var| !self.slots.is_owned(self.function.variables[**var].ty))
            .map(|var| {
                let (name, arrays) = (variable(*var), (0..self.function.arrays.len()).map(array));
                quote!(#(__rt::Value::attach(&mut #name, #arrays);)*)
            });
        quote! {
            let mut __words = __frame.words();
            let (__size, __pass) = (__frame.size, __frame.pass);
            #(#declarations)*
            #(#lenders)*
        }
    }

    /// `KernelCode::arguments`.
    pub fn arguments_method(&self) -> TokenStream {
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

    pub fn setup(&self, setup: &Setup) -> TokenStream {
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
        let idle = (!setup.idle.is_empty()).then(|| self.block(&setup.idle)).into_iter();
        let exports = setup.exports.iter().map(|var| variable(*var));
        quote! {
            unsafe fn setup(__frame: &__rt::Frame, __setup: &mut __rt::Setup, __cx: &mut __rt::Context<'_>) -> __rt::Flow {
                unsafe {
                    #parameters
                    #(#body)*
                    #(__setup.export(&#exports);)*
                    #(if __setup.is_idle() { #idle })*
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

    pub fn items(&self) -> TokenStream {
        let body = self.block(&self.function.body);
        let start = (!self.is_fast()).then(|| quote!(__cx.start([__id0, __id1, __id2])?;));
        self.framed(quote! {
            for __id2 in __tile.range(2) {
                for __id1 in __tile.range(1) {
                    for __id0 in __tile.range(0) {
                        #start
                        '__item: { #body }
                    }
                }
            }
        })
    }

    /// Blocks go down a column, since they are chosen where rows load the same elements.
    pub fn simd(&self) -> TokenStream {
        let common_ids = self.common_ids.iter().map(|&(var, dimension)| {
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
    pub fn group(&self) -> TokenStream {
        let body = self.block(&self.function.body);
        let carried = self.declare_carried();
        self.framed(quote! {
            let (__group, [__local0, __local1, __local2]) = (__frame.group(__tile), [0; 3]);
            #carried
            #body
        })
    }
}
