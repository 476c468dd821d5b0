//! Functions, with their variables, arrays and setups.

use super::*;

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
    /// The lines on which a kernel may call a helper, each once.
    pub call_lines: Vec<SourceLine>,
    /// The positions of those that stand between the loops of a nest, where each inner item repeats them.
    pub repeated_calls: Vec<usize>,
    /// The `#[reduce]` parameters that its source loads and stores as it does any `&mut [T]`, each with
    /// the role that linking is to confirm.
    pub plain_reductions: Vec<(ArrayId, Role)>,
}

impl Function {
    /// Makes a variable, which a statement must then declare.
    #[inline(never)]
    pub fn add_variable(&mut self, name: Option<String>, ty: Ty, mutable: bool) -> VarId {
        self.variables.push(Variable { name, ty, mutable, copies: None });
        self.variables.len() - 1
    }

    /// Adds a value as the last parameter.
    #[inline(never)]
    pub(crate) fn add_value_param(&mut self, name: Option<String>, ty: Ty) -> VarId {
        let var = self.add_variable(name, ty, false);
        self.params.push(Param::Value(var));
        var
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

    /// Whether it has a `#[reduce]` parameter.
    pub fn reduces(&self) -> bool {
        self.arrays.iter().any(|it| it.role.reduction().is_some())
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
    /// In a CPU's entry point: the group's own copy of this `#[reduce]` array, in global memory. For
    /// an only group it is that array, and for a command without work-items the copies of all groups.
    OwnBins(ArrayId),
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

/// What a loop-style kernel runs once, ahead of its nest; or what gives `#[local]` arrays their lengths.
#[derive(Clone, Default)]
pub struct Setup {
    /// The `let`s and assertions, and then the loops' bounds.
    pub body: Block,
    /// What the plain loops still evaluate if an inner one has no iterations, and so the nest no
    /// work-item.
    pub idle: Block,
    /// The variables that the nest reads.
    pub exports: Vec<VarId>,
    /// How many loops the nest has; 0 in a work-group kernel.
    pub dimensions: usize,
    /// In a work-group kernel: the array whose length each export is.
    pub sized: Vec<ArrayId>,
}
