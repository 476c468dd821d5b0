//! The loops of `workloads.rs`, beside the same work written by hand.

mod in_cuda;
pub mod on_opencl;
pub mod on_threads;
