//! Steps that stay within a row: a work-group runs some rows of one member after another, with a barrier
//! between. What an array holds for only a while stays in local memory, if there is room.
//!
//! No member may fault, since the threads are not its work-items.

use super::joined::{Joined, rewrite_elements_of};
use super::places::Ids;
use super::rows::Rows;
use super::{Group, Reason, Recipe, Use, Way};
use crate::ir::exprs::size;
use crate::ir::*;
use std::ops::Range;

/// The work-items that a group should have in the largest member, and the most threads for them.
const GROUP_ITEMS: usize = 1024;
const MOST_THREADS: usize = 512;
const ITEMS_PER_THREAD: usize = 4;
/// With fewer groups than compute units, each may have this many work-items, and each thread this much
/// work, in the proof's units.
const MOST_LONE_ITEMS: usize = 4096;
const MOST_LONE_WORK: f64 = 10_000.0;
/// The least share of its threads' time that a group must be able to use.
const LEAST_BUSY: f64 = 0.25;
/// The most code for a member whose turns are written out, as they are if a thread keeps its stores back.
const MOST_UNROLLED_NODES: usize = 1500;

#[derive(Clone, PartialEq)]
pub struct Blocks {
    count: usize,
    threads: usize,
    /// For each member, the work-items in a group.
    items: Vec<usize>,
    stays: Vec<Stay>,
    /// For each local array: one of the group's arrays with its type, and its length.
    locals: Vec<(ArrayId, usize)>,
}

/// The time for which an array's elements are in local memory.
#[derive(Clone, PartialEq)]
struct Stay {
    array: ArrayId,
    members: Range<usize>,
    /// The first group's elements. Each group has as many.
    region: Range<usize>,
    local: usize,
    /// Whether its first member still reads another array there, and so must store last.
    is_deferred: bool,
}

pub fn recipe(group: &Group) -> Result<(Recipe, [usize; 3]), Reason> {
    if group.members.iter().any(|it| it.may_fault()) {
        return Err(Reason::Faults);
    }
    let (rows, room) = (group.rows()?, group.room);
    let widest = rows.items.iter().copied().max().unwrap_or(1);
    let together = (GROUP_ITEMS / widest).min(rows.count / (2 * room.compute_units)).max(1);
    let (groups, items) =
        (rows.count.div_ceil(together), rows.items.iter().map(|it| it * together));
    let wanted = (widest * together).div_ceil(ITEMS_PER_THREAD).next_power_of_two();
    let threads = wanted.clamp(64, MOST_THREADS).min(1 << room.most_threads.ilog2());
    let mut blocks = Blocks {
        count: groups,
        threads,
        items: items.collect(),
        stays: Vec::new(),
        locals: Vec::new(),
    };

    let has_loops = group.members.iter().any(|it| it.has_loops());
    let work_in = |count: fn(usize, usize) -> usize| -> f64 {
        let each = group.members.iter().zip(&blocks.items);
        each.map(|(it, items)| count(*items, threads) as f64 * it.survey.proof.cost).sum()
    };
    if groups < room.compute_units
        && (widest > MOST_LONE_ITEMS || work_in(usize::div_ceil) > MOST_LONE_WORK)
    {
        return Err(Reason::Rows);
    } else if has_loops && work_in(|items, _| items) < LEAST_BUSY * work_in(usize::next_multiple_of)
    {
        return Err(Reason::Loops);
    }

    let mut stays = Vec::from_iter((0..group.arrays.len()).flat_map(|it| stays(group, &rows, it)));
    stays.sort_by_key(|it| it.members.start);
    for mut stay in stays {
        stay.region.end = stay.region.start + stay.region.len() * together;
        blocks.place(group, stay);
    }
    let is_local = |array: ArrayId, position: usize| {
        blocks.stays.iter().any(|it| it.array == array && it.members.contains(&position))
    };
    let is_removed =
        |array: &ArrayId| group.uses(*array).iter().all(|it| is_local(*array, it.position));
    let removed = Vec::from_iter((0..group.arrays.len()).filter(is_removed));
    let range = [groups * threads, 1, 1];
    let recipe =
        Recipe { threads: Some(threads), ..group.recipe_for(range, Way::Blocks(blocks), &removed) };
    Ok((recipe.for_numbers_of(group), range))
}

/// The times from a member that sets all the elements in use to the last one that needs those values.
fn stays(group: &Group, rows: &Rows, array: ArrayId) -> Vec<Stay> {
    let (uses, mut stays) = (group.uses(array), Vec::new());
    let Some(region) = rows.regions[array].clone() else { return stays };
    let covers = |one: &Use, other: &Use| {
        let (own, theirs) = (&one.footprint.window, &other.footprint.window);
        theirs.is_empty() || (own.start <= theirs.start && theirs.end <= own.end)
    };
    let replaces =
        |one: &Use| one.footprint.is_overwritten && uses.iter().all(|it| covers(one, it));
    let mut lives = uses.chunk_by(|_, next| !replaces(next)).peekable();
    while let Some(life) = lives.next() {
        let is_needed = lives.peek().is_none() && group.arrays[array].is_needed;
        if replaces(&life[0]) && !is_needed && life.iter().all(|it| it.reach.is_plain) {
            let members = life[0].position..life[life.len() - 1].position + 1;
            stays.push(Stay {
                array,
                members,
                region: region.clone(),
                local: 0,
                is_deferred: false,
            });
        }
    }
    stays
}

