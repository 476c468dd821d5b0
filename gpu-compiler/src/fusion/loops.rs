//! Folds of rows, and elementwise members between them: each of those becomes a loop over a row, and all are
//! then a chain. That is the kernel which a user would write for a whole row, and it gets that one's schedules.

use super::folding::fold;
use super::joined::Joined;
use super::places::Ids;
use super::{Group, Member, Reason, Recipe, Way, chain};
use crate::Kernel;
use crate::analysis::Interval;
use crate::ir::exprs::{size, substitute_all};
use crate::ir::*;
use crate::proof::{Question, Survey};

/// The most loops that a row's work-item gets.
const MOST_LOOPS: usize = 6;

/// A member whose work-items become the iterations of a loop.
#[derive(Clone, Copy, PartialEq)]
pub struct Loop {
    range: [usize; 3],
    rows: usize,
    iterations: usize,
}

/// Such a member as a launch of its own.
struct Looping {
    kernel: Kernel,
    words: Vec<u64>,
    survey: Survey,
}

pub fn recipe(group: &Group) -> Result<(Recipe, [usize; 3]), Reason> {
    let rows = group.members.iter().find(|it| it.has_loops()).map_or(0, Member::items);
    let fits =
        |it: &Member| it.items() == rows || (it.items().is_multiple_of(rows) && !it.has_loops());
    if rows < 2
        || !group.members.iter().all(fits)
        || group.members.iter().all(|it| it.items() == rows)
    {
        return Err(Reason::Ranges);
    }
    let loop_of = |it: &Member| {
        (it.items() > rows).then(|| Loop { range: it.size, rows, iterations: it.items() / rows })
    };
    let loops = Vec::from_iter(group.members.iter().map(loop_of));
    let each = group.members.iter().zip(&loops);
    let looping = each.map(|(member, it)| it.map(|it| Looping::of(group, member, it)).transpose());
    let looping = looping.collect::<Result<Vec<_>, _>>()?;

    let members = group.members.iter().zip(&looping).map(|(member, looping)| match looping {
        Some(Looping { kernel, words, survey }) => {
            Member { kernel, size: [rows, 1, 1], words, survey, ..member.clone() }
        }
        None => member.clone(),
    });
    let chain = Group {
        members: members.collect(),
        arrays: group.arrays.clone(),
        next: None,
        room: group.room,
    };
    let (recipe, range) = chain::recipe(&chain, MOST_LOOPS)?;
    Ok((Recipe { loops, ..recipe }.for_numbers_of(group), range))
}

impl Looping {
    fn of(group: &Group, member: &Member, it: Loop) -> Result<Self, Reason> {
        if member.may_fault() {
            return Err(Reason::Faults);
        }
        let arrays = Vec::from_iter(member.arrays.iter().map(|it| group.arrays[*it]));
        let (lens, size) = (Vec::from_iter(arrays.iter().map(|it| it.len)), [it.rows, 1, 1]);
        let members = vec![Member { size, arrays: (0..lens.len()).collect(), ..member.clone() }];
        let alone = Group { members, arrays, next: None, room: group.room };
        let recipe =
            Recipe { loops: vec![Some(it)], ..alone.recipe_for(size, Way::Chain(Vec::new()), &[]) };
        let (kernel, _) =
            recipe.for_numbers_of(&alone).follow(&[member.kernel]).or(Err(Reason::Size))?;

        let (words, items) = ([member.words, &[0]].concat(), size.map(|it| 0..it));
        let question =
            Question { words: &words, lens: &lens, size, items, group: [1; 3], passes: 0..1 };
        let survey = Survey::new(&kernel, &question, member.is_unknown).ok_or(Reason::Size)?;
        Ok(Self { kernel, words, survey })
    }
}

impl Loop {
    /// A member's code for a whole row, whose number is the id.
    pub fn body(self, joined: &mut Joined, member: usize) -> Block {
        // With ids for both, the ranges can tell the row of an item's number.
        let [item, row] = [0, 1].map(|it| Expr::id(Id::Global, it));
        let ids = Ids::in_block(&row, self.iterations, &item, self.range, Expr::bool(true));
        let code = ids.give_to(joined.take_unchecked(member));
        let ranges = [self.iterations, self.rows].map(|it| Interval::new(0, it as i128 - 1));
        let (mut code, main) = (fold(joined, code, ranges), &mut joined.main);
        let counter = main.add_named("item", Ty::USIZE);
        substitute_all(&mut code, &item, &main.read(counter));
        substitute_all(&mut code, &row, &item);
        vec![Stmt::For(Steps::counting(counter, size(self.iterations)), code)]
    }
}
