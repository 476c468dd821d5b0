//! Changes the numbers by which code refers to things, when it moves to where they have others.

use super::*;

/// Each method gives the new name of one thing. What is not given stays.
#[allow(missing_docs)]
pub trait Renumber {
    fn ty(&mut self, ty: Ty) -> Ty {
        ty
    }

    fn variable(&mut self, var: VarId) -> VarId {
        var
    }

    /// `None` drops the check.
    fn site(&mut self, site: SiteId) -> Option<SiteId> {
        Some(site)
    }

    fn constant(&mut self, constant: usize) -> usize {
        constant
    }

    fn callee(&mut self, callee: usize) -> usize {
        callee
    }

    fn field(&mut self, position: usize) -> usize {
        position
    }

    /// Renumbers a function's tables of variables and arrays, and its code.
    fn function(&mut self, function: &mut Function) {
        function.variables.iter_mut().for_each(|it| it.ty = self.ty(it.ty));
        for array in &mut function.arrays {
            array.element = self.ty(array.element);
            if let Role::Local(whole) = &mut array.role {
                *whole = self.ty(*whole);
            }
        }
        function.result = function.result.map(|ty| self.ty(ty));
        if let Some(setup) = &mut function.setup {
            self.block(&mut setup.body);
            self.block(&mut setup.idle);
        }
        self.block(&mut function.body);
    }

    fn block(&mut self, block: &mut Block) {
        rewrite_stmts(block, &mut |mut stmt, block| {
            for expr in stmt.exprs_mut() {
                expr.rewrite(&mut |part| node(self, part));
            }
            stmt.rewrite_arrays(&mut |array| {
                if let ArrayRef::Place(it) = array {
                    place(self, it);
                }
            });
            if let Some(it) = stmt.target_mut() {
                element(self, it);
            }
            if let Stmt::Collective(it) = &mut stmt {
                it.overflow = it.overflow.and_then(|site| self.site(site));
            }
            match &mut stmt {
                Stmt::Let(var, _)
                | Stmt::Atomic(Atomic { result: var, .. })
                | Stmt::Collective(Collective { result: Some(var), .. })
                | Stmt::For(Steps { var, .. }, _)
                | Stmt::Extent(_, Steps { var, .. }) => *var = self.variable(*var),
                Stmt::Accumulate(.., site) | Stmt::Bin(.., site) => {
                    *site = site.and_then(|site| self.site(site))
                }
                Stmt::Assign(it, _) => place(self, it),
                Stmt::Call(it) => call(self, it),
                Stmt::Fail(site, _) => match self.site(*site) {
                    Some(new) => *site = new,
                    None => return,
                },
                _ => {}
            }
            block.push(stmt);
        });
    }
}

fn node(names: &mut (impl Renumber + ?Sized), expr: &mut Expr) {
    expr.ty = names.ty(expr.ty);
    match &mut expr.kind {
        ExprKind::Var(var) | ExprKind::AllLanes(var, _) | ExprKind::InLane(var, _) => {
            *var = names.variable(*var)
        }
        ExprKind::Const(id) => *id = names.constant(*id),
        ExprKind::Load(it) => element(names, it),
        ExprKind::Field(_, position) => *position = names.field(*position),
        ExprKind::Record(positions, _) => {
            positions.iter_mut().for_each(|it| *it = names.field(*it))
        }
        ExprKind::Op(op) => {
            op.on = names.ty(op.on);
            op.overload = op.overload.map(|callee| names.callee(callee));
            op.sites = op.sites.iter().filter_map(|site| names.site(*site)).collect();
        }
        _ => {}
    }
}

fn element(names: &mut (impl Renumber + ?Sized), element: &mut Element) {
    element.ty = names.ty(element.ty);
    fields(names, &mut element.fields);
    if let Some(it) = &mut element.overload {
        (it.get, it.set) = (names.callee(it.get), it.set.map(|callee| names.callee(callee)));
    }
    element.site = element.site.and_then(|site| names.site(site));
}

fn place(names: &mut (impl Renumber + ?Sized), place: &mut Place) {
    place.root = match place.root {
        Root::Var(var) => Root::Var(names.variable(var)),
        Root::Lane(var, lane) => Root::Lane(names.variable(var), names.variable(lane)),
        Root::Const(id) => Root::Const(names.constant(id)),
    };
    fields(names, &mut place.fields);
    place.ty = names.ty(place.ty);
}

fn fields(names: &mut (impl Renumber + ?Sized), fields: &mut [(usize, Ty)]) {
    for (position, ty) in fields {
        (*position, *ty) = (names.field(*position), names.ty(*ty));
    }
}

fn call(names: &mut (impl Renumber + ?Sized), call: &mut Call) {
    call.result = call.result.map(|var| names.variable(var));
    call.callee = names.callee(call.callee);
    for argument in &mut call.arguments {
        if let Argument::Array { element, .. } = argument {
            *element = names.ty(*element);
        }
    }
}

/// Gives each array parameter that a block names its new number.
pub fn renumber_arrays(block: &mut Block, new: &dyn Fn(ArrayId) -> ArrayId) {
    rewrite_stmts(block, &mut |mut stmt, block| {
        stmt.rewrite_arrays(&mut |array| {
            if let ArrayRef::Param(id) = array {
                *id = new(*id);
            }
        });
        if let Stmt::Accumulate(id, ..) = &mut stmt {
            *id = new(*id);
        }
        block.push(stmt);
    });
}

/// Gives a copy of some code variables of its own.
pub struct Fresh(Vec<(VarId, VarId)>);

impl Fresh {
    /// Replaces the first variable of each pair by the second.
    pub fn of(mut pairs: Vec<(VarId, VarId)>) -> Self {
        crate::sorted::sort_by_key(&mut pairs, |it| it.0);
        Self(pairs)
    }

    /// Replaces each variable that the block declares by a new one.
    pub fn rename(function: &mut Function, block: &mut Block) -> Self {
        let copies = variables_declared(block).into_iter().map(|var| {
            function.variables.push(function.variables[var].clone());
            (var, function.variables.len() - 1)
        });
        let mut fresh = Self(copies.collect());
        fresh.block(block);
        fresh
    }
}

impl Renumber for Fresh {
    fn variable(&mut self, var: VarId) -> VarId {
        self.0.binary_search_by_key(&var, |pair| pair.0).map_or(var, |at| self.0[at].1)
    }
}
