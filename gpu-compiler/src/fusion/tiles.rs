//! Stencil after stencil: a work-group has a tile of the last member's work-items. It first runs the other
//! members over as much more as the later ones read, and keeps their results in local memory.
//!
//! So the overlaps are computed twice. That is right if no member can fault, and the arrays
//! make [stages](stages). A tile that is far from the edges runs code in which those play no part.

use super::folding::fold;
use super::grid::{Grid, Halo, cell, widest};
use super::joined::{Joined, rewrite_elements_of};
use super::places::Ids;
use super::stages::{self, Stage};
use super::{Group, Member, Reason, Recipe, Way};
use crate::ScalarType;
use crate::ir::exprs::{size, small, substitute_all};
use crate::ir::*;
use crate::passes::typed::simplify;

/// The cells of which a group keeps results, the best first. It has a thread for each column and each strip.
const REGIONS: [[usize; 2]; 6] = [[64, 64], [64, 48], [64, 32], [32, 32], [16, 16], [8, 8]];
const STRIPS: usize = 4;
/// The least share of those cells that are its own.
const LEAST_OWN: f64 = 0.7;
/// The numbers of cells are then added in 32 bits, those of a tile past the last row too.
const MOST_CELLS: usize = 1 << 30;
const MOST_MEMBERS: usize = 8;
/// A thread's strip is written out if that takes no more code, so that its cells can share their loads.
const MOST_UNROLLED_NODES: usize = 12_000;

#[derive(Clone, Default, PartialEq)]
pub struct Tiles {
    grid: [usize; 2],
    region: [usize; 2],
    /// For each member, the cell of its first work-item, and how far beyond the tile it runs.
    origins: Vec<[usize; 2]>,
    halos: Vec<Halo>,
    stages: Vec<Stage>,
    /// For each local array, one of the group's arrays with its type.
    locals: Vec<ArrayId>,
}

pub fn recipe(group: &Group) -> Result<(Recipe, [usize; 3]), Reason> {
    if group.members.iter().any(|it| it.may_fault()) {
        return Err(Reason::Faults);
    } else if group.members.iter().any(|it| it.kernel.reduces()) {
        return Err(Reason::Reduction);
    } else if group.members.len() > MOST_MEMBERS {
        return Err(Reason::Size);
    }
    let (mut tiles, mut removed) = (Tiles::default(), Vec::new());
    for array in 0..group.arrays.len() {
        let (stages, is_removed) = stages::of(group, array)?;
        tiles.stages.extend(stages);
        removed.extend(is_removed.then_some(array));
    }
    tiles.stages.sort_by_key(|it| it.writer);
    let cells = tiles.stages.first().map_or(0, |it| group.arrays[it.array].len);
    if !(group.room.least_tiled_cells..MOST_CELLS).contains(&cells)
        || tiles.stages.iter().any(|it| group.arrays[it.array].len != cells)
    {
        return Err(Reason::Ranges);
    }
    let numbers = group.recipe_for([1; 3], Way::Tiles(tiles.clone()), &[]).for_numbers_of(group);
    let grids =
        widths(group, &numbers, &tiles.stages, cells).into_iter().map(|it| Grid([it, cells / it]));
    let mut tiles =
        grids.take(3).find_map(|it| tiles.on(it, group, &numbers)).ok_or(Reason::Stencils)?;
    tiles.share_locals(group);
    tiles.choose_region(group).ok_or(Reason::Size)?;

    let (threads, [across, down]) = (tiles.region[0] * STRIPS, tiles.counts());
    let range = [across * down * threads, 1, 1];
    let recipe =
        Recipe { threads: Some(threads), ..group.recipe_for(range, Way::Tiles(tiles), &removed) };
    Ok((recipe.for_numbers_of(group), range))
}

