//! The passes that keep a device's work-items from losing each other's updates, and a total from
//! depending on their schedule.

mod accumulate;
mod marked;
mod marker;
mod marks;
mod repeats;
mod tally;
mod terms;
mod wanted;
mod watch;

pub use accumulate::{accumulate, make_total};
pub use marked::confirm;
pub use marks::Marks;
pub use tally::tally;
pub use terms::store_terms;
pub use wanted::{Guard, Guards, reason_to_keep_totals};
pub use watch::{RaceSite, watch};

use crate::ir::*;

/// Gives the kernel one more array after those of its caller, and so ahead of its local ones.
fn add_argument(main: &mut Function, array: Array) -> ArrayId {
    let is_local = |it: &Array| matches!(it.role, Role::Local(_));
    let new = main.arrays.iter().position(is_local).unwrap_or(main.arrays.len());
    let shifted = |id: ArrayId| id + usize::from(id >= new);
    renumber_arrays(&mut main.body, &shifted);
    let place = main.params.iter().position(|it| matches!(it, Param::Array(id) if *id == new));
    for param in &mut main.params {
        if let Param::Array(id) = param {
            *id = shifted(*id);
        }
    }
    main.params.insert(place.unwrap_or(main.params.len()), Param::Array(new));
    main.arrays.insert(new, array);
    new
}