impl Blocks {
    /// Gives a stay a free local array, a new one, or one that its first member is the last to read.
    fn place(&mut self, group: &Group, mut stay: Stay) {
        let (first, len) = (stay.members.start, stay.region.len());
        let element = |array: ArrayId| group.uses(array)[0].element;
        let free_from = |position: usize| {
            (0..self.locals.len()).find(|&local| {
                let (array, room) = self.locals[local];
                let mut guests = self.stays.iter().filter(|it| it.local == local);
                let writes = |it: &Use| it.position == first && it.footprint.is_written;
                let has_left = |it: &Stay| {
                    it.members.end <= first
                        || (it.members.end <= position && !group.uses(it.array).iter().any(writes))
                };
                element(array) == element(stay.array) && room >= len && guests.all(has_left)
            })
        };
        let bytes = |&(array, len): &(ArrayId, usize)| len.saturating_mul(element(array).size());
        let all = self
            .locals
            .iter()
            .chain([&(stay.array, len)])
            .map(bytes)
            .fold(0, usize::saturating_add);
        stay.local = match (free_from(first), free_from(first + 1)) {
            (Some(local), _) => local,
            _ if all <= group.room.local_bytes => {
                self.locals.push((stay.array, len));
                self.locals.len() - 1
            }
            (_, Some(local)) if self.can_defer(group, &stay) => {
                stay.is_deferred = true;
                local
            }
            _ => return,
        };
        self.stays.push(stay);
    }

    /// Whether a thread makes few enough stores in the stay's first member to keep them in variables.
    fn can_defer(&self, group: &Group, stay: &Stay) -> bool {
        let member = &group.members[stay.members.start];
        let (program, turns) = (&member.kernel.program, self.turns(stay.members.start));
        let stores =
            |stmt: &Stmt| matches!(stmt, Stmt::Store(Element { array: ArrayRef::Param(_), .. }, _));
        turns * member.nodes() <= MOST_UNROLLED_NODES
            && !any_stmt(&program.main().body, &|it| it.is_loop() && it.holds(&stores))
    }

    /// How many of a member's work-items each thread runs.
    fn turns(&self, member: usize) -> usize {
        self.items[member].div_ceil(self.threads)
    }
}

pub fn body(joined: &mut Joined, recipe: &Recipe, blocks: &Blocks) -> Block {
    let mut body = Block::new();
    let locals = Vec::from_iter(blocks.locals.iter().map(|it| joined.add_local(it.0, it.1)));
    // The remainder tells a driver how small the number is.
    let thread = joined.main.declare(&mut body, "thread", Expr::id(Id::Local, 0) % blocks.threads);
    let (block, mut barriers) =
        (Expr::id(Id::Group, 0), (0..).map(|it| Stmt::Barrier(Barrier::Written(it))));
    for (member, &items) in blocks.items.iter().enumerate() {
        body.extend((member > 0).then(|| barriers.next()).flatten());
        let (mut own, mut deferred) = (joined.take_unchecked(member), Vec::new());
        for Stay { array, members, region, local, is_deferred } in &blocks.stays {
            if members.contains(&member) {
                let first = block.clone() * region.len() + region.start;
                redirect(&mut own, *array, locals[*local], &first);
                deferred
                    .extend((*is_deferred && members.start == member).then_some(locals[*local]));
            }
        }
        let in_turn = |turn: Expr, own: Block| {
            let within = turn * blocks.threads + thread.clone();
            let is_in_block = match items % blocks.threads {
                0 => Expr::bool(true),
                _ => within.clone().below(size(items)),
            };
            let (number, range) = (block.clone() * items + within.clone(), recipe.range_of(member));
            let exists = match range.iter().product::<usize>() {
                all if all == blocks.count * items => is_in_block,
                all => is_in_block.and(number.below(size(all))),
            };
            Ids::in_block(&block, items, &within, range, exists).give_to(own)
        };
        if deferred.is_empty() {
            let turn = joined.main.add_named("turn", Ty::USIZE);
            let is_short = blocks.turns(member) * node_count(&own) <= MOST_UNROLLED_NODES;
            let unroll = if is_short { Unroll::Fully } else { Unroll::Free };
            let steps = Steps::counting(turn, size(blocks.turns(member))).unrolled(unroll);
            body.push(Stmt::For(steps, in_turn(joined.main.read(turn), own)));
            continue;
        }
        let mut stores = Block::new();
        for turn in 0..blocks.turns(member) {
            let mut copy = own.clone();
            Fresh::rename(&mut joined.main, &mut copy);
            defer(&mut joined.main, &deferred, &mut copy, &mut body, &mut stores);
            body.extend(in_turn(size(turn), copy));
        }
        body.extend(barriers.next().into_iter().chain(stores));
    }
    body
}

/// Has some code use a local array for the elements of another from `first` on.
fn redirect(block: &mut Block, array: ArrayId, local: ArrayId, first: &Expr) {
    rewrite_elements_of(block, array, &mut |element| {
        *element.index = (*element.index).clone() - first.clone();
        element.array = ArrayRef::Param(local);
    });
}

/// Has some code leave its stores to some arrays in variables, which `before` declares and `after` stores.
fn defer(
    main: &mut Function,
    arrays: &[ArrayId],
    code: &mut Block,
    before: &mut Block,
    after: &mut Block,
) {
    rewrite_stmts(code, &mut |stmt, block| match stmt {
        Stmt::Store(element, value)
            if arrays.iter().any(|it| element.array == ArrayRef::Param(*it)) =>
        {
            let [value, index, is_due] =
                [value, (*element.index).clone(), Expr::bool(true)].map(|it| {
                    let var = main.declare_mut(before, "kept", Expr::new(it.ty, ExprKind::Zero));
                    block.push(main.assign(var, it));
                    main.read(var)
                });
            let store = Stmt::Store(Element { index: Box::new(index), ..element }, value);
            after.push(Stmt::when(is_due, vec![store]));
        }
        other => block.push(other),
    });
}
