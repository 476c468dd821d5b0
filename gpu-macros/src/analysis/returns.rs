//! Rewrites a kernel's `return`s as branches, so that its items can run in step.

use crate::ir::{Block, Expr, ExprKind, Function, Place, Stmt, Ty, VarId};

pub fn remove(function: &mut Function, body: Block) -> Block {
    let bool = function.types.known("bool");
    let mut rewrite = Rewrite { function, bool, declarations: Block::new() };
    let body = rewrite.block(body, None, false);
    rewrite.declarations.into_iter().chain(body).collect()
}

struct Rewrite<'a> {
    function: &'a mut Function,
    bool: Ty,
    declarations: Block,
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
                Stmt::Return(..) => {
                    let set =
                        |var| Stmt::Assign(Place::variable(var, self.bool), self.flag_value(1));
                    done.extend(returned.map(set));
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
            let flag = returned.or_else(|| is_followed.then(|| self.new_flag()));
            // Nested loops need a flag to be left one by one.
            let flag = flag.or_else(|| is_loop.then(|| self.new_flag()));
            for nested in stmt.blocks_mut() {
                *nested = self.block(std::mem::take(nested), flag, in_loop || is_loop);
            }
            done.push(stmt);
            let Some(flag) = flag.map(|var| self.function.read(var)) else { continue };
            if in_loop && is_loop {
                done.push(Stmt::If(flag, vec![Stmt::Break], Block::new()));
            } else if is_followed {
                let rest = self.block(stmts.collect(), returned, false);
                done.push(Stmt::If(flag, Block::new(), rest));
                return done;
            }
        }
        done
    }

    fn flag_value(&self, value: i128) -> Expr {
        Expr::new(self.bool, ExprKind::Int(value))
    }

    fn new_flag(&mut self) -> VarId {
        let var = self.function.add_variable(Some("returned".to_owned()), self.bool, true);
        self.declarations.push(Stmt::Let(var, Some(self.flag_value(0))));
        var
    }
}
