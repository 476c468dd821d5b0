//! Reads the generics and parameters of kernels and helpers.

use super::{BodyKind, Lower};
use crate::builder::{Location, Operand, Slice};
use crate::ir::{ArrayRef, Fact, Origin, Role, Ty, VarId};
use crate::syntax::names::bounds::bounds;
use crate::syntax::names::callbacks::{Callback, callback_of, callbacks, with_pointers};
use crate::syntax::names::scope::{Binding, Name};
use crate::syntax::names::types::TypeNames;
use crate::syntax::refusal;
use crate::syntax::tree::{attribute, bare_type, find_ident, type_name};
use crate::syntax::witness::located;
use gpu_compiler::ScalarType;
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::Type;
use syn::spanned::Spanned;

pub const MISPLACED_ATOMICS: &str =
    "atomics can only be a kernel's `&[AtomicU32]` parameter; use them in the kernel's body";
pub const REDUCED_IS_MUTABLE: &str = "a `#[reduce]` parameter must be `&mut T` or `&mut [T]`";

pub struct Input {
    pub name: Ident,
    pub kind: InputKind,
    /// The pattern and type, as the witness declares them.
    pub pattern: TokenStream,
    pub ty: TokenStream,
}

pub enum InputKind {
    Value,
    /// A `&T` or `&mut T` that is passed as a copy, with its variable and whether it is `&mut`.
    Copied(VarId, bool),
    /// With the type of the elements that the caller passes.
    Array(Role, TokenStream),
    /// A closure. Its `ty` is that of a pointer, through which the witness calls it.
    Callback(Box<Callback>),
    Refused,
}

pub fn is_atomic(ty: &Type) -> bool {
    type_name(ty).is_some_and(|name| name.starts_with("Atomic"))
}

