//! Tells apart the macros that a kernel may use, and lowers `assert!`, `panic!` and their kin.

use super::format::{Shown, literal, placeholders};
use crate::builder::Operand;
use crate::ir::{Expr, Stmt};
use crate::syntax::lower::Lower;
use crate::syntax::refusal;
use crate::syntax::tree::grouping::Regroup;
use gpu_compiler::ScalarType;
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::visit_mut::VisitMut;

impl Lower {
    pub fn macro_call(&mut self, mac: &syn::Macro) -> Option<Operand> {
        let name = mac.path.segments.last()?.ident.to_string();
        let in_every_profile = name.strip_prefix("debug_").unwrap_or(&name);
        let operands = match (in_every_profile, name.as_str()) {
            (_, "matches") => return self.matches(mac),
            (_, "print" | "println" | "eprint" | "eprintln") => return self.print(mac, &name),
            (_, "dbg") => return self.debug_print(mac),
            ("assert", _) => 1,
            ("assert_eq" | "assert_ne", _) => 2,
            (_, "panic" | "unreachable" | "todo" | "unimplemented") => 0,
            _ => return self.errors.refuse(&mac.path, other_macro(&name)),
        };
        let mut arguments = self.macro_arguments(mac, operands)?;
        self.complete_format(&mut arguments, operands)?;
        match operands {
            // The check is made where the body's variables are not.
            0 if arguments.len() > 1 => self.confirm().never_returns(&mac.path, &quote!("")),
            0 => self.confirm().never_returns(&mac.path, &mac.tokens),
            _ => self.confirm().standard_macro(&mac.path, operands),
        }
        let first_site = self.ir.next_site();
        let (check, ()) =
            self.nested(|this| this.assertion(in_every_profile, mac, arguments.split_at(operands)));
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

    /// A macro's arguments, of which it needs at least so many.
    pub fn macro_arguments(&mut self, mac: &syn::Macro, least: usize) -> Option<Vec<syn::Expr>> {
        match mac.parse_body_with(Punctuated::<_, syn::Token![,]>::parse_terminated) {
            Ok(mut arguments) if arguments.len() >= least => {
                arguments.iter_mut().for_each(|it| Regroup.visit_expr_mut(it));
                Some(arguments.into_iter().collect())
            }
            Ok(_) => {
                self.errors.refuse(mac, format!("this macro takes at least {least} arguments"))
            }
            Err(error) => self.errors.refuse_at(error.span(), error.to_string()),
        }
    }

    /// The values of its format are computed only if it fails.
    fn assertion(
        &mut self,
        name: &str,
        mac: &syn::Macro,
        (operands, format): (&[syn::Expr], &[syn::Expr]),
    ) {
        let span = mac.span();
        let (holds, sides) = match operands {
            [condition] => (Some(self.typed(condition, ScalarType::Bool)), Vec::new()),
            [_, _] => {
                let sides = self.operands_in_order(operands).into_iter();
                let sides: Vec<Expr> = sides.map(|side| self.shown_value(side, span)).collect();
                let comparison = if name == "assert_eq" { "==" } else { "!=" };
                (Some(self.compared(comparison, [sides[0].clone(), sides[1].clone()], span)), sides)
            }
            _ => (None, Vec::new()),
        };
        let written = literal(format).map(syn::LitStr::value);
        let has_values =
            format.len() > 1 || written.as_ref().is_some_and(|it| !placeholders(it).is_empty());
        let note = written.map(|it| it.replace("{{", "{").replace("}}", "}"));
        let (start, end) = (opening(name, note.is_some(), mac, operands), note.unwrap_or_default());
        let ty = sides.first().map_or(self.ir.known_type(ScalarType::Bool), |side| side.ty);
        let of_sides = if sides.is_empty() { "" } else { "\n  left: \u{1}\n right: \u{2}" };
        let site = self.ir.site(span, ty, format!("{start}{end}{of_sides}"));
        let (fail, ()) = self.nested(|this| {
            // A fault records two primitives without a format.
            let stmt = if has_values || sides.iter().any(|it| !this.ir.is_scalar(it.ty)) {
                let mut shown = Shown::default();
                let sides = sides.into_iter().zip(operands).map(|(it, node)| shown.add(it, node));
                let sides = Vec::from_iter(sides);
                let text = message(&start, this.format_arguments(format, &mut shown), &sides);
                this.showing(site, None, shown, text)
            } else {
                Stmt::Fail(site, sides)
            };
            this.ir.push(stmt);
        });
        match holds {
            Some(holds) => self.ir.push(Stmt::If(holds, Vec::new(), fail)),
            None => self.ir.extend(fail),
        }
    }
}

/// How the message of Rust's macro of this name starts, ahead of any note.
fn opening(name: &str, has_note: bool, mac: &syn::Macro, operands: &[syn::Expr]) -> String {
    let words = match name {
        "assert" | "panic" if has_note => return String::new(),
        "assert" => return format!("assertion failed: {}", argument_texts(mac, operands).concat()),
        "assert_eq" => "assertion `left == right` failed",
        "assert_ne" => "assertion `left != right` failed",
        "unreachable" => "internal error: entered unreachable code",
        "todo" => "not yet implemented",
        "unimplemented" => "not implemented",
        _ => "explicit panic",
    };
    format!("{words}{}", if has_note { ": " } else { "" })
}

/// An expression for a whole message. `note` is the arguments of a `format!`, or nothing.
fn message(opening: &str, note: TokenStream, sides: &[TokenStream]) -> TokenStream {
    let note = (!note.is_empty()).then_some(note).into_iter();
    let sides = (!sides.is_empty()).then(|| quote!(#(#sides),*)).into_iter();
    quote! {
        ::std::string::String::from(#opening)
            #(+ ::std::format!(#note).as_str())*
            #(+ ::std::format!("\n  left: {:?}\n right: {:?}", #sides).as_str())*
    }
}

fn other_macro(name: &str) -> String {
    let instead = match name {
        "vec" => refusal::HEAP,
        "format" => refusal::TEXT,
        _ => {
            "only assertions, `matches!`, `panic!`, `println!` and their kin are; use a `#[device]` function"
        }
    };
    format!("`{name}!` is not supported in kernels; {instead}")
}

/// The text of each of a macro's arguments, spaced as the user wrote it where that can be had.
pub fn argument_texts(mac: &syn::Macro, arguments: &[syn::Expr]) -> Vec<String> {
    let source = mac.delimiter.span().join().source_text().unwrap_or_default();
    let source = source.get(1..source.len().saturating_sub(1)).unwrap_or_default();
    let source = source.split_whitespace().collect::<Vec<_>>().join(" ");
    let mut rest = source.trim_end_matches(',');
    let text = |argument: &syn::Expr| {
        // A method's `self` and `Self` have been renamed.
        let printed = argument.to_token_stream().to_string().replace("__self", "self");
        if arguments.len() == 1 && rest.contains("Self") {
            return rest.to_owned();
        }
        let mut written = rest.char_indices().filter(|it| it.1 != ' ');
        let is_same = |own: char| written.next().is_some_and(|it| it.1 == own);
        if !printed.chars().filter(|it| !it.is_whitespace()).all(is_same) {
            return printed;
        }
        let (own, later) = rest.split_at(written.next().map_or(rest.len(), |it| it.0));
        rest = later.trim_start_matches(',');
        own.trim().to_owned()
    };
    arguments.iter().map(text).collect()
}
