//! Guesses how much code a function is once a driver has inlined all that it calls.
//!
//! A driver's build time grows faster than the code, and interleaving multiplies the code.

use std::collections::HashMap;

/// The weight of each function that has been defined, by name.
#[derive(Default)]
pub struct Weights(HashMap<String, usize>);

impl Weights {
    /// Takes a definition whose callees have all been added.
    pub fn add(&mut self, definition: &str) {
        let lines = definition.lines().filter(|line| !line.trim_start().starts_with("//"));
        let code: String = lines.collect();
        let Some((head, body)) = code.split_once('(') else { return };
        let is_in_word = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
        let words = body.split(|letter| !is_in_word(letter)).map(|word| match word {
            "for" | "while" => 16,
            "if" => 4,
            "sin" | "cos" | "tan" | "pow" | "fmod" => 32,
            _ => self.of(word),
        });
        let signs = body.chars().map(|sign| match sign {
            ';' => 1,
            '?' | '/' | '%' => 4,
            _ => 0,
        });
        let weight = words.chain(signs).fold(0, usize::saturating_add);
        let name = head.rsplit(|letter| !is_in_word(letter)).next().unwrap_or_default();
        if !name.is_empty() {
            self.0.insert(name.to_owned(), weight);
        }
    }

    pub fn of(&self, name: &str) -> usize {
        self.0.get(name).copied().unwrap_or(0)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_call_counts_all_of_its_callee() {
        let mut weights = super::Weights::default();
        weights.add("// Halves (if odd, down).\nint half_of(int a) { return a / 2; }");
        weights.add("int both(int a) {\n    // for (\n    return half_of(a) + half_of(-a);\n}");
        assert_eq!((weights.of("half_of"), weights.of("both")), (5, 11));
    }
}
