//! The methods that use an iterator up.

use super::{ADAPTORS, Chain, Head, Purpose};
use crate::builder::Operand;
use crate::ir::{Argument, Block, CallKind, Expr, ExprKind, Fact, Stmt, Ty};
use crate::operations::Primitive;
use crate::syntax::lower::Lower;
use crate::syntax::lower::expr::operator::Gives;
use crate::syntax::refusal;
use crate::syntax::refusal::advice::nearest;
use crate::syntax::tree::is_among;
use gpu_compiler::ScalarType;
use proc_macro2::Span;
use syn::spanned::Spanned;

/// With how many arguments each takes.
pub const CONSUMERS: [(&str, usize); 16] = [
    ("sum", 0),
    ("product", 0),
    ("fold", 2),
    ("count", 0),
    ("min", 0),
    ("max", 0),
    ("min_by_key", 1),
    ("max_by_key", 1),
    ("min_by", 1),
    ("max_by", 1),
    ("any", 1),
    ("all", 1),
    ("find", 1),
    ("position", 1),
    ("for_each", 1),
    ("last", 0),
];

/// What a search keeps from one iteration to the next.
#[derive(Default)]
struct Kept {
    declarations: Block,
    item: Option<Operand>,
}

impl Lower {
    /// A method of an iterator.
    pub fn iterator_method(
        &mut self,
        node: &syn::Expr,
        it: &syn::ExprMethodCall,
    ) -> Option<Operand> {
        let (name, span) = (it.method.to_string(), it.span());
        if is_among(&ADAPTORS, it) {
            return self.errors.refuse(node, refusal::UNUSED_ITERATOR);
        }
        if !is_among(&CONSUMERS, it) {
            let names = CONSUMERS.iter().chain(&ADAPTORS).map(|row| row.0);
            let advice = match (name.as_str(), nearest(&name, names)) {
                ("collect", _) => {
                    "store the items with `for (i, item) in items.enumerate()`".to_owned()
                }
                ("flatten", _) => "use `flat_map`".to_owned(),
                ("next" | "nth", _) => "use `find`, or index the slice".to_owned(),
                (_, Some(near)) if near != name => format!("did you mean `{near}`?"),
                _ => "use `fold`, or a `for` loop".to_owned(),
            };
            return self.errors.refuse(
                &it.method,
                format!("`{name}` is not supported on a kernel's iterators; {advice}"),
            );
        }
        self.confirm().iterator_method(it);
        let chain = self.chain(&it.receiver, Purpose::Loop)?;
        match name.as_str() {
            "sum" | "product" => self.total(node, it, chain),
            "fold" => {
                let start = self.operand_or_zero(&it.args[0]);
                let holder = self.held(start, span)?;
                self.consume(chain, &mut |this, item| {
                    let so_far = this.ir.settled(holder.clone());
                    let next = this.call_back_or_zero(&it.args[1], vec![so_far, item]);
                    let next = if matches!(next, Operand::Value(_)) {
                        next
                    } else {
                        this.ir.settled(next)
                    };
                    this.hold(&holder, next, span)
                })?;
                Some(holder)
            }
            "count" => {
                let zero = self.ir.size(0);
                let count = self.ir.temporary_of(zero);
                self.consume(chain, &mut |this, item| {
                    this.ir.settled(item);
                    this.ir.counted(&count);
                    Some(())
                })?;
                Some(Operand::Value(self.ir.place_value(&count)))
            }
            "for_each" => {
                self.consume(chain, &mut |this, item| {
                    this.call_back(&it.args[0], vec![item]).map(|it| this.ir.settled(it));
                    Some(())
                });
                None
            }
            "last" => {
                let [no, yes] = [false, true].map(|it| self.ir.boolean(it));
                let found = self.ir.temporary_of(no);
                let item = self.consume_keeping(chain, span, |this, item, kept| {
                    this.ir.push(Stmt::Assign(found.clone(), yes.clone()));
                    this.keep(kept, item, span)
                })??;
                Some(Operand::maybe(self.ir.place_value(&found), item))
            }
            "any" | "all" | "find" | "position" => self.search(chain, &name, &it.args[0], span),
            _ => self.extreme(chain, &name, it.args.first(), span),
        }
    }

