//! The user's source text, for comments in the OpenCL C and for assertion messages.

use proc_macro2::{Span, TokenStream, TokenTree};
use std::collections::HashMap;
use std::path::PathBuf;

const LONGEST_COMMENT: usize = 100;

#[derive(Default)]
pub struct SourceLines {
    files: HashMap<PathBuf, Vec<String>>,
    last_line: usize,
}

impl SourceLines {
    /// The number and text of the line where `span` starts, unless that was the last one given.
    pub fn comment(&mut self, span: Span) -> Option<String> {
        let line = span.start().line;
        if line == std::mem::replace(&mut self.last_line, line) {
            return None;
        }
        let lines = self.files.entry(span.local_file()?).or_insert_with_key(|path| {
            let text = std::fs::read_to_string(path).unwrap_or_default();
            text.lines().map(comment_text).collect()
        });
        Some(format!("line {line}: {}", lines.get(line.checked_sub(1)?)?))
    }
}

/// Keeps what cannot end a C comment or, as a backslash or trigraph would, extend it.
fn comment_text(line: &str) -> String {
    let safe = |c: char| if (' '..='~').contains(&c) && c != '\\' && c != '?' { c } else { '_' };
    line.trim().chars().map(safe).take(LONGEST_COMMENT).collect()
}

/// The text of an assertion's condition, spaced as the user wrote it where that can be had.
pub fn condition_text(mac: &syn::Macro) -> String {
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
