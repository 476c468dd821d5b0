//! Turns each check into a statement of its own, `if fails { fail }`, ahead of an operation that is
//! skipped if it fails.

use crate::ir::*;
use crate::operations::Primitive;

pub fn write_out_checks(program: &mut Program, body: &mut Block) {
    let mut writer = Writer { program, ahead: Block::new() };
    rewrite_stmts(body, &mut |stmt, block| {
        let stmt = writer.stmt(stmt);
        block.append(&mut writer.ahead);
        block.push(stmt);
    });
}

struct Writer<'a> {
    program: &'a mut Program,
    /// What must come ahead of the statement in hand, in Rust's order.
    ahead: Block,
}

impl Writer<'_> {
    fn stmt(&mut self, mut stmt: Stmt) -> Stmt {
        let always = Expr::bool(true);
        match stmt {
            Stmt::While(mut condition, body) if condition.can_fault() => {
                self.expr(&mut condition, &always);
                self.ahead.push(Stmt::If(condition, Block::new(), vec![Stmt::Break]));
                Stmt::While(always, [std::mem::take(&mut self.ahead), body].concat())
            }
            Stmt::Let(var, Some(mut index)) if index.ty == Ty::USIZE => {
                self.expr(&mut index, &always);
                self.name_loads(&mut index, &always);
                Stmt::Let(var, Some(index))
            }
            _ => {
                stmt.exprs_mut().into_iter().for_each(|expr| self.expr(expr, &always));
                match stmt.target_mut().and_then(|element| self.element(element, &always)) {
                    Some(fails) => {
                        let (function, mut access) = (self.program.main_mut(), Block::new());
                        if let Some(result) = stmt.declares() {
                            function.variables[result].mutable = true;
                            self.ahead.push(Stmt::Let(result, None));
                        }
                        stmt.into_assignment(function, &mut access);
                        Stmt::when(!fails, access)
                    }
                    None => stmt,
                }
            }
        }
    }

    /// The expression is evaluated if `is_reached` holds.
    fn expr(&mut self, expr: &mut Expr, is_reached: &Expr) {
        if !expr.can_fault() {
            return;
        }
        let (is_and, sure) =
            (!matches!(expr.kind, ExprKind::ShortCircuit(false, _)), expr.strict_operands());
        let (strict, lazy) = expr.operands_mut().split_at_mut(sure);
        strict.iter_mut().for_each(|operand| self.expr(operand, is_reached));
        if lazy.iter().any(Expr::can_fault) {
            self.name(&mut strict[0], is_reached);
            for (side, holds) in lazy.iter_mut().zip([is_and, false]) {
                let taken = if holds { strict[0].clone() } else { !strict[0].clone() };
                self.expr(side, &is_reached.clone().and(taken));
            }
        }
        let fails = match &mut expr.kind {
            ExprKind::Load(element) => self.element(element, is_reached),
            ExprKind::Op(op) => self.operation(op, is_reached),
            _ => None,
        };
        let Some(fails) = fails else { return };
        if expr.ty.scalar().is_some() {
            return *expr = (!fails).select(expr.clone(), Expr::new(expr.ty, ExprKind::Zero));
        }
        let (function, zero) = (self.program.main_mut(), Expr::new(expr.ty, ExprKind::Zero));
        let whole = function.declare_mut(&mut self.ahead, "", zero);
        let load = function.assign(whole, std::mem::replace(expr, function.read(whole)));
        self.ahead.push(Stmt::when(is_reached.clone().and(!fails), vec![load]));
    }

    /// Takes the element's check, if it has one, and gives whether that fails.
    fn element(&mut self, element: &mut Element, is_reached: &Expr) -> Option<Expr> {
        let site = element.site.take()?;
        self.name(&mut element.index, is_reached);
        let len = Expr::new(Ty::USIZE, ExprKind::Len(element.array.clone()));
        let fails = element.index.clone().binary(Primitive::ge, len.clone());
        Some(self.check(site, fails, vec![*element.index.clone(), len], is_reached))
    }

    /// The same for the checks of an operation.
    fn operation(&mut self, op: &mut Op, is_reached: &Expr) -> Option<Expr> {
        let sites = Some(std::mem::take(&mut op.sites)).filter(|it| !it.is_empty())?;
        op.operands.iter_mut().for_each(|operand| self.name(operand, is_reached));
        let check = |site: SiteId| {
            let predicate =
                self.program.sites[site].predicate.expect("an operation's check has one");
            let shown = op.operands[op.primitive.shown_operands()].to_vec();
            self.check(site, Expr::op(predicate, op.on, op.operands.clone()), shown, is_reached)
        };
        sites.into_iter().map(check).reduce(|any, next| any.binary(Primitive::or, next))
    }

    fn check(&mut self, site: SiteId, fails: Expr, shown: Vec<Expr>, is_reached: &Expr) -> Expr {
        let fails = is_reached.clone().and(fails);
        let fails = self.program.main_mut().declare(&mut self.ahead, "fails", fails);
        self.ahead.push(Stmt::when(fails.clone(), vec![Stmt::Fail(site, shown)]));
        fails
    }

    /// Gives a value a variable, and each integer that it loads another, so that an index from data
    /// is arithmetic on variables.
    fn name(&mut self, expr: &mut Expr, is_reached: &Expr) {
        self.name_loads(expr, is_reached);
        if !matches!(expr.kind, ExprKind::Var(_) | ExprKind::Int(_)) {
            let value = expr.clone().only_if(is_reached.clone());
            *expr = self.program.main_mut().declare(&mut self.ahead, "", value);
        }
    }

    fn name_loads(&mut self, expr: &mut Expr, is_reached: &Expr) {
        let sure = expr.strict_operands();
        for operand in &mut expr.operands_mut()[..sure] {
            let is_loaded = matches!(operand.kind, ExprKind::Load(_) | ExprKind::Select(_));
            match is_loaded && operand.ty.scalar().is_some() {
                true => self.name(operand, is_reached),
                false => self.name_loads(operand, is_reached),
            }
        }
    }
}
