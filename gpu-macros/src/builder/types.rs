//! The types of expressions, as far as the source relates them.

use super::Builder;
use crate::ir::{Fact, Origin, Ty, Types};
use crate::operations::Kind;
use gpu_compiler::ScalarType;
use proc_macro2::{Ident, Span};
use quote::{format_ident, quote};

/// What the IR takes for granted, and only rustc can confirm.
pub enum Guess {
    /// Two expressions that share a slot have one type.
    AreSame([Ty; 2]),
    /// The operator of this callee is a primitive's.
    IsBuiltin(usize),
}

impl Builder {
    pub fn types(&self) -> &Types {
        &self.tables.types
    }

    pub fn add_type(&mut self, origin: Origin) -> Ty {
        self.tables.types.add(origin)
    }

    /// A type that only a check asks rustc for.
    pub fn add_type_for_a_check(&mut self, origin: Origin) -> Ty {
        self.tables.types.add_for_a_check(origin)
    }

    /// The part of this name, which is made of `origin` unless it is known.
    pub fn part_type(&mut self, whole: Ty, name: &str, origin: impl FnOnce() -> Origin) -> Ty {
        let part = self.tables.types.part(whole, name, origin);
        if self.has(whole, Fact::Owned) && !["mutable", "slice", "mutable_slice"].contains(&name) {
            self.note(part, Fact::Owned);
        }
        part
    }

    pub fn known_type(&mut self, scalar: ScalarType) -> Ty {
        self.tables.types.known(scalar)
    }

    pub fn open_type(&mut self) -> Ty {
        self.tables.types.add(Origin::Open)
    }

    /// The type that a method of a slot leads to, such as `element`.
    pub fn derived(&mut self, from: Ty, method: &str) -> Ty {
        let name = || Ident::new(method, Span::call_site());
        self.part_type(from, method, || Origin::Derived(vec![from], name(), quote!()))
    }

    pub fn pair_type(&mut self, first: Ty, second: Ty) -> Ty {
        let pair =
            self.add_type(Origin::Derived(vec![first, second], format_ident!("pair"), quote!()));
        self.name_fields(pair, [first, second]);
        pair
    }

    pub fn name_fields(&mut self, tuple: Ty, fields: impl IntoIterator<Item = Ty>) {
        for (position, field) in fields.into_iter().enumerate() {
            self.tables.types.name_part(tuple, format!("field{position}"), field);
        }
    }

    pub fn type_of_kind(&mut self, kind: Kind, on: Ty) -> Ty {
        match kind {
            Kind::Same | Kind::Count => on,
            Kind::Fixed(scalar) => self.known_type(scalar),
            Kind::OtherSign => self.related(on, "other_sign", Fact::Scalar),
            Kind::Unsigned => self.related(on, "unsigned", Fact::Scalar),
            Kind::Bytes => self.related(on, "bytes", Fact::Array),
        }
    }

    /// [`Self::derived`], of which the fact is known.
    pub fn related(&mut self, on: Ty, method: &str, fact: Fact) -> Ty {
        let ty = self.derived(on, method);
        self.note(ty, fact);
        ty
    }

    pub fn note(&mut self, ty: Ty, fact: Fact) {
        self.tables.types.note(ty, fact);
    }

    pub fn has(&self, ty: Ty, fact: Fact) -> bool {
        self.tables.types.has(ty, fact)
    }

    /// Whether values of the type can have no operators or methods but the primitives'.
    pub fn is_scalar(&self, ty: Ty) -> bool {
        self.has(ty, Fact::Scalar) || self.tables.types.is_open(ty)
    }

    /// Notes that the code names the type as this primitive.
    pub fn note_primitive(&mut self, ty: Ty, scalar: ScalarType) {
        self.tables.types.note_primitive(ty, scalar);
    }

    /// Gives two expressions one slot. Unless both are primitives, that is a guess.
    pub fn unify(&mut self, a: Ty, b: Ty) {
        let types = &mut self.tables.types;
        let is_certain = [a, b].iter().any(|it| types.is_open(*it))
            || [a, b].iter().all(|it| types.has(*it, Fact::Scalar));
        if let Some(joined) = types.unify(a, b).filter(|_| !is_certain) {
            let own = types.add_for_a_check(joined);
            self.guess(Guess::AreSame([a, own]));
        }
    }

    pub fn expect(&mut self, ty: Ty, scalar: ScalarType) {
        let known = self.known_type(scalar);
        self.unify(ty, known);
    }

    pub(super) fn guess(&mut self, guess: Guess) {
        self.guesses.push((guess, self.span));
    }

    /// The guesses since the last call, each with where it was made.
    pub fn take_guesses(&mut self) -> Vec<(Guess, Span)> {
        std::mem::take(&mut self.guesses)
    }
}
