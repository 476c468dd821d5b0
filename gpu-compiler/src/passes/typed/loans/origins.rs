//! Finds the values that each scalar of each variable can have, whatever the order of the statements.
//!
//! That tells where a loan leads, and that a view's width is still the kernel's parameter after a
//! method has taken the view and given it back.

use super::{HANDLE, loan_at};
use crate::Type;
use crate::ir::*;
use std::collections::BTreeMap;

#[derive(Clone, PartialEq)]
pub enum Origin {
    /// A literal, an array's length, or a part of a parameter: the same wherever it is evaluated.
    Fixed(Expr),
    Other,
}

/// A scalar or an array inside a value.
pub struct Leaf {
    pub path: Vec<usize>,
    pub is_handle: bool,
}

pub struct Origins<'a> {
    program: &'a Program,
    function: &'a Function,
    /// The array of each handle.
    pub arrays: &'a [ArrayRef],
    held: BTreeMap<(VarId, Vec<usize>), Vec<Origin>>,
    has_grown: bool,
}

impl<'a> Origins<'a> {
    pub fn new(program: &'a Program, function: &'a Function, arrays: &'a [ArrayRef]) -> Self {
        let mut origins =
            Self { program, function, arrays, held: BTreeMap::new(), has_grown: false };
        let exports = function.setup.as_ref().map_or(&[][..], |it| &it.exports);
        for var in function.value_params().filter(|var| !exports.contains(var)) {
            for Leaf { path, .. } in origins.leaves(function.variables[var].ty) {
                origins.fix(var, path);
            }
        }
        origins
    }

    pub fn leaves(&self, ty: Ty) -> Vec<Leaf> {
        fn add(ty: &Type, path: Vec<usize>, is_handle: bool, all: &mut Vec<Leaf>) {
            for (at, field) in ty.fields().iter().enumerate() {
                add(field, [&path[..], &[at]].concat(), ty.is_loan() && at == HANDLE, all);
            }
            all.extend((!matches!(ty, Type::Tuple(..))).then_some(Leaf { path, is_handle }));
        }
        let mut all = Vec::new();
        add(&self.program.type_of(ty), Vec::new(), false, &mut all);
        all
    }

    /// Makes a leaf of a parameter its own origin.
    fn fix(&mut self, var: VarId, path: Vec<usize>) {
        let mut value = Some(self.function.read(var));
        for &at in &path {
            value = value.and_then(|whole| {
                let field = self.program.type_of(whole.ty).fields()[at].clone();
                Some(whole.field(at, self.program.named(&field)?))
            });
        }
        self.held.insert((var, path), vec![value.map_or(Origin::Other, Origin::Fixed)]);
    }

    /// Goes from the setup to the nest, which takes the variable as a parameter. Gives its loans' arrays.
    pub fn export(&mut self, var: VarId) -> Vec<usize> {
        let (value, mut lent) = (self.function.read(var), Vec::new());
        for Leaf { path, is_handle } in self.leaves(value.ty) {
            if is_handle {
                lent.extend(self.targets(&value, &path));
            } else if self.only(&value, &path).is_none() {
                self.fix(var, path);
            }
        }
        lent
    }

    pub fn of_variable(&self, var: VarId) -> Vec<Vec<Origin>> {
        let value = self.function.read(var);
        self.leaves(value.ty).iter().map(|it| self.of(&value, &it.path)).collect()
    }

    /// The numbers that a handle inside the value can be.
    pub fn targets(&self, value: &Expr, path: &[usize]) -> Vec<usize> {
        let number = |origin| if let Origin::Fixed(it) = origin { it.as_int() } else { None };
        self.of(value, path).into_iter().filter_map(number).map(|it| it as usize).collect()
    }

    /// What a leaf of the value always is.
    pub fn only(&self, value: &Expr, path: &[usize]) -> Option<Expr> {
        if let [Origin::Fixed(only)] = &self.of(value, path)[..] {
            Some(only.clone())
        } else {
            None
        }
    }

