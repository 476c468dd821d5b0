//! Lowers `assert!`, `panic!` and their kin, the only macros that a kernel may use.

use crate::ir::{Expr, ExprKind, Stmt};
use crate::syntax::lower::Lower;
use crate::syntax::lower::place::operand::Operand;
use crate::syntax::refusal;
use crate::syntax::tree::{bare, source_text};
use gpu_compiler::ScalarType;
use quote::quote;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;

impl Lower {
    pub fn macro_call(&mut self, mac: &syn::Macro) -> Option<Operand> {
        let name = mac.path.segments.last()?.ident.to_string();
        let in_every_profile = name.strip_prefix("debug_").unwrap_or(&name);
        let operands = match (in_every_profile, name.as_str()) {
            (_, "matches") => return self.matches(mac),
            ("assert", _) => 1,
            ("assert_eq" | "assert_ne", _) => 2,
            (_, "panic" | "unreachable" | "todo" | "unimplemented") => 0,
            _ => return self.refuse(&mac.path, other_macro(&name)),
        };
        let arguments: Vec<syn::Expr> =
            match mac.parse_body_with(Punctuated::<_, syn::Token![,]>::parse_terminated) {
                Ok(arguments) if arguments.len() >= operands => arguments.into_iter().collect(),
                _ => {
                    return self.refuse(
                        mac,
                        format!("`{name}!` takes {operands} values and then a literal message"),
                    );
                }
            };
        let note = self.literal_message(&arguments[operands..])?;
        let message = message(in_every_profile, note, mac);
        match operands {
            0 => self.assume_never_returns(&mac.path, &mac.tokens),
            _ => self.assume_standard_assertion(&mac.path, operands),
        }
        let first_site = self.tables.sites.len();
        let (check, ()) = self.nested(|this| {
            this.assertion(in_every_profile, &arguments[..operands], message, mac.span());
        });
        self.edits.keep_macro(mac, arguments);
        if name == in_every_profile {
            self.block.extend(check);
        } else {
            for site in &mut self.tables.sites[first_site..] {
                site.debug_only = true;
            }
            let flag = self.constant(quote!(::core::cfg!(debug_assertions)), mac.span());
            let flag = Expr::new(self.tables.constants[flag].ty, ExprKind::Const(flag));
            self.expect(flag.ty, ScalarType::Bool);
            self.block.push(Stmt::If(flag, check, Vec::new()));
        }
        None
    }

    fn assertion(
        &mut self,
        name: &str,
        operands: &[syn::Expr],
        message: String,
        span: proc_macro2::Span,
    ) {
        let (holds, shown) = match operands {
            [condition] => (Some(self.typed(condition, ScalarType::Bool)), Vec::new()),
            [_, _] => {
                let sides = self.operands_in_order(operands).into_iter().map(|side| {
                    let side = self.copied(side, span);
                    let side = self.or_zero(side);
                    self.settle(side)
                });
                let sides: Vec<Expr> = sides.collect();
                let comparison = if name == "assert_eq" { "==" } else { "!=" };
                (Some(self.compared(comparison, [sides[0].clone(), sides[1].clone()], span)), sides)
            }
            _ => (None, Vec::new()),
        };
        let ty = shown.first().map_or(self.known_type(ScalarType::Bool), |side| side.ty);
        let fail = Stmt::Fail(self.site(span, ty, message), shown);
        self.block.push(match holds {
            Some(holds) => Stmt::If(holds, Vec::new(), vec![fail]),
            None => fail,
        });
    }

    /// `Some(None)` if there is no message, and `None` if it is refused.
    fn literal_message(&mut self, arguments: &[syn::Expr]) -> Option<Option<String>> {
        let usage = "a kernel's message must be a literal with no `{}` in it; use `assert_eq!` to \
                     show values";
        let Some(first) = arguments.first() else { return Some(None) };
        let syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(text), .. }) = bare(first) else {
            return self.refuse(first, usage);
        };
        let text = text.value();
        if arguments.len() > 1 || text.replace("{{", "").contains('{') {
            return self.refuse(first, usage);
        }
        Some(Some(text.replace("{{", "{").replace("}}", "}")))
    }
}

/// The message that Rust's macro of this name panics with.
fn message(name: &str, note: Option<String>, mac: &syn::Macro) -> String {
    let suffix = note.as_ref().map(|note| format!(": {note}")).unwrap_or_default();
    let sides = "\n  left: \u{1}\n right: \u{2}";
    match name {
        "assert" => note
            .unwrap_or_else(|| format!("assertion failed: {}", source_text::condition_text(mac))),
        "assert_eq" => format!("assertion `left == right` failed{suffix}{sides}"),
        "assert_ne" => format!("assertion `left != right` failed{suffix}{sides}"),
        "unreachable" => format!("internal error: entered unreachable code{suffix}"),
        "todo" => format!("not yet implemented{suffix}"),
        "unimplemented" => format!("not implemented{suffix}"),
        _ => note.unwrap_or_else(|| "explicit panic".to_owned()),
    }
}

fn other_macro(name: &str) -> String {
    let instead = match name {
        "vec" => refusal::HEAP,
        "format" => refusal::TEXT,
        "print" | "println" | "eprint" | "eprintln" | "dbg" => {
            "write the value to an array and print it on the host"
        }

        _ => "only assertions, `matches!`, `panic!` and its kin are; use a `#[device]` function",
    };
    format!("`{name}!` is not supported in kernels; {instead}")
}
