//! The routines that follow from a primitive's checks, or from the parts of a type.

use super::{Routine, Use, Written};
use crate::ir::*;
use crate::operations::Primitive;
use crate::{ScalarType, Type};

/// Tests the predicates in order, and applies the primitive if none holds. The tests come first, since
/// compilers delete a test of a divisor that follows the division.
pub fn checked(primitive: Primitive, ty: ScalarType, predicates: &[Primitive]) -> Routine {
    let (mut routine, mut body) = (Routine { takes_fault: true, ..Routine::new() }, Block::new());
    let (definition, on) = (primitive.definition(), Ty::Scalar(ty));
    let mut operands = Vec::new();
    for (kind, name) in definition.params.iter().zip(["a", "b", "c", "d"]) {
        let ty = routine.program.intern(&kind.of(ty));
        operands.push(routine.add_parameter(name, ty, false));
    }
    let result = routine.program.intern(&definition.result.of(ty));
    let shown = match &operands[primitive.shown_operands()] {
        [left, right] => [left, right].map(|it| it.clone().unary(Primitive::to_word)),
        _ => [0; 2].map(|it| Expr::int(Ty::U64, it)),
    };
    let [checks, fail] = ["checks", "fail"].map(|it| Written::known(it, Use::ANY));
    for predicate in predicates {
        let (site, mut failure) = (routine.add_parameter("site", Ty::U32, false), Block::new());
        let is_wanted =
            routine.call(checks, vec![Argument::Value(site.clone())], Some(Ty::BOOL), &mut body);
        let arguments = [site].into_iter().chain(shown.clone()).map(Argument::Value).collect();
        routine.call(fail, arguments, None, &mut failure);
        failure.push(Stmt::Return(None));
        let holds = Expr::op(*predicate, on, operands.clone());
        body.push(Stmt::when(is_wanted.expect("it has a result").and(holds), failure));
    }
    let applied = Expr::new(result, ExprKind::Op(Op::unchecked(primitive, on, operands)));
    body.push(Stmt::Return(Some(applied)));
    (routine.function().result, routine.function().body) = (Some(result), body);
    routine
}

/// Compares in Rust's order: the first parts that differ decide. Of equals, `max` gives the second and
/// the other choices the first.
pub fn of_aggregates(primitive: Primitive, ty: &Type) -> Routine {
    let mut routine = Routine::new();
    let whole = routine.program.intern(ty);
    let [a, b] = ["a", "b"].map(|it| routine.add_parameter(it, whole, false));
    let decide = |[a, b]: [Expr; 2]| {
        let decides = Stmt::Return(Some(a.clone().binary(primitive, b.clone())));
        Stmt::when(a.binary(Primitive::ne, b), vec![decides])
    };
    let when_equal = Expr::bool(matches!(primitive, Primitive::eq | Primitive::le | Primitive::ge));
    let (mut body, otherwise) = match ty {
        _ if primitive.is_choice() => {
            let replaces = b.clone().binary(primitive.picks_second_if(), a.clone());
            (vec![Stmt::when(replaces, vec![Stmt::Return(Some(b))])], a)
        }
        Type::Array(element, len) => {
            let element = routine.program.intern(element);
            let function = routine.function();
            let at = function.add_named("at", Ty::U32);
            let parts = [0, 1].map(|var| {
                let array = ArrayRef::Place(function.place(var));
                Element::unchecked(array, element, function.read(at)).load()
            });
            let steps = Steps::counting(at, Expr::int(Ty::U32, *len));
            (vec![Stmt::For(steps, vec![decide(parts)])], when_equal)
        }
        _ => {
            let tests = ty.fields().iter().enumerate().map(|(at, field)| {
                let field = routine.program.intern(field);
                decide([&a, &b].map(|it| it.clone().field(at, field)))
            });
            (tests.collect(), when_equal)
        }
    };
    routine.function().result = Some(otherwise.ty);
    body.push(Stmt::Return(Some(otherwise)));
    routine.function().body = body;
    routine
}
