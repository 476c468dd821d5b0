//! The algorithms that take a function, and sums that widen.
