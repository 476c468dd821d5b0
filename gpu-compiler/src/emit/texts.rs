//! Prints the code that leaves a site's words for the host, which alone has the text.

use super::writer::Writer;
use crate::abi::{MOST_MESSAGE_WORDS, RECORD_BYTES};
use crate::ir::Site;
use std::fmt::Write;

fn assignments(array: &str, words: &[String]) -> String {
    words.iter().enumerate().fold(String::new(), |mut all, (at, word)| {
        _ = write!(all, " {array}[{at}] = {word};");
        all
    })
}

impl Writer<'_> {
    /// The statement for a site that has a text, without its semicolon.
    pub fn text_of(&mut self, site: &Site, words: &[String]) -> String {
        if site.stream().is_some() {
            let line =
                format!("{}(fault, {}u, {}u)", self.common("line"), site.origin, words.len());
            let stores = assignments("line", words);
            return format!("{{ __global ulong* line = {line}; if (line != 0) {{{stores} }} }}");
        }
        let (first, more) = words.split_at(2);
        let fail =
            format!("{}(fault, {}u, {})", self.common("fail"), site.number(), first.join(", "));
        match more {
            [] => fail,
            _ => format!("if (fault->site == 0) {{{} }} {fail}", assignments("fault->more", more)),
        }
    }

    /// What a report does with the words of a message after the first two.
    pub(super) fn more_words_reported(&self) -> String {
        let more = (0..self.kernel.more_words).map(|at| format!("fault->more[{at}]"));
        match Vec::from_iter(more) {
            more if more.is_empty() => String::new(),
            more => format!(
                "\n        __global ulong* more = (__global ulong*)fault->records + {} + \
                 {MOST_MESSAGE_WORDS} * fault->record;\n       {}",
                RECORD_BYTES / 8,
                assignments("more", &more)
            ),
        }
    }
}
