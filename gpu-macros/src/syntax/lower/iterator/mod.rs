//! Lowers a chain of iterators to one loop.
//!
//! As far as it can, a chain stays a count and a way to make the item at a position. Adaptors from
//! the first that drops items by their values are stages, which each item goes through in the loop.

mod constant;
mod consumer;
mod named;
mod source;
mod stages;

pub use consumer::CONSUMERS;
pub use named::{Deferred, Named};
pub use source::{Indexed, SOURCES};

use super::Lower;
use crate::builder::{Location, Operand};
use crate::ir::{Expr, Place, Steps};
use crate::operations::Primitive;
use crate::syntax::tree::{bare, is_among};
use gpu_compiler::ScalarType;
use proc_macro2::Span;
use syn::spanned::Spanned;

/// With how many arguments each takes.
pub const ADAPTORS: [(&str, usize); 14] = [
    ("map", 1),
    ("filter", 1),
    ("take_while", 1),
    ("filter_map", 1),
    ("flat_map", 1),
    ("copied", 0),
    ("cloned", 0),
    ("zip", 1),
    ("enumerate", 0),
    ("rev", 0),
    ("take", 1),
    ("skip", 1),
    ("step_by", 1),
    ("chain", 1),
];
/// The first so many of those do not depend on an item's position.
const BY_VALUE: usize = 7;

const UNCOUNTED_CHAIN: &str = "kernels can `chain` iterators only if they can count their items ahead; put `filter` and its kin after `chain`";

pub const ZERO_STEP: &str = "assertion failed: step != 0";

/// What a chain is made for.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// One loop over its items. A range then keeps its steps.
    Loop,
    /// Its items are taken by their position, as `zip` does with its argument.
    Positions,
    /// The same for a `#[parallel]` loop. The setup only counts the items, and the nest makes them.
    Parallel,
}

pub struct Chain<'a> {
    head: Head<'a>,
    stages: Vec<Stage<'a>>,
}

#[allow(clippy::large_enum_variant)]
enum Head<'a> {
    /// A range, as in a loop that is written out.
    Steps(Steps),
    Indexed(Indexed<'a>),
}

