//! Chooses the elements that a CPU body keeps in a variable for the length of a loop.
//!
//! LLVM cannot, since it does not know that the arrays are apart. The new load and store have no
//! check, so they are made only of an element that the item stores to anyway, under a proved check.

use crate::analysis::Definitions;
use crate::ir::*;
use crate::operations::Primitive;
use crate::passes::registers::{only_element, redirect, uses};

struct Promotion<'a> {
    function: &'a mut Function,
    sites: &'a [Site],
    definitions: Definitions,
    dropped: Depends,
}

/// Returns what the checks that it has dropped depend on, which is never data.
pub fn promote(function: &mut Function, sites: &[Site]) -> Depends {
    let body = std::mem::take(&mut function.body);
    let definitions = Definitions::of_parts(function, &body, &|it| is_fixed(it, function, sites));
    let mut promotion = Promotion { function, sites, definitions, dropped: Depends::NOTHING };
    promotion.function.body = promotion.block(body);
    promotion.dropped
}

/// Whether a node always gives the same for the same operands, and no data decides its checks.
fn is_fixed(part: &Expr, function: &Function, sites: &[Site]) -> bool {
    match &part.kind {
        ExprKind::Var(var) => !function.variables[*var].mutable,
        ExprKind::Load(_) => false,
        _ => part.sites().iter().all(|site| !sites[*site].depends.is_data()),
    }
}

impl Promotion<'_> {
    /// The element with its index written out and no checks, if the launch proves those.
    fn movable(&self, element: &Element) -> Option<Element> {
        let is_proved = element.site.is_none_or(|site| !self.sites[site].depends.is_data());
        if !is_proved || !element.index.all(&|it| is_fixed(it, self.function, self.sites)) {
            return None;
        }
        let index = Box::new(self.definitions.written_out_if_small(&element.index)?);
        Some(Element { index, site: None, ..element.clone() })
    }

    /// The elements that a block stores to whenever it runs to its end.
    fn stored(&self, block: &[Stmt]) -> Vec<Element> {
        let stores = block.iter().filter(|stmt| matches!(stmt, Stmt::Store(..)));
        stores.filter_map(|stmt| self.movable(stmt.target()?)).collect()
    }

    fn block(&mut self, block: Block) -> Block {
        let mut done = Block::new();
        for stmt in block {
            // The elements that are stored to anyway: ahead of the loop, or in each iteration.
            let (mut ahead, mut inside, mut has_iterations) = (Vec::new(), Vec::new(), None);
            if stmt.is_loop() && !stmt.has_return() {
                ahead = self.stored(&done);
                if let Stmt::For(steps, body) = &stmt {
                    let comparison = if steps.inclusive { Primitive::le } else { Primitive::lt };
                    has_iterations =
                        Some(steps.start.clone().binary(comparison, steps.end.clone()));
                    inside = self.stored(body);
                }
            }
            let (mut before, mut whole, mut after) = (Block::new(), vec![stmt], Block::new());
            let mut keep =
                |any, element| self.keep(element, [&mut before, &mut whole, &mut after]) | any;
            ahead.into_iter().fold(false, &mut keep);
            let needs_an_iteration = inside.into_iter().fold(false, &mut keep);
            for inner in whole[0].blocks_mut() {
                *inner = self.block(std::mem::take(inner));
            }
            let all = [before, whole, after].concat();
            match has_iterations.filter(|_| needs_an_iteration) {
                Some(condition) => done.push(Stmt::when(condition, all)),
                None => done.extend(all),
            }
        }
        done
    }

    /// Puts a variable in the element's place, if the loop writes it and touches no other of its array.
    fn keep(&mut self, element: Element, [before, the_loop, after]: [&mut Block; 3]) -> bool {
        let ArrayRef::Param(array) = element.array else { return false };
        if !any_stmt(the_loop, &|it| it.target().is_some_and(|it| it.array == element.array))
            || only_element(the_loop, array, &|it| self.movable(it)).as_ref() != Some(&element)
        {
            return false;
        }
        // An index depends on all that its parts do, so this covers their checks too.
        for site in uses(the_loop, array).into_iter().flatten().filter_map(|it| it.site) {
            self.dropped = self.dropped | self.sites[site].depends;
        }
        let var = self.function.declare_mut(before, "element", element.clone().load());
        redirect(self.function, the_loop, array, var);
        after.push(Stmt::Store(element, self.function.read(var)));
        true
    }
}
