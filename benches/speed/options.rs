//! The command line.

use crate::sections::ON_OPENCL;
use std::path::PathBuf;

/// The words that say where sections run.
const PLACES: [&str; 2] = ["gpu", "threads"];

/// Times our kernels beside CUDA, the vendor's libraries, hand-written OpenCL and rayon.
#[derive(clap::Parser)]
pub struct Options {
    /// `loops`, `applications`, `variations`, `plans`, `obstacles`, `further`, `hand`, `model`, `kernels`, `helpers`, `idioms`, `races`, `algorithms`, `products`, `jobs` and `memory` pick sections, and `gpu` and `threads`
    /// where they run. Any other word picks the rows with that in their names
    words: Vec<String>,
    /// Skips the CUDA and library baselines of the GPU
    #[arg(long)]
    pub no_cuda: bool,
    /// Replaces the sections that run in this file, which is benches/results.md or a copy of it
    #[arg(long, value_name = "PATH", conflicts_with = "no_cuda")]
    pub results: Option<PathBuf>,
    /// Then draws the headline figures of that file, as SVG
    #[arg(long, value_name = "PATH", requires = "results")]
    pub chart: Option<PathBuf>,
    /// Cargo passes this to every benchmark.
    #[arg(long = "bench", hide = true)]
    _bench: bool,
}

impl Options {
    /// Whether `word` is asked for, or none of its `kind` is.
    fn allows(&self, word: &str, kind: &[&str]) -> bool {
        let is_given = |word: &str| self.words.iter().any(|given| given == word);
        is_given(word) || !kind.iter().any(|other| is_given(other))
    }

    pub fn wants_subject(&self, subject: &str) -> bool {
        self.allows(subject, &subjects())
    }

    pub fn wants_place(&self, place: &str) -> bool {
        self.allows(place, &PLACES)
    }

    /// The words that pick rows.
    pub fn row_words(&self) -> Vec<String> {
        let picks_sections = |word: &str| subjects().contains(&word) || PLACES.contains(&word);
        self.words.iter().filter(|word| !picks_sections(word)).cloned().collect()
    }
}

/// The words that pick sections. Other devices have no word that OpenCL lacks.
fn subjects() -> Vec<&'static str> {
    ON_OPENCL.iter().map(|section| section.word).collect()
}
