//! Cuts the library's text into tokens, one at a time.

/// The longer ones first.
const OPERATORS: [&str; 21] = [
    "<<=", ">>=", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "+=", "-=", "*=", "/=", "|=",
    "&=", "^=", "->", "::", "..", "%=",
];

/// A place in a text. A copy of it can read the same again.
#[derive(Clone, Copy)]
pub struct Cursor {
    /// Empty at the end.
    pub token: &'static str,
    rest: &'static str,
}

impl Cursor {
    pub fn new(text: &'static str) -> Self {
        let mut cursor = Self { token: "", rest: text };
        cursor.take();
        cursor
    }

    /// Gives the token, and moves on.
    pub fn take(&mut self) -> &'static str {
        let mut text = self.rest.trim_start();
        while text.starts_with("//") {
            text = text.split_once('\n').map_or("", |it| it.1).trim_start();
        }
        // A field's number has no fraction.
        let (token, rest) = text.split_at(length(text.as_bytes(), self.token != "."));
        self.rest = rest;
        std::mem::replace(&mut self.token, token)
    }

    /// Moves on if the token is this one.
    pub fn eat(&mut self, token: &str) -> bool {
        self.token == token && !self.take().is_empty()
    }

    pub fn expect(&mut self, token: &str) {
        assert!(self.eat(token), "the library lacks `{token}` at {self}");
    }

    /// Moves past the next braces and what they hold.
    pub fn skip_block(&mut self) {
        let mut depth = 0;
        loop {
            match self.take() {
                "{" => depth += 1,
                "}" if depth == 1 => return,
                "}" => depth -= 1,
                token => assert!(!token.is_empty(), "a block of the library has no end"),
            }
        }
    }
}

impl std::fmt::Display for Cursor {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "`{}{:.60}`", self.token, self.rest)
    }
}

fn length(text: &[u8], may_have_fraction: bool) -> usize {
    let is_of_word = |it: &u8| it.is_ascii_alphanumeric() || *it == b'_';
    match text {
        [] => 0,
        [b'b', b'\'', ..] => 4,
        [first, ..] if is_of_word(first) => {
            let is_decimal =
                first.is_ascii_digit() && may_have_fraction && !text.starts_with(b"0x");
            let goes_on = |at: &usize| match text[*at..] {
                [b'.', next, ..] => is_decimal && next.is_ascii_digit(),
                [b'-', ..] => is_decimal && text[at - 1] == b'e',
                _ => is_of_word(&text[*at]),
            };
            (0..text.len()).take_while(goes_on).count()
        }
        _ => OPERATORS.iter().find(|it| text.starts_with(it.as_bytes())).map_or(1, |it| it.len()),
    }
}
