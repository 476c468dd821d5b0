//! The validator refuses each kind of mistake, and only at the stages where it is one.

use gpu_compiler::ir::*;
use gpu_compiler::{Kernel, Options};

const STAGES: [Stage; 6] =
    [Stage::Unit, Stage::Host, Stage::Linked, Stage::Normalised, Stage::Device, Stage::Lowered];

/// A kernel whose array 0 is `out: &mut [usize]`.
fn kernel(body: impl FnOnce(&mut Function) -> Stmt) -> Function {
    let mut function = Function { name: "k".to_owned(), ..Function::default() };
    function.add_array("out".to_owned(), Ty::USIZE, Role::Write);
    function.body = vec![body(&mut function)];
    function
}

fn store(value: Expr) -> Function {
    kernel(|it| Stmt::Store(it.element(0, Expr::id(Id::Global, 0)), value))
}

fn stages_of(function: Function) -> Vec<Stage> {
    STAGES.into_iter().filter(|it| function.validate(*it).is_ok()).collect()
}

#[track_caller]
fn assert_refused(function: Function, cause: &str) {
    let program = Program { functions: vec![function], ..Program::default() };
    let mistake = Kernel::of_program(program, Options::default()).err().expect("it is refused");
    assert!(mistake.contains(cause), "{mistake}");
}

#[test]
fn a_stage_has_only_its_own_nodes() {
    use Stage::*;
    let zero = |ty| Expr::new(ty, ExprKind::Zero);
    assert_eq!(stages_of(store(zero(Ty::USIZE))), STAGES);
    assert_eq!(stages_of(store(zero(Ty::Slot(0)))), [Unit, Host]);
    assert_eq!(stages_of(store(zero(Ty::Aggregate(0)))), [Linked, Normalised, Device, Lowered]);
    assert_eq!(stages_of(kernel(|_| Stmt::Lanes(Block::new()))), [Host, Device]);
    assert_eq!(stages_of(kernel(|_| Stmt::Fault(FaultStep::Vote, Vec::new()))), [Device, Lowered]);
    assert_eq!(stages_of(kernel(|_| Stmt::Accumulate(0, zero(Ty::USIZE), None))), STAGES[..5]);
    let with_setup = Function { setup: Some(Setup::default()), ..Function::default() };
    assert_eq!(stages_of(with_setup), [Unit, Host, Linked]);
}

#[test]
fn scopes_and_loops_are_checked_without_types() {
    assert_eq!(stages_of(kernel(|_| Stmt::Break)), []);
    let undeclared = kernel(|it| {
        let var = it.add_variable(None, Ty::BOOL, false);
        Stmt::when(it.read(var), Block::new())
    });
    assert_eq!(stages_of(undeclared), []);
}

#[test]
fn a_kernel_is_made_only_of_a_valid_program() {
    assert!(Kernel::of_program(Program::default(), Options::default()).is_err());
    assert_refused(store(Expr::bool(true)), "in `k`, a `bool` is used as a `usize`");
    assert_refused(store(Expr::new(Ty::USIZE, ExprKind::Var(7))), "there is no variable 7");
    assert_refused(store(Expr::len_of(1)), "there is no array 1");
    assert_refused(store(Expr::id(Id::Global, 3)), "there is no dimension 3");
    assert_refused(kernel(|_| Stmt::Fail(0, Vec::new())), "there is no site 0");
    assert_refused(
        kernel(|_| Stmt::Barrier(Barrier::Local)),
        "a local barrier cannot be at the stage Linked",
    );
}