    fn of(&self, value: &Expr, path: &[usize]) -> Vec<Origin> {
        match (&value.kind, path) {
            (ExprKind::Int(_) | ExprKind::Len(ArrayRef::Param(_)), []) => {
                vec![Origin::Fixed(value.clone())]
            }
            (ExprKind::Var(var), _) => self.held(*var, path.to_vec()),
            (ExprKind::Field(whole, at), _) => self.of(whole, &[&[*at], path].concat()),
            (ExprKind::Tuple(fields), [at, rest @ ..]) if *at < fields.len() => {
                self.of(&fields[*at], rest)
            }
            (ExprKind::Load(element), _) => {
                let reached = self.reached(element).into_iter();
                let mut all = Vec::new();
                for origin in reached.flat_map(|part| match part {
                    Some((var, start)) => self.held(var, [&start[..], path].concat()),
                    None => vec![Origin::Other],
                }) {
                    all.extend((!all.contains(&origin)).then_some(origin));
                }
                all
            }
            _ => vec![Origin::Other],
        }
    }

    fn held(&self, var: VarId, path: Vec<usize>) -> Vec<Origin> {
        self.held.get(&(var, path)).cloned().unwrap_or_default()
    }

    /// The arrays that a name can stand for.
    fn behind(&self, array: &ArrayRef) -> Vec<ArrayRef> {
        match loan_at(self.program, self.function, array) {
            Some(loan) => self
                .targets(&loan, &[HANDLE])
                .into_iter()
                .map(|it| self.arrays[it].clone())
                .collect(),
            None => vec![array.clone()],
        }
    }

    /// For each array that an element can be of: the variable and the way to it, if that is one value.
    fn reached(&self, element: &Element) -> Vec<Option<(VarId, Vec<usize>)>> {
        let part = |array| {
            let ArrayRef::Place(place) = array else { return None };
            let is_single = !matches!(self.program.type_of(place.ty), Type::Array(..));
            let path = place.fields.iter().chain(&element.fields).map(|it| it.0).collect();
            Some((place.root.variable().filter(|_| is_single)?, path))
        };
        self.behind(&element.array).into_iter().map(part).collect()
    }

    /// Notes that a part of a variable is given a value, or with `None` anything.
    fn assign(&mut self, var: VarId, start: &[usize], ty: Ty, value: Option<&Expr>) {
        for Leaf { path, .. } in self.leaves(ty) {
            let given = value.map_or(vec![Origin::Other], |it| self.of(it, &path));
            let held = self.held.entry((var, [start, &path].concat())).or_default();
            for origin in given {
                // Of a number that is no handle, it only matters whether there is one origin.
                let is_number = matches!(&origin, Origin::Fixed(it) if it.ty == Ty::U32);
                if !held.contains(&origin) && (is_number || held.len() < 2) {
                    held.push(origin);
                    self.has_grown = true;
                }
            }
        }
    }

    fn assign_place(&mut self, place: &Place, value: Option<&Expr>) {
        let path = Vec::from_iter(place.fields.iter().map(|it| it.0));
        place.root.variable().inspect(|var| self.assign(*var, &path, place.ty, value));
    }

    fn note(&mut self, stmt: &Stmt) {
        let variables = &self.function.variables;
        match stmt {
            Stmt::Let(_, None) => {}
            Stmt::Let(var, Some(value)) => self.assign(*var, &[], value.ty, Some(value)),
            Stmt::Assign(place, value) => self.assign_place(place, Some(value)),
            Stmt::For(steps, _) => self.assign(steps.var, &[], variables[steps.var].ty, None),
            Stmt::Store(element, value) => {
                for (array, part) in
                    self.behind(&element.array).into_iter().zip(self.reached(element))
                {
                    match (part, array) {
                        (Some((var, path)), _) => self.assign(var, &path, value.ty, Some(value)),
                        (_, ArrayRef::Place(place)) => self.assign_place(&place, None),
                        _ => {}
                    }
                }
            }
            _ => {
                stmt.declares().inspect(|var| self.assign(*var, &[], variables[*var].ty, None));
                let written = stmt.arrays().into_iter().filter(|it| it.1);
                for array in Vec::from_iter(written.flat_map(|it| self.behind(it.0))) {
                    if let ArrayRef::Place(place) = array {
                        self.assign_place(&place, None);
                    }
                }
            }
        }
    }

    pub fn follow(&mut self, block: &Block) {
        loop {
            each_stmt(block, &mut |stmt| self.note(stmt));
            if !std::mem::take(&mut self.has_grown) {
                return;
            }
        }
    }
}
