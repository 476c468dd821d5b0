//! Finds a function or a constant in the library's files.

use super::Use;
use crate::operations::{Family, family::*};

/// The name and the text of each function and constant of a file.
type Items = &'static [(&'static str, &'static str)];

// One list for each file.
include!(concat!(env!("OUT_DIR"), "/library.rs"));

/// In the order of the search, each with the types that it is for. The last have no type.
static FILES: [(Items, Family); 13] = [
    (SIGNED_ITEMS, SIGNED),
    (UNSIGNED_ITEMS, UNSIGNED),
    (INT_ITEMS, INT),
    (FLOAT_ITEMS, FLOAT),
    (ROUNDING_ITEMS, FLOAT),
    (EXPONENTIALS_ITEMS, FLOAT),
    (ANGLES_ITEMS, FLOAT),
    (SCALAR_ITEMS, SCALAR),
    (UPDATES_ITEMS, SCALAR),
    (COLLECTIVES_ITEMS, SCALAR),
    (MATRICES_ITEMS, UNSIGNED),
    (THREAD_ITEMS, 0),
    (SELF_TEST_ITEMS, 0),
];

/// A function or a constant of those files, and what it is wanted for.
#[derive(Clone, Copy)]
pub struct Written {
    /// Its name there.
    pub word: &'static str,
    /// What follows that name.
    pub(super) text: &'static str,
    /// Only what it depends on.
    pub wanted: Use,
    is_typed: bool,
}

impl Written {
    pub fn find(name: &str, wanted: Use) -> Option<Self> {
        let mut files = FILES.iter().filter(|it| it.1 == 0 || it.1 & wanted.ty.family() != 0);
        files.find_map(|(items, family)| {
            let &(word, text) = items.iter().find(|it| it.0 == name)?;
            let mut found = Self { word, text, wanted, is_typed: *family != 0 };
            found.wanted.space.take_if(|_| !signature(text).contains("&["));
            found.wanted.operation.take_if(|_| !text.starts_with("<Op>"));
            found.wanted.to.take_if(|_| !text.starts_with("<To>"));
            Some(found)
        })
    }

    /// One that the compiler itself names.
    pub fn known(name: &str, wanted: Use) -> Self {
        Self::find(name, wanted).unwrap_or_else(|| unreachable!("the library lacks `{name}`"))
    }

    /// If not, each target defines it.
    pub fn has_body(&self) -> bool {
        !self.text.ends_with(';')
    }

    pub fn takes_fault(&self) -> bool {
        signature(self.text).contains("&mut Fault")
    }

    /// Its word, and all that it depends on but the space of its arrays.
    pub fn name(&self) -> String {
        let Use { ty, operation, to, .. } = self.wanted;
        let parts = [
            operation.map(|it| it.name()),
            self.is_typed.then(|| ty.name()),
            to.map(|it| it.name()),
        ];
        parts.into_iter().flatten().fold(self.word.to_owned(), |name, it| format!("{name}_{it}"))
    }
}

fn signature(text: &str) -> &str {
    text.split('{').next().unwrap_or(text)
}
