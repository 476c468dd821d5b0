//! Snapshots of the schedules that the model chooses for the benchmark's loops and applications, at
//! their sizes on a GPU. Nothing runs. `INSTA_UPDATE=always` records them anew.
//!
//! The kernels come from the benchmark's own files. Only its `bench` and `data` are replaced.

#![allow(dead_code, reason = "the benchmark's plain Rust is not run")]
#![allow(clippy::needless_range_loop, reason = "the rayon loops mirror the kernels")]

mod bench;
mod choices;
mod data;
#[path = "../../benches/speed/rayon_build.rs"]
mod rayon_build;
#[path = "../../benches/speed/vec3.rs"]
mod vec3;
#[path = "../../benches/speed/verify.rs"]
mod verify;

#[path = "../../benches/speed/loops"]
mod loops {
    pub(crate) use crate::{bench, data};
    #[path = "data.rs"]
    pub mod full_data;
    pub mod list;
    mod ml;
    mod others;
    mod polybench;
}

#[path = "../../benches/speed/applications"]
mod applications {
    mod assorted;
    mod data;
    mod inference;
    mod irregular;
    pub mod list;
    mod pipelines;
}

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;
