//! The library's calls: of primitives, of atomics, of its own functions and of those that are built in.

use super::value::{OPEN, Value, real};
use super::{Parameter, Reader, Signature};
use crate::ir::*;
use crate::library::{MEMBERS, Memory, Use, Written};
use crate::operations::{Kind, Primitive};

impl Reader {
    pub(super) fn applied(&mut self, primitive: Primitive, on: Ty, operands: Vec<Expr>) -> Expr {
        let (definition, scalar) = (primitive.definition(), on.scalar());
        let scalar = scalar.filter(|it| primitive.family() & it.family() != 0);
        let Some(scalar) = scalar.filter(|_| operands.len() == definition.params.len()) else {
            self.mistake(&format!("a wrong use of `{}`", primitive.name()))
        };
        let operands = operands.into_iter().zip(definition.params).map(|(operand, kind)| {
            let ty = self.routine.program.intern(&kind.of(scalar));
            let is_any = *kind == Kind::Count && operand.ty != OPEN;
            if is_any { operand } else { self.typed(operand, ty) }
        });
        let op = Op::unchecked(primitive, on, operands.collect());
        Expr::new(self.routine.program.intern(&definition.result.of(scalar)), ExprKind::Op(op))
    }

    fn arguments(&mut self) -> Vec<Expr> {
        self.at.expect("(");
        self.list(")", Self::expr)
    }

    /// Reads the operands that follow these.
    pub(super) fn primitive(&mut self, name: &str, on: Ty, mut operands: Vec<Expr>) -> Expr {
        operands.extend(self.arguments());
        let primitive = Primitive::ALL.iter().find(|it| it.name() == name);
        self.applied(*primitive.unwrap_or_else(|| self.mistake("no primitive")), on, operands)
    }

    fn combining(&self) -> Primitive {
        self.wanted.operation.unwrap_or_else(|| self.mistake("no operation"))
    }

    pub(super) fn method(&mut self, receiver: Value, name: &str) -> Value {
        let receiver = self.as_expr(receiver);
        let method = match name {
            "fetch_add" => AtomicMethod::Fetch(Primitive::add),
            "fetch_or" => AtomicMethod::Fetch(Primitive::or),
            "fetch_min" => AtomicMethod::Fetch(Primitive::min),
            "fetch_combine" => AtomicMethod::Fetch(self.combining()),
            "compare_exchange" => AtomicMethod::CompareExchange,
            _ => return Value::Expr(self.primitive(name, receiver.ty, vec![receiver])),
        };
        let Expr { ty, kind: ExprKind::Load(element) } = receiver else {
            self.mistake("no element")
        };
        let operands = self.arguments().into_iter().map(|it| self.typed(it, ty)).collect();
        let result = self.function().add_variable(None, ty, false);
        self.block.push(Stmt::Atomic(Atomic { result, method, element, operands, relaxed: true }));
        Value::Expr(self.function().read(result))
    }

    /// The type in `::<u32>`, if that comes next.
    fn turbofish(&mut self) -> Option<Ty> {
        self.at.eat("::").then(|| {
            self.at.expect("<");
            self.list(">", Self::ty)[0]
        })
    }

    /// What follows `fault.`.
    pub(super) fn of_fault(&mut self, name: &'static str) -> Value {
        if let Some(element) = self.turbofish() {
            let memory = Memory::ALL.into_iter().find(|it| it.name() == name);
            let memory = memory.unwrap_or_else(|| self.mistake("no memory"));
            self.arguments();
            let arrays = &mut self.routine.program.main_mut().arrays;
            self.routine.memories.push((arrays.len(), memory));
            arrays.push(Array { name: name.to_owned(), element, role: Role::Write });
            return Value::Array(arrays.len() - 1);
        }
        let known = self.routine.members.iter().find(|it| it.1 == name).map(|it| it.0);
        let var = known.unwrap_or_else(|| {
            let member = MEMBERS.iter().find(|it| it.0 == name);
            let ty = Ty::Scalar(member.unwrap_or_else(|| self.mistake("no member")).1);
            let var = self.function().add_variable(None, ty, true);
            self.routine.members.push((var, name));
            var
        });
        Value::Expr(self.function().read(var))
    }

    /// What follows a function's name.
    pub(super) fn call(&mut self, name: &str) -> Value {
        let own = self.wanted.ty;
        Value::Expr(match name {
            "barrier" | "local_barrier" => {
                self.arguments();
                let barrier = if name == "barrier" { Barrier::Written(0) } else { Barrier::Local };
                self.block.push(Stmt::Barrier(barrier));
                return Value::Nothing;
            }
            "by_width" => self.arguments().swap_remove(usize::from(own.size() == 8)),
            "factorial" => {
                let count =
                    self.arguments()[0].as_int().unwrap_or_else(|| self.mistake("no count"));
                real((1..=count).map(|it| it as f64).product())
            }
            "combine" => {
                let operands = self.arguments();
                self.applied(self.combining(), Ty::Scalar(own), operands)
            }
            "series" => self.series(),
            _ => return self.call_of_written(name),
        })
    }

    /// By Horner's rule.
    fn series(&mut self) -> Expr {
        self.at.expect("(");
        let variable = self.expr();
        self.at.expect(",");
        let count = self.count();
        [",", "|"].into_iter().for_each(|it| self.at.expect(it));
        let name = self.at.take();
        self.at.expect("|");
        let start = self.at;
        let mut sum = self.again(start, (name, count - 1), Self::expr);
        for power in (0..count - 1).rev() {
            let coefficient = self.again(start, (name, power), Self::expr);
            let operands = [sum, variable.clone(), coefficient].map(Value::Expr);
            let callee = Written::known("rough_mul_add", self.wanted);
            let Value::Expr(next) = self.call_with(callee, operands.into()) else {
                unreachable!("it has a result")
            };
            sum = next;
        }
        self.at.expect(")");
        sum
    }

    fn call_of_written(&mut self, name: &str) -> Value {
        let ty = self.turbofish().and_then(Ty::scalar).unwrap_or(self.wanted.ty);
        let callee = Written::known(name, Use { ty, ..self.wanted });
        self.at.expect("(");
        let values = self.list(")", Self::value);
        self.call_with(callee, values)
    }

    fn call_with(&mut self, callee: Written, values: Vec<Value>) -> Value {
        let Signature { parameters, result } = self.within(callee, Self::signature);
        let mut arguments = Vec::new();
        if values.len() != parameters.len() {
            self.mistake("too many or too few arguments");
        }
        for (value, (_, _, parameter)) in values.into_iter().zip(parameters) {
            match (value, parameter) {
                (Value::Fault, Parameter::Fault) => {}
                (Value::Array(id), Parameter::Array(element)) => {
                    let array = ArrayRef::Param(id);
                    arguments.push(Argument::Array { array, element, mutable: true })
                }
                (Value::Expr(expr), Parameter::Value(ty)) => {
                    arguments.push(Argument::Value(self.typed(expr, ty)))
                }
                _ => self.mistake("a wrong argument"),
            }
        }
        let result = self.routine.call(callee, arguments, result, &mut self.block);
        result.map_or(Value::Nothing, Value::Expr)
    }
}
