//! Chains, epilogues and loops side by side: each work-item runs its like in one member after another.
//!
//! That is right if no work-item touches an element that another writes, in any member. An array of
//! which each has one element stays in a variable.

use super::joined::{Joined, load_of};
use super::places::{Ids, digits, outermost};
use super::{Group, Member, Reason, Recipe, Use, Way};
use crate::analysis::Interval;
use crate::ir::*;

/// Launches of up to so many work-items take little longer than empty ones.
const FEW_ITEMS: usize = 1 << 16;

/// An array whose element stays in a variable.
#[derive(Clone, PartialEq)]
pub struct Held {
    array: ArrayId,
    /// A member that has all the work-items which use it, and the index in that one's ids.
    member: usize,
    strides: [i128; 3],
    offset: i128,
    is_loaded: bool,
    is_stored: bool,
}

pub fn recipe(group: &Group, most_loops: usize) -> Result<(Recipe, [usize; 3]), Reason> {
    let (mut held, mut removed) = (Vec::new(), Vec::new());
    for (array, life) in group.arrays.iter().enumerate() {
        if let Some(uses) = group.conflicts(array)?.filter(|it| !are_private(it)) {
            return Err(Reason::crossing(&uses));
        }
        if let Some(it) = Held::of(group, array) {
            removed.extend((life.is_zeros && !it.is_stored).then_some(array));
            held.push(it);
        }
    }
    let size = range(group, most_loops)?;
    Ok((group.recipe_for(size, Way::Chain(held), &removed), size))
}

/// That of the member which would lose most by another.
fn range(group: &Group, most_loops: usize) -> Result<[usize; 3], Reason> {
    let members = || group.members.iter();
    let rank = |it: &&Member| {
        (it.items(), it.kernel.has_float_total(), it.has_loops(), outermost(it.size))
    };
    let leader = members().max_by_key(rank).ok_or(Reason::Ranges)?;
    let shares_arrays = |it: &Member| it.arrays.iter().any(|array| leader.arrays.contains(array));
    let fits = |it: &Member| match it.has_loops() {
        true => it.items() == leader.items(),
        false => {
            let is_near = it.items() > leader.items() / 2 && shares_arrays(it);
            it.items() == leader.items() || is_near || leader.items() <= FEW_ITEMS
        }
    };
    let loops = members().filter(|it| it.has_loops()).count();
    if !members().all(fits) {
        Err(Reason::Ranges)
    } else if loops > most_loops || (loops > 0 && members().any(|it| it.kernel.reduces())) {
        Err(Reason::Loops)
    } else if !members().all(|it| it.keeps_order_in(leader.size)) {
        Err(Reason::TotalOrder)
    } else {
        Ok(leader.size)
    }
}

/// The digits that all the indices have, in the member with the most work-items, and all the offsets.
fn common_index(uses: &[Use]) -> Option<(Vec<(i128, i128)>, Interval)> {
    let each = uses.iter().flat_map(|it| {
        it.reach.indices.iter().map(|index| (digits(index, it.member.size), index.offsets))
    });
    let join = |(mut all, offsets): (Vec<(i128, i128)>, Interval), (next, more): (Vec<_>, _)| {
        match (all.split_last_mut(), next.split_last()) {
            (None, None) => {}
            (Some((last, inner)), Some((&(stride, count), others)))
                if last.0 == stride && inner == others =>
            {
                last.1 = last.1.max(count)
            }
            _ => return None,
        }
        Some((all, offsets.hull(more)))
    };
    each.map(Some).reduce(|all, next| join(all?, next?))?
}

/// Whether an index tells the number of the work-item that used it.
fn are_private(uses: &[Use]) -> bool {
    common_index(uses).is_some_and(|(mut digits, offsets)| {
        digits.sort_by_key(|it| it.0.abs());
        let grow = |reach: i128, (stride, count): (i128, i128)| {
            (stride.abs() > reach).then(|| reach + stride.abs() * (count - 1))
        };
        digits.into_iter().try_fold(offsets.high - offsets.low, grow).is_some()
    })
}

