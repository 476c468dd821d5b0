//! Random closures, views, and helpers that take or give them.

use crate::generator::{Generator, INTS, Place, Ty};

pub const ITEMS: &str = "
#[device] #[derive(Clone, Copy)] struct View<'a, T> { data: &'a [T], width: usize }
#[device] impl<'a, T: Copy> View<'a, T> {
    fn new(data: &'a [T], width: usize) -> Self { Self { data, width } }
    fn height(&self) -> usize { self.data.len() / self.width }
    fn row(&self, y: usize) -> &'a [T] { &self.data[y * self.width..][..self.width] }
    fn at(&self, y: usize, x: usize) -> Option<&'a T> { self.data.get(y * self.width + x) }
}
#[device] impl<T> std::ops::Index<[usize; 2]> for View<'_, T> {
    type Output = T;
    fn index(&self, [y, x]: [usize; 2]) -> &T { &self.data[y * self.width + x] }
}
#[device] struct Pen<'a, T> { cells: &'a mut [T], next: usize }
#[device] impl<T: Copy> Pen<'_, T> {
    fn push(&mut self, value: T) { if self.next < self.cells.len() { self.cells[self.next] = value; self.next += 1; } }
    fn rest_mut(&mut self) -> &mut [T] { &mut self.cells[self.next..] }
    fn end_mut(&mut self) -> &mut T { let last = self.cells.len() - 1; &mut self.cells[last] }
}
#[device] impl<T> std::ops::Index<usize> for Pen<'_, T> {
    type Output = T;
    fn index(&self, at: usize) -> &T { &self.cells[(self.next + at) % self.cells.len()] }
}
#[device] impl<T> std::ops::IndexMut<usize> for Pen<'_, T> {
    fn index_mut(&mut self, at: usize) -> &mut T { let len = self.cells.len(); &mut self.cells[(self.next + at) % len] }
}
#[device] fn tail<T>(all: &[T], from: usize) -> &[T] { &all[from.min(all.len())..] }
#[device] fn either<'a, T>(first: bool, a: &'a [T], b: &'a [T]) -> &'a [T] { if first { a } else { b } }
#[device] fn apply<A: Copy, B: Copy>(value: A, f: impl Fn(A) -> B) -> B { f(value) }
#[device] fn each(all: &[i32], mut visit: impl FnMut(i32)) { for it in all.iter().take(4) { visit(*it); } }
#[device] fn each_twice<F: FnMut(i32)>(all: &[i32], mut visit: F) { each(all, |it| visit(!it)); each(tail(all, 1), visit); }
";

impl Generator {
    /// A part of the table that a helper or a view gives.
    pub fn given_part(&mut self) -> String {
        let (a, b) = (self.amount(), self.amount());
        match self.random.below(3) {
            0 => format!("tail(table, {a})"),
            1 => format!("either({}, tail(table, {a}), table)", self.pure("bool")),
            _ => format!("View::new(table, table.len().min(1 + {a}) / 2).row({b} % 2)"),
        }
    }

    /// An expression that changes nothing, so that it can stand beside any borrow.
    fn pure(&mut self, ty: Ty) -> String {
        let outer = std::mem::replace(&mut self.is_in_closure, true);
        let value = self.expression(ty, 1);
        self.is_in_closure = outer;
        value
    }

    pub fn reference_expression(&mut self, ty: Ty) -> (String, Ty) {
        let (from, [y, x], flag) = (self.ty(), [0; 2].map(|_| self.amount()), self.pure("bool"));
        let ([a, b], part) = ([0; 2].map(|_| self.pure(from)), self.part());
        let (body, other) = (self.of_item(from, ty), self.pure(ty));
        let text = match self.random.below(9) {
            0 => format!("apply({a}, |item| {body})"),
            1 => format!(
                "({{ let f = |item: {from}| {body}; if {flag} {{ f({a}) }} else {{ apply({b}, f) }} }})"
            ),
            2 => format!("[{a}, {b}].map(|item| {body})[{x} % 2]"),
            3 => format!(
                "{flag}.then_some({a}).filter(|&item| {}).and_then(|_| {}.then(|| {b})).map_or({other}, |item| {body})",
                self.of_item(from, "bool"),
                self.pure("bool"),
            ),
            4 => format!(
                "({{ let pair = [{a}, {b}]; let view = View {{ data: &pair, width: 1 }}; let item = view[[{y} % view.height(), 0]]; {body} }})"
            ),
            kind => {
                let text = match kind {
                    5 => format!("View::new(&{part}, 2).at({y}, {x}).copied().unwrap_or(3)"),
                    6 => format!(
                        "({{ let near = [5, {}, 7]; let view = View::new(either({flag}, &near, table), 2); view[[{y} % 2, 0]] }})",
                        self.pure("i32")
                    ),
                    7 => format!(
                        "(0..{y}).flat_map(|row| tail(table, row).iter().take({x})).fold(1i32, |hash, it| hash.rotate_left(1) ^ it)"
                    ),
                    _ => {
                        let key = self.random.pick(&INTS);
                        let term = self.of_item("usize", key);
                        format!(
                            "({{ let made: [{key}; 3] = std::array::from_fn(|item| {term}); made[{x} % 3] as i32 }})"
                        )
                    }
                };
                return (text, "i32");
            }
        };
        (text, ty)
    }

    pub fn reference_statement(&mut self) -> String {
        let ([a, b], part) = ([0; 2].map(|_| self.amount()), self.part());
        let lets = format!("let (from, to): (usize, usize) = ({a} % 2, {b});");
        if let Some(target) = self.variable(|it| it.is_mutable).filter(|_| self.random.one_in(2)) {
            let (new, mixed) = (self.of_item("i32", target.ty), self.of_item("i32", "u16"));
            let closure =
                format!("|item: i32| {{ {} = {new}; own[from] ^= {mixed}; }}", target.name);
            let calls = self.random.pick(&[
                "each(part, &mut visit); visit(3);",
                "each_twice(part, visit);",
                "if to > 1 { visit(1); } visit(2);",
            ]);
            return format!("{{ {lets} let part = &{part}; let mut visit = {closure}; {calls} }}");
        }
        let (cells, ty) = match self.place {
            Place::Helper(_) => ("own[from..]", "u16"),
            _ => self.random.pick(&[("own[from..]", "u16"), ("marks[2 * i..][..2]", "u8")]),
        };
        let steps = [
            "pen.push(value);",
            "if value & 1 == 0 { pen.push(!value); }",
            "pen[to] ^= value;",
            "pen[1] = pen[to] >> 1;",
            "*pen.end_mut() ^= value;",
            "each(tail(table, to), |item| pen.push(item as _));",
            "pen.rest_mut().fill(value);",
            "if pen.next == 0 { pen.rest_mut()[from] ^= value; }",
        ];
        // A batch must prove its part of `marks`, which it cannot for a slice that starts where data says.
        let steps = &steps[..if ty == "u8" { 6 } else { 8 }];
        let steps: String = (0..3).map(|_| self.random.pick(steps)).collect();
        let value = self.expression(ty, 1);
        format!("{{ let value: {ty} = {value}; {lets} let mut pen = Pen {{ cells: &mut {cells}, next: 0 }}; {steps} }}").replace("as _", &format!("as {ty}"))
    }
}
