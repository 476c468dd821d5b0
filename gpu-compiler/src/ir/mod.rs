//! The compiler's one representation of code, from the macro to the printer.
//!
//! An [`Expr`] changes nothing: it can only fault. Operands are evaluated left to right. All that
//! has an effect is a [`Stmt`], and an operand that a later effect could change is copied first.
//!
//! Code refers to the rest by number. In a [`Unit`](crate::Unit), types, constants, sites and
//! callees are the function's own; in a [`Program`] they are the program's. Its [`Stage`] says which
//! nodes it can have.

mod build;
mod expr;
pub(crate) mod exprs;
mod function;
mod interleaved;
mod print;
mod renumber;
mod site;
mod stmt;
mod validate;
mod walk;

pub use expr::*;
pub use function::*;
pub use interleaved::Interleaved;
pub use renumber::{Fresh, Renumber};
pub use site::{CallLine, Depends, Format, Formatter, Site, SiteText, SourceLine, Stream};
pub use stmt::*;
pub use validate::Stage;
pub use walk::{
    any_stmt, each_expr, each_stmt, node_count, rewrite_exprs, rewrite_stmts, variables_changed,
    variables_declared, variables_used,
};
#[cfg(feature = "link")]
pub(crate) use {renumber::renumber_arrays, validate::LENT_OTHERWISE, walk::rewrite_elements};

use crate::operations::Primitive;
use crate::{Reduction, ScalarType, Type};

/// The position of a variable in its function.
pub type VarId = usize;
/// The position of an array among its function's.
pub type ArrayId = usize;
/// The position of a [`Site`].
pub type SiteId = usize;

/// The type of a value.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Ty {
    /// A primitive. In a program, every primitive is named so.
    Scalar(ScalarType),
    /// In a unit: a type that only rustc knows, by its slot's number.
    Slot(usize),
    /// In a program: an array or a tuple, by its position in [`Program::types`].
    Aggregate(usize),
}

#[allow(missing_docs)]
impl Ty {
    pub const BOOL: Self = Self::Scalar(ScalarType::Bool);
    pub const U32: Self = Self::Scalar(ScalarType::U32);
    pub const U64: Self = Self::Scalar(ScalarType::U64);
    pub const USIZE: Self = Self::Scalar(ScalarType::Usize);

    /// The primitive, if it is known to be one.
    pub fn scalar(self) -> Option<ScalarType> {
        match self {
            Self::Scalar(scalar) => Some(scalar),
            Self::Slot(_) | Self::Aggregate(_) => None,
        }
    }

    /// Whether it is known to be an integer or a `bool`.
    pub(crate) fn is_int_or_bool(self) -> bool {
        self.scalar().is_some_and(|it| !it.is_float())
    }
}

/// A kernel and the helpers that it reaches, with all their types known.
#[derive(Clone, Default)]
pub struct Program {
    /// The arrays and tuples, each once.
    pub types: Vec<Type>,
    /// The constants. Code names only the arrays and tuples among them.
    pub constants: Vec<Constant>,
    /// The sites as they were written, and then the copies that inlining has made.
    pub sites: Vec<Site>,
    /// The site of each element whose own check stands for its slice's, with the site of that one.
    pub merged_sites: Vec<[SiteId; 2]>,
    /// Each comes after those that it calls, so the kernel is the last.
    pub functions: Vec<Function>,
}

impl Program {
    /// The kernel.
    pub fn main(&self) -> &Function {
        self.functions.last().expect("a program has a kernel")
    }

    /// The kernel, to change.
    pub fn main_mut(&mut self) -> &mut Function {
        self.functions.last_mut().expect("a program has a kernel")
    }

    /// What a type stands for.
    pub fn type_of(&self, ty: Ty) -> Type {
        match ty {
            Ty::Scalar(scalar) => Type::Scalar(scalar),
            Ty::Aggregate(at) => self.types[at].clone(),
            Ty::Slot(_) => unreachable!("linking fills the slots"),
        }
    }

