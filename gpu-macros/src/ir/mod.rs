//! The checked form of a kernel, closure or helper, which every emitter reads.
//!
//! An [`Expr`] changes nothing: it can only fault. Operands are evaluated left to right. All that
//! has an effect is a [`Stmt`], and an operand that a later effect could change is copied first.

mod code;
mod types;
mod walk;

pub use code::*;
pub use types::{Origin, Slots, Ty, Types};
pub use walk::{any_stmt, each_stmt, variables_used};

use crate::operations::Needs;
use proc_macro2::TokenStream;

pub type VarId = usize;
pub type ArrayId = usize;
pub type SiteId = usize;

/// One function, with the tables that its code refers to by number.
#[derive(Default)]
pub struct Function {
    pub name: String,
    pub types: Types,
    pub variables: Vec<Variable>,
    pub arrays: Vec<Array>,
    /// What the body is given: the caller's arguments, then `#[local]` arrays and the values that
    /// `setup` exports.
    pub params: Vec<Param>,
    pub constants: Vec<Constant>,
    pub callees: Vec<Callee>,
    pub sites: Vec<Site>,
    /// A helper's result; kernels have none.
    pub result: Option<Ty>,
    pub setup: Option<Setup>,
    pub body: Block,
}

impl Function {
    pub fn add_variable(&mut self, name: Option<String>, ty: Ty, mutable: bool) -> VarId {
        self.variables.push(Variable { name, ty, mutable });
        self.variables.len() - 1
    }

    pub fn read(&self, var: VarId) -> Expr {
        Expr::new(self.variables[var].ty, ExprKind::Var(var))
    }

    /// The by-value parameters, in order.
    pub fn value_params(&self) -> impl Iterator<Item = VarId> {
        self.params.iter().filter_map(|param| match param {
            Param::Value(var) => Some(*var),
            Param::Array(_) => None,
        })
    }

    /// The ids and sizes that the body asks for.
    pub fn ids(&self) -> Vec<(Id, usize)> {
        let mut ids = Vec::new();
        each_stmt(&self.body, &mut |stmt| {
            stmt.each_expr(&mut |expr| {
                if let ExprKind::Id(id, dim) = expr.kind {
                    ids.push((id, dim));
                }
            });
        });
        ids
    }

    /// Whether the items of a group know of each other.
    pub fn is_grouped(&self) -> bool {
        self.ids().iter().any(|(id, _)| id.is_of_group()) || self.body.iter().any(Stmt::has_barrier)
    }

    /// Whether no work-item can change the array.
    pub fn is_read_only(&self, array: &ArrayRef) -> bool {
        match array {
            ArrayRef::Param(id) => self.arrays[*id].role == Role::Read,
            ArrayRef::Place(place) => matches!(place.root, Root::Const(_)),
        }
    }
}

pub struct Variable {
    /// The user's name, or `None` for a temporary.
    pub name: Option<String>,
    pub ty: Ty,
    /// Whether it may change after its declaration.
    pub mutable: bool,
}

#[derive(Clone, Copy)]
pub enum Param {
    Value(VarId),
    Array(ArrayId),
}

/// An array that is reached through a pointer and a length.
pub struct Array {
    pub name: String,
    pub element: Ty,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Read,
    Write,
    Atomic,
    /// `#[reduce]` on `&mut T`, with the name of the combining operation.
    Total(&'static str),
    /// `#[reduce]` on `&mut [T]`.
    Bins(&'static str),
    /// `#[local]`, with the type of the whole array.
    Local(Ty),
}

pub struct Constant {
    pub name: String,
    pub ty: Ty,
    pub path: TokenStream,
    /// The items of the blocks around its use, outermost first.
    pub scope: Vec<TokenStream>,
    /// Whether it is indexed or borrowed, and so needs an address.
    pub is_table: bool,
    /// Whether it is an array that is taken from a slice.
    pub is_borrowed: bool,
    /// The values that it is reached through. If one has a `Deref`, each read may give another value.
    pub holders: Vec<TokenStream>,
}

/// One call of a helper. Its generic arguments are known only to rustc.
pub struct Callee {
    pub path: TokenStream,
    /// The items of the blocks around the call, outermost first.
    pub scope: Vec<TokenStream>,
    pub arity: usize,
    pub span: proc_macro2::Span,
}

/// A place where Rust could panic.
#[derive(Clone)]
pub struct Site {
    pub file: String,
    pub line: usize,
    /// Rust's message. `\u{1}` and `\u{2}` stand for the two values that a fault records.
    pub message: String,
    /// The type of those values, and of the operation.
    pub ty: Ty,
    /// The operation that says whether this site faults, if it is not an index or an assertion.
    pub predicate: Option<&'static str>,
    pub debug_only: bool,
    pub needs: Needs,
    /// Whether the fast variants leave this check out, so that a launch must prove it to use them.
    pub provable: bool,
}

/// What a loop-style kernel runs on the host ahead of its nest.
pub struct Setup {
    pub body: Block,
    /// The variables that the nest reads.
    pub exports: Vec<VarId>,
    pub dimensions: usize,
}
