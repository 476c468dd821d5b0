//! What a launch prints, which is kept until it is waited for and then comes in the order of its items.
#![deny(unsafe_code)]

use crate::lock;
use gpu_compiler::abi::log::{self, LineHead};
use gpu_compiler::ir::{Format, Stream};
use gpu_compiler::sorted::sort_by_key;
use std::sync::Mutex;

/// What one run of a `println!` or its kin has left.
#[derive(Clone)]
pub struct Line {
    pub pass: usize,
    /// `None` ahead of a nest.
    pub item: Option<[usize; 3]>,
    pub stream: Stream,
    pub format: Format,
    pub words: Vec<u64>,
}

impl Line {
    /// The room that it takes in a device's log. The host keeps to the same limit.
    fn size(&self) -> usize {
        LineHead::WORDS + self.words.len()
    }
}

/// Some lines, and how many more there were.
#[derive(Default)]
pub struct Lines {
    kept: Vec<Line>,
    size: usize,
    dropped: u64,
}

impl Lines {
    pub fn add(&mut self, line: Line) {
        self.size += line.size();
        self.kept.push(line);
        if self.size > 2 * log::WORDS {
            self.keep_the_first();
        }
    }

    fn keep_the_first(&mut self) {
        sort_by_key(&mut self.kept, |line| (line.pass, line.item.map(|[x, y, z]| [z, y, x])));
        while self.size > log::WORDS
            && let Some(last) = self.kept.pop()
        {
            (self.size, self.dropped) = (self.size - last.size(), self.dropped + 1);
        }
    }
}

/// The lines of one launch. They are printed when it is dropped, so whatever waits for the launch holds it.
pub struct Printout {
    /// How the note about dropped lines names the kernel.
    title: String,
    is_muted: bool,
    lines: Mutex<Lines>,
}

impl Printout {
    pub fn new(title: String, is_muted: bool) -> Self {
        Self { title, is_muted, lines: Mutex::default() }
    }

    pub fn add(&self, line: Line) {
        lock(&self.lines).add(line);
    }

    /// Adds the lines as those of one pass. `item` says whose each is.
    pub fn add_all(&self, lines: &Lines, pass: usize, item: impl Fn(&Line) -> Option<[usize; 3]>) {
        let mut all = lock(&self.lines);
        lines.kept.iter().for_each(|line| all.add(Line { pass, item: item(line), ..line.clone() }));
        all.dropped += lines.dropped;
    }

    pub fn count_dropped(&self, lines: u64) {
        lock(&self.lines).dropped += lines;
    }

    /// Forgets this pass and the later ones, which a fault has come before.
    pub fn stop_at(&self, pass: usize) {
        let mut lines = lock(&self.lines);
        lines.kept.retain(|line| line.pass < pass);
        lines.size = lines.kept.iter().map(Line::size).sum();
    }
}

impl Drop for Printout {
    fn drop(&mut self) {
        // A user's `Display` may panic, and a second panic would abort.
        if self.is_muted || std::thread::panicking() {
            return;
        }
        let mut lines = std::mem::take(&mut *lock(&self.lines));
        lines.keep_the_first();
        for Line { stream, format, words, .. } in &lines.kept {
            show(*stream, &format(words));
        }
        if lines.dropped > 0 {
            let note = format!(
                "{} printed {} more lines, which were not kept\n",
                self.title, lines.dropped
            );
            show(Stream::Error, &note);
        }
    }
}

/// Std's macros let a test's harness capture the text.
fn show(stream: Stream, text: &str) {
    #[cfg(feature = "testing")]
    if CAUGHT
        .with_borrow_mut(|it| it.as_mut().map(|it| it[stream as usize].push_str(text)))
        .is_some()
    {
        return;
    }
    match stream {
        Stream::Out => print!("{text}"),
        Stream::Error => eprint!("{text}"),
    }
}

#[cfg(feature = "testing")]
thread_local! {
    static CAUGHT: std::cell::RefCell<Option<[String; 2]>> = const { std::cell::RefCell::new(None) };
}

/// Does some work, and gives what kernels print on this thread meanwhile: to standard output and to
/// standard error.
#[cfg(feature = "testing")]
pub fn printed<T>(work: impl FnOnce() -> T) -> (T, [String; 2]) {
    CAUGHT.set(Some(Default::default()));
    (work(), CAUGHT.take().unwrap_or_default())
}