/// Guesses at the length of a row: the strides of the stages' rows, or else the members' integers. A
/// line can be cut into any rows.
fn widths(group: &Group, numbers: &Recipe, stages: &[Stage], cells: usize) -> Vec<usize> {
    let uses = stages.iter().flat_map(|it| group.uses(it.array));
    let strides = uses.flat_map(|it| &it.reach.indices).map(|it| it.strides[1] as usize);
    let types = group.members.iter().flat_map(|it| &it.kernel.values).map(|it| it.1.scalar());
    let values = numbers.values.iter().zip(types).filter(|it| it.1.is_some_and(ScalarType::is_int));
    let values = values.filter_map(|it| Some(it.0.as_ref()?[0] as usize));
    let (any, mut widths) =
        ((REGIONS[0][0]..=cells.isqrt()).rfind(|it| cells.is_multiple_of(*it)), Vec::new());
    for width in strides.chain(values).chain(any) {
        let suits =
            (4..=(cells / 4).min(MOST_CELLS / 64)).contains(&width) && cells.is_multiple_of(width);
        widths.extend((suits && !widths.contains(&width)).then_some(width));
    }
    widths
}

/// The cell of a member's first work-item, which is that of its first store if it has fewer than the grid.
fn origin(member: &Member, grid: Grid) -> Option<[usize; 2]> {
    let [width, height] = grid.0;
    if member.items() == grid.cells() {
        return Some([0, 0]);
    }
    let written = member.survey.proof.footprints.iter().find(|it| it.is_written)?;
    let origin = [written.window.start % width, written.window.start / width];
    let fits = origin[0] + member.size[0] <= width && origin[1] + member.size[1] <= height;
    (fits && member.size[2] == 1).then_some(origin)
}

impl Tiles {
    /// Finds the halos, if the members are stencils on this grid.
    fn on(&self, grid: Grid, group: &Group, numbers: &Recipe) -> Option<Self> {
        let origins =
            group.members.iter().map(|it| origin(it, grid)).collect::<Option<Vec<_>>>()?;
        let mut joined =
            Joined::of(&Vec::from_iter(group.members.iter().map(|it| it.kernel)), numbers);
        let mut halos = vec![Halo::default(); origins.len()];
        for (position, member) in group.members.iter().enumerate().rev() {
            let code =
                grid.ids(member.size, origins[position]).give_to(joined.take_unchecked(position));
            let stages = Vec::from_iter(self.stages.iter().filter(|it| it.is_used_by(position)));
            let arrays = Vec::from_iter(stages.iter().map(|it| it.array));
            for (stage, reach) in stages.into_iter().zip(grid.halos(&mut joined, &code, &arrays)?) {
                // A writer may touch only its own cell.
                (stage.writer < position || reach == Halo::default()).then_some(())?;
                let both =
                    [0, 1].map(|at| [0, 1].map(|side| halos[position][at][side] + reach[at][side]));
                halos[stage.writer] = widest(halos[stage.writer], both);
            }
        }
        let tiles = Self { grid: grid.0, origins, halos, ..self.clone() };
        (tiles.halo() != Halo::default()).then_some(tiles)
    }

    /// Gives each stage a local array that no other has at the time.
    fn share_locals(&mut self, group: &Group) {
        let element = |array: ArrayId| group.uses(array)[0].element;
        let mut busy_until = Vec::new();
        for stage in self.stages.iter_mut().filter(|it| it.last_reader > it.writer) {
            let is_free = |it: &usize| {
                busy_until[*it] < stage.writer && element(self.locals[*it]) == element(stage.array)
            };
            stage.local = (0..self.locals.len()).find(is_free).unwrap_or_else(|| {
                self.locals.push(stage.array);
                self.locals.len() - 1
            });
            busy_until.resize(self.locals.len(), 0);
            busy_until[stage.local] = stage.last_reader;
        }
    }

    fn choose_region(&mut self, group: &Group) -> Option<()> {
        let bytes: usize = self.locals.iter().map(|it| group.uses(*it)[0].element.size()).sum();
        let fits = |[across, down]: &[usize; 2]| {
            across * down * bytes <= group.room.local_bytes
                && across * STRIPS <= group.room.most_threads
        };
        self.region = REGIONS.into_iter().find(fits)?;
        // A small picture is tiled only in tests, which want small tiles.
        let least = if group.room.least_tiled_cells == 0 { 0.0 } else { LEAST_OWN };
        let [own, all] = [self.tile(), self.region].map(|[across, down]| (across * down) as f64);
        (own > least * all).then_some(())
    }

    /// What the region has around the tile.
    fn halo(&self) -> Halo {
        self.halos.iter().copied().fold(Halo::default(), widest)
    }

    fn tile(&self) -> [usize; 2] {
        [0, 1].map(|at| self.region[at].saturating_sub(self.halo()[at].iter().sum()))
    }

