//! Checks that the numbers in a program stand for something, as all other code assumes.
#![cfg(feature = "link")]

use super::{Outcome, require};
use crate::ir::*;

impl Program {
    /// For a program that no macro or pass has made.
    pub(crate) fn validate_numbers(&self) -> Outcome {
        require(
            self.functions.last().is_some_and(|it| it.result.is_none()),
            "the last function is no kernel",
        )?;
        for (number, function) in self.functions.iter().enumerate() {
            let (mut numbers, mut copy) =
                (Numbers { program: self, function, number, unknown: None }, function.clone());
            numbers.function(&mut copy);
            for param in &function.params {
                match *param {
                    Param::Value(var) => _ = numbers.variable(var),
                    Param::Array(id) => numbers.array(id),
                }
            }
            for block in copy.setup.iter_mut().map(|it| &mut it.body).chain([&mut copy.body]) {
                rewrite_stmts(block, &mut |mut stmt, _| {
                    stmt.each_expr(&mut |expr| {
                        if let ExprKind::Id(_, dimension) = expr.kind {
                            numbers.among("dimension", dimension, 3);
                        }
                    });
                    if let Stmt::Accumulate(id, ..) = stmt {
                        numbers.array(id);
                    }
                    stmt.rewrite_arrays(&mut |array| {
                        if let ArrayRef::Param(id) = array {
                            numbers.array(*id);
                        }
                    });
                });
            }
            if let Some(unknown) = numbers.unknown {
                return Err(format!("in `{}`, there is no {unknown}", function.name));
            }
        }
        Ok(())
    }
}

/// Visits a function's numbers, and changes none.
struct Numbers<'a> {
    program: &'a Program,
    function: &'a Function,
    number: usize,
    unknown: Option<String>,
}

impl Numbers<'_> {
    fn among(&mut self, what: &str, number: usize, count: usize) -> usize {
        if number >= count {
            self.unknown.get_or_insert(format!("{what} {number}"));
        }
        number
    }

    fn array(&mut self, id: ArrayId) {
        self.among("array", id, self.function.arrays.len());
    }
}

impl Renumber for Numbers<'_> {
    fn ty(&mut self, ty: Ty) -> Ty {
        match ty {
            Ty::Scalar(_) => ty,
            Ty::Slot(slot) => Ty::Slot(self.among("slot", slot, 0)),
            Ty::Aggregate(at) => Ty::Aggregate(self.among("type", at, self.program.types.len())),
        }
    }

    fn variable(&mut self, var: VarId) -> VarId {
        self.among("variable", var, self.function.variables.len())
    }

    fn site(&mut self, site: SiteId) -> Option<SiteId> {
        Some(self.among("site", site, self.program.sites.len()))
    }

    fn constant(&mut self, constant: usize) -> usize {
        self.among("constant", constant, self.program.constants.len())
    }

    fn callee(&mut self, callee: usize) -> usize {
        self.among("earlier function", callee, self.number)
    }
}
