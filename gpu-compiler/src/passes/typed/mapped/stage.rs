//! Stages a loop's terms in local memory, some iterations at a time, for threads that each run a
//! block of work-items. The next stage is fetched into registers while this one is used.

use super::add_local;
use super::grid::Grid;
use super::held::guard_load;
use super::iteration::Iteration;
use super::loops::{Stages, repeat};
use super::mask::Mask;
use super::team::{self, Team, leads_to_a_loop};
use super::terms::{Counter, Term};
use super::totals::reduction_of;
use crate::ir::exprs::{bytes_of, size, small};
use crate::ir::*;
use crate::passes::typed::nest::Nest;
use crate::{Reduction, Type};

/// The most values that a thread holds for the next stage.
const MOST_PREFETCHED: usize = 24;
/// The most that it fetches where the loop is one stage.
const MOST_FETCHED_ONCE: usize = 64;
/// The most bytes of a term that never changes that a thread keeps for all its items.
const MOST_KEPT_BYTES: usize = 384;
/// How much code a loop is unrolled to.
const UNROLLED_NODES: usize = 16_000;

struct Stager<'a> {
    grid: &'a Grid,
    /// The most bytes of one stage, of which there are two.
    bytes: usize,
    has_staged: bool,
}

/// `None` if nothing is worth staging.
pub fn run(nest: &mut Nest, grid: &Grid, bytes: usize, body: Block) -> Option<Block> {
    let mut stager = Stager { grid, bytes, has_staged: false };
    let mask = Mask::in_range(grid);
    let mut body = if body.iter().any(|it| leads_to_a_loop(nest, it)) {
        team::run(&mut stager, nest, body, &mask)
    } else {
        let once = nest.function().add_variable(None, Ty::U32, false);
        stager.share_loop(nest, &Steps::counting(once, small(1)), &body, &mask)?
    };
    grid.expand_lanes(nest, &mut body);
    stager.has_staged.then_some(body)
}

/// The loop over the stages. Each of its iterations fetches one stage and computes the one before.
struct Pipeline {
    stages: Stages,
    /// Whether there is one stage, and so no such loop.
    is_single: bool,
    /// The counters of that loop, and of the iterations of a stage.
    stage: VarId,
    step: VarId,
    /// The stage that is fetched, and the one that is computed.
    next: Expr,
    current: Expr,
}

impl Pipeline {
    fn new(nest: &mut Nest, end: &Expr, length: usize, block: &mut Block) -> Self {
        let stages = Stages::new(nest, end, length, block);
        let (ty, is_single) = (stages.iterations.ty, stages.count.as_int() == Some(1));
        let stage = nest.function().add_named("stage", ty);
        let step = nest.function().add_named("iteration", ty);
        let (next, current) = match is_single {
            true => (Expr::int(ty, 0), Expr::int(ty, 0)),
            false => (nest.read(stage), nest.read(stage) - 1),
        };
        Self { stages, is_single, stage, step, next, current }
    }

    /// A new tile for a term, and the element of it that a lane reads in the current stage.
    fn add_tile(&self, nest: &mut Nest, grid: &Grid, term: &Term) -> (ArrayId, Element) {
        let len = term.tile_len(grid);
        let tile =
            add_local(nest, "tile", term.value.ty, if self.is_single { len } else { 2 * len });
        let half = (self.current.clone() % 2).cast(Ty::USIZE);
        let index = half * len + term.index(grid, &nest.read(self.step));
        (tile, nest.function().element(tile, index))
    }

    /// How many iterations of this size may be unrolled.
    fn most_unrolled(&self, nest: &Nest, iteration: &Block, nodes: usize) -> usize {
        let most = 1 << (UNROLLED_NODES / nodes).max(1).ilog2();
        // NVIDIA's compiler can crash on a long sum of integers that is written out in full.
        let is_sum =
            |var| reduction_of(nest.program.main(), iteration, var, false) == Some(Reduction::Add);
        let has_long_sum =
            self.stages.length > 16 && variables_changed(iteration).into_iter().any(is_sum);
        if has_long_sum { usize::min(most, 8) } else { most }
    }

