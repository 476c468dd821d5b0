//! Lowers the operators and methods of the primitives.

use crate::ir::{Expr, ExprKind, Fact, Op, SiteId, Ty};
use crate::operations::{BOOL, Check, FLOAT, Family, Kind, METHODS, Method, Primitive};
use crate::syntax::lower::Lower;
use crate::syntax::lower::place::operand::Operand;
use proc_macro2::Span;

/// A listed method, or its `checked_` form.
#[derive(Clone, Copy)]
pub struct Listed {
    pub method: &'static Method,
    pub is_checked: bool,
}

impl Listed {
    pub fn named(name: &str) -> Option<Self> {
        let Some(plain) = name.strip_prefix("checked_") else {
            return METHODS.get(name).map(|method| Self { method, is_checked: false });
        };
        let method = METHODS.get(format!("strict_{plain}").as_str()).or_else(|| METHODS.get(plain));
        method.filter(|it| !it.checks.is_empty()).map(|method| Self { method, is_checked: true })
    }

    /// The types that have it, and not through `Int` or `Float`.
    pub fn only_inherent(self) -> Family {
        if self.is_checked { self.method.family } else { self.method.only_inherent() }
    }

    /// Whether it is one primitive, and so one expression.
    pub fn is_single(self) -> bool {
        self.method.parts.len() == 1 && !self.is_checked && !self.method.is_constructor()
    }
}

impl Lower {
    /// Applies a listed method of the type `on`.
    pub fn listed(
        &mut self,
        Listed { method, is_checked }: Listed,
        on: Ty,
        operands: Vec<Expr>,
        span: Span,
    ) -> Option<Operand> {
        if method.parts.len() == 1 && !is_checked {
            return Some(Operand::Value(self.apply(method, method.parts[0], on, operands, span)));
        }
        let operands: Vec<Expr> =
            operands.into_iter().map(|operand| self.settle(operand)).collect();
        if let [first, second] = method.parts[..] {
            let first = self.apply(method, first, on, operands.clone(), span);
            let parts = vec![self.settle(first), self.primitive(second, on, operands)];
            return Some(Operand::Value(Expr::new(
                self.pair_type(parts[0].ty, parts[1].ty),
                ExprKind::Tuple(parts),
            )));
        }
        let failures =
            method.checks.iter().map(|check| self.primitive(check.predicate, on, operands.clone()));
        let failures = failures.collect();
        let fails = self.join(false, failures)?;
        let is_some = self.compute(Primitive::not, [fails]);
        let (is_some, value) =
            (self.settle(is_some), Operand::Value(self.primitive(method.parts[0], on, operands)));
        let payload = match method.parts[0] {
            Primitive::add | Primitive::sub | Primitive::mul => self.settled(value),
            _ => {
                self.choose(is_some.clone(), [(Vec::new(), Some(value)), (Vec::new(), None)], span)?
            }
        };
        Some(Operand::maybe(is_some, payload))
    }

    /// Applies an operator of the method table, such as `+` or `-x`.
    pub fn operator(&mut self, symbol: &str, operands: Vec<Expr>, span: Span) -> Expr {
        let (method, on) = (&METHODS[symbol], operands[0].ty);
        if method.family & BOOL == 0 {
            self.note(on, Fact::Arithmetic);
        }
        self.apply(method, method.parts[0], on, operands, span)
    }

    pub fn apply(
        &mut self,
        method: &Method,
        primitive: Primitive,
        on: Ty,
        operands: Vec<Expr>,
        span: Span,
    ) -> Expr {
        if method.family == FLOAT {
            self.note(on, Fact::Float);
        }
        let sites = self.sites_of(method, on, span);
        let mut result = self.primitive(primitive, on, operands);
        if let ExprKind::Op(op) = &mut result.kind {
            op.sites = sites;
        }
        result
    }

    pub fn sites_of(&mut self, method: &Method, on: Ty, span: Span) -> Vec<SiteId> {
        let site = |check: &Check| {
            let id = self.site(span, on, check.message.to_owned());
            let site = &mut self.tables.sites[id];
            (site.predicate, site.debug_only) = (Some(check.predicate), check.debug_only);
            id
        };
        method.checks.iter().map(site).collect()
    }

    /// Applies a primitive with no checks.
    pub fn primitive(&mut self, primitive: Primitive, on: Ty, operands: Vec<Expr>) -> Expr {
        for (kind, operand) in primitive.definition().params.iter().zip(&operands) {
            if *kind != Kind::Count {
                let ty = self.type_of_kind(*kind, on);
                self.unify(operand.ty, ty);
            }
        }
        let ty = self.type_of_kind(primitive.definition().result, on);
        Expr::new(ty, ExprKind::Op(Op::unchecked(primitive, on, operands)))
    }

    pub fn type_of_kind(&mut self, kind: Kind, on: Ty) -> Ty {
        match kind {
            Kind::Same | Kind::Count => on,
            Kind::Fixed(scalar) => self.known_type(scalar),
            Kind::Twin => self.related(on, "twin", Fact::Scalar),
            Kind::Unsigned => self.related(on, "unsigned", Fact::Scalar),
            Kind::Bytes => self.related(on, "bytes", Fact::Array),
        }
    }

    pub fn related(&mut self, on: Ty, method: &str, fact: Fact) -> Ty {
        let ty = self.derived(on, method);
        self.note(ty, fact);
        ty
    }
}
