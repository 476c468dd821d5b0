//! Gives the user's names a form that no OpenCL C compiler reserves.

use crate::ir::Function;
use std::collections::HashMap;

/// `x` becomes `v_x`, a second `x` becomes `v2_x`, and a temporary is `t` with its number.
pub struct Names {
    pub variables: Vec<String>,
    /// An array's length is in a variable of the same name with `len_` in front.
    pub arrays: Vec<String>,
}

impl Names {
    pub fn of(function: &Function) -> Self {
        let mut seen: HashMap<String, usize> = HashMap::new();
        let mut unique = |name: &str| {
            let name = Self::ascii(name);
            match seen.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1) {
                1 => format!("v_{name}"),
                count => format!("v{count}_{name}"),
            }
        };
        let arrays = function.arrays.iter().map(|array| unique(&array.name)).collect();
        let variables = (function.variables.iter().enumerate())
            .map(|(id, var)| var.name.as_deref().map_or_else(|| format!("t{id}"), &mut unique))
            .collect();
        Self { variables, arrays }
    }

    pub fn ascii(name: &str) -> String {
        name.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect()
    }
}
