//! Random statements. Every loop ends after a few iterations.

use crate::generator::{FLOATS, Generator, INTS, Place};

impl Generator {
    pub fn statements(&mut self, count: usize, depth: usize) -> String {
        (0..count).map(|_| self.statement(depth) + "\n").collect()
    }

    /// Statements with barriers among them, under branches and loops that a group takes together.
    pub fn in_step(&mut self, depth: usize) -> String {
        let part = |this: &mut Self| match this.random.below(if depth == 0 { 3 } else { 6 }) {
            0 | 1 if this.shares => this.exchange(),
            0 => "barrier();\n".to_owned(),
            1 | 2 => this.statements(1, 1),
            kind => {
                let inside = this.scoped(|this| this.in_step(depth - 1));
                match kind {
                    3 => format!(
                        "if k > 0 {{ {inside} }} else {{ {} }}",
                        this.scoped(|this| this.in_step(0))
                    ),
                    4 => format!("for _ in 0..k / 2 {{ {inside} barrier(); }}"),
                    _ => format!(
                        "{{ let mut gap = k + 2; while gap > 0 {{ barrier(); {inside} gap /= 4; }} }}"
                    ),
                }
            }
        };
        (0..2).map(|_| part(self)).collect::<String>() + if depth == 2 { "barrier();" } else { "" }
    }

    /// Each item puts one of its words in the tile, and takes that of another in its row.
    fn exchange(&mut self) -> String {
        let other = self.random.pick(&[
            "(local_id(0) + 1) % local_size(0)",
            "local_size(0) - 1 - local_id(0)",
            "local_id(0) / 2",
            "(local_id(0) ^ 2).min(local_size(0) - 1)",
            "local_id(0).saturating_sub(3)",
        ]);
        let (word, name, ty) = (self.random.below(3), self.fresh_name(), self.ty());
        let taken = crate::expressions::from_word(&format!("tile[@row + ({other})]"), ty);
        self.declare(name, ty, true, false);
        format!(
            "let word = {word}usize; tile[@row + local_id(0)] = words[3 * i + word]; barrier();\n\
             let mut {name} = {taken}; barrier(); own[{word}] ^= ({}) as u16;\n",
            crate::expressions::to_word(name, ty)
        )
    }

    pub fn block(&mut self, depth: usize) -> String {
        let count = 1 + self.random.below(2);
        self.scoped(|this| this.statements(count, depth))
    }

    fn statement(&mut self, depth: usize) -> String {
        if self.has_references && self.random.one_in(4) {
            return self.reference_statement();
        }
        if self.is_everyday && self.random.one_in(3) {
            return match self.usable_marked() {
                Some(marked) => self.marked_statement(&marked),
                None => self.iterator_statement(depth),
            };
        }
        let (in_kernel, size) = (!matches!(self.place, Place::Helper(_)), 1 + depth.min(1));
        match self.random.below(if depth == 0 { 10 } else { 17 }) {
            0 | 1 => {
                let (name, ty, is_mutable) = (self.fresh_name(), self.ty(), self.random.one_in(2));
                let value = self.expression(ty, size);
                self.declare(name, ty, is_mutable, false);
                format!("let {} {name}: {ty} = {value};", if is_mutable { "mut" } else { "" })
            }
            2 => format!("own[{}] ^= {};", self.random.below(3), self.expression("u16", size)),
            3 if in_kernel => format!(
                "marks[2 * i + {}] {} {};",
                self.random.below(2),
                self.random.pick(&["=", "=", "^="]),
                self.expression("u8", size)
            ),
            4 | 5 if in_kernel && self.reduces => match self.random.below(2) {
                0 => format!("*top = (*top).max({});", self.expression("i64", 0)),
                _ => format!(
                    "bins[{} % 7] ^= {};",
                    self.expression("usize", 0),
                    self.expression("u16", 1)
                ),
            },
            6 if self.random.one_in(3) => format!("assert_ne!({}, 3);", self.expression("i16", 1)),
            10 | 11 => format!(
                "if {} {{ {} }} else {{ {} }}",
                self.expression("bool", 1),
                self.block(depth - 1),
                self.block(0)
            ),
            12 => {
                let exit = match self.place {
                    Place::ParallelLoop | Place::Group => self.block(0),
                    Place::WorkItem => "return;".to_owned(),
                    Place::Helper(ty) => format!("return {};", self.expression(ty, 1)),
                };
                format!("if {} {{ {exit} }}", self.expression("bool", 1))
            }
            13.. if self.has_loops => self.scoped(|this| this.repetition(depth)),
            _ => self.assignment(size),
        }
    }

    fn assignment(&mut self, size: usize) -> String {
        let Some(target) = self.variable(|it| it.is_mutable) else { return String::new() };
        let operators: &[&str] = match target.ty {
            "bool" => &["=", "&=", "|=", "^="],
            ty if FLOATS.contains(&ty) => &["=", "+=", "-=", "*=", "/="],
            _ => &["=", "=", "+=", "^=", "^=", "|=", "%="],
        };
        let (name, value) = (&target.name, self.expression(target.ty, size));
        match self
            .variable(|it| it.is_mutable && it.name != *name)
            .filter(|_| self.random.one_in(5))
        {
            Some(other) => {
                format!("({name}, {}) = ({value}, {});", other.name, self.expression(other.ty, 1))
            }
            None => format!("{name} {} {value};", self.random.pick(operators)),
        }
    }

    fn repetition(&mut self, depth: usize) -> String {
        self.counters += 1;
        let (counter, ty) = (format!("c{}", self.counters), self.random.pick(&INTS));
        let (dots, step) = (self.random.pick(&["..", "..="]), 1 + self.random.below(3));
        let (range, ty, is_index) = match self.random.below(6) {
            0 => (format!("{ty}::MAX - 4{dots}{ty}::MAX"), ty, false),
            1 => (format!("1{dots}({} & 3)", self.expression(ty, 1)), ty, false),
            2 => (format!("(i % 3){dots}4"), "usize", true),
            3 => {
                let also = if self.random.one_in(2) {
                    self.expression("bool", 1)
                } else {
                    "true".to_owned()
                };
                self.declare(&counter, "i32", false, true);
                let body = self.block(depth - 1);
                return format!(
                    "{{ let mut {counter} = 0i32; while {counter} < 4 && {also} {{ {body} {counter} += {step}; }} }}"
                );
            }
            _ => (format!("-1{dots}table.len() as i32 / 8"), "i32", true),
        };
        let adapters = ["", "", "", ".rev()", ".step_by(STEP)", ".rev().step_by(STEP)"];
        // Only some ranges know their length, which `.step_by(..).rev()` needs.
        let adapter = if dots == ".." && ty == "i32" && self.random.one_in(4) {
            ".step_by(STEP).rev()"
        } else {
            self.random.pick(&adapters)
        };
        self.declare(&counter, ty, false, is_index);
        format!(
            "for {counter} in ({range}){} {{ {} }}",
            adapter.replace("STEP", &step.to_string()),
            self.block(depth - 1)
        )
    }
}