    /// Runs the iterations of the current stage, whose terms are in these elements.
    fn compute(
        &self,
        nest: &mut Nest,
        steps: &Steps,
        iteration: &Iteration,
        elements: &[Element],
        mask: &Mask,
    ) -> Block {
        let (body, length, ty) = (iteration.loading(elements), self.stages.length, steps.end.ty);
        let at_once = self.most_unrolled(nest, &body, iteration.nodes);
        let mut body = mask.in_lanes(nest, body, &|element| elements.contains(element));
        let first = self.current.clone() * length;
        let counter = first.clone().cast(ty) + nest.read(self.step).cast(ty);
        body.insert(0, Stmt::Let(steps.var, Some(counter)));
        self.stages.each_length(&first, &mut |count| {
            let unroll = match count.as_int().map(|it| it as usize) {
                Some(count) if count <= at_once && (self.is_single || count == length) => {
                    Unroll::Fully
                }
                Some(_) if at_once <= length => Unroll::By(at_once.min(4)),
                _ => Unroll::By(1),
            };
            vec![Stmt::For(Steps::counting(self.step, count).unrolled(unroll), body.clone())]
        })
    }

    /// Puts the three parts of a stage in order, with their barriers.
    fn assemble(self, iteration: &Iteration, [fetch, write, compute]: [Block; 3]) -> Block {
        let barrier = Stmt::Barrier(Barrier::Local);
        if self.is_single {
            let mut all = [fetch, write, vec![barrier.clone()], compute].concat();
            all.extend((!iteration.is_single).then_some(barrier));
            return all;
        }
        let has_next = self.next.clone().below(self.stages.count.clone());
        let work = vec![
            Stmt::when(has_next.clone(), fetch),
            Stmt::when(Expr::int(self.next.ty, 0).below(self.next), compute),
            Stmt::when(has_next, write),
            barrier,
        ];
        let steps = Steps::counting(self.stage, self.stages.count + 1);
        vec![Stmt::For(steps.unrolled(Unroll::By(1)), work)]
    }
}

impl Stager<'_> {
    /// Loads a term that is the same in every iteration into an array of each item's own, and gives its
    /// element. `None` if the term is too large for that.
    fn keep(&self, nest: &mut Nest, term: &Term, block: &mut Block) -> Option<Element> {
        let counters: Vec<&Counter> =
            term.counters.iter().filter(|it| term.value.contains(&it.value)).collect();
        let (len, ty) = (counters.iter().map(|it| it.count).product::<usize>(), term.value.ty);
        if len * bytes_of(ty) * self.grid.lane_count() > MOST_KEPT_BYTES {
            return None;
        }
        let whole = nest.program.intern(&Type::array(ty.scalar()?, len));
        let own = nest.function().add_variable(Some("kept".to_owned()), whole, true);
        let index = counters
            .iter()
            .fold(size(0), |index, it| it.value.clone().cast(Ty::USIZE) + index * it.count);
        let element = Element::unchecked(ArrayRef::Place(nest.function().place(own)), ty, index);
        let mut value = term.value.clone();
        value.rewrite(&mut |part| guard_load(&nest.element_bytes, part));
        let mut fill = vec![Stmt::Store(element.clone(), value)];
        for Counter { value, count } in counters.into_iter().rev() {
            let steps = Steps::counting(value.variable()?, Expr::int(value.ty, *count));
            fill = vec![Stmt::For(steps.unrolled(Unroll::Fully), fill)];
        }
        Fresh::rename(nest.function(), &mut fill);
        block.push(Stmt::Lanes([vec![Stmt::Let(own, None)], fill].concat()));
        Some(element)
    }

    /// The most iterations that a stage has room for. The terms are left sized for that many.
    fn fit(&self, terms: &mut [&mut Term], end: &Expr) -> Option<usize> {
        let all = end
            .as_int()
            .and_then(|it| usize::try_from(it).ok())
            .filter(|it| (1..=256).contains(it));
        let lengths =
            [64, 32, 16, 8, 4, 2, 1].into_iter().filter(|it| all.is_none_or(|all| *it < all));
        all.into_iter().chain(lengths).find(|&length| {
            let (mut bytes, mut fetched) = (0, 0);
            for term in terms.iter_mut() {
                term.counters[0].count = length;
                bytes += term.tile_len(self.grid) * bytes_of(term.value.ty);
                fetched += term.count(self.grid).div_ceil(self.grid.mapping.threads());
            }
            match Some(length) == all {
                true => bytes <= 2 * self.bytes && fetched <= MOST_FETCHED_ONCE,
                false => bytes <= self.bytes && fetched <= MOST_PREFETCHED,
            }
        })
    }

    /// The code that loads the next stage into the thread's variables, and the code that then writes
    /// it to its half of the tiles.
    fn fetch(
        &self,
        nest: &mut Nest,
        staged: &[(&Term, ArrayId)],
        Pipeline { stages, next, .. }: &Pipeline,
        start: &mut Block,
    ) -> [Block; 2] {
        let (first, half) = (next.clone() * stages.length, next.clone() % 2);
        let (mut fetch, mut write, function) =
            (Block::new(), Block::new(), nest.program.main_mut());
        let (mut inside, mut at_edge) = (Block::new(), Block::new());
        for (term, tile) in staged {
            let len = term.tile_len(self.grid);
            for number in 0..term.count(self.grid).div_ceil(self.grid.mapping.threads()) {
                let (exists, index, mut value) = term.fetched(self.grid, number, &first);
                let mut varying = Vec::from_iter(next.variable());
                value.rewrite(&mut |part| {
                    if let ExprKind::Load(_) = part.kind {
                        if !varying.is_empty() && !part.reads_any(&varying) {
                            guard_load(&nest.element_bytes, part);
                            return *part = function.declare(start, "", part.clone());
                        }
                        let var = function.add_variable(None, part.ty, true);
                        varying.extend(next.variable().map(|_| var));
                        start.push(Stmt::Let(var, None));
                        inside.extend(
                            term.fetches_only_real().then(|| function.assign(var, part.clone())),
                        );
                        guard_load(&nest.element_bytes, part);
                        if term.fetches_only_real() { &mut at_edge } else { &mut fetch }
                            .push(function.assign(var, part.clone()));
                        *part = function.read(var);
                    }
                });
                let store = Stmt::Store(
                    function.element(*tile, half.clone().cast(Ty::USIZE) * len + index),
                    value,
                );
                write.extend(Mask::new(exists).around(function, vec![store]));
            }
        }
        match self.grid.is_inside().and(stages.has_iteration(first + (stages.length - 1))) {
            always if always.as_int() == Some(1) => fetch.extend(inside),
            is_real => {
                fetch.extend((!inside.is_empty()).then_some(Stmt::If(is_real, inside, at_edge)))
            }
        }
        [fetch, write]
    }
}

