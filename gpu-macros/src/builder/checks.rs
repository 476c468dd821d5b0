//! The sites at which Rust could panic.

use super::Builder;
use crate::ir::{CallLine, Depends, Expr, ExprKind, Site, SiteId, SourceLine, Ty};
use crate::operations::{Check, Method, Primitive};
use proc_macro2::Span;

impl Builder {
    /// The number that the next site gets.
    pub fn next_site(&self) -> SiteId {
        self.tables.sites.len()
    }

    pub fn site(&mut self, span: Span, ty: Ty, message: String) -> SiteId {
        self.tables.sites.push(Site {
            file: span.file(),
            line: span.start().line,
            message,
            ty,
            predicate: None,
            debug_only: false,
            depends: Depends::DATA,
            origin: self.tables.sites.len(),
            call: CallLine(None),
            text: None,
        });
        self.tables.sites.len() - 1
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

    /// Leaves the sites from this one on out of a build without debug assertions.
    pub fn make_debug_only(&mut self, first: SiteId) {
        self.tables.sites[first..].iter_mut().for_each(|site| site.debug_only = true);
    }

    /// `a`, with a check that faults if the predicate holds of `a` and `b`.
    pub(super) fn faulting_if(
        &mut self,
        predicate: Primitive,
        operands: [Expr; 2],
        message: &str,
        span: Span,
    ) -> Expr {
        let site = self.site(span, operands[0].ty, message.to_owned());
        self.tables.sites[site].predicate = Some(predicate);
        let mut checked = self.compute(Primitive::guard, operands);
        if let ExprKind::Op(op) = &mut checked.kind {
            op.sites.push(site);
        }
        checked
    }

    /// Faults if the predicate holds of two sizes, which the message may show.
    pub fn fail_if(
        &mut self,
        predicate: Primitive,
        operands: [&Expr; 2],
        message: &str,
        span: Span,
    ) {
        let checked = self.faulting_if(predicate, operands.map(Expr::clone), message, span);
        self.settle(checked);
    }

    /// Notes a call, which a fault in the helper names if it is a kernel's.
    pub fn call_line(&mut self, span: Span) -> CallLine {
        if self.function.result.is_some() {
            return CallLine(None);
        }
        let here = SourceLine { file: span.file(), line: span.start().line };
        let lines = &mut self.function.call_lines;
        CallLine(lines.iter().rposition(|it| *it == here).or_else(|| {
            lines.push(here);
            Some(lines.len() - 1)
        }))
    }
}
