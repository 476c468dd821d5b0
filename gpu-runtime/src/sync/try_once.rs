//! Something that is made on first use, and may fail to be.

use super::PerProcess;
use crate::{Error, ErrorKind, Result, lock};
use once_cell::race::OnceBox;
use std::sync::Mutex;

/// An error is remembered only if trying again could not help.
pub struct TryOnce<T> {
    made: OnceBox<Result<T>>,
    turn: PerProcess<Mutex<()>>,
}

impl<T> Default for TryOnce<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> TryOnce<T> {
    pub const fn new() -> Self {
        Self { made: OnceBox::new(), turn: PerProcess::new(Mutex::new(())) }
    }

    pub fn if_made(&self) -> Option<&T> {
        self.made.get()?.as_ref().ok()
    }

    pub fn get(&self, make: impl FnOnce() -> Result<T>) -> Result<&T> {
        let _turn = self.made.get().is_none().then(|| lock(self.turn.get()));
        let made = match self.made.get() {
            Some(made) => made,
            None => match make() {
                Err(error)
                    if matches!(error.kind(), ErrorKind::Driver | ErrorKind::OutOfMemory) =>
                {
                    return Err(error);
                }
                made => self.made.get_or_init(|| Box::new(made)),
            },
        };
        made.as_ref().map_err(Error::clone)
    }
}
