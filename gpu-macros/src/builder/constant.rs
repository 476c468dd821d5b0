//! Constants and callees: what the IR refers to by number, and rustc fills in.

use super::Builder;
use crate::ir::{
    Callee, Computed, Expr, ExprKind, Indexing, NamedConstant, Origin, Place, Root, Ty,
};
use gpu_compiler::ScalarType;
use proc_macro2::{Span, TokenStream};
use quote::quote;

impl Builder {
    pub fn constant(&self, id: usize) -> &NamedConstant {
        &self.tables.constants[id]
    }

    pub fn read_constant(&self, id: usize) -> Expr {
        Expr::new(self.constant(id).ty, ExprKind::Const(id))
    }

    /// The constant at a path among these items. `slot` gives its type, if it is new.
    pub fn add_constant(
        &mut self,
        name: String,
        path: TokenStream,
        scope: &[TokenStream],
        slot: TokenStream,
    ) -> usize {
        let text = |scope: &[TokenStream], path: &TokenStream| quote!(#(#scope)* #path).to_string();
        let wanted = text(scope, &path);
        let known = self.tables.constants.iter().position(|it| text(&it.scope, &it.path) == wanted);
        known.unwrap_or_else(|| {
            let ty = self.add_type(Origin::Given(slot));
            self.note(ty, crate::ir::Fact::Owned);
            self.tables
                .constants
                .push(NamedConstant { name, ..NamedConstant::new(ty, path, scope.to_vec()) });
            self.tables.constants.len() - 1
        })
    }

    /// A constant as a place. The other arguments are as in [`NamedConstant`].
    pub fn constant_place(
        &mut self,
        id: usize,
        name: String,
        is_borrowed: bool,
        holders: Vec<TokenStream>,
    ) -> Place {
        let constant = &mut self.tables.constants[id];
        (constant.name, constant.is_borrowed, constant.holders) = (name, is_borrowed, holders);
        Place { root: Root::Const(id), fields: Vec::new(), ty: constant.ty }
    }

    pub fn computed(&mut self, computed: Computed, ty: Ty) -> Expr {
        let constants = &mut self.tables.constants;
        let known = constants.iter().position(|it| it.computed.as_ref() == Some(&computed));
        let id = known.unwrap_or_else(|| {
            constants.push(NamedConstant {
                computed: Some(computed),
                ..NamedConstant::new(ty, TokenStream::new(), Vec::new())
            });
            constants.len() - 1
        });
        Expr::new(ty, ExprKind::Const(id))
    }

    /// The number that the next callee gets.
    pub fn next_callee(&self) -> usize {
        self.tables.callees.len()
    }

    pub fn add_callee(&mut self, callee: Callee) -> usize {
        self.tables.callees.push(callee);
        self.tables.callees.len() - 1
    }

    /// A flag of a callee's `Summary`, for a branch that chooses by it.
    pub fn callee_flag(&mut self, callee: usize, name: &'static str) -> Expr {
        self.tables.has_alternatives = true;
        let ty = self.known_type(ScalarType::Bool);
        self.computed(Computed::Flag(callee, name), ty)
    }

    /// Whether the source has both types as primitives, for a branch that chooses by that.
    pub fn are_primitives(&mut self, types: [Ty; 2]) -> Expr {
        self.tables.has_alternatives = true;
        let (callee, flag) =
            (self.add_callee(Callee::ArePrimitives(types)), self.known_type(ScalarType::Bool));
        self.computed(Computed::Inferred(callee), flag)
    }

    /// Indices of the same types and for the same use have one callee.
    pub fn index_callee(&mut self, new: Callee) -> usize {
        let is_same = |known: &Callee| match (known, &new) {
            (
                Callee::Index { types, indexing, sets, .. },
                Callee::Index { types: own, indexing: own_use, sets: own_sets, .. },
            ) => {
                matches!(
                    (indexing, own_use),
                    (Indexing::Read, Indexing::Read) | (Indexing::Written, Indexing::Written)
                ) && sets == own_sets
                    && (0..2).all(|at| self.types().are_same(types[at], own[at]))
            }
            _ => false,
        };
        self.tables.callees.iter().position(is_same).unwrap_or_else(|| self.add_callee(new))
    }

    /// One operator on the same types has one callee and one type of result.
    pub fn operator_callee(
        &mut self,
        name: &'static str,
        borrowed: u8,
        types: [Ty; 2],
        span: Span,
        result: impl FnOnce(&mut Self) -> Ty,
    ) -> (usize, Ty) {
        let known = self.overloads.iter().copied().find(|(callee, _)| {
            matches!(&self.tables.callees[*callee], Callee::Operator { method, references, operands, .. }
                if (*method, *references) == (name, borrowed) && (0..2).all(|at| self.types().are_same(operands[at], types[at])))
        });
        known.unwrap_or_else(|| {
            let callee =
                Callee::Operator { method: name, references: borrowed, operands: types, span };
            let new = (self.add_callee(callee), result(self));
            self.overloads.push(new);
            new
        })
    }
}
