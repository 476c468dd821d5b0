//! What the names in a body stand for: variables, captures and generic parameters.

pub mod bounds;
pub mod callbacks;
pub mod capture;
pub mod scope;
pub mod types;
