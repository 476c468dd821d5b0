//! Turns a function of the library into IR as it reads it: here its signature and its statements.
//!
//! The files are part of this crate and a test reads them all, so a mistake in one is a panic.

mod calls;
mod expressions;
mod tokens;
mod value;

use self::tokens::Cursor;
use self::value::{OPEN, Value, settled, whole};
use super::{Routine, Use, Written};
use crate::ir::*;
use crate::operations::Kind;
use crate::{ScalarType, Type};

struct Reader {
    at: Cursor,
    wanted: Use,
    more_words: usize,
    routine: Routine,
    /// What each name in scope stands for, the innermost last.
    names: Vec<(&'static str, Value)>,
    /// The statements so far of the innermost block.
    block: Block,
}

#[derive(Clone, Copy)]
enum Parameter {
    Fault,
    /// With the type of its elements.
    Array(Ty),
    Value(Ty),
}

struct Signature {
    /// Each with its name, and whether it may change.
    parameters: Vec<(&'static str, bool, Parameter)>,
    result: Option<Ty>,
}

pub fn read(written: &Written, more_words: usize) -> Routine {
    let mut reader = Reader {
        at: Cursor::new(written.text),
        wanted: written.wanted,
        more_words,
        routine: Routine { takes_fault: written.takes_fault(), ..Routine::new() },
        names: Vec::new(),
        block: Block::new(),
    };
    let Signature { parameters, result } = reader.signature();
    for (name, mutable, parameter) in parameters {
        let value = match parameter {
            Parameter::Fault => Value::Fault,
            Parameter::Array(element) => {
                Value::Array(reader.function().add_array(name.to_owned(), element, Role::Write))
            }
            Parameter::Value(ty) => Value::Expr(reader.routine.add_parameter(name, ty, mutable)),
        };
        reader.names.push((name, value));
    }
    reader.function().result = result;
    let last = reader.braces();
    result.inspect(|_| reader.leave_with(last));
    reader.routine.function().body = reader.block;
    reader.routine
}

impl Reader {
    fn function(&mut self) -> &mut Function {
        self.routine.function()
    }

    fn mistake(&self, what: &str) -> ! {
        panic!("the library has {what} for `{}` ahead of {}", self.wanted.ty.name(), self.at)
    }

    /// Reads another item's text, and comes back.
    fn within<T>(&mut self, item: Written, read: impl FnOnce(&mut Self) -> T) -> T {
        let own = (self.at, self.wanted);
        (self.at, self.wanted) = (Cursor::new(item.text), item.wanted);
        let result = read(self);
        (self.at, self.wanted) = own;
        result
    }

    /// Reads items that have commas between them, and the token that ends the list.
    fn list<T>(&mut self, end: &str, mut item: impl FnMut(&mut Self) -> T) -> Vec<T> {
        let mut all = Vec::new();
        while !self.at.eat(end) {
            all.push(item(self));
            self.at.eat(",");
        }
        all
    }

    fn scalar_named(&self, name: &str) -> Option<ScalarType> {
        let own = self.wanted.ty;
        let unsigned = match own {
            ScalarType::Bool => ScalarType::U8,
            _ if own.is_signed() || own.is_float() => own.other_sign(),
            _ => own,
        };
        match name {
            "T" => Some(own),
            "U" => Some(unsigned),
            "S" => Some(unsigned.other_sign()),
            "W" => Some(if own.size() == 8 { ScalarType::U64 } else { ScalarType::U32 }),
            "To" => self.wanted.to,
            _ => ScalarType::named(name),
        }
    }

    fn ty(&mut self) -> Ty {
        let ty = match self.at.take() {
            "Bytes" => Kind::Bytes.of(self.wanted.ty),
            "(" => {
                let fields = self.list(")", Self::ty);
                Type::tuple(fields.into_iter().map(|it| self.routine.program.type_of(it)).collect())
            }
            name => {
                Type::Scalar(self.scalar_named(name).unwrap_or_else(|| self.mistake("no type")))
            }
        };
        self.routine.program.intern(&ty)
    }

    fn signature(&mut self) -> Signature {
        while self.at.take() != "(" {}
        let parameters = self.list(")", |this| {
            let (mutable, name) = (this.at.eat("mut"), this.at.take());
            this.at.expect(":");
            let parameter = match this.at.eat("&").then(|| this.at.take()) {
                None => return (name, mutable, Parameter::Value(this.ty())),
                Some("mut") => Parameter::Fault,
                Some(_) => Parameter::Array(this.ty()),
            };
            this.at.take();
            (name, mutable, parameter)
        });
        Signature { parameters, result: self.at.eat("->").then(|| self.ty()) }
    }

    /// The value as an expression, which may have no type yet.
    fn as_expr(&mut self, value: Value) -> Expr {
        match value {
            Value::Expr(expr) => expr,
            Value::Tuple(parts) => {
                let parts = Vec::from_iter(parts.into_iter().map(|it| self.as_expr(it)));
                let types = parts.iter().map(|it| self.routine.program.type_of(it.ty));
                let ty = Type::tuple(types.collect());
                Expr::new(self.routine.program.intern(&ty), ExprKind::Tuple(parts))
            }
            _ => self.mistake("no value"),
        }
    }

    fn typed(&self, expr: Expr, ty: Ty) -> Expr {
        settled(expr, ty).unwrap_or_else(|| self.mistake("a value of another type"))
    }

    fn leave_with(&mut self, value: Value) {
        let value = self.function().result.map(|ty| {
            let expr = self.as_expr(value);
            self.typed(expr, ty)
        });
        self.block.push(Stmt::Return(value));
    }

    /// Gives the statements that `read` adds, in place of adding them.
    fn apart<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> (Block, T) {
        let outer = std::mem::take(&mut self.block);
        let result = read(self);
        (std::mem::replace(&mut self.block, outer), result)
    }

