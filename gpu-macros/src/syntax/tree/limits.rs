//! Limits that keep the parser, the macro and the drivers' compilers off the end of their stacks.

use proc_macro2::{Delimiter, Spacing, TokenStream, TokenTree};

/// The deepest nesting of brackets of any kind.
pub const BRACKETS: usize = 64;
/// The deepest nesting of expressions, counting each link of `a + b + c` and of `else if`.
pub const EXPRESSIONS: usize = 256;
/// The most tokens that may stand between separators, summed over the enclosing brackets.
const TOKENS: usize = 2048;
/// The most among them that the parser recurses at: prefix operators, `=`, `<` and `return`.
const PREFIXES: usize = 200;

/// Checks the input before a recursive parser sees it.
pub fn check(tokens: TokenStream) -> syn::Result<()> {
    check_group(tokens, 0, 0, 0)
}

fn check_group(
    tokens: TokenStream,
    depth: usize,
    outer_tokens: usize,
    outer_prefixes: usize,
) -> syn::Result<()> {
    let (mut run, mut prefixes) = (outer_tokens, outer_prefixes);
    let mut tokens = tokens.into_iter().peekable();
    let mut after_operand = false;
    while let Some(token) = tokens.next() {
        run += 1;
        let mut ends_run = false;
        match &token {
            TokenTree::Group(group) if depth == BRACKETS => {
                return Err(too_deep(group.span_open(), BRACKETS, "brackets"));
            }
            TokenTree::Group(group) => {
                check_group(group.stream(), depth + 1, run, prefixes)?;
                let goes_on =
                    matches!(tokens.peek(), Some(TokenTree::Ident(word)) if word == "else");
                ends_run = group.delimiter() == Delimiter::Brace && !goes_on;
            }
            TokenTree::Punct(punct) => {
                ends_run = matches!(punct.as_char(), ';' | ',');
                let opens = if after_operand { "=<" } else { "-!*&.|<" };
                let is_prefix = opens.contains(punct.as_char())
                    && (!after_operand
                        || punct.spacing() == Spacing::Alone
                        || punct.as_char() == '<');
                prefixes += usize::from(is_prefix);
            }
            TokenTree::Ident(word) => prefixes += usize::from(word == "return" || word == "break"),
            TokenTree::Literal(_) => {}
        }
        if run > TOKENS {
            return Err(too_deep(token.span(), TOKENS, "tokens"));
        }
        if prefixes > PREFIXES {
            return Err(too_deep(token.span(), PREFIXES, "nested operators"));
        }
        after_operand = !matches!(token, TokenTree::Punct(_));
        if ends_run {
            (run, prefixes) = (outer_tokens, outer_prefixes);
        }
    }
    Ok(())
}

fn too_deep(span: proc_macro2::Span, limit: usize, what: &str) -> syn::Error {
    syn::Error::new(span, too_deep_message(limit, what))
}

pub fn too_deep_message(limit: usize, what: &str) -> String {
    format!(
        "this is nested too deeply for a kernel: the limit is {limit} {what}; move parts of it \
         into `let`s or `#[device]` functions"
    )
}