    /// How many tiles there are across and down.
    fn counts(&self) -> [usize; 2] {
        [0, 1].map(|at| self.grid[at].div_ceil(self.tile()[at]))
    }
}

/// Writes the fused kernel's body.
struct Writer<'a> {
    joined: &'a mut Joined,
    tiles: &'a Tiles,
    grid: Grid,
    locals: Vec<ArrayId>,
    /// The tile's first cell, and the thread's column and strip.
    corner: [Expr; 2],
    thread: [Expr; 2],
}

/// A group's tile, among so many across and down. Those at the edges take longest, so they come first: the
/// last two columns and the first, and then the rest from the last two rows on.
fn tile_of(group: Expr, [across, down]: [usize; 2]) -> [Expr; 2] {
    let sides = across.min(3);
    let (is_at_a_side, later) =
        (group.clone().below(small(sides * down)), group.clone() - sides * down);
    let others = (across - sides).max(1);
    let column = is_at_a_side.clone().select(group.clone() % sides, later.clone() % others + sides);
    let row = is_at_a_side.select(group / sides, later / others);
    [(column, across), (row, down)].map(|(at, count)| (at + 2 * (count - 1)) % count)
}

pub fn body(joined: &mut Joined, recipe: &Recipe, tiles: &Tiles) -> Block {
    let (mut body, grid) = (Block::new(), Grid(tiles.grid));
    let locals = tiles.locals.iter().map(|it| joined.add_local(*it, tiles.region.iter().product()));
    let locals = locals.collect();
    let (thread, columns) = (Expr::id(Id::Local, 0), tiles.region[0]);
    let mut declare =
        |name, value: Expr| joined.main.declare(&mut body, name, value.cast(Ty::USIZE));
    let tile = tile_of(Expr::id(Id::Group, 0).cast(Ty::U32), tiles.counts());
    let corner = [0, 1].map(|at| declare("corner", tile[at].clone() * tiles.tile()[at]));
    // The last remainder tells a driver how small the number is.
    let thread =
        [thread.clone() % columns, thread / columns % STRIPS].map(|it| declare("thread", it));

    let is_inside = |at: usize| {
        let [before, after] = tiles.halo()[at].map(|it| it + grid.radius());
        let end = corner[at].clone() + (tiles.tile()[at] + after);
        size(before).below(corner[at].clone() + 1).and(end.below(size(tiles.grid[at] + 1)))
    };
    let is_inside = joined.main.declare(&mut body, "is_inside", is_inside(0).and(is_inside(1)));
    let mut writer = Writer { joined, tiles, grid, locals, corner, thread };
    for member in 0..tiles.halos.len() {
        body.extend(member.checked_sub(1).map(|it| Stmt::Barrier(Barrier::Written(it))));
        let ids = grid.ids(recipe.range_of(member), tiles.origins[member]);
        let own = ids.give_to(writer.joined.take_unchecked(member));
        let [inside, at_an_edge] =
            [true, false].map(|it| writer.member(member, &ids, own.clone(), it));
        body.push(Stmt::If(is_inside.clone(), inside, at_an_edge));
    }
    body
}

