//! Random sub-slices, references, iterators and `Option`s.

use crate::generator::{Generator, INTS, Ty};

impl Generator {
    /// A small `usize`, which may depend on the item or on data.
    pub fn amount(&mut self) -> String {
        match self.random.below(3) {
            0 => self.random.below(4).to_string(),
            1 => format!("({}.rem_euclid(5) as usize)", self.index(1)),
            _ => format!("({} % 4)", self.expression("usize", 0)),
        }
    }

    /// A part of the table, which a few times in a hundred is out of bounds.
    pub fn part(&mut self) -> String {
        if self.has_references && self.random.one_in(4) {
            return self.given_part();
        }
        let (start, len) = (self.amount(), self.amount());
        match self.random.below(16) {
            0 => format!("table[{start}..={len} + 2]"),
            1..=4 => format!("table[table.len().min({start})..]"),
            5..=8 => format!("table[..table.len().min({len} + 3)]"),
            9 | 10 => format!("table.split_at(table.len() / (1 + {len})).0"),
            _ => "table".to_owned(),
        }
    }

    /// A closure's body, which changes nothing and knows `item`.
    pub fn of_item(&mut self, item: Ty, ty: Ty) -> String {
        let outer = std::mem::replace(&mut self.is_in_closure, true);
        let body = self.scoped(|this| {
            this.declare("item", item, false, false);
            let other = this.expression(ty, 1);
            let own = this.converted("item".to_owned(), item, ty);
            match ty {
                "f32" | "f64" => format!("{own} - {other}"),
                _ => format!("{own} ^ {other}"),
            }
        });
        self.is_in_closure = outer;
        body
    }

    /// An iterator that borrows only the table, and the type of its items.
    fn chain(&mut self, may_run_code: bool) -> (String, Ty) {
        let (part, size) = (self.part(), format!("1 + {}", self.amount()));
        let (mut text, value) = match self.random.below(7) {
            0 => (format!("{part}.chunks({size})"), "map(|chunk| chunk[chunk.len() - 1])"),
            1 => (
                format!("{part}.chunks_exact({size})"),
                "map(|chunk| chunk.iter().fold(0, |a, b| a ^ b))",
            ),
            2 => (format!("{part}.windows({size})"), "map(|window| *window.iter().max().unwrap())"),
            3 => (format!("(-2..{}.min(9))", self.index(1)), "map(|k| k * 3)"),
            4 => (format!("{part}.iter().zip(&PRIMES)"), "map(|(a, &b)| a ^ b as i32)"),
            5 => (format!("{part}.iter().enumerate()"), "map(|(at, value)| value >> (at % 32))"),
            _ => (format!("{part}.iter()"), "copied()"),
        };
        for _ in 0..self.random.below(3) {
            text += &if self.random.one_in(3) { ".rev()".to_owned() } else { self.counting() };
        }
        text += &format!(".{value}");
        let mut ty = "i32";
        for _ in 0..if may_run_code { self.random.below(3) } else { 0 } {
            text += &match self.random.below(5) {
                0 => format!(".filter(|&item| {})", self.of_item(ty, "bool")),
                1 => format!(".take_while(|&item| {})", self.of_item(ty, "bool")),
                2 => self.counting(),
                _ => {
                    let from = std::mem::replace(&mut ty, self.ty());
                    format!(".map(|item| {})", self.of_item(from, ty))
                }
            };
        }
        (text, ty)
    }

    fn counting(&mut self) -> String {
        format!(".{}{})", self.random.pick(&["skip(", "take(2 + ", "step_by(1 + "]), self.amount())
    }

    pub fn iterator_expression(&mut self, depth: usize) -> (String, Ty) {
        if self.random.one_in(4) {
            let ty = self.random.pick(&INTS);
            let [a, b, c] = [depth, 0, 0].map(|depth| self.expression(ty, depth));
            let method = self.random.pick(&["add", "sub", "mul", "div", "rem"]);
            let (part, at) = (self.part(), self.amount());
            return match self.random.below(4) {
                0 => (format!("(*{part}.get({at}).unwrap_or(&7))"), "i32"),
                1 => (format!("({{ let (x, y) = ({a}, {b}); x.cmp(&y) as i32 }})"), "i32"),
                2 => (
                    format!(
                        "(match {a}.checked_{method}({b}) {{ Some(0) | None => {c}, Some(value) => value }})"
                    ),
                    ty,
                ),
                _ => (format!("{a}.checked_{method}({b}).map(|value| !value).unwrap_or({c})"), ty),
            };
        }
        let ((chain, ty), key) = (self.chain(true), self.random.pick(&INTS));
        let (none, extreme) = (self.literal(ty), self.random.pick(&["min", "max"]));
        match self.random.below(8) {
            0 if ty != "bool" => {
                (format!("{chain}.{}::<{ty}>()", self.random.pick(&["sum", "product"])), ty)
            }
            1 if INTS.contains(&ty) => (format!("{chain}.{extreme}().unwrap_or({none})"), ty),
            2 => (format!("{chain}.count()"), "usize"),
            3 => (
                format!(
                    "{chain}.{}(|item| {})",
                    self.random.pick(&["any", "all"]),
                    self.of_item(ty, "bool")
                ),
                "bool",
            ),
            4 => (
                format!("{chain}.find(|&item| {}).unwrap_or({none})", self.of_item(ty, "bool")),
                ty,
            ),
            5 => (
                format!("{chain}.position(|item| {}).unwrap_or(99)", self.of_item(ty, "bool")),
                "usize",
            ),
            6 => (
                format!(
                    "{chain}.{extreme}_by_key(|&item| {}).unwrap_or({none})",
                    self.of_item(ty, key)
                ),
                ty,
            ),
            _ => {
                let term = self.of_item(ty, key);
                (
                    format!(
                        "{chain}.fold(1 as {key}, |hash, item| hash.rotate_left(3) ^ ({term}))"
                    ),
                    key,
                )
            }
        }
    }

    pub fn iterator_statement(&mut self, depth: usize) -> String {
        let (value, [a, b]) = (self.expression("u16", 1), [0; 2].map(|_| self.amount()));
        let lets =
            format!("let (value, from, to): (u16, usize, usize) = ({value}, {a} % 3, {b} % 3);");
        match self.random.below(if depth == 0 { 5 } else { 8 }) {
            0 => format!("{{ {lets} own.swap(from, to); own[..from].fill(value); }}"),
            1 => format!(
                "{{ {lets} for (at, each) in own[from..].iter_mut().enumerate() {{ *each ^= value >> at; }} }}"
            ),
            2 => format!(
                "{{ {lets} let (low, high) = own.split_at_mut(from); if let Some(last) = low.last_mut() {{ std::mem::swap(last, &mut high[0]); }} }}"
            ),
            3 => format!(
                "{{ {lets} let chosen = if value & 1 == 0 {{ &mut own[from] }} else {{ &mut own[to] }}; *chosen ^= value; }}"
            ),
            4 => {
                let Some(target) = self.variable(|it| it.is_mutable) else { return String::new() };
                let new = self.expression(target.ty, 1);
                format!("{{ let new = {new}; let target = &mut {}; *target = new; }}", target.name)
            }
            _ => self.scoped(|this| {
                let (chain, ty) = this.chain(false);
                this.declare("item", ty, false, false);
                format!("for item in {chain} {{ {} }}", this.block(depth - 1))
            }),
        }
    }
}
