//! Reads the generics and parameters of kernels and helpers.

use super::lower::{Form, Lower};
use super::refusal::{self, bare_type, is_scalar_name, type_name};
use super::scope::{Binding, Name};
use super::stmt::attribute;
use super::witness::located;
use crate::ir::{Array, Origin, Param, Role, Ty};
use gpu_compiler::Reduction;
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{GenericParam, Type};

/// A function's type and const parameters. Its lifetimes are of no use to a kernel.
#[derive(Default)]
pub struct Generics {
    /// Each parameter with its bounds.
    pub declared: Vec<TokenStream>,
    /// Each parameter as a struct would declare it.
    pub unbounded: Vec<TokenStream>,
    pub names: Vec<Ident>,
    pub type_names: Vec<Ident>,
    pub predicates: Vec<TokenStream>,
    /// Parameters that are bound only by `Scalar` and that the body computes with.
    pub numbers: Vec<Ident>,
}

pub struct Input {
    pub name: Ident,
    pub kind: InputKind,
    /// The pattern and type, as the witness declares them.
    pub pattern: TokenStream,
    pub ty: TokenStream,
}

pub enum InputKind {
    Value,
    /// With the type of the elements that the caller passes.
    Array(Role, TokenStream),
    Refused,
}

impl Generics {
    pub fn read(generics: &syn::Generics) -> Self {
        let mut read = Self::default();
        for param in &generics.params {
            match param {
                GenericParam::Lifetime(_) => continue,
                GenericParam::Const(it) => {
                    read.unbounded.push(it.to_token_stream());
                    read.names.push(it.ident.clone());
                }
                GenericParam::Type(it) => {
                    read.unbounded.push(it.ident.to_token_stream());
                    read.names.push(it.ident.clone());
                    read.type_names.push(it.ident.clone());
                }
            }
            read.declared.push(param.to_token_stream());
        }
        let predicates = generics.where_clause.iter().flat_map(|clause| &clause.predicates);
        let of_types = predicates.filter(|it| matches!(it, syn::WherePredicate::Type(_)));
        read.predicates = of_types.map(ToTokens::to_token_stream).collect();
        read
    }
}

