//! Confirms that no other method comes ahead of the one that lowering has taken. The runtime's
//! `kernel/receiver.rs` explains the probes that tell.

use super::Confirm;
use crate::builder::{Location, Operand};
use crate::ir::{Expr, ExprKind, Place, Ty};
use crate::syntax::tree::bare;
use crate::syntax::witness::assumption::{Assumption, message_at, slot_name};
use crate::syntax::witness::{TwinCall, call_variable, callee_variable};
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

/// How a method takes its receiver, which decides the step at which Rust finds it.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Takes {
    Value,
    Shared,
    Mutable,
    /// It is a slice's, and takes `&self`.
    Slice,
    MutableSlice,
    /// Somehow, but only behind the first `&mut` of the receiver.
    Later,
    /// It borrows the whole receiver, even if that is a reference.
    Whole,
}

/// A call of a listed method, with its receiver as the first operand.
pub struct ListedCall<'a> {
    pub node: &'a syn::Expr,
    pub name: &'a syn::Ident,
    /// `None` if it is called by its path.
    pub receiver: Option<Receiver<'a>>,
    pub operands: Vec<Expr>,
}

impl ListedCall<'_> {
    /// How many references the receiver is behind.
    pub fn references(&self) -> usize {
        self.receiver.as_ref().map_or(0, |it| it.layers.len())
    }
}

/// What a method is called on.
#[derive(Clone)]
pub struct Receiver<'a> {
    pub call: &'a syn::ExprMethodCall,
    /// The references that it is behind, outermost first, each with whether it is `&mut`.
    pub layers: Vec<bool>,
    /// Whether it is an item of a constant, which is a reference if that is a slice.
    pub is_item: bool,
    /// What lies behind them.
    pub target: Location,
    /// An expression for the slot of a capture or constant, whose own type only rustc knows.
    pub source: Option<TokenStream>,
}

impl Receiver<'_> {
    /// Whether the first step that Rust tries finds such a method.
    fn is_found_first(&self, takes: Takes) -> bool {
        let is_slice = matches!(self.target, Location::Slice(_));
        self.source.is_none()
            && match (takes, &self.layers[..]) {
                (Takes::Value, []) | (Takes::Shared, [false]) | (Takes::Mutable, [true]) => true,
                (Takes::Slice, [] | [false]) | (Takes::MutableSlice, [true]) => is_slice,
                _ => false,
            }
    }
}

