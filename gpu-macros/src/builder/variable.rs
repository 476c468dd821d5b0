//! Variables, parameters, and the copies that keep a value from changing.

use super::Builder;
use crate::ir::*;

impl Builder {
    pub fn variable(&self, var: VarId) -> &Variable {
        &self.function.variables[var]
    }

    /// The number that the next variable gets. All that exist have lower ones.
    pub fn next_variable(&self) -> VarId {
        self.function.variables.len()
    }

    /// Makes a variable that never changes, which a loop, a call or a `let` must then declare.
    pub fn add_variable(&mut self, ty: Ty) -> VarId {
        self.function.add_variable(None, ty, false)
    }

    /// The same for one that may change.
    pub fn add_mutable(&mut self, ty: Ty) -> VarId {
        self.function.add_variable(None, ty, true)
    }

    pub fn name_variable(&mut self, var: VarId, name: String) {
        self.function.variables[var].name = Some(name);
    }

    pub fn add_parameter(&mut self, name: String, ty: Ty) -> VarId {
        let var = self.function.add_variable(Some(name), ty, false);
        self.function.params.push(Param::Value(var));
        var
    }

    pub fn make_parameter(&mut self, var: VarId) {
        self.function.params.push(Param::Value(var));
    }

    pub fn read(&self, var: VarId) -> Expr {
        self.function.read(var)
    }

    pub fn place(&self, var: VarId) -> Place {
        self.function.place(var)
    }

    pub fn place_value(&self, place: &Place) -> Expr {
        place.within(match place.root {
            Root::Var(var) | Root::Lane(var, _) => self.function.read(var),
            Root::Const(id) => Expr::new(self.tables.constants[id].ty, ExprKind::Const(id)),
        })
    }

    /// Writes a `let`.
    pub fn declare(
        &mut self,
        name: Option<String>,
        ty: Ty,
        mutable: bool,
        value: Option<Expr>,
    ) -> VarId {
        let var = self.function.add_variable(name, ty, mutable);
        value.iter().filter(|_| !mutable).for_each(|value| self.define(var, value));
        self.push(Stmt::Let(var, value));
        var
    }

    /// Declares a temporary that branches will assign.
    pub fn temporary(&mut self, ty: Ty, value: Option<Expr>) -> Place {
        Place::variable(self.declare(None, ty, true, value), ty)
    }

    /// The same, of its first value's type.
    pub fn temporary_of(&mut self, value: Expr) -> Place {
        self.temporary(value.ty, Some(value))
    }

    /// Adds declarations whose values exist only where the condition holds. If they can fault, they
    /// become assignments under it.
    pub fn declare_if(&mut self, condition: &Expr, declarations: Block) {
        if !any_stmt(&declarations, &|stmt| !stmt.sites().is_empty()) {
            return self.extend(declarations);
        }
        let mut assignments = Block::new();
        for stmt in declarations {
            if let Some(var) = stmt.declares() {
                self.function.variables[var].mutable = true;
                self.definitions.remove(&var);
                self.push(Stmt::Let(var, None));
            }
            stmt.into_assignment(&mut self.function, &mut assignments);
        }
        self.push(Stmt::when(condition.clone(), assignments));
    }

    /// Gives a copy of some statements variables of its own.
    pub fn rename(&mut self, copy: &mut Block) -> Fresh {
        Fresh::rename(&mut self.function, copy)
    }

    /// Whether reading the expression later, or twice, gives the same as reading it now.
    pub fn is_stable(&self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Var(var) => !self.function.variables[*var].mutable,
            ExprKind::Field(inner, _) => self.is_stable(inner),
            ExprKind::Int(_)
            | ExprKind::Float(..)
            | ExprKind::Zero
            | ExprKind::Const(_)
            | ExprKind::Id(..)
            | ExprKind::Len(_) => true,
            _ => false,
        }
    }

    /// Evaluates the expression here, and returns one that reads its value.
    pub fn settle(&mut self, expr: Expr) -> Expr {
        self.settle_at(self.block.len(), expr)
    }

    pub fn settle_at(&mut self, position: usize, expr: Expr) -> Expr {
        if self.is_stable(&expr) {
            return expr;
        }
        // A variable for each field lets the analyses follow them separately.
        if let ExprKind::Tuple(fields) = expr.kind {
            let mut fields: Vec<Expr> =
                fields.into_iter().rev().map(|field| self.settle_at(position, field)).collect();
            fields.reverse();
            return Expr::new(expr.ty, ExprKind::Tuple(fields));
        }
        let copy = self.function.add_variable(None, expr.ty, false);
        self.define(copy, &expr);
        self.block.insert(position, Stmt::Let(copy, Some(expr)));
        self.function.read(copy)
    }

    /// An unused value can still fault.
    pub fn discard(&mut self, value: Option<Expr>) {
        if let Some(value) = value {
            self.settle(value);
        }
    }

    pub fn array(&self, id: ArrayId) -> &Array {
        &self.function.arrays[id]
    }

    /// Adds an array as the last parameter.
    pub fn add_array(&mut self, name: String, element: Ty, role: Role) -> ArrayId {
        self.function.add_array(name, element, role)
    }

    /// What the kernel may do with an array.
    pub fn role(&self, array: ArrayId) -> Role {
        if self.local_atomics.contains(&array) {
            Role::Atomic
        } else {
            self.function.arrays[array].role
        }
    }

    pub fn set_role(&mut self, id: ArrayId, role: Role) {
        self.function.arrays[id].role = role;
    }

    /// Leaves it to linking to confirm that a writable array has this role.
    pub fn declare_reduction(&mut self, id: ArrayId, role: Role) {
        self.function.plain_reductions.push((id, role));
    }

    /// Has a reduction choose by `<` or `>`, and not by `min` or `max`.
    pub fn reduce_by_comparing(&mut self, id: ArrayId) {
        if let Role::Total(operation) | Role::Bins(operation) = &mut self.function.arrays[id].role {
            *operation = operation.comparing();
        }
    }
}
