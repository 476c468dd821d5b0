//! Statements.

use super::body::{Body, FREELY, Scalar};
use super::module::Word;
use super::quirks::Origin;
use crate::ScalarType::{Bool, U32, U64};
use crate::ir::*;
use crate::library::Use;
use crate::operations::Primitive;
use spirv::{LoopControl, Op};

impl Body<'_, '_> {
    pub fn block(&mut self, block: &[Stmt]) {
        for stmt in block {
            if self.is_open {
                self.stmt(stmt);
            }
        }
    }

    /// Returns. With no value, a function that has a result gives zero.
    pub fn leave(&mut self, value: Option<Word>) {
        match self.function().result.map(|ty| self.program.type_of(ty)) {
            Some(ty) => {
                let value = value.unwrap_or_else(|| self.module().zero(&ty));
                self.close(Op::ReturnValue, &[value]);
            }
            None => self.close(Op::Return, &[]),
        }
    }

    fn stmt(&mut self, stmt: &Stmt) {
        match stmt {
            Stmt::Comment(_) | Stmt::Copy(CopyStep::EndBatch | CopyStep::Await, _) => {}
            Stmt::Let(var, value) => self.declare_as(*var, value.as_ref()),
            Stmt::Assign(place, value) => {
                let location = self.place(place);
                self.assign(&location, value);
            }
            Stmt::Store(element, value) => {
                let (value, index) = (self.expr(value), self.scalar_of(&element.index));
                let ty = &self.program.type_of(element.ty);
                self.reach(element, index, None, &mut |this, location| {
                    this.store(location, ty, value);
                    value
                });
            }
            Stmt::Atomic(atomic) => self.atomic(atomic),
            Stmt::Call(call) => self.call(call),
            Stmt::Collective(collective) => self.collective(collective),
            Stmt::If(condition, then, otherwise) => {
                let condition = self.expr(condition);
                self.branch(condition, &mut |this, holds| {
                    this.block(if holds { then } else { otherwise })
                });
            }
            Stmt::While(condition, body) => {
                self.repeat((FREELY, None), &mut |this| this.expr(condition), &mut |this| {
                    this.block(body)
                })
            }
            Stmt::For(steps, body) => self.for_loop(steps, body),
            Stmt::Break => self.leave_loop(),
            Stmt::Return(value) => {
                let value = value.as_ref().map(|it| self.expr(it));
                self.leave(value);
            }
            Stmt::Fail(site, values) => self.fail(*site, values),
            Stmt::Barrier(barrier) => self.barrier(*barrier),
            Stmt::Copy(CopyStep::Start, operands) => self.copy_run(operands),
            Stmt::Fault(step, values) => {
                let ty = if *step == FaultStep::Enter { U32 } else { U64 };
                let values = Vec::from_iter(values.iter().map(|it| self.converted(it, ty)));
                let result =
                    self.library(step.function(self.writer.target), Use::ANY, &[], &values);
                if *step == FaultStep::Vote {
                    self.when(result, &mut |this| this.leave(None));
                }
            }
            Stmt::Accumulate(..) | Stmt::Bin(..) | Stmt::Extent(..) | Stmt::Lanes(_) => {
                unreachable!("passes remove these before they are written")
            }
        }
    }

    fn for_loop(&mut self, steps: &Steps, body: &Block) {
        assert!(steps.is_plain(), "other loops are lowered before they are written");
        let start = self.scalar_of(&steps.start);
        self.declare(steps.var, start.id);
        self.origins[steps.var] = Origin::of_counter(steps).max(self.origin(&steps.start));
        let control = match steps.unroll {
            Unroll::Fully => &[LoopControl::UNROLL.bits()][..],
            Unroll::By(1) => &[LoopControl::DONT_UNROLL.bits()],
            Unroll::By(count) => &[LoopControl::PARTIAL_COUNT.bits(), count as Word],
            Unroll::Free => FREELY,
        };
        let counter = &self.variable(steps.var);
        self.repeat(
            (control, Some((counter, start.ty))),
            &mut |this| {
                let ends = [&this.function().read(steps.var), &steps.end]
                    .map(|it| this.converted(it, start.ty));
                // A count from zero is not hidden as other comparisons are, so that it can be unrolled.
                let is_below = match (steps.start.as_int(), start.ty.is_signed()) {
                    (Some(0), true) => this.scalar(Op::SLessThan, Bool, &ends).id,
                    (Some(0), false) => this.scalar(Op::ULessThan, Bool, &ends).id,
                    _ => this.primitive(Primitive::lt, start.ty, &ends),
                };
                if !steps.stops_at_fault {
                    return is_below;
                }
                let is_unspoilt = this.expr(&!Expr::device(DeviceValue::Faulted));
                this.primitive(Primitive::and, Bool, &[is_below, is_unspoilt])
            },
            &mut |this| this.block(body),
        );
    }

