//! The one form in which the compiler holds code, from the macro to the printer.
//!
//! An [`Expr`] changes nothing: it can only fault. Operands are evaluated left to right. All that
//! has an effect is a [`Stmt`], and an operand that a later effect could change is copied first.
//!
//! Code refers to the rest by number. In a [`Unit`](crate::Unit), types, constants, sites and
//! callees are the function's own; in a [`Program`] they are the program's.

mod build;
mod expr;
#[cfg(all(feature = "link", any(test, feature = "validate")))]
mod print;
mod renumber;
mod stmt;
#[cfg(all(feature = "link", any(test, feature = "validate")))]
mod validate;
mod walk;

pub use expr::*;
pub use renumber::{Fresh, Renumber};
pub use stmt::*;
pub use walk::{
    any_stmt, each_expr, each_stmt, node_count, rewrite_exprs, rewrite_stmts, variables_changed,
    variables_declared, variables_used,
};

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
    /// In a unit, a type that only rustc knows. In a program, an array or a tuple.
    Slot(usize),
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
            Self::Slot(_) => None,
        }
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
            Ty::Slot(slot) => self.types[slot].clone(),
        }
    }

    /// The name of a type, which joins the program's if it is new.
    pub fn intern(&mut self, ty: &Type) -> Ty {
        if let Type::Scalar(scalar) = ty {
            return Ty::Scalar(*scalar);
        }
        Ty::Slot(self.types.iter().position(|known| known == ty).unwrap_or_else(|| {
            self.types.push(ty.clone());
            self.types.len() - 1
        }))
    }

    /// The length of an array type; 1 for any other.
    pub fn array_len(&self, ty: Ty) -> usize {
        match ty {
            Ty::Scalar(_) => 1,
            Ty::Slot(slot) => self.types[slot].array_len(),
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
                function.each_call(&mut |call| reached[call.callee] = true);
            }
        }
        reached
    }

    /// The functions that the kernel's body leads to, and the kernel.
    pub fn live_functions(&self) -> impl Iterator<Item = &Function> {
        self.functions.iter().zip(self.reached()).filter_map(|(it, is_live)| is_live.then_some(it))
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

/// A kernel, closure, helper or entry point.
#[derive(Clone, Default)]
pub struct Function {
    /// The user's name for it.
    pub name: String,
    /// Its variables, parameters included.
    pub variables: Vec<Variable>,
    /// The arrays that it reaches through a pointer and a length.
    pub arrays: Vec<Array>,
    /// What the body is given: the caller's arguments, then `#[local]` arrays and the values that
    /// `setup` exports.
    pub params: Vec<Param>,
    /// A helper's result; kernels have none.
    pub result: Option<Ty>,
    /// What the host runs ahead of the body.
    pub setup: Option<Setup>,
    /// What one work-item or one call does.
    pub body: Block,
}

impl Function {
    /// Makes a variable, which a statement must then declare.
    #[inline(never)]
    pub fn add_variable(&mut self, name: Option<String>, ty: Ty, mutable: bool) -> VarId {
        self.variables.push(Variable { name, ty, mutable, copies: None });
        self.variables.len() - 1
    }

    /// Adds an array as the last parameter.
    #[inline(never)]
    pub fn add_array(&mut self, name: String, element: Ty, role: Role) -> ArrayId {
        self.arrays.push(Array { name, element, role });
        self.params.push(Param::Array(self.arrays.len() - 1));
        self.arrays.len() - 1
    }

    /// A variable's value.
    pub fn read(&self, var: VarId) -> Expr {
        Expr::new(self.variables[var].ty, ExprKind::Var(var))
    }

    /// A variable as the target of an assignment.
    pub fn place(&self, var: VarId) -> Place {
        Place::variable(var, self.variables[var].ty)
    }

    /// An element of an array parameter, with no check.
    #[inline(never)]
    pub fn element(&self, array: ArrayId, index: Expr) -> Element {
        Element::unchecked(ArrayRef::Param(array), self.arrays[array].element, index)
    }

    /// The by-value parameters, in order.
    pub fn value_params(&self) -> impl Iterator<Item = VarId> {
        self.params.iter().filter_map(|param| match param {
            Param::Value(var) => Some(*var),
            Param::Array(_) => None,
        })
    }

    /// Visits the body's calls.
    pub fn each_call<'a>(&'a self, visit: &mut dyn FnMut(&'a Call)) {
        each_stmt(&self.body, &mut |stmt| {
            if let Stmt::Call(call) = stmt {
                visit(call);
            }
        });
    }

    /// The ids and sizes that the body asks for, in order and each once.
    pub fn ids(&self) -> Vec<(Id, usize)> {
        let mut ids = crate::sorted::Set::new();
        each_expr(&self.body, &mut |expr| {
            if let ExprKind::Id(id, dimension) = expr.kind {
                ids.insert((id, dimension));
            }
        });
        ids.into_iter().collect()
    }

    /// Whether the items of a group know of each other.
    pub fn is_grouped(&self) -> bool {
        self.ids().iter().any(|(id, _)| id.is_of_group()) || self.body.iter().any(Stmt::has_barrier)
    }

    /// The position of an array among those whose lengths the setup gives.
    pub fn sized_position(&self, array: ArrayId) -> Option<usize> {
        self.setup.as_ref()?.sized.iter().position(|it| *it == array)
    }

    /// Whether no work-item can change the array.
    pub fn is_read_only(&self, array: &ArrayRef) -> bool {
        match array {
            ArrayRef::Param(id) => self.arrays[*id].role == Role::Read,
            ArrayRef::Place(place) => matches!(place.root, Root::Const(_)),
        }
    }
}

/// A local variable or a by-value parameter.
#[derive(Clone)]
pub struct Variable {
    /// The user's name, or `None` for a temporary.
    pub name: Option<String>,
    /// Its type.
    pub ty: Ty,
    /// Whether it may change after its declaration.
    pub mutable: bool,
    /// How many lanes each have their own, if it is used through [`Root::Lane`].
    pub copies: Option<usize>,
}

/// A parameter.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub enum Param {
    Value(VarId),
    Array(ArrayId),
}

