//! Lowers `Option`, and `?`.

use crate::builder::{Location, Maybe, Operand};
use crate::ir::{Expr, ExprKind, Stmt};
use crate::operations::Primitive;
use crate::syntax::lower::{BodyKind, Lower};
use crate::syntax::tree::{bare, chain_root};
use crate::syntax::witness::confirm::{Receiver, Takes};
use crate::syntax::witness::wrapping;
use gpu_compiler::ScalarType;
use proc_macro2::Span;
use quote::quote;
use syn::spanned::Spanned;

/// With how many arguments each takes.
pub const METHODS: [(&str, usize); 15] = [
    ("is_some", 0),
    ("is_none", 0),
    ("unwrap", 0),
    ("expect", 1),
    ("unwrap_or", 1),
    ("map", 1),
    ("copied", 0),
    ("cloned", 0),
    ("filter", 1),
    ("and_then", 1),
    ("map_or", 2),
    ("is_some_and", 1),
    ("is_none_or", 1),
    ("unwrap_or_default", 0),
    ("unwrap_or_else", 1),
];

/// The methods of `bool` and of `Ordering`, with how many arguments each takes.
pub const OF_CONDITIONS: [(&str, usize); 3] = [("then", 1), ("then_some", 1), ("then_with", 1)];

/// Whether this one of [`METHODS`] takes a function. A call that passes none is of a marked method.
pub fn takes_a_function(name: &str) -> bool {
    ["map", "filter", "and_then", "map_or", "is_some_and", "is_none_or", "unwrap_or_else"]
        .contains(&name)
}

impl Lower {
    /// Whether the path is written as `Option`'s variant of this name, which rustc then confirms.
    pub fn is_option_variant(&mut self, path: &syn::Path, variant: &str) -> bool {
        let mut names = path.segments.iter().rev().map(|it| &it.ident);
        let Some(last) = names
            .next()
            .filter(|it| *it == variant && names.next().is_none_or(|it| it == "Option"))
        else {
            return false;
        };
        self.confirm().same_item(quote!(::core::option::Option::<()>::#last), path);
        true
    }

    pub fn none_operand(&mut self, node: &syn::Expr) -> Option<Operand> {
        let path = &chain_root(node).filter(|_| matches!(node, syn::Expr::Path(_)))?.path;
        (self.root_binding(node).is_none() && self.is_option_variant(path, "None")).then(|| {
            let payload = Err(wrapping(node));
            Operand::Maybe(Maybe { is_some: self.ir.boolean(false), payload })
        })
    }

    /// Whether the `Option` at a pinned location is `Some`, and where its payload then is.
    pub fn option_parts(
        &mut self,
        whole: Location,
        span: Span,
    ) -> Option<(Expr, Option<Location>)> {
        if let Location::Operand(Operand::Maybe(Maybe { is_some, payload })) = whole {
            return Some((is_some, payload.ok().map(|it| Location::of(*it))));
        }
        let zero = self.ir.literal(ScalarType::U32, 0);
        let variant = self.field(whole.clone(), 0, zero.ty)?;
        let variant = self.load(variant, span)?;
        let is_some = self.ir.compute(Primitive::ne, [variant, zero]);
        Some((self.ir.settle(is_some), Some(self.tuple_field(whole, 1, span)?)))
    }

    /// Takes an `Option` by value, which `node` has given.
    fn taken_apart(
        &mut self,
        whole: Location,
        node: &syn::Expr,
    ) -> Option<(Expr, Option<Location>)> {
        let whole = self.ir.pointee(whole);
        whole.ty().inspect(|ty| self.witness.require_of_type(*ty, "optional", node.span()));
        let whole = self.read(whole, node.span())?;
        let whole = self.ir.settled(whole);
        self.option_parts(Location::of(whole), node.span())
    }

    /// One of [`METHODS`].
    pub fn option_method(
        &mut self,
        node: &syn::Expr,
        target: Location,
        receiver: &Receiver,
    ) -> Option<Operand> {
        let it = receiver.call;
        let (name, span) = (it.method.to_string(), it.span());
        self.confirm().standard_method(
            receiver,
            if name == "is_some" || name == "is_none" { Takes::Shared } else { Takes::Value },
        );
        self.witness.note_written_types(it.turbofish.is_some());
        let (is_some, payload) = self.taken_apart(target, &it.receiver)?;
        let payload = match (name.as_str(), payload) {
            ("is_some", _) => return Some(Operand::Value(is_some)),
            ("is_none", _) => {
                return Some(Operand::Value(self.ir.compute(Primitive::not, [is_some])));
            }
            (_, Some(payload)) => self.read(payload, span)?,
            _ => {
                return self.errors.refuse(
                    &it.receiver,
                    "this is always `None`; make it a `let mut`, or remove it",
                );
            }
        };
        match name.as_str() {
            "unwrap" | "expect" => {
                self.fail_unless(is_some, it, "called `Option::unwrap()` on a `None` value", "")?;
                Some(payload)
            }
            "unwrap_or" => {
                let other = self.operand(&it.args[0]).map(|it| self.ir.settled(it));
                self.select(is_some, [Some(payload), other], span)
            }
            "filter" | "is_some_and" | "is_none_or" => {
                let payload = self.select(is_some.clone(), [Some(payload), None], span)?;
                let payload = self.ir.settled(payload);
                let given =
                    if name == "filter" { payload.clone().borrowed() } else { payload.clone() };
                let (block, holds) = self.nested(|this| this.call_predicate(&it.args[0], given));
                let first = if name == "is_none_or" {
                    self.ir.compute(Primitive::not, [is_some])
                } else {
                    is_some
                };
                let holds = self.ir.short_circuit(name != "is_none_or", first, (block, holds?));
                Some(if name == "filter" {
                    Operand::maybe(self.ir.settle(holds), payload)
                } else {
                    Operand::Value(holds)
                })
            }
            "and_then" | "map_or" | "unwrap_or_else" | "unwrap_or_default" => {
                let given = (name == "map_or")
                    .then(|| self.operand(&it.args[0]).map(|it| self.ir.settled(it)))
                    .flatten();
                let some = self.nested(|this| match name.starts_with("unwrap") {
                    true => Some(payload),
                    false => this.call_back(&it.args[it.args.len() - 1], vec![payload]),
                });
                let none = self.nested(|this| match name.as_str() {
                    "and_then" => Some(Operand::Maybe(Maybe {
                        is_some: this.ir.boolean(false),
                        payload: Err(wrapping(node)),
                    })),
                    "map_or" => given,
                    "unwrap_or_else" => this.call_back(&it.args[0], Vec::new()),
                    _ => {
                        let ty = this.witnessed(node);
                        this.witness.require_of_type(ty, "zero_by_default", span);
                        Some(Operand::Value(Expr::new(ty, ExprKind::Zero)))
                    }
                });
                self.choose(is_some, [some, none], span)
            }
            _ => {
                let changed = self.nested(|this| match it.args.first() {
                    Some(function) => this.call_back(function, vec![payload]),
                    None => this.read_through(payload, &it.method),
                });
                let payload = self.choose(is_some.clone(), [changed, (Vec::new(), None)], span);
                Some(Operand::maybe(
                    is_some,
                    payload.unwrap_or_else(|| Operand::Value(self.ir.no_value())),
                ))
            }
        }
    }

    /// `unwrap` or `expect`, which faults unless the condition holds. The message is that of
    /// `expect`, or else the `usual` one, and then the `suffix`.
    pub fn fail_unless(
        &mut self,
        holds: Expr,
        call: &syn::ExprMethodCall,
        usual: &str,
        suffix: &str,
    ) -> Option<()> {
        let message = match call.args.first().map(bare) {
            None => usual.to_owned(),
            Some(syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(text), .. })) => text.value(),
            Some(other) => self.errors.refuse(
                other,
                "the message of `expect` must be a literal; use `panic!` to show values",
            )?,
        };
        let site = self.ir.site(call.method.span(), holds.ty, message + suffix);
        self.ir.push(Stmt::If(holds, Vec::new(), vec![Stmt::Fail(site, Vec::new())]));
        Some(())
    }

