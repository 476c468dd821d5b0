//! The sites that print, or whose message has values.

use super::Builder;
use crate::ir::*;
use proc_macro2::TokenStream;

impl Builder {
    /// Gives a site a text, which `closure` makes of values of these types.
    pub fn give_text(
        &mut self,
        site: SiteId,
        stream: Option<Stream>,
        types: Vec<Ty>,
        closure: TokenStream,
    ) {
        let formatter = Formatter::Callee(self.add_callee(Callee::Formatter(types, closure)));
        self.tables.sites[site].text = Some(SiteText { formatter, stream });
    }

    pub(super) fn is_print(&self, stmt: &Stmt) -> bool {
        matches!(stmt, Stmt::Fail(site, _) if self.tables.sites[*site].stream().is_some())
    }

    /// Whether the statements from a position on print.
    pub fn prints_since(&self, position: usize) -> bool {
        any_stmt(self.since(position), &|stmt| self.is_print(stmt))
    }

    /// Notes the calls in code that several work-items repeat. Linking refuses one that prints.
    pub(super) fn note_repeated_calls(&mut self, block: &Block) {
        let lines = &mut self.function.repeated_calls;
        each_stmt(block, &mut |stmt| {
            if let Stmt::Call(call) = stmt {
                lines.extend(call.line.0);
            }
        });
        each_expr(block, &mut |expr| {
            if let ExprKind::Op(op) = &expr.kind {
                lines.extend(op.line.0);
            }
        });
    }
}
