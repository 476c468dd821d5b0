//! Statements.
//!
//! An item that has faulted goes on with zeros, and its loops end. It may then disagree with its
//! group, so the group votes ahead of each branch or round that leads to a barrier.

use super::{Writer, hole};
use crate::ir::{Argument, Block, Call, Expr, ExprKind, Order, Steps, Stmt, VarId, any_stmt};

/// The longest body of a loop that a variant may unroll, counting its comments.
const UNROLLED_STATEMENTS: usize = 32;

impl Writer<'_> {
    /// `in_group_loop` says that the innermost loop holds a barrier.
    pub fn block(&mut self, block: &Block, in_group_loop: bool) {
        let steers_group = |stmt: &Stmt| {
            !stmt.blocks().is_empty() && (stmt.has_barrier() || (in_group_loop && stmt.breaks()))
        };
        for stmt in block {
            if steers_group(stmt) && !stmt.is_loop() {
                self.line("«vote_or_leave»");
            }
            self.stmt(stmt, in_group_loop);
        }
    }

    fn inner_block(&mut self, block: &Block, in_group_loop: bool) {
        self.indented(|this| this.block(block, in_group_loop));
    }

    fn indented(&mut self, write: impl FnOnce(&mut Self)) {
        self.indent += 1;
        write(self);
        self.indent -= 1;
    }

    fn declare(&mut self, var: VarId, value: Option<String>) {
        let (ty, name) = (self.function.variables[var].ty, self.variable(var));
        // After a fault the branch that would assign it may be skipped.
        let value = value.unwrap_or_else(|| format!("«zero {}»", self.slots.of(ty)));
        let ty = if self.carried.contains(&var) { String::new() } else { self.ty(ty) + " " };
        self.line(format!("{ty}{name} = «bare¦{value}»;"));
    }

    fn stmt(&mut self, stmt: &Stmt, in_group_loop: bool) {
        match stmt {
            Stmt::Comment(text) => self.line(format!("// {text}")),
            Stmt::Let(var, value) => self.declare(*var, value.as_ref().map(|it| self.expr(it))),
            Stmt::Assign(place, value) => {
                self.line(format!("{} = «bare¦{}»;", self.place(place), self.expr(value)));
            }
            Stmt::Store(element, value) => self.line(self.access("store", element, &[value]) + ";"),
            Stmt::Bin(element, value) => self.line(self.access("bin", element, &[value]) + ";"),
            Stmt::Accumulate(array, value) => {
                self.line(hole(format!("accumulate {array}"), [self.expr(value)]) + ";");
            }
            Stmt::Atomic(atomic) => {
                let fence = (!atomic.relaxed).then_some("mem_fence(CLK_GLOBAL_MEM_FENCE);");
                fence.inspect(|fence| self.line(fence));
                let operands: Vec<&Expr> = atomic.operands.iter().collect();
                let value =
                    self.access(&format!("atomic {}", atomic.method), &atomic.element, &operands);
                self.declare(atomic.result, Some(value));
                fence.inspect(|fence| self.line(fence));
            }
            Stmt::Call(call) => self.declare(call.result, Some(self.call(call))),
            Stmt::If(condition, then, otherwise) => {
                self.branch("", condition, then, otherwise, in_group_loop);
                self.line("}");
            }
            Stmt::While(condition, body) if stmt.has_barrier() => {
                self.line(format!("while («vote_and»{}) {{", self.expr(condition)));
                self.loop_body(body, true);
            }
            Stmt::While(condition, body) => {
                self.line(format!("while ({}«and_alive») {{", self.expr(condition)));
                self.loop_body(body, false);
            }
            Stmt::For(steps, body) => self.for_loop(steps, body, stmt.has_barrier()),
            Stmt::Break => self.line("break;"),
            Stmt::Return(value) => {
                let zero = self.function.result.map(|ty| Expr::new(ty, ExprKind::Zero));
                let value = value.as_ref().or(zero.as_ref());
                let value = value.map(|value| format!(" «bare¦{}»", self.expr(value)));
                self.line(format!("return{};", value.unwrap_or_default()));
            }
            Stmt::Fail(site, values) => {
                self.line(
                    hole(format!("fail {site}"), values.iter().map(|it| self.expr(it))) + ";",
                );
            }
            Stmt::Barrier(_) => self.line("«barrier»"),
            Stmt::Lanes(region) => {
                self.line("«each_lane» {");
                self.in_lanes = true;
                self.loop_body(region, false);
                self.in_lanes = false;
            }
            Stmt::Extent(..) => {}
        }
    }

    fn loop_body(&mut self, body: &Block, has_barrier: bool) {
        self.inner_block(body, has_barrier);
        self.line("}");
    }

    /// Writes a chain of `else if` flat, without its last brace.
    fn branch(
        &mut self,
        lead: &str,
        condition: &Expr,
        then: &Block,
        otherwise: &Block,
        in_group_loop: bool,
    ) {
        let (condition, has_barrier) =
            (self.expr(condition), then.iter().chain(otherwise).any(Stmt::has_barrier));
        if then.is_empty() {
            self.line(format!("{lead}if (!{condition}) {{"));
            return self.inner_block(otherwise, in_group_loop);
        }
        self.line(format!("{lead}if («bare¦{condition}») {{"));
        self.inner_block(then, in_group_loop);
        match &otherwise[..] {
            [] => {}
            [next @ Stmt::If(condition, then, otherwise)] if !has_barrier && !next.breaks() => {
                self.branch("} else ", condition, then, otherwise, in_group_loop);
            }
            _ => {
                self.line("} else {");
                self.inner_block(otherwise, in_group_loop);
            }
        }
    }

    fn call(&self, call: &Call) -> String {
        let mut head = format!("call {}", call.callee);
        let mut operands = Vec::new();
        for argument in &call.arguments {
            match argument {
                Argument::Value(value) => operands.push(self.expr(value)),
                Argument::Array { array, .. } => {
                    let (space, pointer, length) = self.array(array);
                    head = format!("{head} {space}");
                    operands.extend([pointer, length]);
                }
            }
        }
        hole(head, operands)
    }

    fn for_loop(&mut self, steps: &Steps, body: &Block, has_barrier: bool) {
        let (ty, slot) = (self.ty(steps.start.ty), self.slots.of(steps.start.ty));
        let (name, start, end) =
            (self.variable(steps.var), self.expr(&steps.start), self.expr(&steps.end));
        let (vote, alive) = if has_barrier { ("«vote_and»", "") } else { ("", "«and_alive»") };
        if (steps.order, steps.inclusive, &steps.step.as_ref().map(|_| ()))
            == (Order::Up, false, &None)
        {
            let is_fixed = matches!(steps.end.kind, ExprKind::Int(_) | ExprKind::Const(_));
            if !(is_fixed || has_barrier || any_stmt(body, &Stmt::is_loop))
                && body.len() <= UNROLLED_STATEMENTS
            {
                self.line("«unroll»");
            }
            self.line(format!(
                "for ({ty} {name} = {start}; {vote}{name} < {end}{alive}; {name}++) {{"
            ));
            return self.loop_body(body, has_barrier);
        }
        // Counting the rounds keeps the counter from passing the end of its type.
        let step = steps.step.as_ref().map_or_else(|| "1UL".to_owned(), |step| self.expr(step));
        let op = |name: &str, operands: &[&str]| {
            hole(format!("op {name} {slot} 0 0"), operands.iter().map(|it| (*it).to_owned()))
        };
        let (round, rounds) = (format!("round_{name}"), format!("rounds_{name}"));
        let count =
            op(if steps.inclusive { "rounds_through" } else { "rounds" }, &[&start, &end, &step]);
        self.line(format!("for (ulong {round} = 0, {rounds} = {count}; {vote}{round} < {rounds}{alive}; {round}++) {{"));
        let (from, distance) = match (steps.order, steps.inclusive) {
            (Order::Up, _) => (&start, format!("{round} * {step}")),
            (Order::DownToStart, _) => (&start, format!("({rounds} - 1 - {round}) * {step}")),
            (Order::Down, true) => (&end, format!("0 - {round} * {step}")),
            (Order::Down, false) => (&end, format!("~({round} * {step})")),
        };
        self.indented(|this| this.declare(steps.var, Some(op("offset", &[from, &distance]))));
        self.loop_body(body, has_barrier);
    }
}