    /// Reads a block, and gives its value.
    fn braces(&mut self) -> Value {
        self.at.expect("{");
        let (scope, mut last) = (self.names.len(), Value::Nothing);
        while !self.at.eat("}") {
            last = self.statement();
            if self.at.eat(";") {
                last = Value::Nothing;
            }
        }
        self.names.truncate(scope);
        last
    }

    fn statement(&mut self) -> Value {
        if self.at.eat("if") {
            return self.branches();
        } else if self.at.eat("let") {
            self.declaration();
        } else if self.at.eat("while") {
            let condition = self.expr_of(Ty::BOOL);
            let (body, _) = self.apart(Self::braces);
            self.block.push(Stmt::While(condition, body));
        } else if self.at.eat("for") {
            self.unrolled_loop();
        } else if self.at.eat("return") {
            let value = if self.at.token == ";" { Value::Nothing } else { self.value() };
            self.leave_with(value);
        } else {
            let value = self.value();
            if !self.at.token.ends_with('=') {
                return value;
            }
            self.assignment(value);
        }
        Value::Nothing
    }

    fn declaration(&mut self) {
        let name = |this: &mut Self| (this.at.eat("mut"), this.at.take());
        let names = if self.at.eat("(") { self.list(")", name) } else { vec![name(self)] };
        let value = match (self.at.eat(":").then(|| self.ty()), self.at.eat("=")) {
            (Some(ty), true) => Value::Expr(self.expr_of(ty)),
            (Some(ty), false) => Value::Expr(Expr::new(ty, ExprKind::Zero)),
            (None, _) => self.value(),
        };
        let parts = match value {
            _ if names.len() == 1 => vec![value],
            Value::Tuple(parts) => parts,
            _ => (0..names.len()).map(|at| self.field(value.clone(), at)).collect(),
        };
        for ((mutable, name), mut value) in names.into_iter().zip(parts) {
            if !matches!(&value, Value::Array(_) | Value::Expr(Expr { ty: OPEN, .. })) {
                let expr = self.as_expr(value);
                let var = self.function().add_variable(Some(name.to_owned()), expr.ty, mutable);
                self.block.push(Stmt::Let(var, Some(expr)));
                value = Value::Expr(self.function().read(var));
            }
            self.names.push((name, value));
        }
    }

    fn place(&self, expr: &Expr) -> Place {
        match &expr.kind {
            ExprKind::Var(var) => Place::variable(*var, expr.ty),
            ExprKind::Field(whole, position) => {
                let mut place = Place { ty: expr.ty, ..self.place(whole) };
                place.fields.push((*position, expr.ty));
                place
            }
            _ => self.mistake("no place"),
        }
    }

    fn assignment(&mut self, target: Value) {
        let (target, operator) = (self.as_expr(target), self.at.take());
        let value = match &operator[..operator.len() - 1] {
            "" => self.expr_of(target.ty),
            operator => {
                let operand = self.expr();
                self.operation(operator, target.clone(), operand)
            }
        };
        let stmt = match target.kind {
            ExprKind::Load(element) => Stmt::Store(element, value),
            _ => Stmt::Assign(self.place(&target), value),
        };
        self.block.push(stmt);
    }

    /// A whole number that is known at once.
    fn count(&mut self) -> i128 {
        self.expr().as_int().unwrap_or_else(|| self.mistake("no constant"))
    }

    /// Reads the same text again, with a name for a number.
    fn again<T>(
        &mut self,
        from: Cursor,
        (name, number): (&'static str, i128),
        read: impl FnOnce(&mut Self) -> T,
    ) -> T {
        self.at = from;
        self.names.push((name, Value::Expr(whole(number))));
        let result = read(self);
        self.names.pop();
        result
    }

    fn unrolled_loop(&mut self) {
        let name = self.at.take();
        self.at.expect("in");
        let start = self.count();
        self.at.expect("..");
        let (end, body) = (self.count(), self.at);
        self.at.skip_block();
        (start..end).for_each(|number| _ = self.again(body, (name, number), Self::braces));
    }

    /// What follows `if`.
    fn branches(&mut self) -> Value {
        let otherwise = |this: &mut Self| match this.at.eat("else") {
            true if this.at.eat("if") => this.branches(),
            true => this.braces(),
            false => Value::Nothing,
        };
        let condition = self.expr_of(Ty::BOOL);
        match condition.as_int() {
            Some(0) => {
                self.at.skip_block();
                otherwise(self)
            }
            Some(_) => {
                let value = self.braces();
                while self.at.eat("else") {
                    self.at.skip_block();
                }
                value
            }
            None => {
                let arms = [self.apart(Self::braces), self.apart(otherwise)];
                self.joined(condition, arms)
            }
        }
    }

    /// The value of the first arm if the condition holds, and else of the second.
    fn joined(&mut self, condition: Expr, arms: [(Block, Value); 2]) -> Value {
        let [(mut then, first), (mut otherwise, second)] = arms;
        if let Value::Nothing = first {
            self.block.push(Stmt::If(condition, then, otherwise));
            return first;
        }
        let [first, second] = [first, second].map(|it| self.as_expr(it));
        let ty = if first.ty == OPEN { second.ty } else { first.ty };
        let [first, second] = [first, second].map(|it| self.typed(it, ty));
        if then.is_empty() && otherwise.is_empty() {
            return Value::Expr(condition.select(first, second));
        }
        let function = self.routine.function();
        let var = function.add_variable(None, ty, true);
        then.push(function.assign(var, first));
        otherwise.push(function.assign(var, second));
        self.block.extend([Stmt::Let(var, None), Stmt::If(condition, then, otherwise)]);
        Value::Expr(function.read(var))
    }
}
