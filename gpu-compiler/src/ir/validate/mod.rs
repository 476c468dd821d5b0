//! Checks what every pass may assume of code and must leave true.

mod numbers;
mod stage;
mod types;

pub use stage::Stage;

use super::print::Printer;
use super::*;

/// The mistake of an argument that is an array where its parameter is none, or the other way round.
#[cfg(feature = "link")]
pub(crate) const LENT_OTHERWISE: &str = "a reference is passed for a value, or a value for a reference (if a call or a pattern gave it, write `*` or `&*` before it)";

type Outcome = Result<(), String>;

fn require(holds: bool, otherwise: &str) -> Outcome {
    if holds { Ok(()) } else { Err(otherwise.to_owned()) }
}

impl Function {
    /// Checks all that needs no types: the kinds of node, the scopes and the loops.
    ///
    /// # Errors
    /// The first mistake.
    pub fn validate(&self, stage: Stage) -> Outcome {
        check(&Program::default(), self, stage, &|_| Ok(()))
    }
}

/// `types` checks those of a statement, without its blocks.
fn check(
    program: &Program,
    function: &Function,
    stage: Stage,
    types: &dyn Fn(&Stmt) -> Outcome,
) -> Outcome {
    stage.allows_function(function).map_err(|it| format!("in `{}`, {it}", function.name))?;
    let check = |block: &Block, not_yet: &[VarId]| {
        let scope = function.value_params().filter(|var| !not_yet.contains(var)).collect();
        Validator { program, function, stage, types, scope, in_lanes: Vec::new(), loops: 0 }
            .block(block)
    };
    function.setup.iter().try_for_each(|setup| check(&setup.body, &setup.exports))?;
    check(&function.body, &[])
}

struct Validator<'a> {
    program: &'a Program,
    function: &'a Function,
    stage: Stage,
    types: &'a dyn Fn(&Stmt) -> Outcome,
    /// The variables that have been declared.
    scope: Vec<VarId>,
    in_lanes: Vec<VarId>,
    loops: usize,
}

impl Validator<'_> {
    fn block(&mut self, block: &Block) -> Outcome {
        let outer = self.scope.len();
        for stmt in block {
            self.stmt(stmt).map_err(|error| self.located(error, stmt))?;
            let (before, loops) = (self.scope.len(), self.loops);
            if let Stmt::For(steps, _) = stmt {
                self.scope.push(steps.var);
            }
            self.loops += usize::from(stmt.is_loop());
            stmt.blocks().into_iter().try_for_each(|inner| self.block(inner))?;
            self.scope.truncate(before);
            // What a region declares lives on in its lane, and a later region may declare it again.
            if let Stmt::Lanes(region) = stmt {
                self.in_lanes.extend(region.iter().filter_map(Stmt::declares));
            }
            self.loops = loops;
            self.scope.extend(stmt.declares());
        }
        self.scope.truncate(outer);
        Ok(())
    }

    /// Adds to a mistake its function or the line of a kernel's call, and in tests the statement.
    fn located(&self, mut mistake: String, stmt: &Stmt) -> String {
        let Self { program, function, .. } = *self;
        if let Stmt::Call(Call { line: CallLine(Some(at)), .. }) = stmt
            && let Some(SourceLine { file, line }) = function.call_lines.get(*at)
        {
            mistake = format!("{file}:{line}: {mistake}");
        } else {
            mistake = format!("in `{}`, {mistake}", function.name);
        }
        if cfg!(any(test, feature = "testing")) {
            mistake += &format!(", in `{}`", Printer { program, function }.head(stmt));
        }
        mistake
    }

    fn stmt(&self, stmt: &Stmt) -> Outcome {
        (self.types)(stmt)?;
        self.stage.allows(stmt)?;
        let mut used = crate::sorted::Set::new();
        stmt.note_used(&mut used);
        used.extend(stmt.target().and_then(|it| it.array.variable()));
        if let Stmt::Assign(Place { root: Root::Lane(_, lane), .. }, _) = stmt {
            used.insert(*lane);
        }
        let is_known = |var| self.scope.contains(var) || self.in_lanes.contains(var);
        require(used.iter().all(is_known), "a variable is not in scope")?;
        require(
            stmt.declares().is_none_or(|var| !self.scope.contains(&var)),
            "a variable is declared twice",
        )?;
        let is_mutable = |var: &VarId| self.function.variables[*var].mutable;
        require(stmt.assigns().iter().all(is_mutable), "an immutable variable is changed")?;
        match stmt {
            Stmt::Store(element, _) | Stmt::Bin(element, ..) => {
                require(!self.function.is_read_only(&element.array), "a read-only array is written")
            }
            Stmt::For(..) => {
                require(stmt.exprs().iter().all(|bound| !bound.can_fault()), "a bound has a check")
            }
            Stmt::Break => require(self.loops > 0, "there is no loop to leave"),
            _ => Ok(()),
        }
    }
}
