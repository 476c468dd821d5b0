//! Closures that have a name or are passed on. Each is lowered once. A call copies that code, and a
//! helper that takes the closure gets a function made of it.

use super::Builder;
use crate::ir::*;
use gpu_compiler::sorted::{Map, Set};

/// A closure's code, which names the variables and arrays around it.
#[derive(Clone)]
pub struct ClosureCode {
    pub params: Vec<VarId>,
    /// It ends by declaring the result.
    pub body: Block,
    pub result: VarId,
    /// How many callees there were at its end. Later ones may be helpers that take it.
    pub callees: usize,
    pub constants: usize,
}

/// What a closure takes from around it.
#[derive(Clone, PartialEq)]
pub enum Captured {
    /// A variable that it only reads, or an id.
    Value(Expr),
    /// An array whose elements it reaches, with whether it may write them.
    Array(ArrayRef, bool),
    /// A variable that it changes.
    Changed(VarId),
}

/// Gives a copy of some code checks of its own, since each copy's may depend on other things.
struct NewSites<'a>(&'a mut Tables, Map<SiteId, SiteId>);

impl Renumber for NewSites<'_> {
    fn site(&mut self, site: SiteId) -> Option<SiteId> {
        let Self(tables, copies) = self;
        Some(*copies.or_insert_with(site, || {
            let origin = tables.sites.len();
            tables.sites.push(Site { origin, ..tables.sites[site].clone() });
            tables.implied_sites.extend(tables.implied_sites.contains(&site).then_some(origin));
            origin
        }))
    }
}

impl Builder {
    pub fn closure_code(
        &mut self,
        params: Vec<VarId>,
        mut body: Block,
        result: Expr,
    ) -> ClosureCode {
        let var = self.add_variable(result.ty);
        body.push(Stmt::Let(var, Some(result)));
        ClosureCode {
            params,
            body,
            result: var,
            callees: self.next_callee(),
            constants: self.tables.constants.len(),
        }
    }

    fn outer_variables(&self, code: &ClosureCode) -> Set<VarId> {
        let mut outer = &variables_used(&code.body) - &variables_declared(&code.body);
        outer.retain(|var| !code.params.contains(var));
        outer
    }

    /// Adds a copy of the code, and gives its result.
    pub fn inline(&mut self, code: &ClosureCode, arguments: Vec<Expr>) -> Expr {
        let mut body = code.body.clone();
        NewSites(&mut self.tables, Map::new()).block(&mut body);
        let given =
            code.params.iter().zip(arguments).map(|(var, value)| Stmt::Let(*var, Some(value)));
        let mut block = Vec::from_iter(given.chain(body));
        let result = self.rename(&mut block).variable(code.result);
        self.extend(block);
        self.read(result)
    }

    pub fn captures(&self, code: &ClosureCode) -> Vec<Captured> {
        let (mut body, changed) = (code.body.clone(), variables_changed(&code.body));
        let (mut all, mut as_values) = (Vec::new(), Set::new());
        let mut add = |it: Captured| all.extend((!all.contains(&it)).then_some(it));
        rewrite_stmts(&mut body, &mut |mut stmt, _| {
            stmt.rewrite_arrays(&mut |array| match array {
                ArrayRef::Param(id) => {
                    add(Captured::Array(ArrayRef::Param(*id), self.array(*id).role != Role::Read))
                }
                ArrayRef::Place(it) => {
                    as_values.extend(it.root.variable().filter(|_| !it.fields.is_empty()))
                }
            });
            as_values
                .extend(stmt.assigns().into_iter().filter(|_| matches!(stmt, Stmt::Assign(..))));
            stmt.each_expr(&mut |expr| match expr.kind {
                ExprKind::Var(var) => _ = as_values.insert(var),
                ExprKind::Id(..) => add(Captured::Value(expr.clone())),
                _ => {}
            });
        });
        for var in self.outer_variables(code) {
            let ty = self.variable(var).ty;
            let is_array =
                !as_values.contains(&var) && self.has(ty, Fact::Array) && self.is_direct(ty);
            add(match changed.contains(&var) {
                is_changed if is_array => {
                    Captured::Array(ArrayRef::Place(self.place(var)), is_changed)
                }
                true => Captured::Changed(var),
                false => Captured::Value(self.read(var)),
            });
        }
        all
    }

