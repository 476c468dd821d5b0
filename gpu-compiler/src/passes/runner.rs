//! Runs passes. It shows the IR after each to whoever has asked, and in tests validates it.

#[cfg(feature = "link")]
use crate::ir::Program;
use crate::ir::{Function, Stage};
use std::cell::RefCell;
#[cfg(feature = "link")]
use std::fmt::Display;
use std::io::Write;

/// Has part of a kernel's name, or `*` for any kernel.
const PRINT_VARIABLE: &str = "GPU_RUNTIME_PRINT_IR";

/// One run of a pass.
pub struct Run {
    /// The name that `pipeline` gives the pass.
    pub pass: &'static str,
    /// The program's text ahead of it.
    pub before: String,
    /// The text after it.
    pub after: String,
}

/// Who is shown what this thread's passes do.
enum Audience {
    /// The user, if [`PRINT_VARIABLE`] names the kernel.
    User,
    Nobody,
    Caller(Vec<Run>),
}

thread_local!(static AUDIENCE: RefCell<Audience> = const { RefCell::new(Audience::User) });

/// The runs of passes during some work, in order.
pub fn runs_in(work: impl FnOnce()) -> Vec<Run> {
    let earlier = AUDIENCE.replace(Audience::Caller(Vec::new()));
    work();
    let Audience::Caller(runs) = AUDIENCE.replace(earlier) else { unreachable!("it was put back") };
    runs
}

/// For passes that only try something out.
pub fn quietly<T>(work: impl FnOnce() -> T) -> T {
    let earlier = AUDIENCE.replace(Audience::Nobody);
    let result = work();
    AUDIENCE.set(earlier);
    result
}

fn is_shown(kernel: &str) -> bool {
    let names_it = |word: String| word == "*" || (!word.is_empty() && kernel.contains(&word));
    AUDIENCE.with_borrow(|audience| match audience {
        Audience::User => std::env::var(PRINT_VARIABLE).is_ok_and(names_it),
        Audience::Nobody => false,
        Audience::Caller(_) => true,
    })
}

/// What passes work on: a unit's function, a program, or what holds one.
pub trait Code {
    fn text(&mut self) -> String;

    fn check(&mut self, stage: Stage) -> Result<(), String>;
}

impl Code for Function {
    fn text(&mut self) -> String {
        self.to_string()
    }

    fn check(&mut self, stage: Stage) -> Result<(), String> {
        self.validate(stage)
    }
}

#[cfg(feature = "link")]
impl<T: AsMut<Program>> Code for T {
    fn text(&mut self) -> String {
        self.as_mut().to_string()
    }

    fn check(&mut self, stage: Stage) -> Result<(), String> {
        self.as_mut().validate(stage)
    }
}

/// One order of passes, at work.
pub struct Passes<T> {
    pub code: T,
    /// What holds after each pass. There is none while linking, whose mistakes are the user's.
    stage: Option<Stage>,
    /// If the changes are shown: their heading, and the program's latest text.
    shown: Option<(String, String)>,
}

#[cfg(feature = "link")]
impl AsMut<Self> for Program {
    fn as_mut(&mut self) -> &mut Self {
        self
    }
}

#[cfg(feature = "host")]
impl Passes<Function> {
    /// These run in a macro, whose output Cargo would repeat at each build, so the user is not shown
    /// them. A function that is invalid already has a mistake of the user's, which rustc reports.
    pub fn of_unit(code: Function) -> Self {
        let is_valid = cfg!(any(test, feature = "testing")) && code.validate(Stage::Host).is_ok();
        let is_shown = AUDIENCE.with_borrow(|it| matches!(it, Audience::Caller(_)));
        let shown = is_shown.then(|| (String::new(), code.to_string()));
        Self { code, stage: is_valid.then_some(Stage::Host), shown }
    }
}

#[cfg(feature = "link")]
impl<T: AsMut<Program>> Passes<T> {
    pub fn new(mut code: T, stage: Stage, order: impl Display) -> Self {
        let kernel = code.as_mut().main().name.clone();
        let mut passes = Self { stage: Some(stage), ..Self::unchecked(code, &kernel, order) };
        passes.validate("what came before");
        passes
    }

    pub fn unchecked(mut code: T, kernel: &str, order: impl Display) -> Self {
        let shown =
            is_shown(kernel).then(|| (format!("`{kernel}`, {order}"), code.as_mut().to_string()));
        Self { code, stage: None, shown }
    }

    pub fn program<R>(&mut self, name: &'static str, pass: impl FnOnce(&mut Program) -> R) -> R {
        self.run(name, |code| pass(code.as_mut()))
    }

    /// For a pass over the last function.
    pub fn kernel<R>(&mut self, name: &'static str, pass: impl FnOnce(&mut Function) -> R) -> R {
        self.program(name, |program| pass(program.main_mut()))
    }

    pub fn each_function(&mut self, name: &'static str, pass: impl Fn(&mut Function)) {
        self.program(name, |program| program.functions.iter_mut().for_each(pass));
    }
}

impl<T: Code> Passes<T> {
    pub fn run<R>(&mut self, name: &'static str, pass: impl FnOnce(&mut T) -> R) -> R {
        let result = pass(&mut self.code);
        self.validate(name);
        self.show(name);
        result
    }

    /// Gives the code, which the passes have brought to this stage.
    pub fn finish(mut self, stage: Stage) -> T {
        self.stage = Some(stage);
        self.validate("the last pass");
        self.code
    }

    fn validate(&mut self, pass: &str) {
        if cfg!(any(test, feature = "testing"))
            && let Some(Err(mistake)) = self.stage.map(|stage| self.code.check(stage))
        {
            panic!("the IR is invalid after {pass}: {mistake}\n{}", self.code.text());
        }
    }

    fn show(&mut self, pass: &'static str) {
        let Some((heading, latest)) = &mut self.shown else { return };
        let after = self.code.text();
        let before = std::mem::replace(latest, after.clone());
        AUDIENCE.with_borrow_mut(|audience| match audience {
            Audience::Caller(runs) => runs.push(Run { pass, before, after }),
            _ if before == after => {}
            _ => _ = write!(std::io::stderr().lock(), "// {heading}: after \"{pass}\"\n{after}\n"),
        });
    }
}
