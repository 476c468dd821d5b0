//! `num-complex` in kernels.
