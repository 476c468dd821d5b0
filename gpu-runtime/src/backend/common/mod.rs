//! What every back end with a driver needs, whichever driver that is.

pub mod background;
pub mod choice;
pub mod command;
pub mod disk_cache;
pub mod exit;
pub mod launch_cache;
pub mod pieces;
pub mod pool;
mod ring;
pub mod staging;
pub mod tuner;
