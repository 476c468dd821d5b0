//! The file of results, in which a run replaces the sections that it has measured.

use crate::Outcome;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

/// What starts each section.
const HEADING: &str = "\n## ";

pub struct Results {
    path: PathBuf,
    text: String,
}

impl Results {
    /// Makes the file if there is none. One that cannot be written fails now, ahead of any timing.
    pub fn open(path: &Path) -> Outcome<Self> {
        let mut text = String::new();
        (File::options().read(true).append(true).create(true).open(path))
            .and_then(|mut file| file.read_to_string(&mut text))
            .map_err(|error| format!("{}: {error}", path.display()))?;
        Ok(Self { path: path.to_owned(), text })
    }

    /// The section with this heading, from its heading's text on.
    pub fn section(&self, heading: &str) -> Option<&str> {
        self.text.split(HEADING).find(|it| it.lines().next() == Some(heading))
    }

    /// Saves a section in place of the one with its heading, or else at the end.
    pub fn replace(&mut self, section: &str) -> Outcome {
        let heading = format!("\n{}\n", section.lines().next().unwrap_or_default());
        let start = self.text.find(&heading).unwrap_or(self.text.len());
        let next = self.text[start..].match_indices(HEADING).nth(1);
        let end = next.map_or(self.text.len(), |(at, _)| start + at);
        self.text.replace_range(start..end, &format!("\n{section}"));
        Ok(std::fs::write(&self.path, &self.text)?)
    }
}
