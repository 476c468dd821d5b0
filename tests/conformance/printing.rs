//! `println!` and its kin, and messages that take values.
