//! GPT-2 in plain loops. A [`Model`] has the weights on a device, and a [`Continuation`] runs it.

mod checkpoint;
mod config;
mod continuation;
mod hub;
mod kernels;
mod model;

pub use checkpoint::Checkpoint;
pub use config::Config;
pub use continuation::Continuation;
pub use hub::{Source, read_text};
pub use model::Model;
