//! References as values: structs of slices, helpers that return them, and `Index`.