    /// A total of primitives is taken for a primitive, unless its type is written.
    fn total(
        &mut self,
        node: &syn::Expr,
        it: &syn::ExprMethodCall,
        chain: Chain,
    ) -> Option<Operand> {
        let (ty, is_sum, span, mut marked) =
            (self.witnessed(node), it.method == "sum", it.span(), None);
        if let Some(syn::GenericArgument::Type(written)) =
            it.turbofish.as_ref().and_then(|it| it.args.first())
        {
            self.note_written(ty, written);
        }
        let var = self.ir.add_mutable(ty);
        let total = self.ir.place(var);
        let (the_loop, outcome) = self.nested(|this| {
            this.consume(chain, &mut |this, item| {
                let references = 2 * u8::from(matches!(item, Operand::Reference(..)));
                let term = this.copied(item, span).map(|it| this.ir.settle(it))?;
                let is_scalar =
                    this.ir.is_scalar(ty) || (it.turbofish.is_none() && this.ir.is_scalar(term.ty));
                let (symbol, operands) =
                    (if is_sum { "+" } else { "*" }, vec![this.ir.place_value(&total), term]);
                let next = match is_scalar {
                    true => this.ir.operator(symbol, operands, span),
                    false => {
                        marked = Some((operands[1].ty, references));
                        this.overloaded(symbol, operands, references, Gives::Total, span)
                    }
                };
                this.ir.push(Stmt::Assign(total.clone(), next));
                Some(())
            })
        });
        let start = self.start_of_total(node, ty, is_sum, marked, span);
        self.ir.extend([Stmt::Let(var, Some(start))].into_iter().chain(the_loop));
        outcome.map(|()| Operand::Value(self.ir.place_value(&total)))
    }

    /// A sum of floats starts at `-0.0`. `marked` has the terms' type, if a marked `impl` may give the start.
    fn start_of_total(
        &mut self,
        node: &syn::Expr,
        ty: Ty,
        is_sum: bool,
        marked: Option<(Ty, u8)>,
        span: Span,
    ) -> Expr {
        let builtin = match is_sum {
            true => self.ir.compute(Primitive::neg, [Expr::new(ty, ExprKind::Zero)]),
            false => {
                let one = self.ir.literal(ScalarType::U8, 1);
                self.ir.cast_to(one, ty)
            }
        };
        let Some((term, references)) = marked else {
            self.witness.require(node, "scalar");
            self.ir.note(ty, Fact::Scalar);
            return builtin;
        };
        let name = if is_sum { "sum_start" } else { "product_start" };
        let (callee, _) = self.ir.operator_callee(name, references, [ty, term], span, |_| ty);
        let (start, is_builtin) =
            (self.ir.temporary(ty, None), self.ir.callee_flag(callee, "is_builtin"));
        let (mut called, pair) = self.nested(|this| {
            let (unit, line) = (this.ir.open_type(), this.ir.call_line(span));
            let (arguments, pair) = (
                [ty, term].map(|it| Argument::Value(Expr::new(it, ExprKind::Zero))),
                this.ir.pair_type(ty, unit),
            );
            this.ir.call(CallKind::Method, callee, arguments.into(), pair, line)
        });
        called.push(Stmt::Assign(start.clone(), pair.field(0, ty)));
        self.ir.push(Stmt::If(is_builtin, vec![Stmt::Assign(start.clone(), builtin)], called));
        self.ir.place_value(&start)
    }

    fn keep(&mut self, kept: &mut Kept, item: Operand, span: Span) -> Option<()> {
        let holder = kept.item.get_or_insert_with(|| self.holder(&item, &mut kept.declarations));
        self.hold(holder, item, span)
    }

    /// Writes the loop after the declarations of what it keeps.
    fn consume_keeping(
        &mut self,
        chain: Chain,
        span: Span,
        mut body: impl FnMut(&mut Self, Operand, &mut Kept) -> Option<()>,
    ) -> Option<Option<Operand>> {
        let mut kept = Kept::default();
        let (the_loop, outcome) = self.nested(|this| {
            this.consume(chain, &mut |this, item| {
                let item = this.ir.settled(item);
                body(this, item, &mut kept)
            })
        });
        kept.item.iter().for_each(|holder| self.check_outlives(holder, &the_loop, span));
        self.ir.extend(kept.declarations.into_iter().chain(the_loop));
        outcome.map(|()| kept.item)
    }