    /// The name of a type, which joins the program's if it is new.
    pub fn intern(&mut self, ty: &Type) -> Ty {
        if let Type::Scalar(scalar) = ty {
            return Ty::Scalar(*scalar);
        }
        Ty::Aggregate(self.types.iter().position(|known| known == ty).unwrap_or_else(|| {
            self.types.push(ty.clone());
            self.types.len() - 1
        }))
    }

    /// The name of a type that the program has.
    #[cfg(feature = "link")]
    pub(crate) fn named(&self, ty: &Type) -> Option<Ty> {
        ty.scalar()
            .map(Ty::Scalar)
            .or_else(|| self.types.iter().position(|it| it == ty).map(Ty::Aggregate))
    }

    /// Whether the type is that of a reference which is a value.
    #[cfg(feature = "link")]
    pub(crate) fn is_loan(&self, ty: Ty) -> bool {
        matches!(ty, Ty::Aggregate(at) if self.types[at].is_loan())
    }

    /// Whether it is or holds one.
    #[cfg(feature = "link")]
    pub(crate) fn has_loans(&self, ty: Ty) -> bool {
        matches!(ty, Ty::Aggregate(at) if self.types[at].has_loans())
    }

    /// The length of an array type; 1 for any other.
    pub fn array_len(&self, ty: Ty) -> usize {
        match ty {
            Ty::Aggregate(at) => self.types[at].array_len(),
            _ => 1,
        }
    }

    /// A value of a type, from each of its scalars in turn.
    pub fn value_of(&mut self, ty: &Type, scalar: &mut dyn FnMut(ScalarType) -> Expr) -> Expr {
        let kind = match ty {
            Type::Scalar(it) => return scalar(*it),
            Type::Array(element, len) => {
                ExprKind::Array((0..*len).map(|_| self.value_of(element, scalar)).collect())
            }
            Type::Tuple(fields, _) => {
                ExprKind::Tuple(fields.iter().map(|it| self.value_of(it, scalar)).collect())
            }
        };
        Expr::new(self.intern(ty), kind)
    }

    /// The value of a type whose scalars have these bits.
    pub fn literal(&mut self, ty: &Type, words: Vec<u64>) -> Expr {
        let mut words = words.into_iter();
        self.value_of(ty, &mut |scalar| Expr::literal(scalar, words.next().unwrap_or(0)))
    }

    /// The scalars of a value that can be read again and again. An array stays whole.
    pub fn leaves(&mut self, value: Expr) -> Vec<Expr> {
        let Type::Tuple(fields, _) = self.type_of(value.ty) else { return vec![value] };
        let mut all = Vec::new();
        for (position, field) in fields.iter().enumerate() {
            let field = value.clone().field(position, self.intern(field));
            all.extend(self.leaves(field));
        }
        all
    }

    /// For each function, whether the kernel's body leads to it.
    pub fn reached(&self) -> Vec<bool> {
        let mut reached = vec![false; self.functions.len()];
        for (number, function) in self.functions.iter().enumerate().rev() {
            reached[number] |= number + 1 == self.functions.len();
            if reached[number] {
                // Until it is resolved, a call may stand for a primitive.
                function
                    .each_call(&mut |call| _ = reached.get_mut(call.callee).map(|it| *it = true));
            }
        }
        reached
    }

    /// The functions that the kernel's body leads to, and the kernel.
    pub fn live_functions(&self) -> impl Iterator<Item = &Function> {
        self.functions.iter().zip(self.reached()).filter_map(|(it, is_live)| is_live.then_some(it))
    }

    /// Whether any of its sites prints.
    pub fn prints(&self) -> bool {
        self.sites.iter().any(|site| site.stream().is_some())
    }

    /// The checks that the kernel's body can make, in order.
    pub fn live_sites(&self) -> Vec<SiteId> {
        let mut sites = crate::sorted::Set::new();
        for function in self.live_functions() {
            each_stmt(&function.body, &mut |stmt| sites.extend(stmt.sites()));
        }
        sites.to_vec()
    }
}

/// A constant or a static.
#[derive(Clone)]
pub struct Constant {
    /// The last word of its path.
    pub name: String,
    /// Its type.
    pub ty: Ty,
    /// One for each of its scalars. A unit has none yet.
    pub words: Vec<u64>,
}
