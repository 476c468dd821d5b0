//! Turns the values that a site shows into words, which a device can hand to the host for formatting.

use crate::Type;
use crate::abi::{MOST_LINE_WORDS, MOST_MESSAGE_WORDS};
use crate::ir::*;
use crate::operations::Primitive;

/// Rewrites the last function, and returns whether its statements have changed.
///
/// # Errors
/// If it would print too much in one line, or one line several times.
pub fn spell_out(program: &mut Program) -> Result<bool, String> {
    if program.sites.iter().all(|site| site.text.is_none()) {
        return Ok(false);
    }
    let mut prints = Vec::new();
    for function in &program.functions {
        prints.push(any_stmt(&function.body, &|stmt| match stmt {
            Stmt::Fail(site, _) => program.sites[*site].stream().is_some(),
            // A function that is only inlined still has the calls that make loans, which have no callee.
            Stmt::Call(call) => prints.get(call.callee) == Some(&true),
            _ => false,
        }));
    }
    let mut function = std::mem::take(program.main_mut());
    let (is_grouped, mut outcome) = (function.is_grouped(), Ok(false));
    let (mut setup, mut body) = (function.setup.take(), std::mem::take(&mut function.body));
    for block in setup.iter_mut().map(|it| &mut it.body).chain([&mut body]) {
        rewrite_stmts(block, &mut |stmt, block| {
            let changed = match stmt {
                Stmt::Fail(site, values) if program.sites[site].text.is_some() => {
                    Speller { program, function: &mut function, block }.site(site, values)
                }
                Stmt::Call(call) if prints.get(call.callee) == Some(&true) => {
                    printing_call(&mut function, call, is_grouped, block)
                }
                stmt => return block.push(stmt),
            };
            outcome = outcome.clone().and(changed);
        });
    }
    *program.main_mut() = Function { setup, body, ..function };
    outcome
}

/// Has each work-item make a call that prints just as often as Rust would.
fn printing_call(
    function: &mut Function,
    call: Call,
    is_grouped: bool,
    block: &mut Block,
) -> Result<bool, String> {
    if let Some(line) = call.line.0.filter(|it| function.repeated_calls.contains(it)) {
        let SourceLine { file, line } = &function.call_lines[line];
        return Err(format!(
            "{file}:{line}: this calls a helper that prints, and each item of the `#[parallel]` loop \
             inside would call it again; remove that loop's attribute"
        ));
    }
    let Some(result) = call.result.filter(|_| is_grouped) else {
        block.push(Stmt::Call(call));
        return Ok(true);
    };
    // Where one thread runs a group, it makes a call once if the arguments are uniform. It cannot
    // see that this condition always holds.
    let ty = function.variables[result].ty;
    let [own, kept] = [false, true].map(|mutable| function.add_variable(None, ty, mutable));
    let each = vec![
        Stmt::Call(Call { result: Some(own), ..call }),
        function.assign(kept, function.read(own)),
    ];
    block.extend([
        Stmt::Let(kept, None),
        Stmt::when(Expr::id(Id::Local, 0).below(Expr::id(Id::LocalSize, 0)), each),
        Stmt::Let(result, Some(function.read(kept))),
    ]);
    Ok(true)
}

struct Speller<'a> {
    program: &'a mut Program,
    function: &'a mut Function,
    block: &'a mut Block,
}

impl Speller<'_> {
    fn site(&mut self, id: SiteId, values: Vec<Expr>) -> Result<bool, String> {
        let count: usize = values.iter().map(|it| self.program.type_of(it.ty).word_count()).sum();
        let (site, mut words) = (&mut self.program.sites[id], Vec::new());
        let is_print = site.stream().is_some();
        if is_print && count > MOST_LINE_WORDS {
            return Err(format!(
                "{}:{}: this prints {count} numbers, and a line can have {MOST_LINE_WORDS}; print \
                 them in a loop",
                site.file, site.line
            ));
        } else if !is_print && count > MOST_MESSAGE_WORDS {
            (site.text, site.message) = (None, site.message.replace(['\u{1}', '\u{2}'], ".."));
        } else {
            site.ty = Ty::U64;
            values.into_iter().for_each(|value| self.add_words(value, &mut words));
            // Every fault has two.
            words.resize(count.max(if is_print { 0 } else { 2 }), Expr::int(Ty::U64, 0));
        }
        self.block.push(Stmt::Fail(id, words));
        Ok(true)
    }

    fn add_words(&mut self, value: Expr, words: &mut Vec<Expr>) {
        let (whole, ty) = (self.program.type_of(value.ty), value.ty);
        if whole.word_count() == 0 {
            return;
        }
        let var = self.function.add_variable(None, ty, false);
        self.block.push(Stmt::Let(var, Some(value)));
        match whole {
            Type::Scalar(_) => words.push(self.function.read(var).unary(Primitive::to_word)),
            Type::Tuple(fields, _) => {
                for (position, field) in fields.iter().enumerate() {
                    let field = self.function.read(var).field(position, self.program.intern(field));
                    self.add_words(field, words);
                }
            }
            Type::Array(element, len) => {
                let (array, element) =
                    (ArrayRef::Place(Place::variable(var, ty)), self.program.intern(&element));
                for index in (0..len).map(|it| Expr::int(Ty::USIZE, it)) {
                    self.add_words(Element::unchecked(array.clone(), element, index).load(), words);
                }
            }
        }
    }
}