/// An expression with the type of what is at a location. It adds the slots that it names to `types`.
/// Without `inner_references`, a tuple or an `Option` holds values in their place.
fn stand_in(location: &Location, inner_references: bool, types: &mut Vec<Ty>) -> TokenStream {
    let mut slot = |ty: Ty| {
        types.push(ty);
        slot_name(types.len() - 1)
    };
    let operand = match (location, location.ty()) {
        (Location::Operand(operand), _) => operand,
        (Location::Slice(slice), _) => {
            let slot = slot(slice.element);
            return quote!(*#slot.slice_stand_in());
        }
        (_, ty) => {
            let slot = ty.map(slot);
            return quote!(#slot.user().stand_in());
        }
    };
    let mut part = |it: &Operand| stand_in(&Location::of(it.clone()), inner_references, types);
    match operand {
        Operand::Value(_) => part(operand),
        Operand::Tuple(parts) => {
            let parts = parts.iter().map(part);
            quote!((#(#parts,)*))
        }
        Operand::Maybe(it) => {
            let payload = it.payload.as_deref().map_or(quote!(()), part);
            quote!(::core::option::Option::Some(#payload))
        }
        Operand::Reference(target, is_mutable) => match (inner_references, &**target) {
            (false, Location::Slice(_)) => quote!(()),
            (false, _) => stand_in(target, false, types),
            (true, _) => borrowed(stand_in(target, true, types), *is_mutable),
        },
    }
}

fn borrowed(place: TokenStream, is_mutable: bool) -> TokenStream {
    if is_mutable { quote!(&mut #place) } else { quote!(&#place) }
}

/// The probes for the step ahead of the one that finds such a method.
fn probes(
    call: &syn::ExprMethodCall,
    takes: Takes,
    parameter: &TokenStream,
    runtime: &TokenStream,
) -> TokenStream {
    let (plain, deref) = (quote!(#runtime::Direct), quote!(::core::ops::Deref));
    let ahead_of = |generics: TokenStream, target: TokenStream| {
        (quote!(#generics __T: ?::core::marker::Sized + #deref<#target>), quote!(&mut __T))
    };
    let pointee = quote!('__any, __U: #plain + '__any,);
    let steps = match takes {
        Takes::Whole => vec![(quote!(__T), quote!(__T))],
        Takes::Value => vec![ahead_of(quote!(), quote!(Target: #plain))],
        Takes::Later => vec![(quote!(__T: ?::core::marker::Sized), quote!(&mut &mut __T))],
        Takes::Shared => vec![
            ahead_of(pointee, quote!(Target = &'__any __U)),
            (quote!(__T: #plain), quote!(__T)),
        ],
        Takes::Mutable => vec![
            ahead_of(pointee, quote!(Target = &'__any mut __U)),
            (quote!(__T: #plain), quote!(&__T)),
        ],
        Takes::Slice => vec![
            ahead_of(quote!(), quote!(Target: #runtime::EndsSearch<false>)),
            (quote!(__T, const __N: ::core::primitive::usize), quote!(&mut [__T; __N])),
        ],
        Takes::MutableSlice => vec![
            ahead_of(quote!(), quote!(Target: #runtime::EndsSearch<true>)),
            (quote!(__T), quote!(&[__T])),
        ],
    };
    let (name, parameters) = (&call.method, vec![quote!(_: #parameter); call.args.len()]);
    let probes = steps.into_iter().enumerate().map(|(at, (generics, ty))| {
        // Rustc shows this name where the other method is at the probe's own step.
        let probe = format_ident!("KernelsCannotCallTheOtherMethod{}", ["", "Here"][at]);
        let unconcerned = (at == 0 && takes != Takes::Whole).then(|| quote!(impl #probe for #runtime::Unconcerned {}));
        quote! {
            #[allow(non_snake_case, dead_code)]
            trait #probe: ::core::marker::Sized { fn #name(self, #(#parameters),*) -> #runtime::Probed { #runtime::Probed } }
            impl<#generics> #probe for #ty {}
            #unconcerned
        }
    });
    probes.collect()
}

/// The type of a probe's parameters, and an argument for them. A probe that does not count may find a
/// slice's own generic method, so `is_in_doubt` asks for an argument which settles its types.
fn probing_argument(
    call: &syn::ExprMethodCall,
    is_in_doubt: bool,
    runtime: &TokenStream,
) -> [TokenStream; 2] {
    let (size, ordering) = (quote!(::core::primitive::usize), quote!(::core::cmp::Ordering));
    match call.method.to_string().as_str() {
        "get" | "get_mut" if is_in_doubt => [size, quote!(0usize)],
        "partition_point" if is_in_doubt => {
            [quote!(fn(()) -> ::core::primitive::bool), quote!(|_| true)]
        }
        "sort_unstable_by" if is_in_doubt => {
            [quote!(fn((), ()) -> #ordering), quote!(|_, _| #ordering::Equal)]
        }
        "sort_unstable_by_key" if is_in_doubt => [quote!(fn(()) -> #size), quote!(|_| 0usize)],
        _ => [quote!(()), quote!(#runtime::stub())],
    }
}

fn probing_call(
    receiver: TokenStream,
    call: &syn::ExprMethodCall,
    argument: &TokenStream,
) -> TokenStream {
    let (name, arguments) = (&call.method, vec![argument; call.args.len()]);
    quote!((#receiver).#name(#(#arguments),*))
}

impl Confirm<'_> {
    /// With `passing`, only if the method of that call takes its receiver this way.
    fn probe(&mut self, receiver: &Receiver, takes: Takes, passing: Option<usize>) {
        let Receiver { layers, target, source, .. } = receiver;
        let unknown = target
            .ty()
            .filter(|ty| layers.is_empty() && source.is_none() && !self.ir.is_direct(*ty));
        let Some(ty) = unknown else { return self.probe_as(receiver, takes, passing, None) };
        // Only rustc knows whether the value is a reference.
        let behind =
            |is_mutable, target| Receiver { layers: vec![is_mutable], target, ..receiver.clone() };
        let pointee = Location::Value(Expr::new(self.ir.derived(ty, "pointee"), ExprKind::Zero));
        self.probe_as(receiver, takes, passing, Some((ty, "is_direct")));
        self.probe_as(&behind(false, pointee), takes, passing, Some((ty, "is_copied_reference")));
        if matches!(takes, Takes::Slice | Takes::MutableSlice) {
            let slice = Location::Slice(self.ir.place_as_elements(Place::variable(0, ty)));
            self.probe_as(&behind(true, slice), takes, passing, Some((ty, "is_loan")));
        }
    }

    /// With `only_if`, the probe counts only if the type's slot gives `true` for that method.
    fn probe_as(
        &mut self,
        receiver: &Receiver,
        takes: Takes,
        passing: Option<usize>,
        only_if: Option<(Ty, &str)>,
    ) {
        let Receiver { call, layers, is_item, target, source } = receiver;
        if *is_item && takes == Takes::Value {
            self.probe_as(
                &Receiver { layers: vec![false], is_item: false, ..receiver.clone() },
                takes,
                passing,
                only_if,
            );
        }
        if let Location::Slice(slice) = target {
            let held = self.witness.held_arrays.iter().find(|it| it.0 == slice.array);
            if let Some(target) = held.map(|it| Location::Whole(slice.clone(), it.1)) {
                self.probe_as(&Receiver { target, ..receiver.clone() }, takes, passing, only_if);
            }
        }
        if receiver.is_found_first(takes) {
            return;
        }
        // A probe may take a `&mut` for the step that it stands at, so the rest gets one of its own.
        if let (None, Some(at)) = (source, layers.iter().position(|it| *it))
            && !matches!(takes, Takes::Later | Takes::Whole)
        {
            if passing.is_none()
                && target.ty().is_some()
                && matches!(takes, Takes::Slice | Takes::MutableSlice)
            {
                self.probe_as(receiver, Takes::Later, None, only_if);
            }
            self.probe_as(
                &Receiver { layers: layers[at + 1..].to_vec(), ..receiver.clone() },
                takes,
                passing,
                only_if,
            );
        }
        let (runtime, name, mut types) = (self.runtime, &call.method, Vec::new());
        let is_bare = layers.is_empty() && source.is_none();
        let values = match source {
            Some(source) => vec![quote!(#source.stand_in()), quote!(#source.behind_mutable())],
            None => {
                let place = stand_in(target, is_bare, &mut types);
                vec![layers.iter().rev().fold(place, |place, it| borrowed(place, *it))]
            }
        };
        let exemption = only_if.map(|(ty, test)| {
            let (slot, test) = (slot_name(types.len()), format_ident!("{test}"));
            types.push(ty);
            quote!(!#slot.#test() ||)
        });
        let key = Some(format!(
            "{takes:?} {name} {} {} {}",
            values[0],
            passing.is_some(),
            quote!(#exemption)
        ));
        let select = format_ident!("if_{}", format!("{takes:?}").to_lowercase());
        let is_in_doubt = only_if.is_some() && matches!(takes, Takes::Slice | Takes::MutableSlice);
        let [parameter, argument] = probing_argument(call, is_in_doubt, runtime);
        let found = values.into_iter().map(|value| match passing.map(call_variable) {
            Some(passing) => probing_call(quote!(#passing.#select(#value)), call, &argument),
            None => probing_call(value, call, &argument),
        });
        let mut scope = self.scope.items().to_vec();
        scope.push(probes(
            call,
            if is_bare && takes == Takes::Shared { Takes::Whole } else { takes },
            &parameter,
            runtime,
        ));
        // Code that cannot be reached may borrow and move whatever it likes.
        let holds =
            quote!(#exemption #(#runtime::finds_probe(|| { return #runtime::stub(); #found }))&&*);
        let message = format!(
            "Rust finds another `{name}` here, ahead of the one that kernels know; rename that \
             one, or call a marked one by its path"
        );
        let message = message_at(name.span(), message);
        self.add_assumption(Assumption { scope, types, key, holds, message });
    }

    /// A call was taken for a method of std that the receiver is known to have.
    pub fn standard_method(&mut self, receiver: &Receiver, takes: Takes) {
        self.probe(receiver, takes, None);
        self.sign_off(&receiver.call.method);
    }

    /// A call was taken for the method that its twin belongs to, which takes its receiver in one of
    /// these ways.
    pub fn twin(&mut self, receiver: &Receiver, twin: TwinCall, ways: &[Takes]) {
        let name = &receiver.call.method;
        ways.iter().for_each(|takes| self.probe(receiver, *takes, Some(twin.passing)));
        let callee = callee_variable(twin.callee);
        let message = format!(
            "a method without `#[device]` may hide the trait's `{name}` here; mark its `impl`, or \
             call the trait's by its path, as in `Trait::{name}(..)`"
        );
        if let Some(ty) = receiver.target.ty() {
            self.add_assumption(Assumption {
                scope: Vec::new(),
                types: vec![ty],
                key: Some(format!("hidden {name} {:?}", receiver.layers)),
                holds: quote!(!(#callee.is_hidden() && __slot0.user().is_concrete())),
                message: message_at(name.span(), message),
            });
        }
        self.sign_off(name);
    }

    /// A call was taken for a method of std that borrows a value which no slot can hold, such as an
    /// iterator. The probe for one that takes it by value stands in the witness.
    pub fn borrowing_method(&mut self, call: &syn::ExprMethodCall) {
        let runtime = self.runtime;
        let [parameter, argument] = probing_argument(call, false, runtime);
        let (probe, found) = (
            probes(call, Takes::Whole, &parameter, runtime),
            probing_call(quote!(__receiver), call, &argument),
        );
        self.witness
            .probe(&call.receiver, quote!(|__receiver| { #probe let #runtime::Probed = #found; }));
        self.sign_off(&call.method);
    }

    /// A call was taken for a method of `Iterator`. Its receiver is one of std's iterators, on which
    /// rustc calls a trait's method of the same name ambiguous, unless that takes it by value first.
    pub fn iterator_method(&mut self, call: &syn::ExprMethodCall) {
        let is_named = |names: &[&str]| names.iter().any(|it| call.method == it);
        if let range @ syn::Expr::Range(_) = bare(&call.receiver) {
            self.witness.require(range, "iterable");
        }
        self.witness.note_written_types(call.turbofish.is_some() && !is_named(&["sum", "product"]));
        if is_named(&["any", "all", "find", "position"]) {
            self.borrowing_method(call);
        }
        self.sign_off(&call.method);
    }

    /// A call needs no check here: it is the macro's own, or an atomic's, which cannot be moved to
    /// reach another method, or a table's own `len`.
    pub fn without_a_check(&mut self, name: &Ident) {
        self.sign_off(name);
    }
}
