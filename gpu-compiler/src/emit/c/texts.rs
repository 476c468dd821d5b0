//! Prints the code that leaves a site's words for the host, which alone has the text.

use super::writer::Writer;
use crate::ir::Site;

impl Writer<'_> {
    /// The calls of a function that takes some arguments, then a word's position and the word.
    fn for_each_word(&mut self, name: &str, first: &str, words: &[String]) -> String {
        let call = |(at, word)| format!("{}({first}, {at}u, {word}); ", self.common(name));
        words.iter().enumerate().map(call).collect()
    }

    /// The statements for a site that has a text, without the last semicolon.
    pub fn text_of(&mut self, site: &Site, words: &[String]) -> String {
        if site.stream().is_some() {
            let line =
                format!("{}(fault, {}u, {}u)", self.common("line"), site.origin, words.len());
            let stores = self.for_each_word("put_in_line", "fault, line", words);
            return format!("{{ uint line = {line}; {stores}}}");
        }
        let (first, more) = words.split_at(2);
        let kept = self.for_each_word("keep_word", "fault", more);
        format!("{kept}{}(fault, {}u, {})", self.common("fail"), site.number(), first.join(", "))
    }
}
