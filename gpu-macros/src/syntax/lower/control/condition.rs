//! Lowers conditions that have `let`s among their `&&`s.

use crate::builder::Operand;
use crate::ir::{Block, Expr, Stmt};
use crate::syntax::lower::Lower;
use gpu_compiler::ScalarType;

/// The parts that `&&` joins, in order.
pub fn conjuncts(condition: &syn::Expr) -> Vec<&syn::Expr> {
    match condition {
        syn::Expr::Binary(it) if matches!(it.op, syn::BinOp::And(_)) => {
            [conjuncts(&it.left), conjuncts(&it.right)].concat()
        }
        other => vec![other],
    }
}

pub fn is_let_chain(condition: &syn::Expr) -> bool {
    let parts = conjuncts(condition);
    parts.len() > 1 && parts.iter().any(|it| matches!(it, syn::Expr::Let(_)))
}

impl Lower {
    /// Gives its test, unless it always holds. Its names stay in scope.
    pub fn conjunct(&mut self, part: &syn::Expr) -> Option<Expr> {
        let syn::Expr::Let(test) = part else { return Some(self.typed(part, ScalarType::Bool)) };
        let Some(subject) = self.subject(&test.expr, [&*test.pat]) else {
            self.refuse_names(&test.pat);
            return None;
        };
        self.pattern(&test.pat, subject, super::pattern::Mode::REFUTABLE)
    }

    pub fn if_let_chain(&mut self, it: &syn::ExprIf) -> Option<Operand> {
        let (mark, mut tests) = (self.scope.mark(), Vec::new());
        for part in conjuncts(&it.cond) {
            let outer = self.ir.open_block();
            let test = self.conjunct(part);
            tests.push((self.ir.close_block(outer), test));
        }
        let then = self.nested(|this| this.block_operand(&it.then_branch));
        self.scope.leave(mark);
        let otherwise = self.nested(|this| this.operand(&it.else_branch.as_ref()?.1));
        let (blocks, result) = self.merge(vec![then, otherwise], it.if_token.span);
        let ([mut then, otherwise], [no, yes]) =
            (<[Block; 2]>::try_from(blocks).ok()?, [false, true].map(|it| self.ir.boolean(it)));
        let is_taken = (!otherwise.is_empty()).then(|| self.ir.temporary_of(no));
        then.splice(0..0, is_taken.clone().map(|it| Stmt::Assign(it, yes)));
        let chain = tests.into_iter().rev().fold(then, |inner, (mut block, test)| {
            match test {
                Some(test) => block.push(Stmt::when(test, inner)),
                None => block.extend(inner),
            }
            block
        });
        self.ir.extend(chain);
        self.ir
            .extend(is_taken.map(|it| Stmt::If(self.ir.place_value(&it), Block::new(), otherwise)));
        result
    }
}
