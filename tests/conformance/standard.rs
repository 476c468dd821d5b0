//! The methods of arrays, slices, iterators and `Option` that take or give more than numbers.