impl Lower {
    /// Declares the parameters, and refuses what no kernel or helper can be. Of the first `copied`, a
    /// reference to one value is passed as a copy.
    pub fn signature(&mut self, signature: &syn::Signature, copied: usize) -> Vec<Input> {
        self.type_names = TypeNames::new(&signature.generics);
        if let Some(token) = signature.asyncness {
            self.errors.add(token, refusal::ASYNC);
        }
        if let syn::Safety::Unsafe(token) = signature.safety {
            self.errors.add(token, refusal::UNSAFE);
        }
        let bounds = signature
            .generics
            .to_token_stream()
            .into_iter()
            .chain(signature.generics.where_clause.to_token_stream());
        if let Some(token) = find_ident(bounds.collect(), &|it| it == "num_traits") {
            self.errors.add(token, "kernels cannot call the methods of `num_traits`; use the `Float`, `Int` or `Number` of `gpu_runtime`");
        }
        let inputs = signature.inputs.iter().enumerate().map(|(position, input)| {
            let mut name = format_ident!("__argument{position}");
            let syn::FnArg::Typed(it) = input else {
                self.errors
                    .add(input, "a kernel is a free function; pass the value as a parameter");
                self.scope.bind(&Ident::new("self", input.span()), Binding::Refused);
                return Input {
                    name,
                    kind: InputKind::Refused,
                    pattern: quote!(),
                    ty: input.to_token_stream(),
                };
            };
            if let syn::Pat::Ident(pattern) = &*it.pat {
                name = pattern.ident.clone();
            }
            refusal::conditional(it, &mut self.errors);
            let before = self.errors.count();
            let (mut kind, ty) = self.input(it, &name, &signature.generics, position < copied);
            if self.errors.count() > before {
                self.refuse_names(&it.pat);
                kind = InputKind::Refused;
            }
            let (pattern, attrs) =
                (&it.pat, it.attrs.iter().filter(|attr| attr.path().is_ident("allow")));
            Input { name, kind, pattern: quote!(#(#attrs)* #pattern), ty }
        });
        inputs.collect()
    }

    /// The type parameters that the body computes with, and whose only bound is `Scalar`.
    pub fn numbers(&self, generics: &syn::Generics) -> Vec<Ident> {
        let names = generics.type_params().map(|it| &it.ident);
        let is_number = |name: &&Ident| {
            let text = name.to_string();
            bounds(generics, &text) == ["Scalar"]
                && self.type_names.declared_as(&text).any(|ty| self.ir.has(ty, Fact::Arithmetic))
        };
        names.filter(is_number).cloned().collect()
    }

    /// A type that the signature states. `check` is the runtime's function that holds it to the subset.
    pub fn declared(&mut self, written: &Type, check: &str, generics: &syn::Generics) -> Ty {
        let (span, name) = (written.span(), written.to_token_stream().to_string());
        let check =
            if self.type_names.is_primitive(&name) || self.type_names.is_scalar_parameter(&name) {
                "checked_scalar"
            } else {
                check
            };
        let (runtime, check) = (located(&self.runtime, span), Ident::new(check, span));
        let ty = self.ir.add_type(Origin::Given(
            quote_spanned!(span=> #runtime::#check(#runtime::Slot::<#written>::new())),
        ));
        self.note_written(ty, written);
        if check != "checked" || self.type_names.is_generic(&name) {
            self.ir.note(ty, Fact::Owned);
        } else if !matches!(bare_type(written), Type::Reference(_)) {
            self.ir.note(ty, Fact::Direct);
        }
        if check == "checked_scalar" {
            self.ir.note(ty, Fact::Scalar);
        }
        if bounds(generics, &name).contains(&"Float".to_owned()) {
            self.ir.note(ty, Fact::Float);
        }
        self.type_names.declare(name, ty);
        ty
    }

    fn input(
        &mut self,
        it: &syn::PatType,
        name: &Ident,
        generics: &syn::Generics,
        is_copied: bool,
    ) -> (InputKind, TokenStream) {
        if let Some(callback) = callback_of(&callbacks(generics), &it.ty) {
            if self.body_kind != BodyKind::Helper && matches!(bare_type(&it.ty), Type::Reference(_))
            {
                self.errors.add(&it.ty, "a kernel takes its closure by value; remove the `&`");
            }
            self.callback_input(callback, &it.pat, generics);
            let ty = with_pointers(it.ty.to_token_stream(), std::slice::from_ref(callback));
            return (InputKind::Callback(Box::new(callback.clone())), ty);
        }
        let reduction = attribute(&it.attrs, "reduce");
        let Type::Reference(reference) = bare_type(&it.ty) else {
            if reduction.is_some() {
                self.errors.add(&it.ty, REDUCED_IS_MUTABLE);
            }
            let var = self.value_input(&it.ty, name, generics);
            match &*it.pat {
                syn::Pat::Ident(plain) if plain.mutability.is_none() && plain.by_ref.is_none() => {
                    self.scope.bind(name, Binding::Variable(var))
                }
                pattern => self.bind_irrefutable(pattern, Some(Operand::Value(self.ir.read(var)))),
            }
            return (InputKind::Value, it.ty.to_token_stream());
        };
        let (mutability, pointee, is_mutable) =
            (reference.mutability, &reference.elem, reference.mutability.is_some());
        let is_single =
            !matches!(bare_type(pointee), Type::Slice(_) | Type::Array(_)) && reduction.is_none();
        let kind = match type_name(pointee).as_deref() {
            Some("Vec") => self.errors.refuse(
                reference,
                "kernels take slices, not a `Vec`; write `&[T]` or `&mut [T]`, and pass `&the_vec`",
            ),
            Some("str") => self.errors.refuse(reference, refusal::TEXT),
            Some(name)
                if is_mutable
                    && self.body_kind != BodyKind::Helper
                    && ["Array", "Image"].iter().any(|it| name.contains(it))
                    && is_single =>
            {
                self.errors.refuse(reference, refusal::FOREIGN_ARRAY)
            }
            _ if is_single && is_mutable && self.body_kind != BodyKind::Helper => {
                self.errors.refuse(
                    reference,
                    "a kernel can only write to one value as a reduction; add `#[reduce(add)]` or \
                 another operator, or use `&mut [T]`",
                )
            }
            _ if is_single && is_copied => {
                let mut var = self.value_input(pointee, name, generics);
                if is_mutable {
                    let value = self.ir.read(var);
                    var = self.ir.temporary_of(value).root.variable().unwrap_or(var);
                }
                self.bind_irrefutable(
                    &it.pat,
                    Some(Operand::to(Location::Place(self.ir.place(var)), is_mutable)),
                );
                Some(InputKind::Copied(var, is_mutable))
            }
            _ if self.body_kind == BodyKind::Helper => {
                self.borrowed_input(it, reference, reduction, name, generics)
            }
            _ => self.array_input(it, reference, reduction, name, generics),
        };
        (kind.unwrap_or(InputKind::Refused), quote!(&#mutability #pointee))
    }

    fn value_input(&mut self, ty: &Type, name: &Ident, generics: &syn::Generics) -> VarId {
        match type_name(ty).as_deref() {
            Some("Vec") => self
                .errors
                .add(ty, "kernels take slices; write `&[T]` or `&mut [T]`, and pass `&the_vec`"),
            _ if self.body_kind == BodyKind::Helper => refusal::local_type(ty, &mut self.errors),
            _ => refusal::value_type(ty, &mut self.errors),
        }
        let check = if self.body_kind == BodyKind::Helper { "checked" } else { "checked_plain" };
        let ty = self.declared(ty, check, generics);
        self.ir.add_parameter(Name::of(name).text, ty)
    }

    /// A helper's reference: an array, and the window of it that the caller means.
    fn borrowed_input(
        &mut self,
        it: &syn::PatType,
        reference: &syn::TypeReference,
        reduction: Option<&syn::Attribute>,
        name: &Ident,
        generics: &syn::Generics,
    ) -> Option<InputKind> {
        if let Some(attr) = reduction {
            return self.errors.refuse(
                attr,
                "`#[reduce]` belongs to a kernel's parameters; return the value and update it \
                 there",
            );
        }
        let (pointee, is_mutable, before) =
            (bare_type(&reference.elem), reference.mutability.is_some(), self.errors.count());
        let text = pointee.to_token_stream().to_string();
        let is_single = matches!(pointee, Type::Tuple(_))
            || self.type_names.is_primitive(&text)
            || self.type_names.is_generic(&text);
        let (element, whole) = match pointee {
            Type::Slice(syn::TypeSlice { elem, .. }) | Type::Array(syn::TypeArray { elem, .. }) => {
                if is_atomic(elem) {
                    return self.errors.refuse(elem, MISPLACED_ATOMICS);
                }
                refusal::element_type(elem, &mut self.errors);
                let element = self.declared(elem, "checked_element", generics);
                (
                    element,
                    matches!(pointee, Type::Array(_))
                        .then(|| self.declared(pointee, "checked", generics)),
                )
            }
            _ => {
                refusal::value_type(pointee, &mut self.errors);
                let whole = self.declared(pointee, "checked", generics);
                (if is_single { whole } else { self.ir.derived(whole, "element") }, Some(whole))
            }
        };
        let (name, role) = (Name::of(name).text, if is_mutable { Role::Write } else { Role::Read });
        let array = ArrayRef::Param(self.ir.add_array(name.clone(), element, role));
        let usize = self.ir.known_type(ScalarType::Usize);
        let window = ["start", "len"].map(|part| {
            let var = self.ir.add_parameter(format!("{name}_{part}"), usize);
            self.ir.read(var)
        });
        let slice = Slice { array, element, window: Some(window), home: None };
        let location = match whole {
            Some(whole) => Location::Whole(slice, whole),
            None => Location::Slice(slice),
        };
        self.ir.set_span(reference.span());
        self.bind_irrefutable(&it.pat, Some(Operand::to(location, is_mutable)));
        (self.errors.count() == before).then(|| InputKind::Array(role, quote!()))
    }
}

/// The head of a witness that takes these inputs.
pub fn witness_inputs(inputs: &[Input]) -> TokenStream {
    let declarations = inputs.iter().map(|Input { pattern, ty, .. }| quote!(#pattern: #ty));
    quote!(|#(#declarations),*|)
}
