//! Rewrites the longer spellings of an update as single statements, with the same meaning.

use super::Finder;
use crate::ir::exprs::{count_in, substitute};
use crate::ir::*;
use std::slice;

impl Finder {
    pub(super) fn respell(&self, body: &mut Block) {
        self.join_choices(body);
        self.sink_loads(body);
    }

    pub(super) fn join_choices(&self, body: &mut Block) {
        rewrite_stmts(body, &mut |stmt, block| {
            let stmt = self.choice(&stmt, block).unwrap_or_else(|| self.split_conditions(stmt));
            block.push(stmt);
        });
    }

    /// Makes two `if`s of `if c && e > p { .. }`.
    fn split_conditions(&self, stmt: Stmt) -> Stmt {
        match stmt {
            Stmt::If(Expr { kind: ExprKind::ShortCircuit(true, sides), .. }, then, otherwise)
                if otherwise.is_empty() && self.loads(&sides[1]) =>
            {
                let [first, second] = *sides;
                Stmt::when(first, vec![Stmt::when(second, then)])
            }
            stmt => stmt,
        }
    }

    /// Makes one operation of `let t = if a > b { a } else { b }`, and takes the declaration of `t`
    /// out of the statements ahead of it.
    fn choice(&self, stmt: &Stmt, ahead: &mut Block) -> Option<Stmt> {
        let Stmt::If(test, then, otherwise) = stmt else { return None };
        let assignment = |block: &Block| match block.last()? {
            Stmt::Assign(Place { root: Root::Var(_), fields, .. }, _) if fields.is_empty() => {
                let Stmt::Assign(place, value) = self.only_statement(block)? else { return None };
                Some((place.root.variable()?, value))
            }
            _ => None,
        };
        let ((var, chosen), (same, kept)) = (assignment(then)?, assignment(otherwise)?);
        let (reduction, other, own) = self.extreme(test, &chosen)?;
        let value = other.clone().binary(reduction.primitive(), own.clone());
        let choice = Stmt::Let(var, Some(value));
        let at = ahead.iter().rposition(|it| it.declares() == Some(var))?;
        let is_choice = var == same
            && self.definitions.are_same(other, &kept)
            && matches!(&ahead[at], Stmt::Let(_, start) if !start.iter().any(Expr::can_fault))
            && !uses(&ahead[at + 1..], var)
            && !uses(slice::from_ref(&choice), var);
        is_choice.then(|| ahead.remove(at)).map(|_| choice)
    }

    /// Moves each value that loads from the array to its only use, as `p = p.max(f(x))` needs.
    fn sink_loads(&self, block: &mut Block) {
        let mut at = 0;
        while at < block.len() {
            block[at].blocks_mut().into_iter().for_each(|inner| self.sink_loads(inner));
            match self.only_use(&block[at..]) {
                Some((user, stmt)) => {
                    block[at + user] = stmt;
                    block.remove(at);
                }
                None => at += 1,
            }
        }
    }

    /// If the first statement declares such a value: the place of its use, and what that becomes.
    fn only_use(&self, block: &[Stmt]) -> Option<(usize, Stmt)> {
        let [Stmt::Let(var, Some(value)), ..] = block else { return None };
        self.loads(value).then_some(())?;
        let user = (1..block.len()).find(|at| uses(&block[*at..=*at], *var))?;
        let (read, mut stmt) = (self.main.read(*var), block[user].clone());
        let is_read_once = !stmt.is_loop() && count_in(&block[user..=user], &read) == 1;
        stmt.exprs_mut().into_iter().for_each(|it| substitute(it, &read, value));
        // After `t += e`, the variable holds another value.
        let later = match stmt {
            Stmt::Assign(place, next) if place == self.main.place(*var) => {
                stmt = Stmt::Let(*var, Some(next));
                &[]
            }
            _ => &block[user + 1..],
        };
        let inputs = variables_used(&block[..1]);
        let disturbs = |stmt: &Stmt| {
            let changes = |array: &ArrayRef| {
                value.any(&|part| matches!(&part.kind, ExprKind::Load(it) if it.array == *array))
            };
            matches!(stmt, Stmt::Return(_) | Stmt::Break | Stmt::Barrier(_) | Stmt::Collective(_))
                || stmt.assigns().iter().any(|var| inputs.contains(var))
                || stmt.arrays().iter().any(|(array, writes)| *writes && changes(array))
        };
        let is_only_use = is_read_once && !uses(slice::from_ref(&stmt), *var) && !uses(later, *var);
        (is_only_use && !any_stmt(&block[1..user], &disturbs)).then_some((user, stmt))
    }
}

fn uses(block: &[Stmt], var: VarId) -> bool {
    variables_used(block).contains(&var)
}
