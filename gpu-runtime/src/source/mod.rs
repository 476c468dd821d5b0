//! Links a kernel's templates into an OpenCL C program: fills their holes with the instance's
//! types, and adds the helpers, the prelude functions and the entry points.

mod atomics;
mod c_types;
mod entry;
mod groups;
mod header;
mod holes;
mod operations;
mod prelude;
mod program;
mod tables;
mod target;
mod variant;
mod weight;

pub use c_types::scalar_name;
pub use entry::{entry_name, fold_name, records_position};
pub use groups::{CPU_GROUP_PRIVATE_BYTES, MOST_CPU_GROUP_ITEMS, most_cpu_group_items};
pub use header::{HEADER_WORDS, Header};
pub use program::link;
pub use target::{ConstantMemory, Target};
pub use variant::Variant;
