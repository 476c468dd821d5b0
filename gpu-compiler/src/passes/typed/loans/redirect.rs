//! Sends each access through a loan to the array that was lent. Where that is one of several, the
//! handle chooses.

use super::origins::Origins;
use super::{FIRST, HANDLE, LEN, loan_at, offset};
use crate::ir::*;
use crate::operations::Primitive;

pub fn run(program: &mut Program, function: &mut Function, origins: &Origins, block: &mut Block) {
    let mut redirect = Redirect { program, function, origins };
    rewrite_stmts(block, &mut |mut stmt, block| {
        stmt.exprs_mut().into_iter().for_each(|it| redirect.expr(it));
        redirect.stmt(stmt, block);
    });
}

struct Redirect<'a> {
    program: &'a mut Program,
    function: &'a mut Function,
    origins: &'a Origins<'a>,
}

/// An array that a loan may lead to, and the test for that.
struct Target {
    is_it: Expr,
    array: ArrayRef,
}

impl Redirect<'_> {
    fn loan(&self, array: &ArrayRef) -> Option<Expr> {
        loan_at(self.program, self.function, array)
    }

    fn targets(&self, loan: &Expr) -> Vec<Target> {
        let target = |number: usize| Target {
            is_it: loan.clone().field(HANDLE, Ty::U32).equals(Expr::int(Ty::U32, number)),
            array: self.origins.arrays[number].clone(),
        };
        self.origins.targets(loan, &[HANDLE]).into_iter().map(target).collect()
    }

    fn len(&self, loan: &Expr) -> Expr {
        self.origins.only(loan, &[LEN]).unwrap_or_else(|| loan.clone().field(LEN, Ty::USIZE))
    }

    fn offset(&self, loan: &Expr, index: Expr) -> Expr {
        match self.origins.only(loan, &[FIRST]) {
            Some(first) if first.as_int() == Some(0) => index,
            _ => offset(loan.clone(), index),
        }
    }

    fn expr(&mut self, expr: &mut Expr) {
        // A load has an origin only if it is of one value, whose index is never checked.
        let has_checks =
            expr.any(&|it| matches!(&it.kind, ExprKind::Op(op) if !op.sites.is_empty()));
        let is_read =
            matches!(expr.kind, ExprKind::Var(_) | ExprKind::Field(..) | ExprKind::Load(_));
        if is_read
            && !has_checks
            && !expr.any(&|it| matches!(it.kind, ExprKind::Tuple(_)))
            && let Some(only) = self.origins.only(expr, &[]).filter(|it| it.ty == expr.ty)
        {
            return *expr = only;
        }
        expr.operands_mut().iter_mut().for_each(|it| self.expr(it));
        match &expr.kind {
            ExprKind::Len(array) => {
                self.loan(array).inspect(|loan| *expr = self.len(loan));
            }
            ExprKind::Load(element) => {
                let Some(loan) = self.loan(&element.array) else { return };
                let mut loads = Vec::from_iter(
                    self.targets(&loan)
                        .into_iter()
                        .map(|it| (it.is_it, self.element(element, &loan, it.array).load())),
                );
                let last = loads.pop().map_or(Expr::new(expr.ty, ExprKind::Zero), |it| it.1);
                *expr =
                    loads.into_iter().fold(last, |rest, (is_it, load)| is_it.select(load, rest));
            }
            _ => {}
        }
    }

    /// The index is checked against the loan. The array keeps a check too, since a device goes on
    /// after a fault.
    fn element(&mut self, element: &Element, loan: &Expr, array: ArrayRef) -> Element {
        let (len, mut index, mut site) = (self.len(loan), (*element.index).clone(), element.site);
        let is_whole = len.kind == ExprKind::Len(array.clone());
        if let Some(own) = site.filter(|_| !is_whole) {
            let sites = &mut self.program.sites;
            let of_window = Site { predicate: Some(Primitive::ge), ..sites[own].clone() };
            sites.extend([of_window, Site { depends: Depends::DATA, ..sites[own].clone() }]);
            let guard = Op {
                sites: vec![sites.len() - 2],
                ..Op::unchecked(Primitive::guard, Ty::USIZE, vec![index, len])
            };
            (index, site) = (Expr::new(Ty::USIZE, ExprKind::Op(guard)), Some(sites.len() - 1));
        }
        Element { array, index: Box::new(self.offset(loan, index)), site, ..element.clone() }
    }

    /// The statement with its first loan replaced by this array.
    fn with_target(&mut self, mut stmt: Stmt, loan: &Expr, target: ArrayRef) -> Stmt {
        if let Some(element) = stmt.target_mut() {
            *element = self.element(element, loan, target);
        } else if let Stmt::Call(Call { arguments, .. }) = &mut stmt
            && let Some(at) = arguments.iter().position(
                |it| matches!(it, Argument::Array { array, .. } if self.loan(array).is_some()),
            )
            && let [Argument::Array { array, element, .. }, Argument::Value(first), ..] =
                &mut arguments[at..]
        {
            *element = match &target {
                ArrayRef::Param(id) => self.function.arrays[*id].element,
                ArrayRef::Place(place) => {
                    let whole = self.program.type_of(place.ty);
                    self.program.intern(whole.element())
                }
            };
            (*array, *first) = (target, self.offset(loan, first.clone()));
        }
        stmt
    }

    fn stmt(&mut self, stmt: Stmt, block: &mut Block) {
        let mut named = stmt
            .target()
            .map(|it| &it.array)
            .into_iter()
            .chain(stmt.arrays().into_iter().map(|it| it.0));
        let Some(loan) = named.find_map(|it| self.loan(it)) else {
            return block.push(stmt);
        };
        let mut targets = self.targets(&loan);
        if targets.len() == 1 {
            let stmt = self.with_target(stmt, &loan, targets.remove(0).array);
            return self.stmt(stmt, block);
        }
        if let Some(var) = stmt.declares() {
            self.function.variables[var].mutable = true;
            block.push(Stmt::Let(var, None));
        }
        let mut chain = Block::new();
        for (position, Target { is_it, array }) in targets.into_iter().enumerate() {
            let (mut assignment, mut branch) = (Block::new(), Block::new());
            self.with_target(stmt.clone(), &loan, array)
                .into_assignment(self.function, &mut assignment);
            assignment.into_iter().for_each(|it| self.stmt(it, &mut branch));
            chain = if position == 0 { branch } else { vec![Stmt::If(is_it, branch, chain)] };
        }
        block.extend(chain);
    }
}