impl Team for Stager<'_> {
    fn share_loop(
        &mut self,
        nest: &mut Nest,
        steps: &Steps,
        body: &Block,
        mask: &Mask,
    ) -> Option<Block> {
        let mut iteration = Iteration::new(nest, self.grid, steps, body, mask)?;
        let (mut done, mut kept, mut staged) = (Block::new(), Vec::new(), Vec::new());
        for term in &mut iteration.terms {
            let is_invariant = !iteration.is_single && !term.changes_by_iteration();
            let element = if is_invariant { self.keep(nest, term, &mut done) } else { None };
            staged.extend(element.is_none().then_some(term));
            kept.push(element);
        }
        let length = self.fit(&mut staged, &steps.end)?;
        let pipeline = Pipeline::new(nest, &steps.end, length, &mut done);

        let (mut elements, mut tiles) = (Vec::new(), Vec::new());
        for (term, kept) in iteration.terms.iter().zip(kept) {
            elements.push(kept.unwrap_or_else(|| {
                let (tile, element) = pipeline.add_tile(nest, self.grid, term);
                tiles.push((term, tile));
                element
            }));
        }
        let compute = pipeline.compute(nest, steps, &iteration, &elements, mask);
        let [fetch, write] = self.fetch(nest, &tiles, &pipeline, &mut done);
        done.extend(pipeline.assemble(&iteration, [fetch, write, compute]));
        self.has_staged = true;
        Some(done)
    }

    fn for_any_item(&mut self, nest: &mut Nest, stmt: Stmt, mask: &Mask) -> Block {
        let (grid, note) = (self.grid, vec![Stmt::when(mask.holds.clone(), vec![stmt])]);
        if !nest.is_closed(&mask.holds) {
            return vec![Stmt::Lanes(note)];
        }
        // In a loop that stays rolled, a driver does not keep each lane's answer for later.
        vec![repeat(nest, "lane", small(grid.lane_count()), Unroll::By(1), &mut |_, lane| {
            grid.at(note.clone(), &grid.places_of(&lane))
        })]
    }
}