/// Gives `min`, `max` and `clamp` to the type parameters whose bounds do not.
pub fn add_orderings(generics: &mut syn::Generics, runtime: &TokenStream) {
    let lacks_them = |name: &Ident| {
        let bounds = bounds(generics, &name.to_string());
        !bounds.is_empty() && bounds.iter().all(|bound| bound == "Scalar" || bound == "Number")
    };
    let names: Vec<Ident> =
        generics.type_params().map(|it| it.ident.clone()).filter(lacks_them).collect();
    for name in names {
        generics.make_where_clause().predicates.push(syn::parse_quote!(#name: #runtime::Ordered));
    }
}

/// The last names of the bounds of a type parameter.
fn bounds(generics: &syn::Generics, name: &str) -> Vec<String> {
    let inline = generics.type_params().filter(|it| it.ident == name).flat_map(|it| &it.bounds);
    let predicates = generics.where_clause.iter().flat_map(|clause| &clause.predicates);
    let later = predicates.filter_map(|predicate| match predicate {
        syn::WherePredicate::Type(it) if type_name(&it.bounded_ty).as_deref() == Some(name) => {
            Some(&it.bounds)
        }
        _ => None,
    });
    (inline.chain(later.flatten()))
        .filter_map(|bound| match bound {
            syn::TypeParamBound::Trait(it) => Some(it.path.segments.last()?.ident.to_string()),
            _ => None,
        })
        .filter(|name| name != "Ordered")
        .collect()
}

impl Lower {
    /// Declares the parameters, and refuses what no kernel or helper can be.
    pub fn signature(&mut self, signature: &syn::Signature) -> Vec<Input> {
        self.generic_names = Generics::read(&signature.generics).names;
        if let Some(token) = signature.asyncness {
            self.errors.add(token, refusal::ASYNC);
        }
        if let syn::Safety::Unsafe(token) = signature.safety {
            self.errors.add(token, refusal::UNSAFE);
        }
        let inputs = signature.inputs.iter().enumerate().map(|(position, input)| {
            let mut name = format_ident!("__argument{position}");
            let syn::FnArg::Typed(it) = input else {
                self.errors.add(
                    input,
                    "kernels and helpers are free functions; pass the fields that it needs",
                );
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
            self.refuse_conditional(it);
            let before = self.refusals();
            let (mut kind, ty) = self.input(it, &name, &signature.generics);
            if self.refusals() > before {
                self.refuse_names(&it.pat);
                kind = InputKind::Refused;
            }
            let (pattern, attrs) =
                (&it.pat, it.attrs.iter().filter(|attr| attr.path().is_ident("allow")));
            Input { name, kind, pattern: quote!(#(#attrs)* #pattern), ty }
        });
        inputs.collect()
    }

    /// The type parameters that need the arithmetic which their bound `Scalar` does not give.
    pub fn numbers(&self, generics: &syn::Generics) -> Vec<Ident> {
        let names = generics.type_params().map(|it| &it.ident);
        let is_number = |name: &&Ident| {
            let text = name.to_string();
            bounds(generics, &text) == ["Scalar"]
                && (self.declared_types.iter())
                    .any(|(written, ty)| *written == text && self.tables.types.is_arithmetic(*ty))
        };
        names.filter(is_number).cloned().collect()
    }

    /// A type that the signature states. `check` is the runtime's function that holds it to the subset.
    pub fn declared(
        &mut self,
        written: &impl ToTokens,
        check: &str,
        generics: &syn::Generics,
    ) -> Ty {
        let (span, name) = (written.span(), written.to_token_stream().to_string());
        let (runtime, check) = (located(&self.runtime, span), Ident::new(check, span));
        let slot = quote_spanned!(span=> #runtime::#check(#runtime::Slot::<#written>::new()));
        let ty = self.tables.types.add(Origin::Given(slot));
        if name == "f32" || name == "f64" || bounds(generics, &name).contains(&"Float".to_owned()) {
            self.tables.types.mark_float(ty);
        }
        if self.is_primitive_name(&name) {
            self.tables.types.mark_primitive(ty);
        }
        self.declared_types.push((name, ty));
        ty
    }

    fn input(
        &mut self,
        it: &syn::PatType,
        name: &Ident,
        generics: &syn::Generics,
    ) -> (InputKind, TokenStream) {
        let reduction = attribute(&it.attrs, "reduce");
        let Type::Reference(reference) = bare_type(&it.ty) else {
            match reduction {
                Some(_) => self
                    .errors
                    .add(&it.ty, "a `#[reduce]` parameter must be `&mut T` or `&mut [T]`"),
                None => self.value_input(it, name, generics),
            }
            return (InputKind::Value, it.ty.to_token_stream());
        };
        let (mutability, pointee) = (reference.mutability, &reference.elem);
        let kind = self.array_input(reference, reduction, name, generics);
        if !matches!(&*it.pat, syn::Pat::Ident(_) | syn::Pat::Wild(_)) {
            self.errors.add(&it.pat, "give an array parameter one name");
        }
        (kind.unwrap_or(InputKind::Refused), quote!(&#mutability #pointee))
    }

    fn value_input(&mut self, it: &syn::PatType, name: &Ident, generics: &syn::Generics) {
        let is_helper = self.form == Form::Helper;
        match bare_type(&it.ty) {
            Type::Path(_) if type_name(&it.ty).as_deref() == Some("Vec") => {
                self.errors.add(&it.ty, "kernels take slices; write `&[T]` or `&mut [T]`, and pass `&the_vec`");
            }
            Type::Array(_) | Type::Tuple(_) if !is_helper => self.errors.add(
                &it.ty,
                "a kernel's parameters are scalars and slices; write `&[T]`, or one parameter for each field",
            ),
            _ => refusal::value_type(&it.ty, &mut self.errors),
        }
        let ty =
            self.declared(&it.ty, if is_helper { "checked" } else { "checked_scalar" }, generics);
        let var = self.function.add_variable(Some(Name::of(name).text), ty, false);
        self.function.params.push(Param::Value(var));
        match &*it.pat {
            syn::Pat::Ident(plain) if plain.mutability.is_none() && plain.by_ref.is_none() => {
                self.scope.bind(name, Binding::Variable(var));
            }
            pattern => self.bind_irrefutable(pattern, Some(self.function.read(var))),
        }
    }

    fn array_input(
        &mut self,
        reference: &syn::TypeReference,
        reduction: Option<&syn::Attribute>,
        name: &Ident,
        generics: &syn::Generics,
    ) -> Option<InputKind> {
        let (pointee, is_mutable) = (bare_type(&reference.elem), reference.mutability.is_some());
        let is_helper = self.form == Form::Helper;
        let plain = if is_mutable { Role::Write } else { Role::Read };
        let operation = match reduction {
            Some(attr) => Some(self.reduction(attr, reference)?),
            None => None,
        };
        let is_scalar = is_scalar_name(pointee)
            || type_name(pointee).is_some_and(|it| !bounds(generics, &it).is_empty());
        let (element, mut role) = match (pointee, operation) {
            (Type::Slice(it), None) => (&*it.elem, plain),
            (Type::Slice(it), Some(operation)) => (&*it.elem, Role::Bins(operation)),
            (Type::Array(it), None) if is_helper => (&*it.elem, plain),
            (Type::Array(_), _) => return self.refuse(reference, "a kernel's arrays are slices; write `&[T]` or `&mut [T]`, and pass the array as it is"),
            _ if type_name(pointee).as_deref() == Some("Vec") => {
                return self.refuse(reference, "kernels take slices, not a `Vec`; write `&[T]` or `&mut [T]`, and pass `&the_vec`");
            }
            _ if type_name(pointee).as_deref() == Some("str") => return self.refuse(reference, refusal::TEXT),
            (_, Some(operation)) => (pointee, Role::Total(operation)),
            (Type::Path(_), None) if is_helper && !is_scalar => (pointee, plain),
            _ if is_mutable && !is_helper => {
                let message = "a kernel can only write to a scalar as a reduction; add `#[reduce(add)]` or another operator, or use `&mut [T]`";
                return self.refuse(reference, message);
            }
            _ => return self.refuse(reference, "references to anything but arrays are not supported in kernels; take the value itself, and return new ones as a tuple"),
        };
        refusal::element_type(element, &mut self.errors);
        let mut passed = element.to_token_stream();
        if type_name(element).is_some_and(|name| name.starts_with("Atomic")) {
            if is_helper || role != Role::Read {
                return self.refuse(element, "atomics can only be a kernel's `&[AtomicU32]` parameter; use them in the kernel's body");
            }
            let runtime = located(&self.runtime, element.span());
            passed = quote_spanned!(element.span()=> <#element as #runtime::Atomic>::Plain);
            role = Role::Atomic;
        }
        let is_alias = is_helper && std::ptr::eq(element, pointee);
        let element = self.declared(
            &passed,
            if is_alias { "checked_element" } else { "checked_scalar" },
            generics,
        );
        let id = self.function.arrays.len();
        self.function.arrays.push(Array { name: Name::of(name).text, element, role });
        self.function.params.push(Param::Array(id));
        if is_helper && !matches!(pointee, Type::Slice(_)) {
            self.fixed_arrays.push((id, reference.clone()));
        }
        self.scope.bind(name, Binding::Array(id));
        Some(InputKind::Array(role, passed))
    }

    fn reduction(
        &mut self,
        attr: &syn::Attribute,
        reference: &syn::TypeReference,
    ) -> Option<Reduction> {
        if self.form == Form::Helper {
            return self.refuse(attr, "`#[reduce]` belongs to a kernel's parameters; return the value and update it there");
        }
        if reference.mutability.is_none() {
            return self
                .refuse(reference, "a `#[reduce]` parameter must be `&mut T` or `&mut [T]`");
        }
        let name = attr.parse_args::<Ident>().ok();
        let known = name
            .and_then(|name| Reduction::ALL.into_iter().find(|it| name == it.primitive().name()));
        known.or_else(|| {
            self.refuse(
                attr,
                "write `#[reduce(op)]`, where `op` is one of add, mul, min, max, and, or, xor",
            )
        })
    }
}

/// The head of a witness that takes these inputs.
pub fn witness_inputs(inputs: &[Input]) -> TokenStream {
    let declarations = inputs.iter().map(|Input { pattern, ty, .. }| quote!(#pattern: #ty));
    quote!(|#(#declarations),*|)
}
