//! Lowers a format string's arguments. The text stays on the host, in a closure that rustc compiles.

use crate::builder::{Location, Operand};
use crate::ir::{Expr, Stmt, Stream};
use crate::syntax::lower::Lower;
use crate::syntax::tree::{bare, ident_of};
use proc_macro2::{Delimiter, Group, Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;

/// The values that a site shows.
#[derive(Default)]
pub struct Shown {
    values: Vec<Expr>,
}

fn shown_name(position: usize) -> Ident {
    format_ident!("__shown{position}", span = Span::mixed_site())
}

impl Shown {
    /// Adds a value, and gives the expression for it in the site's closure. That has the span of the
    /// source's, where rustc then shows a missing `Debug` or `Display`.
    pub fn add(&mut self, value: Expr, source: &impl ToTokens) -> TokenStream {
        let name = shown_name(self.values.len());
        self.values.push(value);
        let spans = Vec::from_iter(source.to_token_stream().into_iter().map(|it| it.span()));
        let [first, last] =
            [spans.first(), spans.last()].map(|it| it.copied().unwrap_or(name.span()));
        let mut tuple = Group::new(Delimiter::Parenthesis, quote!(#name,));
        tuple.set_span(first);
        quote_spanned!(last=> #tuple.0)
    }
}

/// A format's literal, if the arguments start with one.
pub fn literal(arguments: &[syn::Expr]) -> Option<&syn::LitStr> {
    match bare(arguments.first()?) {
        syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(text), .. }) => Some(text),
        _ => None,
    }
}

/// What stands between each pair of braces.
pub fn placeholders(text: &str) -> Vec<&str> {
    let (mut found, mut rest) = (Vec::new(), text);
    while let Some((_, after)) = rest.split_once('{') {
        rest = after.strip_prefix('{').unwrap_or_else(|| {
            // A brace can be the fill character, as in `{:}<5}`.
            let is_fill = |at: usize| {
                after[..at].ends_with(':') && after[at + 1..].starts_with(['<', '^', '>'])
            };
            let end = after.match_indices('}').map(|it| it.0).find(|at| !is_fill(*at));
            found.push(&after[..end.unwrap_or(after.len())]);
            end.map_or("", |end| &after[end + 1..])
        });
    }
    found
}

/// The names that a placeholder has for its value, its width and its precision.
fn names(placeholder: &str) -> impl Iterator<Item = &str> {
    let (value, options) = placeholder.split_once(':').unwrap_or((placeholder, ""));
    let counts = options.match_indices('$').map(|(end, _)| {
        let before = options[..end].trim_end_matches(|it: char| it.is_alphanumeric() || it == '_');
        // The flag `0` can stand right before a width's name.
        options[before.len()..end].trim_start_matches('0')
    });
    let is_name = |word: &&str| word.starts_with(|it: char| it.is_alphabetic() || it == '_');
    [value.trim()].into_iter().chain(counts).filter(is_name)
}

/// The name and the value of `name = value`, and otherwise only the value.
fn parts(argument: &syn::Expr) -> (Option<&Ident>, &syn::Expr) {
    match argument {
        syn::Expr::Assign(it) if ident_of(&it.left).is_some() => (ident_of(&it.left), &it.right),
        _ => (None, argument),
    }
}

impl Lower {
    /// Checks the format that starts at this argument, if there is one, and adds `name = name` for each
    /// name that it captures.
    pub fn complete_format(&mut self, arguments: &mut Vec<syn::Expr>, start: usize) -> Option<()> {
        let Some(first) = arguments.get(start) else { return Some(()) };
        let Some(literal) = literal(&arguments[start..]) else {
            return self.errors.refuse(
                first,
                "a kernel's format must be a string literal, as in `\"{}\", value`",
            );
        };
        let (text, span) = (literal.value(), literal.span());
        for placeholder in placeholders(&text) {
            if placeholder.contains(':') && placeholder.trim_end().ends_with('p') {
                return self
                    .errors
                    .refuse_at(span, "kernels cannot show an address; print an index");
            }
            for name in names(placeholder) {
                if arguments[start..]
                    .iter()
                    .any(|it| parts(it).0.is_some_and(|it| it.unraw() == name))
                {
                    continue;
                }
                let Ok(mut name) =
                    syn::parse_str::<Ident>(name).or_else(|_| syn::parse_str(&format!("r#{name}")))
                else {
                    return self.errors.refuse_at(
                        span,
                        format!(
                            "kernels cannot capture `{name}` in a format; pass it as an argument"
                        ),
                    );
                };
                name.set_span(span);
                arguments.push(syn::parse_quote_spanned!(span=> #name = #name));
            }
        }
        Some(())
    }

    /// Lowers a complete format's values in order. Gives the arguments of a `format!` in the site's closure.
    pub fn format_arguments(&mut self, arguments: &[syn::Expr], shown: &mut Shown) -> TokenStream {
        // A literal needs no device, and may be text.
        let is_literal = |node: &syn::Expr| matches!(bare(node), syn::Expr::Lit(_));
        let nodes = arguments.iter().map(|it| parts(it).1).filter(|it| !is_literal(it));
        let operands = nodes.map(|node| (self.shown_operand(node), self.ir.position())).collect();
        let mut operands = self.ir.in_order(operands).into_iter();
        let mut all = Vec::new();
        for (name, node) in arguments.iter().map(parts) {
            let value = match (!is_literal(node)).then(|| operands.next()).flatten() {
                Some(operand) => shown.add(self.shown_value(operand, node.span()), node),
                None => node.to_token_stream(),
            };
            let name = name.into_iter();
            all.push(quote!(#(#name =)* #value));
        }
        quote!(#(#all),*)
    }

    /// Lowers what a format shows. A line has room only for what has a fixed size.
    pub fn shown_operand(&mut self, node: &syn::Expr) -> Operand {
        let operand = self.array_param(node).is_none().then(|| self.operand_or_zero(node));
        match operand {
            Some(Operand::Reference(ref to, _)) if matches!(**to, Location::Slice(_)) => {}
            Some(operand) => return operand,
            None => {}
        }
        self.errors.add(node, "kernels cannot show a slice or a `#[reduce]` parameter; print a slice's elements in a loop");
        Operand::Value(self.ir.no_value())
    }

    /// A copy of the operand, which later statements do not change.
    pub fn shown_value(&mut self, operand: Operand, span: Span) -> Expr {
        let value = self.copied(operand, span);
        let value = self.ir.or_zero(value);
        self.ir.settle(value)
    }

    /// The statement that prints the text to a stream, or faults with it. `text` is an expression for a `String`.
    pub fn showing(
        &mut self,
        site: usize,
        stream: Option<Stream>,
        Shown { values }: Shown,
        text: TokenStream,
    ) -> Stmt {
        let pattern =
            (0..values.len()).map(shown_name).fold(quote!(()), |all, name| quote!((#all, #name)));
        self.ir.give_text(
            site,
            stream,
            values.iter().map(|it| it.ty).collect(),
            quote!(|#pattern| #text),
        );
        Stmt::Fail(site, values)
    }
}
