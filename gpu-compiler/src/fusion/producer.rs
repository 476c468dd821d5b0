//! A producer in its consumer's loads: each load runs the work-item that would have stored the element.
//!
//! That is right if the producer cannot fault, nothing else needs what it writes, and the consumer
//! changes nothing that it reads.

use super::joined::{Joined, load_of};
use super::places::Ids;
use super::{Group, Member, Reason, Recipe, Use, Way};
use crate::ir::*;

/// The most work that is done again for each of the producer's work-items, in the proof's units. More
/// takes longer than to store an element and to load it.
const MOST_REPEATED_WORK: f64 = 1000.0;

/// One of the producer's arrays.
#[derive(Clone, PartialEq)]
pub struct Product {
    array: ArrayId,
    /// The range that has an id for each element. Its dimensions are the producer's, in this order.
    layout: [usize; 3],
    dimensions: [usize; 3],
    /// The ids there of the element that the first work-item has.
    origin: [usize; 3],
    /// Whether the producer may keep or use what an element held, which need not be zero.
    is_loaded: bool,
}

pub fn recipe(group: &Group) -> Result<(Recipe, [usize; 3]), Reason> {
    let [producer, consumer] = &group.members[..] else { return Err(Reason::Size) };
    if producer.may_fault() {
        return Err(Reason::Faults);
    } else if producer.kernel.reduces() {
        return Err(Reason::Reduction);
    } else if consumer.kernel.reduces() && (producer.has_loops() || consumer.has_loops()) {
        return Err(Reason::Loops);
    } else if !consumer.keeps_order_in(consumer.size) {
        return Err(Reason::TotalOrder);
    }
    let (mut products, mut loads, mut copies, mut reads_its_own) = (Vec::new(), 0.0, 0, false);
    for array in 0..group.arrays.len() {
        let has_conflicts = group.conflicts(array)?.is_some();
        let uses = group.uses(array);
        let crossing = || Reason::crossing(&uses);
        match &uses[..] {
            [own, theirs @ ..] if own.position == 0 && own.role == Role::Write => {
                products.push(Product::of(group, array, own, theirs).ok_or_else(crossing)?);
                reads_its_own |= own.reach.loads > 0.0;
                loads += theirs.iter().map(|it| it.reach.loads).sum::<f64>();
                copies += theirs.iter().map(|it| it.reach.indices.len()).sum::<usize>();
            }
            _ if has_conflicts => return Err(crossing()),
            _ => {}
        }
    }
    let repeats = loads * consumer.items() as f64 / producer.items() as f64 - 1.0;
    if copies == 0 || (reads_its_own && products.len() > 1) {
        return Err(Reason::Ranges);
    } else if repeats * producer.survey.proof.cost > MOST_REPEATED_WORK
        || copies * producer.nodes() > super::MOST_NODES
    {
        return Err(Reason::Size);
    }
    let removed = Vec::from_iter(products.iter().filter(|it| !it.is_loaded).map(|it| it.array));
    let recipe = group.recipe_for(consumer.size, Way::Producer(products), &removed);
    Ok((recipe.for_numbers_of(group), consumer.size))
}

