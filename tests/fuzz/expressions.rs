//! Random expressions of a given type.

use crate::generator::{FLOATS, Generator, INTS, Place, Ty};

pub fn from_word(word: &str, ty: Ty) -> String {
    match ty {
        "bool" => format!("({word} & 1 == 1)"),
        "f32" => format!("f32::from_bits({word} as u32)"),
        "f64" => format!("f64::from_bits({word})"),
        _ => format!("({word} as {ty})"),
    }
}

/// Rust leaves the bits of a NaN open.
pub fn to_word(value: &str, ty: Ty) -> String {
    match ty {
        "f32" | "f64" => {
            format!("(if {value}.is_nan() {{ 1 }} else {{ {value}.to_bits() as u64 }})")
        }
        _ => format!("({value} as u64)"),
    }
}

impl Generator {
    pub fn literal(&mut self, ty: Ty) -> String {
        match ty {
            "bool" => self.random.one_in(2).to_string(),
            _ if self.random.one_in(5) => format!("{ty}::{}", self.random.pick(&["MIN", "MAX"])),
            "f32" | "f64" => format!(
                "({}{ty})",
                self.random.pick(&[
                    "0.0",
                    "-0.0",
                    "0.1",
                    "1.5",
                    "-2.5",
                    "1e-39",
                    "3e9",
                    "16777217.0"
                ])
            ),
            _ => format!(
                "({}{ty})",
                self.random.pick(if ty.starts_with('i') {
                    &[0, 1, -1, 7, 100, -128]
                } else {
                    &[0, 1, 2, 7, 100, 255]
                })
            ),
        }
    }

    /// A small `i32` that depends on no data.
    pub fn index(&mut self, depth: usize) -> String {
        if depth == 0 {
            let variable = self.variable(|it| it.is_index).filter(|_| !self.random.one_in(4));
            return variable.map_or_else(
                || format!("{}i32", self.random.below(6)),
                |it| format!("({} as i32)", it.name),
            );
        }
        let (a, b, small) = (self.index(depth - 1), self.index(0), 1 + self.random.below(7));
        match self.random.below(8) {
            0 | 1 => format!("({a} + {b})"),
            2 => format!("({a} - {b})"),
            3 => format!("({a} {} {small})", self.random.pick(&["*", "/", "%", "&", ">>"])),
            4 => format!("{a}.{}({b})", self.random.pick(&["min", "max"])),
            5 => format!("({a} as u8 as i32)"),
            _ => a,
        }
    }

    /// An `i32` from the table. Most are in bounds, and a few are off by one.
    fn lookup(&mut self, depth: usize) -> String {
        let (at, slack) = (self.index(2), usize::from(self.random.one_in(12)));
        match self.random.below(5) {
            0 => format!("table[{at}.clamp(0, table.len() as i32 - 1 + {slack}) as usize]"),
            1 => format!("table[{at}.rem_euclid(table.len() as i32 + {slack}) as usize]"),
            2 => format!(
                "(if {at} >= 0 && ({at} as usize) < table.len() + {slack} {{ table[{at} as usize] }} else {{ -1 }})"
            ),
            3 => format!(
                "({{ let at = {at}; if at < -{slack} || at >= table.len() as i32 {{ 9 }} else {{ table[at as usize] }} }})"
            ),
            _ => format!("table[{} % (table.len() + {slack})]", self.expression("usize", depth)),
        }
    }

    pub fn converted(&mut self, value: String, from: Ty, ty: Ty) -> String {
        match (from, ty) {
            _ if from == ty => value,
            (_, "bool") => format!("({value} > {})", self.literal(from)),
            ("bool", "f32" | "f64") => format!("{ty}::from({value})"),
            _ => format!("({value} as {ty})"),
        }
    }

    pub fn expression(&mut self, ty: Ty, depth: usize) -> String {
        let Some(depth) = depth.checked_sub(1) else {
            let variable =
                self.variable(|it| it.ty == ty).or_else(|| self.variable(|it| !it.is_index));
            return match variable.filter(|_| !self.random.one_in(5)) {
                Some(it) => self.converted(it.name, it.ty, ty),
                None => self.literal(ty),
            };
        };
        if self.has_references && !self.is_in_closure && self.random.one_in(5) {
            let (value, from) = self.reference_expression(ty);
            return self.converted(value, from, ty);
        }
        if self.is_everyday && self.random.one_in(4) {
            let (value, from) = match self.usable_marked() {
                Some(marked) => self.marked_expression(&marked, ty, depth),
                None => self.iterator_expression(depth),
            };
            return self.converted(value, from, ty);
        }
        let other = self.ty();
        let (value, from) = match self.random.below(22) {
            6 | 9 | 10 if self.is_in_closure => (self.expression(ty, 0), ty),
            0 | 1 => (self.expression(other, depth), other),
            2 | 3 => (self.lookup(depth), "i32"),
            4 => {
                let array = self.random.pick(&[("PRIMES", "u32", 5), ("own", "u16", 3)]);
                let len = array.2 + usize::from(self.random.one_in(8));
                (format!("{}[{} % {len}]", array.0, self.expression("usize", depth)), array.1)
            }
            5 => (
                format!(
                    "(if {} {{ {} }} else {{ {} }})",
                    self.expression("bool", depth),
                    self.expression(ty, depth),
                    self.expression(ty, 0)
                ),
                ty,
            ),
            6 => (
                self.scoped(|this| {
                    format!("({{ {} {} }})", this.statements(1, 0), this.expression(ty, depth))
                }),
                ty,
            ),
            7 => (self.matching(ty, depth), ty),
            8 => (
                format!("({}, {}).1", self.expression(other, depth), self.expression(ty, depth)),
                ty,
            ),
            9 | 10 if self.helper.is_some() || !matches!(self.place, Place::Helper(_)) => {
                match self.helper {
                    Some([parameter, result]) => (
                        format!(
                            "helper({}, i, table, &mut own)",
                            self.expression(parameter, depth)
                        ),
                        result,
                    ),
                    None => (
                        self.random
                            .pick(&["(4_000_000_000 as u32)", "(!0 as u32)", "(-1.5 as u32)"])
                            .to_owned(),
                        "u32",
                    ),
                }
            }
            _ if ty == "bool" => (self.condition(depth), ty),
            _ if FLOATS.contains(&ty) => (self.float(ty, depth), ty),
            _ => (self.integer(ty, depth), ty),
        };
        self.converted(value, from, ty)
    }

