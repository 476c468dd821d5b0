//! Lets several members of a chain fault. A device reports whichever fault comes first in time, and that
//! of the earliest member is wanted. So the kernel only leaves notes, of one fault of each member.
//!
//! Its last array has the notes, each of [`NOTE_WORDS`] `u32`s, which must be zeros. Member `n` has
//! note `n + 1`, and the first is left for whoever reads them.

use super::{Group, Reason};
use crate::analysis::leads_to;
use crate::ir::exprs::{number_among, size, small};
use crate::ir::*;
use crate::operations::Primitive;
use crate::passes::typed::nest::sticky::write_out_checks;
use crate::passes::typed::simplify;

/// A note has 1 if it is taken, and the [number](Site::number) of its site. Then it has the fault's two
/// values and its work-item's number, each with the low half first.
pub const NOTE_WORDS: usize = 8;

/// A work-item that has failed may still run a loop of this many iterations.
const FEW_ITERATIONS: i128 = 256;

fn may_be_long(stmt: &Stmt) -> bool {
    let Stmt::For(Steps { start, end, step: None, .. }, _) = stmt else { return stmt.is_loop() };
    start.as_int().zip(end.as_int()).is_none_or(|(start, end)| end - start > FEW_ITERATIONS)
}

/// The checks of each member that may fail.
pub fn unproved(group: &Group) -> Result<Vec<Vec<SiteId>>, Reason> {
    let of_member = |member: &super::Member| {
        let (unproved, mut own) = (&member.survey.proof.unproved, Vec::new());
        each_stmt(&member.kernel.program.main().body, &mut |stmt| own.extend(stmt.sites()));
        // A work-item goes on with zeros, which could keep a loop going. Nor does a check end one.
        let may_last = leads_to(&member.kernel.program, &may_be_long).pop() == Some(true);
        let could_hang = member.kernel.has_open_loops || (may_last && !unproved.is_empty());
        let fits_a_note = member.kernel.more_words == 0 || unproved.is_empty();
        let suits = !could_hang && fits_a_note && unproved.iter().all(|it| own.contains(it));
        suits.then(|| unproved.clone()).ok_or(Reason::Faults)
    };
    group.members.iter().map(of_member).collect()
}

/// Takes the members' `unproved` checks, and their first sites in the program.
pub fn leave_notes(program: &mut Program, unproved: &[Vec<SiteId>], first_sites: &[SiteId]) {
    let each = unproved.iter().zip(first_sites);
    let kept = Vec::from_iter(each.flat_map(|(own, first)| own.iter().map(move |it| first + it)));
    simplify::keep_only(program, &kept);
    let mut checked = std::mem::take(&mut program.main_mut().body);
    write_out_checks(program, &mut checked);

    let numbers = Vec::from_iter(program.sites.iter().map(Site::number));
    let (main, mut body) = (program.main_mut(), Block::new());
    let variables =
        [("note", Ty::USIZE), ("site", Ty::U32), ("first", Ty::U64), ("second", Ty::U64)];
    let variables = variables.map(|(name, ty)| main.declare_mut(&mut body, name, Expr::int(ty, 0)));
    let [note, site, first, second] = variables.map(|it| main.read(it));
    rewrite_stmts(&mut checked, &mut |stmt, block| {
        let Stmt::Fail(failed, shown) = stmt else { return block.push(stmt) };
        let place = NOTE_WORDS * first_sites.partition_point(|it| *it <= failed);
        let words = shown.into_iter().map(|it| it.unary(Primitive::to_word));
        let values = [size(place), small(numbers[failed] as usize)].into_iter().chain(words);
        let keep = variables.into_iter().zip(values).map(|(var, value)| main.assign(var, value));
        block.push(Stmt::when(note.clone().equals(size(0)), keep.collect()));
    });
    body.append(&mut checked);

    let notes = main.add_array("notes".to_owned(), Ty::U32, Role::Atomic);
    let mut set = |(at, word): (usize, Expr)| {
        let element = main.element(notes, note.clone() + at);
        Atomic::relaxed(main, AtomicMethod::Swap, element, word)
    };
    let halves = |word: Expr| [word.clone(), word / (1 << 32)].map(|it| it.cast(Ty::U32));
    let words = [first, second, number_among(Id::Global, Id::GlobalSize)].map(halves).concat();
    let (claim, words) = (set((0, small(1))), [site].into_iter().chain(words));
    let fill = (1..).zip(words).map(set).map(Stmt::Atomic).collect();
    let is_first = main.read(claim.result).equals(small(0));
    body.push(Stmt::when(
        size(0).below(note),
        vec![Stmt::Atomic(claim), Stmt::when(is_first, fill)],
    ));
    main.body = body;
}