/// A `Place` counts the items that have come to its stage.
enum Stage<'a> {
    Map(&'a syn::Expr),
    Filter(&'a syn::Expr),
    TakeWhile(&'a syn::Expr),
    FilterMap(&'a syn::Expr),
    FlatMap(&'a syn::Expr),
    /// With the name of its method.
    Copied(&'a syn::Ident),
    Enumerate(Place),
    /// With the name of its method, unless std is sure to ask the stages ahead for the same items.
    Zip(Place, Indexed<'a>, Option<&'a syn::Ident>),
    Take(Place, Expr),
    Skip(Place, Expr),
    StepBy(Place, Expr),
}

impl<'a> Chain<'a> {
    /// `None` unless its items can be had by their position.
    pub fn into_indexed(self) -> Option<Indexed<'a>> {
        match self.head {
            Head::Indexed(indexed) if self.stages.is_empty() => Some(indexed),
            _ => None,
        }
    }
}

impl Lower {
    /// Whether the way that an expression is written shows it to be an iterator.
    pub fn is_iterator(&mut self, node: &syn::Expr) -> bool {
        match bare(node) {
            _ if self.named_iterator(node).is_some() => true,
            syn::Expr::Range(_) => true,
            syn::Expr::MethodCall(it) => {
                is_among(&SOURCES, it)
                    || (is_among(&ADAPTORS, it) && self.is_iterator(&it.receiver))
            }
            _ => false,
        }
    }

    pub fn chain<'a>(&mut self, mut node: &'a syn::Expr, purpose: Purpose) -> Option<Chain<'a>> {
        let mut calls = Vec::new();
        while let syn::Expr::MethodCall(call) = bare(node)
            && is_among(&ADAPTORS, call)
            && self.is_iterator(&call.receiver)
        {
            self.confirm().iterator_method(call);
            calls.insert(0, (node, call));
            node = &call.receiver;
        }
        let mut stepped: Vec<&syn::Ident> = Vec::new();
        for (_, call) in &calls {
            if !(call.method == "rev" || call.method == "step_by")
                || stepped.contains(&&call.method)
            {
                break;
            }
            stepped.push(&call.method);
        }
        let is_loop = self.as_range(node).is_some_and(|it| it.end.is_some())
            && purpose == Purpose::Loop
            && calls[stepped.len()..].iter().all(|(_, call)| is_among(&ADAPTORS[..BY_VALUE], call));
        let chain = match self.take_chain(node, purpose) {
            Some(named) => named?,
            None if is_loop => {
                let range = calls.drain(..stepped.len()).next_back().map_or(node, |it| it.0);
                Chain { head: Head::Steps(self.steps(range)?), stages: Vec::new() }
            }
            None => Chain { head: Head::Indexed(self.source(node, purpose)?), stages: Vec::new() },
        };
        calls.into_iter().try_fold(chain, |chain, (_, call)| self.adapted(chain, call, purpose))
    }

    fn adapted<'a>(
        &mut self,
        Chain { head, mut stages }: Chain<'a>,
        call: &'a syn::ExprMethodCall,
        purpose: Purpose,
    ) -> Option<Chain<'a>> {
        let (name, span) = (call.method.to_string(), call.span());
        self.note_captures(call);
        let head = match head {
            Head::Indexed(indexed) if name == "rev" => {
                if !stages.iter().all(|it| {
                    matches!(
                        it,
                        Stage::Map(_) | Stage::Filter(_) | Stage::FilterMap(_) | Stage::Copied(_)
                    )
                }) {
                    return self.errors.refuse(
                        &call.method,
                        "kernels cannot reverse what has been flattened, or counted off after `map`; put `rev` ahead of that",
                    );
                }
                let (count, one) = (indexed.count.clone()?, self.ir.size(1));
                let known = indexed.last.clone();
                let last =
                    known.unwrap_or_else(|| self.ir.compute(Primitive::sub, [count.clone(), one]));
                let (same_last, is_uneven) = (indexed.last.clone(), indexed.is_uneven);
                let (item, method) = (indexed.item, &call.method);
                // Std first runs through the end of the longer side of a `zip`.
                let item = Box::new(move |lower: &mut Lower, at| {
                    let stateful_calls = lower.stateful_calls;
                    let item = item(lower, at)?;
                    if is_uneven {
                        lower.refuse_state_since(stateful_calls, method)?;
                    }
                    Some(item)
                });
                let reversed = Indexed { item, ..indexed }
                    .moved(Some(count), |ir, at| ir.compute(Primitive::sub, [last, at]));
                Head::Indexed(Indexed { last: same_last, ..reversed })
            }
            Head::Indexed(indexed)
                if stages.is_empty()
                    && !["filter", "take_while", "filter_map", "flat_map"]
                        .contains(&name.as_str())
                    && !(indexed.runs_code
                        && ["skip", "step_by", "take"].contains(&name.as_str())) =>
            {
                Head::Indexed(self.by_position(indexed, call, purpose)?)
            }
            _ if name == "chain" => return self.errors.refuse(&call.method, UNCOUNTED_CHAIN),
            head => {
                let zero = self.ir.size(0);
                let counter = |this: &mut Self| this.ir.temporary_of(zero.clone());
                stages.push(match name.as_str() {
                    "map" => Stage::Map(&call.args[0]),
                    "filter" => Stage::Filter(&call.args[0]),
                    "take_while" => Stage::TakeWhile(&call.args[0]),
                    "filter_map" => Stage::FilterMap(&call.args[0]),
                    "flat_map" => Stage::FlatMap(&call.args[0]),
                    "enumerate" => Stage::Enumerate(counter(self)),
                    "zip" => {
                        let other = self.zipped(&call.args[0], purpose)?;
                        let is_sure = other.count.is_none()
                            || stages.iter().any(|it| {
                                matches!(
                                    it,
                                    Stage::Filter(_)
                                        | Stage::TakeWhile(_)
                                        | Stage::FilterMap(_)
                                        | Stage::FlatMap(_)
                                )
                            });
                        Stage::Zip(counter(self), other, (!is_sure).then_some(&call.method))
                    }
                    "take" => Stage::Take(counter(self), self.amount(call)),
                    "skip" => Stage::Skip(counter(self), self.amount(call)),
                    "step_by" => Stage::StepBy(counter(self), self.amount(call)),
                    _ => Stage::Copied(&call.method),
                });
                head
            }
        };
        self.ir.set_span(span);
        Some(Chain { head, stages })
    }

    /// The argument of `take`, `skip` or `step_by`.
    fn amount(&mut self, call: &syn::ExprMethodCall) -> Expr {
        let amount = match call.method == "step_by" {
            true => self.nonzero(&call.args[0], ZERO_STEP)[1].clone(),
            false => self.typed(&call.args[0], ScalarType::Usize),
        };
        self.ir.settle(amount)
    }

    fn zipped<'a>(&mut self, node: &'a syn::Expr, purpose: Purpose) -> Option<Indexed<'a>> {
        let message = "kernels can `zip` with an iterator only if they can count its items ahead; \
                       swap the two, or put `filter` and `map` after `zip`";
        let purpose = if purpose == Purpose::Loop { Purpose::Positions } else { purpose };
        self.chain(node, purpose)?.into_indexed().or_else(|| self.errors.refuse(node, message))
    }

    fn by_position<'a>(
        &mut self,
        indexed: Indexed<'a>,
        call: &'a syn::ExprMethodCall,
        purpose: Purpose,
    ) -> Option<Indexed<'a>> {
        let (span, count) = (call.span(), indexed.count.clone());
        Some(match call.method.to_string().as_str() {
            "map" => Indexed {
                runs_code: true,
                ..indexed.changed(|lower, _, item| {
                    Some(lower.call_back_or_zero(&call.args[0], vec![item]))
                })
            },
            "enumerate" => {
                indexed.changed(|_, at, item| Some(Operand::Tuple(vec![Operand::Value(at), item])))
            }
            "zip" => {
                let second = self.zipped(&call.args[0], purpose)?;
                let may_end_first = second.count.is_some() && second.count != count;
                let is_direct = indexed.is_direct && second.is_direct;
                Indexed {
                    is_uneven: indexed.is_uneven || second.is_uneven || second.count != count,
                    count: self.ir.shorter(count, second.count),
                    last: None,
                    runs_code: indexed.runs_code || second.runs_code,
                    is_direct,
                    item: Box::new(move |lower, at| {
                        let stateful_calls = lower.stateful_calls;
                        let first = (indexed.item)(lower, at.clone())?;
                        if may_end_first && !is_direct {
                            lower.refuse_state_since(stateful_calls, &call.method)?;
                        }
                        Some(Operand::Tuple(vec![
                            lower.ir.settled(first),
                            (second.item)(lower, at)?,
                        ]))
                    }),
                }
            }
            "chain" => {
                let purpose = if purpose == Purpose::Loop { Purpose::Positions } else { purpose };
                let second = self.chain(&call.args[0], purpose)?.into_indexed();
                let (Some(first_count), Some(second)) = (count, second) else {
                    return self.errors.refuse(&call.method, UNCOUNTED_CHAIN);
                };
                let both = second.count.map(|it| {
                    self.ir.compute(Primitive::saturating_add, [first_count.clone(), it])
                });
                let (runs_code, is_uneven) =
                    (indexed.runs_code || second.runs_code, indexed.is_uneven || second.is_uneven);
                let items = Indexed::new(both.map(|it| self.ir.settle(it)), move |lower, at| {
                    let is_first =
                        lower.ir.compute(Primitive::lt, [at.clone(), first_count.clone()]);
                    let early = lower.nested(|this| (indexed.item)(this, at.clone()));
                    let late = lower.nested(|this| {
                        let at = this.ir.compute(Primitive::sub, [at, first_count]);
                        let at = this.ir.settle(at);
                        (second.item)(this, at)
                    });
                    lower.choose(is_first, [early, late], span)
                });
                Indexed { runs_code, is_uneven, is_direct: false, ..items }
            }
            "take" => {
                let most = self.amount(call);
                Indexed {
                    count: self.ir.shorter(count, Some(most)),
                    last: None,
                    is_direct: false,
                    ..indexed
                }
            }
            name @ ("skip" | "step_by") => {
                let amount = self.amount(call);
                self.thinned(indexed, name == "skip", amount, span)
            }
            _ => indexed.changed(|lower, _, item| lower.read_through(item, &call.method)),
        })
    }

    /// What `skip`, or else `step_by`, leaves.
    fn thinned<'a>(
        &mut self,
        indexed: Indexed<'a>,
        skips: bool,
        amount: Expr,
        span: Span,
    ) -> Indexed<'a> {
        let (fewer, nearer, further) = match skips {
            true => (Primitive::saturating_sub, Primitive::saturating_sub, Primitive::add),
            false => (Primitive::div_ceil, Primitive::div, Primitive::mul),
        };
        let mut last = None;
        let count = match (indexed.count.clone(), indexed.last.clone()) {
            // The widest range has one item more than a count can say.
            (Some(count), Some(old)) => {
                let zero = self.ir.size(0);
                let mut has_items = self.ir.compute(Primitive::gt, [count, zero]);
                if skips {
                    let is_reached = self.ir.compute(Primitive::le, [amount.clone(), old.clone()]);
                    has_items = self.ir.compute(Primitive::and, [has_items, is_reached]);
                }
                let new = self.ir.compute(nearer, [old, amount.clone()]);
                let new = last.insert(self.ir.settle(new)).clone();
                Some(self.ir.count_up_to(new, has_items))
            }
            (count, _) => count.map(|count| self.ir.compute(fewer, [count, amount.clone()])),
        };
        let is_endless = count.is_none();
        let moved =
            indexed.moved(count.map(|it| self.ir.settle(it)), move |ir, at| match is_endless {
                true => ir.stepped_on(further, [at, amount], span),
                false => ir.compute(further, [at, amount]),
            });
        Indexed { last, ..moved }
    }

    /// What `copied` or `cloned` makes of a reference.
    pub fn read_through(&mut self, reference: Operand, method: &syn::Ident) -> Option<Operand> {
        let target = match reference {
            Operand::Reference(target, _) => *target,
            Operand::Value(value) if !self.ir.is_direct(value.ty) => {
                self.behind(Location::Value(value), method.span())?
            }
            _ => {
                let message = format!("`{method}` takes references, and this is none; remove it");
                return self.errors.refuse(method, message);
            }
        };
        let value = self.read(target, method.span())?;
        for leaf in value.clone().leaves().into_iter().filter(|_| method == "cloned") {
            self.confirm().cloned_by_copy(leaf.ty, method);
        }
        Some(value)
    }
}
