//! `#[reduce]` of structs and tuples.
