//! The methods of primitives, as a call names them.

use super::{Family, METHODS, Method};

/// A listed method, or its `checked_` form.
#[derive(Clone, Copy)]
pub struct Listed {
    pub method: &'static Method,
    pub is_checked: bool,
}

impl Listed {
    pub fn named(name: &str) -> Option<Self> {
        let Some(plain) = name.strip_prefix("checked_") else {
            return METHODS.get(name).map(|method| Self { method, is_checked: false });
        };
        let method = METHODS.get(format!("strict_{plain}").as_str()).or_else(|| METHODS.get(plain));
        method.filter(|it| !it.checks.is_empty()).map(|method| Self { method, is_checked: true })
    }

    /// The types that have it, and not through `Int` or `Float`.
    pub fn only_inherent(self) -> Family {
        if self.is_checked { self.method.family } else { self.method.only_inherent() }
    }

    /// Whether it is one primitive, and so one expression.
    pub fn is_single(self) -> bool {
        self.method.parts.len() == 1 && !self.is_checked && !self.method.is_constructor()
    }
}
