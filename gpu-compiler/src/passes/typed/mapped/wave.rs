//! What several iterations of a loop issue together, before any of them waits for a result.

use crate::ir::*;
use crate::operations::Primitive::{add, or};

#[derive(Default)]
pub struct Wave {
    pub code: Block,
    /// The atomics that follow it, in order, each with the condition under which it is made.
    pub atomics: Vec<(Expr, Atomic)>,
}

impl Wave {
    /// Additions to one element, as when places are taken in a list, become one.
    pub fn issue(self, function: &mut Function) -> Block {
        let Self { mut code, atomics } = self;
        let joins = |it: &(Expr, Atomic)| {
            it.1.method == AtomicMethod::Fetch(add) && it.1.element == atomics[0].1.element
        };
        if atomics.len() < 2 || !atomics.iter().all(joins) {
            atomics
                .into_iter()
                .for_each(|(is_reached, atomic)| make(function, is_reached, atomic, &mut code));
            return code;
        }
        let element = atomics[0].1.element.clone();
        let (mut sum, mut is_made, mut before) =
            (Expr::int(element.ty, 0), Expr::bool(false), Vec::new());
        for (is_reached, Atomic { result, operands, .. }) in atomics {
            before.push((result, sum.clone()));
            sum = function.declare(
                &mut code,
                "sum",
                operands[0].clone().only_if(is_reached.clone()) + sum,
            );
            is_made = function.declare(&mut code, "", is_made.binary(or, is_reached));
        }
        let whole = Atomic::relaxed(function, AtomicMethod::AddTogether, element, sum);
        let first = function.read(whole.result);
        make(function, is_made, whole, &mut code);
        code.extend(
            before.into_iter().map(|(result, sum)| Stmt::Let(result, Some(first.clone() + sum))),
        );
        code
    }
}

/// Its result is zero where it is not made.
fn make(function: &mut Function, is_reached: Expr, atomic: Atomic, code: &mut Block) {
    let (result, mut guarded) = (atomic.result, Block::new());
    function.variables[result].mutable = true;
    Stmt::Atomic(atomic).into_assignment(function, &mut guarded);
    code.extend([Stmt::Let(result, None), Stmt::when(is_reached, guarded)]);
}
