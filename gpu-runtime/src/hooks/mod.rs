//! The switches that tests set through `testing`, and that the back ends read.
#![deny(unsafe_code)]

mod builds;
mod driver;
mod forced;

pub use builds::*;
pub use driver::*;
pub use forced::*;
pub use gpu_compiler::testing::*;
