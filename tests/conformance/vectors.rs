//! `glam` in kernels.
