//! What every back end with a driver needs, whichever driver that is.

pub mod exit;
