//! Lowers `assert!`, `panic!` and their kin, the only macros that a kernel may use.

use crate::builder::Operand;
use crate::ir::{Expr, Stmt};
use crate::syntax::lower::Lower;
use crate::syntax::refusal;
use crate::syntax::tree::bare;
use gpu_compiler::ScalarType;
use proc_macro2::{TokenStream, TokenTree};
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
            _ => return self.errors.refuse(&mac.path, other_macro(&name)),
        };
        let arguments: Vec<syn::Expr> =
            match mac.parse_body_with(Punctuated::<_, syn::Token![,]>::parse_terminated) {
                Ok(arguments) if arguments.len() >= operands => arguments.into_iter().collect(),
                _ => {
                    return self.errors.refuse(
                        mac,
                        format!("`{name}!` takes {operands} values and then a literal message"),
                    );
                }
            };
        let note = self.literal_message(&arguments[operands..])?;
        let message = message(in_every_profile, note, mac);
        match operands {
            0 => self.confirm().never_returns(&mac.path, &mac.tokens),
            _ => self.confirm().standard_assertion(&mac.path, operands),
        }
        let first_site = self.ir.next_site();
        let (check, ()) = self.nested(|this| {
            this.assertion(in_every_profile, &arguments[..operands], message, mac.span());
        });
        self.witness.keep_macro(mac, arguments);
        if name == in_every_profile {
            self.ir.extend(check);
        } else {
            self.ir.make_debug_only(first_site);
            let flag = self.constant(quote!(::core::cfg!(debug_assertions)), mac.span());
            let flag = self.ir.read_constant(flag);
            self.ir.expect(flag.ty, ScalarType::Bool);
            self.ir.push(Stmt::If(flag, check, Vec::new()));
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
                    let side = self.ir.or_zero(side);
                    self.ir.settle(side)
                });
                let sides: Vec<Expr> = sides.collect();
                let comparison = if name == "assert_eq" { "==" } else { "!=" };
                (Some(self.compared(comparison, [sides[0].clone(), sides[1].clone()], span)), sides)
            }
            _ => (None, Vec::new()),
        };
        let ty = shown.first().map_or(self.ir.known_type(ScalarType::Bool), |side| side.ty);
        let fail = Stmt::Fail(self.ir.site(span, ty, message), shown);
        self.ir.push(match holds {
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
            return self.errors.refuse(first, usage);
        };
        let text = text.value();
        if arguments.len() > 1 || text.replace("{{", "").contains('{') {
            return self.errors.refuse(first, usage);
        }
        Some(Some(text.replace("{{", "{").replace("}}", "}")))
    }
}

/// The message that Rust's macro of this name panics with.
fn message(name: &str, note: Option<String>, mac: &syn::Macro) -> String {
    let suffix = note.as_ref().map(|note| format!(": {note}")).unwrap_or_default();
    let sides = "\n  left: \u{1}\n right: \u{2}";
    match name {
        "assert" => note.unwrap_or_else(|| format!("assertion failed: {}", condition_text(mac))),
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

/// The text of an assertion's condition, spaced as the user wrote it where that can be had.
fn condition_text(mac: &syn::Macro) -> String {
    let is_comma = |token: &TokenTree| matches!(token, TokenTree::Punct(p) if p.as_char() == ',');
    let mut tokens: Vec<TokenTree> = mac.tokens.clone().into_iter().collect();
    tokens.pop_if(|last| is_comma(last));
    let printed = tokens.into_iter().collect::<TokenStream>().to_string();
    let written = mac.delimiter.span().join().source_text().and_then(|text| {
        let inside = text.get(1..text.len().checked_sub(1)?)?.trim().trim_end_matches(',');
        Some(inside.split_whitespace().collect::<Vec<_>>().join(" "))
    });
    let squeezed = |text: &str| text.split_whitespace().collect::<String>();
    // A method's `self` and `Self` have been renamed.
    let printed = printed.replace("__self", "self");
    written
        .filter(|text| squeezed(text) == squeezed(&printed) || text.contains("Self"))
        .unwrap_or(printed)
}