/// An array that is reached through a pointer and a length.
#[derive(Clone)]
pub struct Array {
    /// The user's name for it.
    pub name: String,
    /// The type of its elements.
    pub element: Ty,
    /// What the function does with it.
    pub role: Role,
}

/// What a function does with an array parameter.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Role {
    /// `&[T]`.
    Read,
    /// `&mut [T]`.
    Write,
    /// `&[AtomicU32]` and its kin.
    Atomic,
    /// `#[reduce]` on `&mut T`: an array of one element.
    Total(Reduction),
    /// `#[reduce]` on `&mut [T]`.
    Bins(Reduction),
    /// `#[local]`, with the type of the whole array; of an element if the setup gives its length.
    Local(Ty),
    /// In an entry point: one word for each total of each group.
    Partials,
    /// In an entry point: this many `u32`s through which groups meet. They are zero between launches.
    Meeting(usize),
    /// In an entry point: local memory whose size the launch gives.
    Scratch,
}

impl Role {
    /// The operation of a `#[reduce]` parameter.
    pub fn reduction(self) -> Option<Reduction> {
        match self {
            Self::Total(reduction) | Self::Bins(reduction) => Some(reduction),
            _ => None,
        }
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

/// A place where Rust could panic.
#[derive(Clone)]
pub struct Site {
    /// The source file.
    pub file: String,
    /// The line in it.
    pub line: usize,
    /// Rust's message. `\u{1}` and `\u{2}` stand for the two values that a fault records.
    pub message: String,
    /// The type of those values, and of the operation.
    pub ty: Ty,
    /// The primitive that says whether it faults, if it is not an index or an assertion.
    pub predicate: Option<Primitive>,
    /// Whether only a build with debug assertions has it.
    pub debug_only: bool,
    /// What a launch must know in order to prove it.
    pub depends: Depends,
    /// The site as it was written, which inlining made this a copy of; or else its own number.
    pub origin: SiteId,
}

/// What an integer is computed from: one bit for each parameter of a helper, and [`Self::DATA`].
///
/// A CPU body is compiled before any launch, so this decides which checks it can do without.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, Default)]
pub struct Depends(pub u32);

impl Depends {
    /// Only ids, sizes, constants and a kernel's scalars.
    pub const NOTHING: Self = Self(0);
    /// An element of an array, a float, or anything else that a proof cannot follow.
    pub const DATA: Self = Self(1 << 31);

    /// The parameter at this position. Those from the thirtieth on share a bit.
    pub fn param(position: usize) -> Self {
        Self(1 << position.min(29))
    }

    /// Whether data is among it.
    pub fn is_data(self) -> bool {
        self.0 & Self::DATA.0 != 0
    }

    /// The same in a caller whose arguments depend on these.
    pub fn through(self, arguments: &[Self]) -> Self {
        let used = arguments.iter().enumerate().filter(|(at, _)| self.0 & Self::param(*at).0 != 0);
        used.fold(Self(self.0 & Self::DATA.0), |all, (_, argument)| all | *argument)
    }
}

impl std::ops::BitOr for Depends {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// What a loop-style kernel runs once, ahead of its nest; or what gives `#[local]` arrays their lengths.
#[derive(Clone, Default)]
pub struct Setup {
    /// The `let`s and assertions, and then the loops' bounds.
    pub body: Block,
    /// The variables that the nest reads.
    pub exports: Vec<VarId>,
    /// How many loops the nest has; 0 in a work-group kernel.
    pub dimensions: usize,
    /// In a work-group kernel: the array whose length each export is.
    pub sized: Vec<ArrayId>,
}
