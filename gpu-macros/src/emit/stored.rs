//! Emits the stored form of a marked struct or enum: the type in which kernels hold it.
//!
//! That of a struct has its fields' stored forms and its `#[repr]`, so without an enum it has the
//! struct's own layout. That of an enum has the variant's position, and then the fields of all
//! variants, of which the other variants' are zero. So any mixture of two values is a value.

use super::lints::hidden_lints;
use crate::syntax::{Field, Generics, MarkedType, Shape, find_ident, located};
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use std::collections::{BTreeMap, BTreeSet};
use syn::ext::IdentExt;
use syn::spanned::Spanned;

/// For the text of a field's type, the name of its stored form and what that stands for.
type Aliases = BTreeMap<String, (Ident, TokenStream)>;

/// One field of the stored form.
struct Stored<'a> {
    position: syn::Index,
    ty: TokenStream,
    /// The number of its variant, the user's name for it, and that as text; unless it is ours.
    source: Option<(usize, &'a TokenStream, &'a str)>,
}

/// The stored form of a field's type. Rustc evaluates a constant for each mention, so it gets an alias.
fn stored_type(
    ty: &TokenStream,
    MarkedType { runtime, generics, is_view, .. }: &MarkedType,
    aliases: &mut Aliases,
) -> TokenStream {
    let runtime = located(runtime, ty.span());
    if find_ident(ty.clone(), &|word| generics.names.contains(word)).is_some() {
        return quote_spanned!(ty.span()=> <#ty as #runtime::Held>::Stored);
    }
    let check = Ident::new(if *is_view { "is_held" } else { "is_plain" }, ty.span());
    let name = format_ident!("__Field{}", aliases.len());
    let (name, _) = aliases.entry(ty.to_string()).or_insert_with(|| {
        (name, quote_spanned!(ty.span()=> <#ty as #runtime::Field<{ #runtime::#check::<#ty>() }>>::Stored))
    });
    quote!(#name)
}

fn stored_fields(it @ MarkedType { shapes, .. }: &MarkedType) -> (Vec<Stored<'_>>, Aliases) {
    // C has no empty struct.
    let own = match &shapes[..] {
        [Shape { name: None, fields, .. }] => {
            fields.is_empty().then(|| quote!(::core::primitive::u8))
        }
        _ => Some(quote!(::core::primitive::u32)),
    };
    let (mut all, mut aliases) = (Vec::from_iter(own.map(|ty| (ty, None))), Aliases::new());
    for (number, shape) in shapes.iter().enumerate() {
        for Field { member, text, ty, .. } in &shape.fields {
            all.push((stored_type(ty, it, &mut aliases), Some((number, member, text.as_str()))));
        }
    }
    let all = all.into_iter().enumerate();
    (
        all.map(|(position, (ty, source))| Stored { position: position.into(), ty, source })
            .collect(),
        aliases,
    )
}

/// The functions that convert from and to the user's type.
fn conversions(it: &MarkedType, fields: &[Stored]) -> TokenStream {
    let name = &it.name;
    let arms = it.shapes.iter().enumerate().map(|(number, shape)| {
        let (variant, own) = (
            shape.name.iter(),
            fields
                .iter()
                .filter_map(|it| Some((it.source.filter(|it| it.0 == number)?.1, &it.position))),
        );
        let (path, (members, positions)): (_, (Vec<_>, Vec<_>)) =
            (quote!(#name #(::#variant)*), own.unzip());
        let bound: Vec<_> =
            positions.iter().map(|at| format_ident!("__field{}", at.index)).collect();
        let position = shape.name.as_ref().map(|_| number as u32).into_iter();
        let from = quote!(#path { #(#members: #bound,)* } => {
            #(__stored.0 = #position;)*
            #(__stored.#positions = __rt::Value::from_user(#bound);)*
        });
        (from, quote!(#path { #(#members: __rt::Value::to_user(&__stored.#positions),)* }))
    });
    let (from, to): (Vec<_>, Vec<_>) = arms.unzip();
    let (first, later, numbers) = (&to[0], &to[1..], 1..it.shapes.len() as u32);
    quote! {
        #[inline(always)]
        fn from_user(__value: &Self::UserType) -> Self {
            let mut __stored = Self::ZEROED;
            match __value { #(#from)* }
            __stored
        }

        #[inline(always)]
        fn to_user(__stored: &Self) -> Self::UserType {
            #(if __stored.0 == #numbers { return #later; })*
            #first
        }
    }
}

/// The items of the stored form's `Value` implementation.
fn value_items(it: &MarkedType, fields: &[Stored], user: &TokenStream) -> TokenStream {
    let (name, conversions) = (&it.name, conversions(it, fields));
    let variants: Vec<_> = it.shapes.iter().filter_map(|shape| shape.name.as_ref()).collect();
    let text =
        |number: usize| variants.get(number).map(|it| it.unraw().to_string()).unwrap_or_default();
    let of_fields = fields
        .iter()
        .enumerate()
        .filter_map(|(at, it)| it.source.map(|(number, _, name)| (text(number), name, at)));
    let names =
        BTreeSet::from_iter(of_fields.chain((0..variants.len()).map(|at| (text(at), "", at))));
    let (names, is_enum) = (
        names.into_iter().map(|(variant, name, at)| quote!((#variant, #name, #at))),
        !variants.is_empty(),
    );
    let is_in_place = fields.iter().map(|Stored { position, ty, source }| match source {
        Some((_, member, _)) if variants.is_empty() => quote! {
            <#ty as __rt::Value>::HAS_USER_LAYOUT && ::core::mem::offset_of!(Self, #position) == ::core::mem::offset_of!(#user, #member)
        },
        _ => quote!(false),
    });
    let is_plain = it.is_plain_enum && it.generics.names.is_empty();
    let cast = variants
        .iter()
        .filter(|_| is_plain)
        .map(|variant| quote!(#name::#variant as ::core::primitive::i128));
    let convert = is_plain.then(|| quote! {
        #[inline(always)]
        fn convert<__U: __rt::Value>(__value: Self) -> __U {
            if const { __U::SCALAR_TYPE.is_none() } { return unsafe { __rt::retyped(__value) }; }
            __U::of_u64(Self::to_user(&__value) as ::core::primitive::u64)
        }
    });
    let reaches = it
        .shapes
        .iter()
        .filter(|it| it.name.is_none())
        .flat_map(|it| &it.fields)
        .map(|it| &it.reach);
    let (text, derives_clone, arguments) =
        (name.unraw().to_string(), it.derives_clone, &it.generics.names);
    let constructors = it.shapes.iter().zip(0u32..).filter(|it| it.0.is_tuple).map(|(shape, number)| {
        let variant = shape.name.iter();
        quote!(if __item == __rt::item_of(#name::<#(#arguments),*> #(::#variant)*) { return ::core::option::Option::Some(#number); })
    });
    let (positions, types) = (fields.iter().map(|it| &it.position), fields.iter().map(|it| &it.ty));
    quote! {
        const NAMES: &'static [(&'static ::core::primitive::str, &'static ::core::primitive::str, ::core::primitive::usize)] = &[#(#names),*];
        const IS_ENUM: ::core::primitive::bool = #is_enum;
        const HAS_USER_LAYOUT: ::core::primitive::bool = ::core::mem::size_of::<Self>() == ::core::mem::size_of::<#user>() #(&& #is_in_place)*;
        const HOME: (&'static ::core::primitive::str, &'static [__rt::Reach]) = (::core::module_path!(), &[#(__rt::Reach::#reaches),*]);
        type UserType = #user;
        type Parts = ();
        __rt::by_fields!([#(#positions: #types),*]; const { &[#(#cast),*] }; Self);
        fn name() -> ::core::option::Option<__rt::TypeName> {
            use __rt::Lacks as _;
            ::core::option::Option::Some(__rt::TypeName {
                id: ::core::any::TypeId::of::<Self>(),
                text: #text,
                derives_clone: #derives_clone,
                has_deref: __rt::Slot::<#user>::new().derefs(),
                derefs_to_own_slice: __rt::Slot::<#user>::new().derefs_to_own_slice(),
            })
        }

        fn constructed_by(__item: ::core::any::TypeId) -> ::core::option::Option<::core::primitive::u32> {
            #(#constructors)*
            ::core::option::Option::None
        }

        #conversions
        #convert
    }
}

pub fn marked_type(it: &MarkedType) -> TokenStream {
    let MarkedType { original, visibility, name, representation, derives_of_std, runtime, .. } = it;
    let Generics { declared, names, predicates, .. } = &it.generics;
    let ((fields, aliases), lints) = (stored_fields(it), hidden_lints());
    let aliases = aliases.values().map(|(name, ty)| quote!(type #name = #ty;));
    let (generics, bounds) = (quote!(<#(#declared),*>), quote!(where #(#predicates,)*));
    let lifetimes = vec![quote!('static); it.lifetimes];
    let (user, stored) =
        (quote!(#name<#(#lifetimes,)* #(#names),*>), quote!(__Stored<#(#names),*>));
    let (value_items, types) = (value_items(it, &fields, &user), fields.iter().map(|it| &it.ty));
    let positions: Vec<_> = fields.iter().map(|it| &it.position).collect();
    let written = it.shapes.iter().flat_map(|it| &it.fields);
    let distinct = BTreeMap::from_iter(written.map(|it| (it.ty.to_string(), &it.ty)));
    let has_variants = it.shapes[0]
        .name
        .is_some()
        .then(|| quote!(impl #generics __rt::HasVariants for #user #bounds {}));
    let kind = match it.is_view {
        true => quote! {
            impl #generics __rt::Borrows for #user #bounds {}
        },
        false => quote! {
            impl #generics __rt::Plain for #user #bounds {}
            impl #generics __rt::Element for #user #bounds for<'__any> Self: __rt::Plain { type StoredElement = #stored; }
        },
    };
    let derived = it.derived.iter().map(|(method, hiding)| {
        let (method, types) = (format_ident!("{method}"), distinct.values());
        let (is_hidden, of_trait) = (hiding.iter().map(|it| &it.0), hiding.iter().map(|it| &it.1));
        // With a lifetime, a bound that does not hold is an error only where it is needed.
        quote! {
            #[diagnostic::do_not_recommend]
            impl #generics __rt::Operator<__rt::op::#method, Self, 0> for #user
            #bounds #(for<'__any> #types: __rt::ComparesFields<__rt::op::#method>,)*
                #(for<'__any> Self: #of_trait,)*
            {
                type Helper = __rt::Builtin;
                #(fn is_hidden() -> ::core::primitive::bool { #is_hidden })*
            }
        }
    });
    quote! {
        #original

        #lints
        const _: () = {
            use #runtime as __rt;
            #(#aliases)*

            #representation
            #visibility struct __Stored #generics (#(#types,)*) #bounds;
            impl #generics ::core::clone::Clone for #stored #bounds {
                fn clone(&self) -> Self { *self }
            }
            impl #generics ::core::marker::Copy for #stored #bounds {}
            impl #generics ::core::cmp::PartialEq for #stored #bounds {
                #[inline(always)]
                fn eq(&self, __other: &Self) -> ::core::primitive::bool { #(self.#positions == __other.#positions)&&* }
            }
            impl #generics ::core::cmp::PartialOrd for #stored #bounds {
                #[inline(always)]
                fn partial_cmp(&self, __other: &Self) -> ::core::option::Option<::core::cmp::Ordering> {
                    #(if self.#positions != __other.#positions {
                        return ::core::cmp::PartialOrd::partial_cmp(&self.#positions, &__other.#positions);
                    })*
                    ::core::option::Option::Some(::core::cmp::Ordering::Equal)
                }
            }
            unsafe impl #generics __rt::Value for #stored #bounds { #value_items }
            impl #generics __rt::Held for #user #bounds { type Stored = #stored; }
            impl #generics __rt::Direct for #user #bounds {}
            #kind
            impl #generics __rt::Concrete for #user #bounds {}
            #has_variants
            #(#derived)*
            #derives_of_std
        };
    }
}