    fn fail(&mut self, id: SiteId, values: &[Expr]) {
        let (site, zero) = (&self.program.sites[id], self.literal(U64, 0).id);
        let words: Vec<Word> = match (site.text, site.ty.scalar(), values) {
            (Some(_), ..) => values.iter().map(|it| self.converted(it, U64)).collect(),
            (None, Some(ty), [_, _]) => {
                let word = |it| {
                    let value = self.converted(it, ty);
                    self.primitive(Primitive::to_word, ty, &[value])
                };
                values.iter().map(word).collect()
            }
            _ => vec![zero; 2],
        };
        let leave_each = |this: &mut Self, name, line: Option<Word>, words: &[Word]| {
            for (at, word) in words.iter().enumerate() {
                let at = this.module().small(at);
                this.library(name, Use::ANY, &[], &[line.as_slice(), &[at, *word]].concat());
            }
        };
        if site.stream().is_some() {
            let head = [site.origin, words.len()].map(|it| self.module().small(it));
            let line = self.library("line", Use::ANY, &[], &head);
            return leave_each(self, "put_in_line", Some(line), &words);
        }
        leave_each(self, "keep_word", None, &words[2..]);
        let number = self.site_number(id);
        self.library("fail", Use::ANY, &[], &[number, words[0], words[1]]);
    }

    fn collective(&mut self, Collective { result, operation, operands, .. }: &Collective) {
        if *operation == GroupOperation::MatrixProduct {
            return self.matrix_product(operands);
        }
        let value = self.scalar_of(&operands[0]);
        let total = |this: &mut Self, primitive, is_exclusive| {
            let operands = [value.id, this.module().literal(Bool, is_exclusive)];
            this.library("total_of_group", Use::from(value.ty).applying(primitive), &[], &operands)
        };
        let given = match *operation {
            GroupOperation::Total(primitive) => total(self, primitive, 0),
            GroupOperation::ExclusiveSum => total(self, Primitive::add, 1),
            GroupOperation::Broadcast => {
                let source = self.converted(&operands[1], U64);
                self.library("broadcast", value.ty.into(), &[], &[value.id, source])
            }
            GroupOperation::MatrixProduct => unreachable!("it has no one value"),
        };
        self.declare(result.expect("a GPU's items are threads"), given);
    }

    /// Copies a run of a few scalars into a tile. Those that are not on the device are left out.
    fn copy_run(&mut self, operands: &[Expr]) {
        let [into, from] = [0, 1].map(|at| self.named_element(&operands[at]));
        let [first, held_from, held_count] =
            [2, 3, 4].map(|at| Scalar { id: self.converted(&operands[at], U32), ty: U32 });
        let [bytes, is_plain] =
            [5, 6].map(|at| operands[at].as_int().expect("it is a literal") as usize);
        let ty = operands[1].ty.scalar().expect("it is a scalar");
        if is_plain == 1 {
            let from = self.indexed(from, first, ty.size());
            return self.copy_aligned(&from, &into, bytes);
        }
        for at in 0..bytes / ty.size() {
            // A run may start below zero, so its indices are added up in the width that they wrap in.
            let next = self.literal(U32, at);
            let index = self.sum(first, next);
            let place = self.scalar(Op::ISub, U32, &[index.id, held_from.id]);
            let is_held = self.scalar(Op::ULessThan, Bool, &[place.id, held_count.id]);
            self.when(is_held.id, &mut |this| {
                let from = this.indexed(from.clone(), index, ty.size());
                let into = this.indexed(into.clone(), next, ty.size());
                let value = this.load_scalar(&from, ty);
                this.store_scalar(&into, value);
            });
        }
    }
}
