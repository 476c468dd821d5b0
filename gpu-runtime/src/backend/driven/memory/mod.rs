//! A device's memory, and large copies to and from it.

mod owned;
mod pool;
mod ring;
mod staging;

pub use owned::Owned;
pub use pool::Pool;
pub use staging::Channels;