    /// One of [`OF_CONDITIONS`].
    pub fn conditional_method(&mut self, target: Location, receiver: &Receiver) -> Option<Operand> {
        let (it, span) = (receiver.call, receiver.call.span());
        self.confirm().standard_method(receiver, Takes::Value);
        let first = self.load(target, span).map(|it| self.ir.settle(it))?;
        let is_lazy = it.method != "then_some" && self.is_function(&it.args[0]);
        let given =
            (!is_lazy).then(|| self.operand_or_zero(&it.args[0])).map(|it| self.ir.settled(it));
        let second = self.nested(|this| given.or_else(|| this.call_back(&it.args[0], Vec::new())));
        if it.method == "then_with" || (it.method == "then" && !is_lazy) {
            self.witness.require_of_type(first.ty, "ordering", it.receiver.span());
            let equal = self.ir.literal(ScalarType::U32, 1);
            let is_equal =
                self.ir.compute(Primitive::eq, [first.clone().field(0, equal.ty), equal]);
            return self.choose(
                is_equal,
                [second, (Vec::new(), Some(Operand::Value(first)))],
                span,
            );
        }
        self.witness.require_of_type(first.ty, "condition", it.receiver.span());
        let first = self.ir.cast_to_scalar(first, ScalarType::Bool);
        let payload = self.choose(first.clone(), [second, (Vec::new(), None)], span);
        Some(Operand::maybe(first, payload.unwrap_or_else(|| Operand::Value(self.ir.no_value()))))
    }

    pub fn try_operator(&mut self, it: &syn::ExprTry) -> Option<Operand> {
        if self.body_kind != BodyKind::Helper || self.nesting.is_in_callback {
            return self.errors.refuse(
                it.question_token,
                "`?` works only in the body of a `#[device]` function that returns an `Option`; \
                 use `if let`, or `unwrap`, which makes the launch return an `Err`",
            );
        }
        let whole = self.location(&it.expr)?;
        let (is_some, payload) = self.taken_apart(whole, &it.expr)?;
        let (leave, ()) = self.nested(|this| {
            let none = this.ir.no_value();
            this.leave_with(Some(none));
        });
        self.ir.push(Stmt::If(is_some, Vec::new(), leave));
        self.read(payload?, it.span())
    }
}