    fn matching(&mut self, ty: Ty, depth: usize) -> String {
        let on = self.random.pick(&INTS);
        let [scrutinee, flag] = [self.expression(on, depth), self.expression("bool", 0)];
        let [first, second, last] = [0; 3].map(|_| self.expression(ty, depth.min(1)));
        let guarded = self.scoped(|this| {
            this.declare("bound", on, false, false);
            format!(
                "(bound @ 2..=100, _) if {} => {}",
                this.expression("bool", 1),
                this.expression(ty, 0)
            )
        });
        format!(
            "(match ({scrutinee}, {flag}) {{ (0 | 3 | {on}::MAX, true) => {first}, {guarded}, (..5, _) => {second}, _ => {last} }})"
        )
    }

    fn condition(&mut self, depth: usize) -> String {
        let (on, logic) = (self.ty(), self.random.pick(&["&&", "||", "&", "|", "^"]));
        let comparison = self.random.pick(&["<", "<=", ">", ">=", "==", "!="]);
        match self.random.below(6) {
            0 | 1 => format!(
                "({} {logic} {})",
                self.expression("bool", depth),
                self.expression("bool", depth)
            ),
            2 => format!("(!{})", self.expression("bool", depth)),
            3 => format!("({} {comparison} {})", self.index(1), self.index(1)),
            _ => format!(
                "({} {comparison} {})",
                self.expression(on, depth),
                self.expression(on, depth)
            ),
        }
    }

    fn float(&mut self, ty: Ty, depth: usize) -> String {
        let (a, b) = (self.expression(ty, depth), self.expression(ty, depth));
        match self.random.below(9) {
            0 => format!(
                "{a}.{}()",
                self.random.pick(&[
                    "sqrt", "abs", "floor", "ceil", "round", "trunc", "fract", "signum", "recip"
                ])
            ),
            // Adding zero settles the sign of a zero, which Rust leaves open.
            1 => format!("({a}.{}({b}) + 0.0)", self.random.pick(&["min", "max"])),
            2 => format!("(-{a})"),
            3 => format!("{a}.mul_add({b}, 0.1)"),
            4 => format!("({a} * 0.1 + {b})"),
            _ => format!("({a} {} {b})", self.random.pick(&["+", "-", "*", "/", "%"])),
        }
    }

    fn integer(&mut self, ty: Ty, depth: usize) -> String {
        const BINARY: [&str; 10] = [
            "wrapping_add",
            "wrapping_sub",
            "wrapping_mul",
            "saturating_add",
            "saturating_sub",
            "saturating_mul",
            "min",
            "max",
            "midpoint",
            "rem_euclid",
        ];
        let (a, b, count) =
            (self.expression(ty, depth), self.expression(ty, depth), self.random.pick(&INTS));
        match self.random.below(12) {
            0..=2 => format!("{a}.{}({b})", self.random.pick(&BINARY)),
            3 => format!(
                "({a} {} ({} & {}))",
                self.random.pick(&["<<", ">>"]),
                self.expression(count, 0),
                self.random.pick(&[7, 7, 63])
            ),
            4 => format!(
                "({}{a})",
                if ty.starts_with('i') && self.random.one_in(2) { "-" } else { "!" }
            ),
            5 => format!(
                "({a}.{}() as {ty})",
                self.random.pick(&["count_ones", "leading_zeros", "trailing_zeros", "swap_bytes"])
            ),
            6 => format!(
                "{a}.{}({})",
                self.random.pick(&["rotate_left", "wrapping_shl", "wrapping_pow"]),
                self.expression("u32", 0)
            ),
            7 => format!("({a} {} 3)", self.random.pick(&["+", "/", "%", "*"])),
            _ => format!(
                "({a} {} {b})",
                self.random.pick(&["+", "-", "*", "/", "%", "&", "|", "^", "^"])
            ),
        }
    }
}
