//! The library's operators, literals and names.

use super::Reader;
use super::value::{OPEN, Value, associated, folded, number, real, whole};
use crate::Type;
use crate::abi::{MOST_MESSAGE_WORDS, RECORD_BYTES, log};
use crate::ir::*;
use crate::library::Written;
use crate::operations::Primitive;

/// How tightly an operator binds, and what it is. `&&` and `||` are told from `&` and `|` by their text.
fn binary_operator(token: &str) -> Option<(u8, Primitive)> {
    use Primitive::*;
    Some(match token {
        "||" => (1, or),
        "&&" => (2, and),
        "==" => (3, eq),
        "!=" => (3, ne),
        "<" => (3, lt),
        "<=" => (3, le),
        ">" => (3, gt),
        ">=" => (3, ge),
        "|" => (4, or),
        "^" => (5, xor),
        "&" => (6, and),
        "<<" => (7, shl),
        ">>" => (7, plain_shr),
        "+" => (8, add),
        "-" => (8, sub),
        "*" => (9, mul),
        "/" => (9, div),
        "%" => (9, rem),
        _ => return None,
    })
}

fn literal(token: &str) -> Option<Expr> {
    let digits = token.replace('_', "");
    match digits.as_bytes() {
        [b'b', b'\'', byte, _] => Some(whole((*byte).into())),
        [b'0', b'x', ..] => i128::from_str_radix(&digits[2..], 16).ok().map(whole),
        [b'0'..=b'9', ..] => digits.parse().map(whole).or_else(|_| digits.parse().map(real)).ok(),
        _ => token.parse().map(Expr::bool).ok(),
    }
}

impl Reader {
    pub(super) fn value(&mut self) -> Value {
        self.binding_above(0)
    }

    pub(super) fn expr(&mut self) -> Expr {
        let value = self.value();
        self.as_expr(value)
    }

    pub(super) fn expr_of(&mut self, ty: Ty) -> Expr {
        let expr = self.expr();
        self.typed(expr, ty)
    }

    fn binding_above(&mut self, least: u8) -> Value {
        let mut left = self.unary();
        while self.at.eat("as") {
            let (from, ty) = (self.as_expr(left), self.ty());
            left = Value::Expr(if from.ty == OPEN { self.typed(from, ty) } else { from.cast(ty) });
        }
        while let Some((level, _)) = binary_operator(self.at.token).filter(|it| it.0 > least) {
            let (first, operator) = (self.as_expr(left), self.at.take());
            let (before, second) = self.apart(|this| this.binding_above(level));
            let settled_as = |it| (Block::new(), Value::Expr(Expr::bool(it)));
            left = match (operator, before.is_empty()) {
                ("&&", false) => self.joined(first, [(before, second), settled_as(false)]),
                ("||", false) => self.joined(first, [settled_as(true), (before, second)]),
                _ => {
                    self.block.extend(before);
                    let second = self.as_expr(second);
                    Value::Expr(self.operation(operator, first, second))
                }
            };
        }
        left
    }

    pub(super) fn operation(&mut self, operator: &str, left: Expr, right: Expr) -> Expr {
        if let "&&" | "||" = operator {
            let both = [left, right].map(|it| self.typed(it, Ty::BOOL));
            return Expr::new(Ty::BOOL, ExprKind::ShortCircuit(operator == "&&", Box::new(both)));
        }
        let (_, primitive) =
            binary_operator(operator).unwrap_or_else(|| self.mistake("no operator"));
        folded(primitive, &left, &right).unwrap_or_else(|| {
            let is_shift = matches!(operator, "<<" | ">>");
            let on = if left.ty == OPEN && !is_shift { right.ty } else { left.ty };
            self.applied(primitive, on, vec![left, right])
        })
    }

    fn unary(&mut self) -> Value {
        let primitive = match self.at.token {
            "-" => Primitive::neg,
            "!" => Primitive::not,
            _ => return self.postfix(),
        };
        self.at.take();
        let operand = self.unary();
        let operand = self.as_expr(operand);
        Value::Expr(match number(&operand) {
            Some(_) => self.operation("*", whole(-1), operand),
            None => self.applied(primitive, operand.ty, vec![operand]),
        })
    }

    fn postfix(&mut self) -> Value {
        let mut value = self.primary();
        loop {
            if self.at.eat("[") {
                value = Value::Expr(self.element(value).load());
            } else if self.at.eat(".") {
                let name = self.at.take();
                value = match (name.parse(), value) {
                    (Ok(position), value) => self.field(value, position),
                    (_, Value::Fault) => self.of_fault(name),
                    (_, value) => self.method(value, name),
                };
            } else {
                return value;
            }
        }
    }

    pub(super) fn field(&mut self, value: Value, position: usize) -> Value {
        let whole = self.as_expr(value);
        let ty = self.routine.program.type_of(whole.ty).fields()[position].clone();
        Value::Expr(whole.field(position, self.routine.program.intern(&ty)))
    }

    /// What follows `array[`.
    fn element(&mut self, array: Value) -> Element {
        let index = self.expr();
        let index = if index.ty == OPEN { self.typed(index, Ty::U32) } else { index };
        self.at.expect("]");
        if let Value::Array(id) = array {
            return self.function().element(id, index);
        }
        let array = self.as_expr(array);
        let element = self.routine.program.type_of(array.ty).element().clone();
        let element = self.routine.program.intern(&element);
        Element::unchecked(ArrayRef::Place(self.place(&array)), element, index)
    }

    fn primary(&mut self) -> Value {
        match self.at.take() {
            "if" => self.branches(),
            "(" => match self.list(")", Self::value) {
                mut one if one.len() == 1 => one.remove(0),
                parts => Value::Tuple(parts),
            },
            "[" => {
                let parts = self.list("]", Self::expr);
                let element = parts[0].ty;
                let ty = Type::Array(Box::new(self.routine.program.type_of(element)), parts.len());
                let parts = parts.into_iter().map(|it| self.typed(it, element)).collect();
                Value::Expr(Expr::new(self.routine.program.intern(&ty), ExprKind::Array(parts)))
            }
            token => match (literal(token), self.scalar_named(token)) {
                (Some(literal), _) => Value::Expr(literal),
                (_, Some(ty)) => {
                    self.at.expect("::");
                    let name = self.at.take();
                    let call = || self.primitive(name, Ty::Scalar(ty), Vec::new());
                    Value::Expr(associated(ty, name).unwrap_or_else(call))
                }
                _ if matches!(self.at.token, "(" | "::") => self.call(token),
                _ => self.named(token),
            },
        }
    }

    fn named(&mut self, name: &str) -> Value {
        if let Some((_, value)) = self.names.iter().rfind(|it| it.0 == name) {
            return value.clone();
        }
        Value::Expr(match name {
            "IS_FLOAT" => Expr::bool(self.wanted.ty.is_float()),
            "IS_SUM" => Expr::bool(self.wanted.operation == Some(Primitive::add)),
            "LOG_WORDS" => whole(log::WORDS as i128),
            "MESSAGES" => whole(RECORD_BYTES as i128 / 8),
            "MESSAGE_WORDS" => whole(MOST_MESSAGE_WORDS as i128),
            "MORE_WORDS" => whole(self.more_words as i128),
            _ => self.within(Written::known(name, self.wanted), |this| {
                while this.at.take() != "=" {}
                this.expr()
            }),
        })
    }
}