    fn search(
        &mut self,
        chain: Chain,
        name: &str,
        function: &syn::Expr,
        span: Span,
    ) -> Option<Operand> {
        let (no, yes, zero) = (self.ir.boolean(false), self.ir.boolean(true), self.ir.size(0));
        let found = self.ir.temporary_of(no);
        let position = (name == "position").then(|| self.ir.temporary_of(zero));
        let item = self.consume_keeping(chain, span, |this, item, kept| {
            let argument = if name == "find" { item.clone().borrowed() } else { item.clone() };
            let holds = this.call_predicate(function, argument)?;
            let is_last =
                if name == "all" { this.ir.compute(Primitive::not, [holds]) } else { holds };
            this.when(is_last, |this| {
                let outcome = if name == "find" { this.keep(kept, item, span) } else { Some(()) };
                this.ir.extend([Stmt::Assign(found.clone(), yes.clone()), Stmt::Break]);
                outcome
            })?;
            position.iter().for_each(|counter| drop(this.ir.counted(counter)));
            Some(())
        })?;
        let found = self.ir.place_value(&found);
        Some(match item.or(position.map(|it| Operand::Value(self.ir.place_value(&it)))) {
            Some(item) => Operand::maybe(found, item),
            None if name == "all" => Operand::Value(self.ir.compute(Primitive::not, [found])),
            None => Operand::Value(found),
        })
    }

    /// Whether a key takes the place of the best so far.
    fn is_better(&mut self, is_min: bool, [key, best]: [Expr; 2], span: Span) -> Expr {
        if self.ir.is_scalar(key.ty) {
            return self
                .ir
                .compute(if is_min { Primitive::lt } else { Primitive::ge }, [key, best]);
        }
        let is_less = self.by_ord(">", [best, key], span);
        if is_min { is_less } else { self.ir.compute(Primitive::not, [is_less]) }
    }

    /// Of equals, `min` and its kin give the first, and `max` and its kin the last.
    fn extreme(
        &mut self,
        chain: Chain,
        name: &str,
        function: Option<&syn::Expr>,
        span: Span,
    ) -> Option<Operand> {
        // The prover can reason about a comparison of the bounds, but not about `found`.
        let has_items = match &chain.head {
            _ if !chain
                .stages
                .iter()
                .all(|it| matches!(it, super::Stage::Map(_) | super::Stage::Copied(_))) =>
            {
                None
            }
            Head::Steps(it) => Some((
                if it.inclusive { Primitive::le } else { Primitive::lt },
                [it.start.clone(), it.end.clone()],
            )),
            Head::Indexed(it) => {
                it.count.clone().map(|count| (Primitive::lt, [self.ir.size(0), count]))
            }
        };
        let (no, yes, is_min) =
            (self.ir.boolean(false), self.ir.boolean(true), name.starts_with("min"));
        let found = self.ir.temporary_of(no);
        let item = self.consume_keeping(chain, span, |this, item, kept| {
            let best = kept.item.insert(this.holder(&item, &mut kept.declarations)).clone();
            let (test, key) = match function {
                Some(function) if name.ends_with("_by") => {
                    let (block, is_better) = this.nested(|this| {
                        let best = this.ir.settled(best);
                        let sides = vec![best.borrowed(), item.clone().borrowed()];
                        let order = this.call_comparison(function, sides)?;
                        let greater = this.ir.literal(ScalarType::U32, 2);
                        Some(this.ir.compute(
                            if is_min { Primitive::eq } else { Primitive::ne },
                            [order, greater],
                        ))
                    });
                    ((block, is_better?), None)
                }
                _ => {
                    let key = match function {
                        Some(function) => {
                            this.call_back_or_zero(function, vec![item.clone().borrowed()])
                        }
                        None => item.clone(),
                    };
                    let key = this.copied(key, span)?;
                    let key = Operand::Value(this.ir.settle(key));
                    let mut best_key = this.holder(&key, &mut kept.declarations);
                    let sides = [key.clone().leaves()[0].clone(), best_key.leaves()[0].clone()];
                    ((Block::new(), this.is_better(is_min, sides, span)), Some((best_key, key)))
                }
            };
            let is_first = this.ir.compute(Primitive::not, [this.ir.place_value(&found)]);
            let replaces = this.ir.short_circuit(false, is_first, test);
            this.when(replaces, |this| {
                this.ir.push(Stmt::Assign(found.clone(), yes.clone()));
                key.map_or(Some(()), |(holder, key)| this.hold(&holder, key, span))?;
                this.keep(kept, item, span)
            })
        })??;
        let is_some = match has_items {
            Some((comparison, sides)) => self.ir.compute(comparison, sides),
            None => self.ir.place_value(&found),
        };
        Some(Operand::maybe(is_some, item))
    }
}
