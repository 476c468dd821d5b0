//! Runs the Rust code in the README and the manual, as doctests.
#![cfg(doctest)]

macro_rules! pages {
    ($($name:ident $path:literal),*) => {$(
        #[doc = include_str!($path)]
        mod $name {}
    )*};
}

pages!(
    readme "../../README.md",
    tutorial "../../docs/tutorial.md",
    launching "../../docs/launching.md",
    errors "../../docs/errors.md",
    debugging "../../docs/debugging.md",
    cuda "../../docs/cuda.md",
    reductions "../../docs/reductions.md",
    races "../../docs/races.md",
    work_groups "../../docs/work-groups.md",
    algorithms "../../docs/algorithms.md",
    graphs "../../docs/graphs.md",
    large_data "../../docs/large-data.md",
    types "../../docs/types.md",
    crates "../../docs/crates.md",
    subset "../../docs/subset.md",
    schedules "../../docs/schedules.md",
    architecture "../../docs/architecture.md"
);
