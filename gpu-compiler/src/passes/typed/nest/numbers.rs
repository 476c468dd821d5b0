//! Puts a literal in place of each of the launch's numbers that is fixed, and a variable in place of
//! each other one.

use super::{GREATEST_SIZE, Nest, axis};
use crate::analysis::Interval;
use crate::ir::exprs::{count_in, header};
use crate::ir::*;
use crate::schedule::facts::{COUNTS, Facts, LENS, SIZES, STARTS};
use crate::{Kernel, ScalarType};

impl Nest {
    pub fn specialise(&mut self, kernel: &Kernel, facts: &Facts, body: &mut Block) {
        let mut changes = Vec::new();
        for dimension in 0..3 {
            let [start, end, whole] = [HeaderField::Start, HeaderField::End, HeaderField::Size]
                .map(|field| header(field, dimension));
            let extent = self.number(facts, COUNTS + dimension, "count", end - start.clone());
            self.add_axis(extent);
            let start = self.number(facts, STARTS + dimension, "start", start);
            let whole = self.number(facts, SIZES + dimension, "size", whole);
            changes.push((axis(dimension), axis(dimension) + start));
            changes.push((Expr::id(Id::GlobalSize, dimension), whole));
        }
        let pass = self.program.main_mut().declare(
            &mut self.numbers,
            "pass",
            header(HeaderField::Pass, 0),
        );
        self.uniform.extend(pass.variable());
        self.sample.set(&pass, Interval::point(0));
        changes.push((Expr::id(Id::Pass, 0), pass));
        for (id, array) in kernel.arrays.iter().enumerate() {
            let len = Expr::len_of(id);
            if array.is_measured {
                changes.push((len.clone(), self.number(facts, LENS + id, "len", len)));
            } else if count_in(body, &len) > 0 {
                // Only a check asks for it.
                changes.push((len.clone(), self.unfixed("len", len, GREATEST_SIZE as u64)));
            }
        }
        let mut at = LENS + kernel.arrays.len();
        for (var, (name, _)) in kernel.program.main().value_params().zip(&kernel.values) {
            self.uniform.push(var);
            let whole = self.read(var);
            for value in self.program.leaves(whole) {
                if value.ty.is_int_or_bool() {
                    changes.push((value.clone(), self.number(facts, at, name, value)));
                }
                at += 1;
            }
        }
        rewrite_exprs(body, &mut |expr| {
            if let Some((_, value)) = changes.iter().find(|(atom, _)| atom == expr) {
                *expr = value.clone();
            }
        });
    }

    /// What stands for one of the launch's numbers, which `source` reads.
    fn number(&mut self, facts: &Facts, at: usize, name: &str, source: Expr) -> Expr {
        let ty = source.ty.scalar().expect("a number is a scalar");
        match facts.fixed[at] {
            true => Expr::literal(ty, facts.numbers[at]),
            false => self.unfixed(name, source, facts.numbers[at]),
        }
    }

    /// A variable for a number, which is `sampled` in one launch.
    fn unfixed(&mut self, name: &str, source: Expr, sampled: u64) -> Expr {
        let ty = source.ty.scalar().expect("a number is a scalar");
        let is_size = ty == ScalarType::Usize;
        let source = if is_size { source.cast(Ty::U32).cast(Ty::USIZE) } else { source };
        let number = self.program.main_mut().declare(&mut self.numbers, name, source);
        if is_size {
            self.ranges.set(&number, Interval::new(0, GREATEST_SIZE));
        }
        self.sample.set(&number, Interval::point(ty.integer(sampled)));
        self.uniform.extend(number.variable());
        number
    }
}