    /// The value that a capture is passed as.
    pub fn captured(&mut self, capture: &Captured) -> Expr {
        match capture {
            Captured::Value(value) => value.clone(),
            Captured::Array(array, is_written) => {
                let slice = match array {
                    ArrayRef::Param(id) => self.whole_array(*id),
                    ArrayRef::Place(place) => self.place_as_elements(place.clone()),
                };
                let ty = self.slice_type(slice.element, *is_written);
                self.loan(&slice, *is_written, ty)
            }
            Captured::Changed(var) => {
                let (slice, ty) =
                    (self.place_as_elements(self.place(*var)), self.variable(*var).ty);
                let ty = self.derived(ty, "mutable");
                self.loan(&slice, true, ty)
            }
        }
    }

    /// Some values as one, in nested pairs.
    pub fn bundle(&mut self, mut values: Vec<Expr>, unit: Ty) -> Expr {
        if values.len() < 2 {
            return values.pop().unwrap_or(Expr::new(unit, ExprKind::Zero));
        }
        let second_half = values.split_off(values.len() / 2);
        let halves = [self.bundle(values, unit), self.bundle(second_half, unit)];
        self.pair(halves)
    }

    /// The parts of a value that [`Self::bundle`] has made of so many.
    pub fn unbundle(&mut self, whole: Expr, count: usize) -> Vec<Expr> {
        if count < 2 {
            return Vec::from_iter((count == 1).then_some(whole));
        }
        let halves =
            [count / 2, count - count / 2].into_iter().enumerate().flat_map(|(at, count)| {
                let ty = self.derived(whole.ty, &format!("field{at}"));
                self.unbundle(whole.clone().field(at, ty), count)
            });
        halves.collect()
    }

    /// Has a block reach an array through a loan.
    pub fn redirect_array(&self, block: &mut Block, array: &ArrayRef, loan: VarId) {
        rewrite_exprs(block, &mut |expr| {
            if matches!(&expr.kind, ExprKind::Len(it) if it == array) {
                *expr = self.read(loan).field(LENGTH, expr.ty);
            }
        });
        rewrite_stmts(block, &mut |mut stmt, block| {
            stmt.rewrite_arrays(&mut |it| {
                if it == array {
                    *it = ArrayRef::Place(self.place(loan));
                }
            });
            block.push(stmt);
        });
    }

    /// The same for a variable. Gives `false`, and changes nothing, if it is used as an array.
    pub fn redirect_variable(&mut self, block: &mut Block, var: VarId, loan: VarId) -> bool {
        let (ty, mut is_addressed) = (self.variable(var).ty, false);
        rewrite_stmts(&mut block.clone(), &mut |mut stmt, _| {
            stmt.rewrite_arrays(&mut |it| is_addressed |= it.variable() == Some(var))
        });
        if is_addressed || self.has(ty, Fact::Array) {
            return false;
        }
        let zero = self.size(0);
        let whole = self.element_at(ArrayRef::Place(self.place(loan)), ty, zero, self.span);
        self.tables.implied_sites.extend(whole.site);
        let part = |whole: Element, at, ty| Element {
            fields: [whole.fields.clone(), vec![(at, whole.ty)]].concat(),
            ty,
            ..whole
        };
        rewrite_exprs(block, &mut |expr| {
            if expr.kind == ExprKind::Var(var) {
                *expr = whole.clone().load();
            }
        });
        rewrite_stmts(block, &mut |stmt, block| match stmt {
            Stmt::Assign(place, value) if place.root == Root::Var(var) => {
                let element = place
                    .fields
                    .iter()
                    .fold(whole.clone(), |whole, (at, ty)| part(whole, *at, *ty));
                block.push(Stmt::Store(element, value));
            }
            stmt => block.push(stmt),
        });
        true
    }

    /// Makes a function of a closure. It takes its captures last, and `call` learns its code.
    pub fn add_lifted(
        &mut self,
        code: &ClosureCode,
        captures: VarId,
        mut body: Block,
        call: usize,
    ) {
        body.push(Stmt::Return(Some(self.read(code.result))));
        let function = Function {
            name: "closure".to_owned(),
            variables: self.function.variables.clone(),
            params: code.params.iter().chain([&captures]).copied().map(Param::Value).collect(),
            result: Some(self.variable(code.result).ty),
            body,
            ..Function::default()
        };
        let (callees, constants) = (code.callees, code.constants);
        self.tables.closures.push(Lifted {
            function,
            captures: self.variable(captures).ty,
            call,
            callees,
            constants,
        });
    }
}