impl Writer<'_> {
    /// Runs a member's code for each cell of the thread's that is needed.
    fn member(&mut self, member: usize, item: &Ids, mut code: Block, is_inside: bool) -> Block {
        let (tiles, grid, main) = (self.tiles, self.grid, &mut self.joined.main);
        Fresh::rename(main, &mut code);
        let (own, all, tile) = (tiles.halos[member], tiles.halo(), tiles.tile());
        let [columns, rows] = [0, 1].map(|at| own[at][0] + tile[at] + own[at][1]);
        let (turn, turns, mut block) =
            (main.add_named("turn", Ty::USIZE), rows.div_ceil(STRIPS), Block::new());
        // The cell's place among the member's own, and then in the region.
        let among = [self.thread[0].clone(), self.thread[1].clone() * turns + main.read(turn)];
        let place = [0, 1].map(|at| among[at].clone() + (all[at][0] - own[at][0]));
        let local =
            main.declare(&mut block, "cell", place[1].clone() * tiles.region[0] + place[0].clone());

        // These are beyond the cell by the region's halo.
        let beyond = [0, 1].map(|at| self.corner[at].clone() + place[at].clone());
        let is_own = |at: usize| {
            let is_in_tile = (place[at].clone() - all[at][0]).below(size(tile[at]));
            let is_on_grid = beyond[at].clone().below(size(all[at][0] + tiles.grid[at]));
            is_in_tile.and(if is_inside { Expr::bool(true) } else { is_on_grid })
        };
        // Past the grid, only the halos of its last cells are wanted.
        let is_wanted =
            |at: usize| beyond[at].clone().below(size(all[at][0] + tiles.grid[at] + own[at][1]));
        let (is_own, is_wanted) = (is_own(0).and(is_own(1)), is_wanted(0).and(is_wanted(1)));
        let ids = if is_inside {
            [0, 1].map(|at| beyond[at].clone() - all[at][0])
        } else {
            let back = (all[1][0] * tiles.grid[0] + all[0][0]) % grid.cells();
            let number = (grid.number(beyond) + (grid.cells() - back)).cast(Ty::U32) % grid.cells();
            let number = main.declare(&mut block, "number", number);
            [number.clone() % tiles.grid[0], number / tiles.grid[0]]
        };
        let ids = ids.map(|it| main.declare(&mut block, "id", it.cast(Ty::USIZE)));

        self.use_stages(member, item, &mut code, &local, &is_own);
        let mut folded = fold(self.joined, code.clone(), grid.interior(grid.radius()));
        let main = &mut self.joined.main;
        simplify::block(main, &mut folded);
        Fresh::rename(main, &mut folded);
        // Most cells of a tile at an edge are still far from it.
        let is_far = |at: usize| {
            (cell()[at].clone() - grid.radius()).below(size(tiles.grid[at] - 2 * grid.radius()))
        };
        code =
            if is_inside { folded } else { vec![Stmt::If(is_far(0).and(is_far(1)), folded, code)] };
        cell().iter().zip(&ids).for_each(|(id, value)| substitute_all(&mut code, id, value));
        let is_short = is_inside && turns * node_count(&code) <= MOST_UNROLLED_NODES;
        block.extend(if is_inside { code } else { vec![Stmt::when(is_wanted, code)] });

        let [across, down] = among;
        let steps = Steps::counting(turn, size(turns));
        let steps = steps.unrolled(if is_short { Unroll::Fully } else { Unroll::By(1) });
        let block = if rows % STRIPS == 0 {
            block
        } else {
            vec![Stmt::when(down.below(size(rows)), block)]
        };
        vec![Stmt::when(across.below(size(columns)), vec![Stmt::For(steps, block)])]
    }

    /// Has a member's code read the stages from local memory, and leave its own there.
    fn use_stages(
        &mut self,
        member: usize,
        item: &Ids,
        code: &mut Block,
        local: &Expr,
        is_own: &Expr,
    ) {
        let (grid, pitch) = (self.grid, self.tiles.region[0]);
        for stage in self.tiles.stages.iter().filter(|it| it.is_used_by(member)) {
            if stage.writer != member {
                rewrite_elements_of(code, stage.array, &mut |element| {
                    let [across, down] = grid.offsets((*element.index).clone());
                    *element.index =
                        local.clone() + down * pitch + across - grid.radius() * (pitch + 1);
                    element.array = ArrayRef::Param(self.locals[stage.local]);
                });
                continue;
            }
            let Array { name, element, .. } = self.joined.main.arrays[stage.array].clone();
            let holder = self.joined.main.add_variable(Some(name), element, true);
            self.joined.hold_in(holder, stage.array, code);
            code.insert(0, Stmt::Let(holder, Some(Expr::new(element, ExprKind::Zero))));
            let main = &self.joined.main;
            let store = |array, index| Stmt::Store(main.element(array, index), main.read(holder));
            let own = grid.number(cell());
            if stage.is_loaded {
                let load = main.assign(holder, main.element(stage.array, own.clone()).load());
                code.push(Stmt::when(!item.exists.clone(), vec![load]));
            }
            if stage.last_reader > member {
                code.push(store(self.locals[stage.local], local.clone()));
            }
            if stage.is_stored {
                let is_due = is_own.clone().and(item.exists.clone());
                code.push(Stmt::when(is_due, vec![store(stage.array, own)]));
            }
        }
    }
}
