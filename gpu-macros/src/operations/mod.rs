//! The operators and methods that users write, in terms of the compiler's primitives.
//!
//! The tables here feed the checker, the `Int` and `Float` traits and the list in the documentation.

mod checks;
mod listed;
mod methods;
mod operators;

pub use checks::Check;
pub use gpu_compiler::operations::family::*;
pub use gpu_compiler::operations::{Family, Kind, Meaning, Primitive};
pub use listed::Listed;
pub use operators::{OPERATORS, ORD_COMPARISONS, methods_of_trait, symbol_of_method};

use std::collections::BTreeMap;
use std::sync::LazyLock;

/// A method or operator as users write it.
pub struct Method {
    pub name: &'static str,
    pub family: Family,
    /// The primitive that gives its value, or two that give the halves of a pair.
    pub parts: &'static [Primitive],
    pub checks: &'static [Check],
}

impl Method {
    pub fn params(&self) -> &'static [Kind] {
        self.parts[0].definition().params
    }

    /// Whether it is written `T::name(x)` and never `x.name()`.
    pub fn is_constructor(&self) -> bool {
        self.name.starts_with("from_")
    }

    /// Whether integers have it from `Ord`.
    pub fn is_of_ord(&self) -> bool {
        ["min", "max", "clamp"].contains(&self.name)
    }

    /// Whether the trait `Int` or `Float` of this family has it. Beside `Ord`'s it would be ambiguous.
    pub fn is_in_trait(&self, family: Family) -> bool {
        let mut kinds =
            self.params().iter().copied().chain(self.parts.iter().map(|it| it.definition().result));
        self.family & family == family
            && !self.is_operator()
            && !(family == INT && self.is_of_ord())
            && kinds.all(|it| !matches!(it, Kind::Bytes | Kind::Count))
    }

    /// The types that have it, and not through `Int` or `Float`.
    pub fn only_inherent(&self) -> Family {
        [INT, FLOAT]
            .into_iter()
            .filter(|it| self.is_in_trait(*it))
            .fold(self.family, |rest, it| rest & !it)
    }

    /// Whether it has no name that users write.
    pub fn is_operator(&self) -> bool {
        !self.name.starts_with(char::is_alphabetic)
    }
}

pub static METHODS: LazyLock<BTreeMap<&str, Method>> = LazyLock::new(|| {
    let mut all = BTreeMap::new();
    for primitive in
        Primitive::ALL.iter().filter(|it| it.definition().meanings[0].1 == Meaning::Std)
    {
        let (name, parts) = (primitive.name(), std::slice::from_ref(primitive));
        all.insert(name, Method { name, family: primitive.family(), parts, checks: &[] });
    }
    for &(name, family, parts, checks) in methods::COMPOSED {
        all.insert(name, Method { name, family, parts, checks });
    }
    all
});
