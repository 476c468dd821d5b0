//! Puts the bodies of helpers in place of their calls, so that later passes see their loops.
//!
//! Each copy gets its own sites, so a check that one call cannot prove stays in that call alone.

use crate::ir::*;
use crate::passes::returns;
use crate::sorted::Map;

/// How many statements and expressions the copies beyond the first of each helper may add up to.
const BUDGET: usize = 2000;
/// A helper this small is hardly more than its call.
const TINY: usize = 24;
/// C compilers limit how deeply blocks may be nested.
const DEEPEST: usize = 32;

fn depth(block: &Block) -> usize {
    block.iter().flat_map(Stmt::blocks).map(|inner| 1 + depth(inner)).max().unwrap_or(0)
}

/// Callees come first, so each helper is judged with all that was inlined into it.
pub fn run(program: &mut Program) {
    let mut calls = vec![0; program.functions.len()];
    program.live_functions().for_each(|it| it.each_call(&mut |call| calls[call.callee] += 1));
    // A reduction can be confirmed only through the helpers that are inlined.
    let budget = if program.main().plain_reductions.is_empty() { BUDGET } else { 10 * BUDGET };
    let (mut budget, mut inlined) = (budget, Vec::<Option<Function>>::new());
    for (function, calls) in program.functions.iter_mut().zip(calls) {
        let mut body = std::mem::take(&mut function.body);
        rewrite_stmts(&mut body, &mut |stmt, block| match stmt {
            Stmt::Call(call) if inlined[call.callee].is_some() => {
                let callee = inlined[call.callee].as_ref().expect("the guard has tested it");
                inline_call(function, callee, &mut program.sites, &call, block);
            }
            stmt => block.push(stmt),
        });
        function.body = body;
        let mut structured = (calls > 0).then(|| function.clone());
        structured.iter_mut().for_each(returns::remove);
        inlined.push(structured.filter(|it| {
            let is_tiny = node_count(&it.body) <= TINY
                && !any_stmt(&it.body, &|it| matches!(it, Stmt::Call(_)));
            let added = if is_tiny { 0 } else { node_count(&it.body) * (calls - 1) };
            let fits = added <= budget && depth(&it.body) <= DEEPEST;
            budget -= if fits { added } else { 0 };
            fits
        }));
    }
}

/// Adds a copy of a helper whose only `return` is its last statement.
pub(super) fn inline_call(
    caller: &mut Function,
    callee: &Function,
    sites: &mut Vec<Site>,
    call: &Call,
    block: &mut Block,
) {
    Inlining { caller, callee, sites, call, variables: Map::new(), copied_sites: Map::new() }
        .write(block);
}

/// One copy of a helper.
struct Inlining<'a> {
    caller: &'a mut Function,
    callee: &'a Function,
    sites: &'a mut Vec<Site>,
    call: &'a Call,
    variables: Map<VarId, VarId>,
    copied_sites: Map<SiteId, SiteId>,
}

impl Renumber for Inlining<'_> {
    fn variable(&mut self, var: VarId) -> VarId {
        *self.variables.or_insert_with(var, || {
            self.caller.variables.push(self.callee.variables[var].clone());
            self.caller.variables.len() - 1
        })
    }

    fn site(&mut self, site: SiteId) -> Option<SiteId> {
        Some(*self.copied_sites.or_insert_with(site, || {
            let original = self.sites[site].clone();
            let depends = original.depends.through(&self.call.depends);
            self.sites.push(Site { depends, call: self.call.line, ..original });
            self.sites.len() - 1
        }))
    }
}

impl Inlining<'_> {
    fn write(mut self, block: &mut Block) {
        let mut arrays = Map::new();
        for pair in self.callee.params.iter().zip(&self.call.arguments) {
            match pair {
                (Param::Value(var), Argument::Value(value)) => {
                    block.push(Stmt::Let(self.variable(*var), Some(value.clone())))
                }
                (Param::Array(id), Argument::Array { array, .. }) => arrays.insert(*id, array),
                _ => unreachable!("rustc has matched the arguments with the parameters"),
            }
        }
        let mut body = self.callee.body.clone();
        self.block(&mut body);
        rewrite_stmts(&mut body, &mut |mut stmt, block| {
            stmt.rewrite_arrays(&mut |array| {
                if let ArrayRef::Param(id) = array {
                    *array = arrays[id].clone();
                }
            });
            match &mut stmt {
                Stmt::Call(inner) => {
                    inner.depends.iter_mut().for_each(|it| *it = it.through(&self.call.depends));
                    inner.line = self.call.line;
                }
                Stmt::Return(value) => {
                    let result = self.call.result.expect("a helper has a result");
                    stmt = Stmt::Let(result, value.take());
                }
                _ => {}
            }
            block.push(stmt);
        });
        block.extend(body);
    }
}