impl Product {
    /// `None` unless an element tells the one work-item that has it, and every load can be moved.
    fn of(group: &Group, array: ArrayId, own: &Use, theirs: &[Use]) -> Option<Self> {
        let (life, range) = (group.arrays[array], own.member.size);
        let is_only_loaded = |it: &Use| {
            it.reach.is_plain && it.role == Role::Read && has_movable_loads(it.member, array)
        };
        (!life.is_needed && own.reach.is_plain && theirs.iter().all(is_only_loaded))
            .then_some(())?;
        let [index] = own.reach.indices[..] else { return None };
        let offset = usize::try_from(index.offsets.exact()?).ok()?;

        let mut dimensions = [0, 1, 2];
        dimensions.sort_by_key(|it| (range[*it] == 1, index.strides[*it]));
        let (mut layout, mut below) = ([1; 3], 1);
        for (at, &dimension) in dimensions.iter().enumerate().take_while(|it| range[*it.1] > 1) {
            (index.strides[dimension] == below as i128).then_some(())?;
            layout[at] = match dimensions.get(at + 1).filter(|it| range[**it] > 1) {
                Some(next) => usize::try_from(index.strides[*next]).ok()? / below,
                None => life.len.div_ceil(below),
            };
            below = below.checked_mul(layout[at]).filter(|it| *it > 0)?;
        }
        let origin = super::renumbered([offset, 0, 0], [layout, [below, 1, 1]]);
        let fits =
            below >= life.len && (0..3).all(|at| origin[at] + range[dimensions[at]] <= layout[at]);
        let is_replaced = own.reach.only_fills() && own.member.items() == life.len;
        let is_loaded = !life.is_zeros && !is_replaced;
        fits.then_some(Self { array, layout, dimensions, origin, is_loaded })
    }

    /// Adds the code that computes an element to a block, and gives the variable that then holds it.
    fn compute(
        &self,
        joined: &mut Joined,
        producer: &Producer,
        index: Expr,
        block: &mut Block,
    ) -> VarId {
        let mut body = producer.body.clone();
        Fresh::rename(&mut joined.main, &mut body);
        let (index, mut own) = (joined.main.declare(block, "at", index), 0);
        for product in producer.products {
            let Array { name, element, .. } = joined.main.arrays[product.array].clone();
            let earlier = match product == self && self.is_loaded {
                true => joined.main.element(self.array, index.clone()).load(),
                false => Expr::new(element, ExprKind::Zero),
            };
            let holder = joined.main.declare_mut(block, &name, earlier);
            own = if product == self { holder } else { own };
            joined.hold_in(holder, product.array, &mut body);
        }

        let along =
            [0, 1, 2].map(|own| self.dimensions.iter().position(|it| *it == own).unwrap_or(0));
        let place = Ids::of_number(&index, self.layout).ids;
        let [layout, origin] = [self.layout, self.origin].map(|it| along.map(|at| it[at]));
        let ids = Ids::in_box(along.map(|at| place[at].clone()), layout, origin, producer.range);
        block.extend(ids.give_to(body));
        own
    }
}

/// Whether each load of one of the group's arrays could be made ahead of its statement.
fn has_movable_loads(member: &Member, array: ArrayId) -> bool {
    let is_load = |expr: &Expr| {
        let mut own = member.arrays.iter().enumerate().filter(|it| *it.1 == array);
        own.any(|it| load_of(expr, it.0).is_some())
    };
    let may_skip =
        |expr: &Expr| expr.operands()[expr.strict_operands()..].iter().any(|it| it.any(&is_load));
    !any_stmt(&member.kernel.program.main().body, &|stmt| match stmt {
        Stmt::While(condition, _) => condition.any(&is_load),
        _ => stmt.exprs().iter().any(|it| it.any(&may_skip)),
    })
}

struct Producer<'a> {
    body: Block,
    range: [usize; 3],
    products: &'a [Product],
}

pub fn body(joined: &mut Joined, recipe: &Recipe, products: &[Product]) -> Block {
    let mut body = joined.take_body(1);
    let producer = Producer { body: joined.take_unchecked(0), range: recipe.range_of(0), products };
    rewrite_stmts(&mut body, &mut |mut stmt, block| {
        for expr in stmt.exprs_mut() {
            expr.rewrite(&mut |part| {
                let loaded = products.iter().find_map(|it| Some((it, load_of(part, it.array)?)));
                if let Some((product, element)) = loaded {
                    let holder =
                        product.compute(joined, &producer, (*element.index).clone(), block);
                    *part = joined.loaded(holder, element);
                }
            });
        }
        block.push(stmt);
    });
    body
}