impl Held {
    fn of(group: &Group, array: ArrayId) -> Option<Self> {
        let (life, mut uses) = (group.arrays[array], group.uses(array));
        let is_plain = |it: &Use| it.reach.is_plain && it.role.reduction().is_none();
        uses.iter().all(is_plain).then_some(())?;
        uses.retain(|it| !it.reach.indices.is_empty());
        let (first, (digits, offsets)) = (uses.first()?, common_index(&uses)?);
        let offset = offsets.exact()?;
        let ends = digits.iter().map(|(stride, count)| stride * (count - 1));
        let [least, most] = [i128::min, i128::max]
            .map(|end| offset + ends.clone().map(|it| end(it, 0)).sum::<i128>());
        let is_worthwhile = uses.iter().any(|it| it.footprint.is_written)
            && (uses.len() > 1 || !life.is_needed)
            && uses.iter().all(|it| it.member.items() == first.member.items());
        (is_worthwhile && are_private(&uses) && least >= 0 && most < life.len as i128).then(|| {
            Self {
                array,
                member: first.position,
                strides: first.reach.indices[0].strides,
                offset,
                is_loaded: !life.is_zeros && !first.reach.only_fills(),
                is_stored: life.is_needed,
            }
        })
    }

    /// Gives the variable as short a life as it can have.
    fn keep_in_variable(&self, joined: &mut Joined, ids: &Ids, body: &mut Block) {
        let stores =
            |it: &Stmt| it.target().is_some_and(|it| it.array == ArrayRef::Param(self.array));
        let uses = |stmt: &Stmt| {
            let loads = |expr: &Expr| load_of(expr, self.array).is_some();
            stores(stmt) || stmt.exprs().iter().any(|it| it.any(&loads))
        };
        let first = body.iter().position(|it| it.holds(&uses)).unwrap_or(0);
        let after_last = body.iter().rposition(|it| it.holds(&stores)).map_or(first, |it| it + 1);

        let Array { name, element: ty, .. } = joined.main.arrays[self.array].clone();
        let holder = joined.main.add_variable(Some(name), ty, true);
        joined.hold_in(holder, self.array, body);

        let (main, index) = (&joined.main, self.index(ids));
        let element = main.element(self.array, index);
        if self.is_stored {
            let store = Stmt::Store(element.clone(), main.read(holder));
            body.splice(after_last..after_last, ids.where_it_exists(vec![store]));
        }
        if self.is_loaded {
            body.splice(
                first..first,
                ids.where_it_exists(vec![main.assign(holder, element.load())]),
            );
        }
        body.insert(first, Stmt::Let(holder, Some(Expr::new(ty, ExprKind::Zero))));
    }

    /// The terms that are added come first, so that nothing wraps.
    fn index(&self, ids: &Ids) -> Expr {
        let terms = |sign: i128| {
            let own =
                self.strides.into_iter().zip(&ids.ids).filter(move |it| it.0.signum() == sign);
            own.map(|(stride, id)| id.clone() * stride.unsigned_abs() as usize)
        };
        let sum = terms(1).fold(exprs::size(self.offset as usize), |sum, term| term + sum);
        terms(-1).fold(sum, |sum, term| sum - term)
    }
}

pub fn body(joined: &mut Joined, recipe: &Recipe, held: &[Held]) -> Block {
    let ids = Vec::from_iter((0..recipe.bindings.len()).map(|it| Ids::of(recipe.ranges_of(it))));
    let own = |(member, ids): (usize, &Ids)| {
        ids.give_to(match recipe.loops.get(member) {
            Some(Some(it)) => it.body(joined, member),
            _ => joined.take_body(member),
        })
    };
    let mut body = ids.iter().enumerate().flat_map(own).collect();
    held.iter().for_each(|it| it.keep_in_variable(joined, &ids[it.member], &mut body));
    body
}
