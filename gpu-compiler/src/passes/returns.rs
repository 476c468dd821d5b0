//! Rewrites `return`s as branches, so that items can run in step and a helper can be inlined.

use crate::ir::*;

/// A helper is left with one `return`, at its end, and a kernel with none.
pub fn remove(function: &mut Function) {
    let mut body = std::mem::take(&mut function.body);
    if let (Some(_), [rest @ .., Stmt::Return(_)]) = (function.result, &body[..])
        && !rest.iter().any(Stmt::has_return)
    {
        return function.body = body;
    }
    let mut rewrite = Rewrite { function, declarations: Block::new(), result: None };
    if let Some(ty) = rewrite.function.result {
        let zero = Expr::new(ty, ExprKind::Zero);
        rewrite.result =
            Some(rewrite.function.declare_mut(&mut rewrite.declarations, "result", zero));
    }
    body = rewrite.block(body, None, false);
    let Rewrite { function, declarations, result } = rewrite;
    let last = result.map(|var| Stmt::Return(Some(function.read(var))));
    function.body = declarations.into_iter().chain(body).chain(last).collect();
}

struct Rewrite<'a> {
    function: &'a mut Function,
    declarations: Block,
    result: Option<VarId>,
}

fn always_returns(block: &Block) -> bool {
    matches!(block.last(), Some(Stmt::Return(..)))
}

impl Rewrite<'_> {
    /// `returned` is the flag that the code after this block tests; there is none at the end.
    fn block(&mut self, block: Block, returned: Option<VarId>, in_loop: bool) -> Block {
        let mut done = Block::new();
        let mut stmts = block.into_iter();
        while let Some(mut stmt) = stmts.next() {
            if !stmt.has_return() {
                done.push(stmt);
                continue;
            }
            match &mut stmt {
                Stmt::Return(value) => {
                    let result = self.result.zip(value.take());
                    done.extend(result.map(|(var, value)| self.function.assign(var, value)));
                    done.extend(returned.map(|flag| self.function.assign(flag, Expr::bool(true))));
                    done.extend(in_loop.then_some(Stmt::Break));
                    return done;
                }
                // `if c { return; } rest` becomes `if c {} else { rest }`.
                Stmt::If(_, then, rest) if !in_loop && always_returns(then) => {
                    rest.extend(&mut stmts)
                }
                Stmt::If(_, rest, otherwise) if !in_loop && always_returns(otherwise) => {
                    rest.extend(&mut stmts)
                }
                _ => {}
            }
            let is_loop = stmt.is_loop();
            let is_followed = !in_loop && stmts.len() > 0;
            // Nested loops need a flag to be left one by one.
            let flag = returned.or_else(|| {
                let make = || {
                    self.function.declare_mut(&mut self.declarations, "returned", Expr::bool(false))
                };
                (is_followed || is_loop).then(make)
            });
            for nested in stmt.blocks_mut() {
                *nested = self.block(std::mem::take(nested), flag, in_loop || is_loop);
            }
            done.push(stmt);
            let Some(flag) = flag.map(|var| self.function.read(var)) else { continue };
            if in_loop && is_loop {
                done.push(Stmt::when(flag, vec![Stmt::Break]));
            } else if is_followed {
                let rest = self.block(stmts.collect(), returned, false);
                done.push(Stmt::If(flag, Block::new(), rest));
                return done;
            }
        }
        done
    }
}
