//! The user's source lines, as comments in the OpenCL C.

use proc_macro2::Span;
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
