//! What a function's signature shows of the names of types.

use super::bounds::{Generics, has_own_bounds, is_scalar_parameter};
use crate::ir::Ty;
use crate::operations::Listed;
use crate::syntax::tree::owner_name;
use gpu_compiler::ScalarType;
use proc_macro2::Ident;
use quote::ToTokens;

/// What the spelling of `Owner::name` shows of the owner.
pub enum Owner {
    /// A primitive that has the method.
    Primitive,
    /// `Ord`, `From` or `Into`.
    Trait,
    /// `Scalar`, `Int` or `Float`, or a generic parameter with only such bounds.
    Generic,
    Unknown,
}

#[derive(Default)]
pub struct TypeNames {
    /// The type and const parameters.
    generics: Vec<Ident>,
    /// Those of them that can only be primitives.
    scalars: Vec<String>,
    has_own_bounds: bool,
    /// The types of the parameters and the result, as written.
    declared: Vec<(String, Ty)>,
}

impl TypeNames {
    pub fn new(written: &syn::Generics) -> Self {
        let generics = Generics::read(written).names;
        let names = generics.iter().map(Ident::to_string);
        let scalars: Vec<_> = names.filter(|name| is_scalar_parameter(written, name)).collect();
        let has_own_bounds = scalars.iter().any(|name| has_own_bounds(written, name));
        Self { generics, scalars, has_own_bounds, declared: Vec::new() }
    }

    pub fn declare(&mut self, written: String, ty: Ty) {
        self.declared.push((written, ty));
    }

    /// The types of the signature that are written so.
    pub fn declared_as(&self, written: &str) -> impl Iterator<Item = Ty> {
        self.declared.iter().filter(move |it| it.0 == written).map(|it| it.1)
    }

    /// Whether the name occurs in a type of the signature.
    pub fn is_declared(&self, name: &Ident) -> bool {
        let is_boundary = |it: char| !it.is_alphanumeric() && it != '_';
        self.declared.iter().any(|it| it.0.split(is_boundary).any(|word| name == word))
    }

    pub fn has_generics(&self) -> bool {
        !self.generics.is_empty()
    }

    pub fn is_generic(&self, name: &impl ToString) -> bool {
        let name = name.to_string();
        self.generics.iter().any(|it| *it == name)
    }

    /// Whether it is a generic parameter that can only be a primitive.
    pub fn is_scalar_parameter(&self, name: &str) -> bool {
        self.scalars.iter().any(|it| it == name)
    }

    /// Whether such a parameter also has a bound of the user's, which may give it any method.
    pub fn has_own_bounds(&self) -> bool {
        self.has_own_bounds
    }

    /// Whether it is a primitive's name, which no generic parameter hides.
    pub fn is_primitive(&self, name: &str) -> bool {
        ScalarType::named(name).is_some() && !self.is_generic(&name)
    }

    pub fn owner(&self, path: &syn::ExprPath) -> Owner {
        let owner = match (&path.qself, owner_name(&path.path)) {
            (_, Some(owner)) => owner.to_string(),
            (qself, None) => {
                qself.as_ref().map(|it| it.ty.to_token_stream().to_string()).unwrap_or_default()
            }
        };
        let listed = path.path.segments.last().and_then(|it| Listed::named(&it.ident.to_string()));
        let has_method =
            |it: ScalarType| listed.is_none_or(|listed| listed.method.family & it.family() != 0);
        match owner.as_str() {
            "Ord" | "From" | "Into" => Owner::Trait,
            "Scalar" | "Int" | "Float" => Owner::Generic,
            _ if self.is_scalar_parameter(&owner) && (listed.is_none() || !self.has_own_bounds) => {
                Owner::Generic
            }
            _ if self.is_primitive(&owner) && ScalarType::named(&owner).is_some_and(has_method) => {
                Owner::Primitive
            }
            _ => Owner::Unknown,
        }
    }
}
