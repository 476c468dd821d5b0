//! The operators, and the traits through which a marked type has them.

/// Each operator, its trait, that trait's method, and the method of its assigning form.
pub const OPERATORS: [(&str, &str, &str, &str); 17] = [
    ("+", "Add", "add", "add_assign"),
    ("-", "Sub", "sub", "sub_assign"),
    ("*", "Mul", "mul", "mul_assign"),
    ("/", "Div", "div", "div_assign"),
    ("%", "Rem", "rem", "rem_assign"),
    ("&", "BitAnd", "bitand", "bitand_assign"),
    ("|", "BitOr", "bitor", "bitor_assign"),
    ("^", "BitXor", "bitxor", "bitxor_assign"),
    ("<<", "Shl", "shl", "shl_assign"),
    (">>", "Shr", "shr", "shr_assign"),
    ("-x", "Neg", "neg", ""),
    ("!x", "Not", "not", ""),
    ("==", "PartialEq", "eq", ""),
    ("<", "PartialOrd", "lt", ""),
    ("<=", "PartialOrd", "le", ""),
    (">", "PartialOrd", "gt", ""),
    (">=", "PartialOrd", "ge", ""),
];

/// The comparisons that say what `Ord::cmp` gives, each with the operator that a primitive has for it.
pub const ORD_COMPARISONS: [(&str, &str); 2] = [("<", "precedes"), (">", "exceeds")];

/// The methods through which kernels use the operator trait of this name.
pub fn methods_of_trait(name: &str) -> Vec<&'static str> {
    let method = |row: &(_, &str, &'static str, &'static str)| match name.strip_prefix(row.1)? {
        "" => Some(row.2),
        "Assign" => Some(row.3),
        _ => None,
    };
    let of_ord = ORD_COMPARISONS.iter().filter(|_| name == "Ord").map(|row| row.1);
    let of_total: &[&str] = match name {
        "Sum" => &["sum", "sum_start"],
        "Product" => &["product", "product_start"],
        _ => &[],
    };
    OPERATORS.iter().filter_map(method).chain(of_ord).chain(of_total.iter().copied()).collect()
}

/// How the operator is written whose trait has a method of this name.
pub fn symbol_of_method(name: &str) -> Option<String> {
    let row = OPERATORS.iter().find(|row| name == row.2 || name == row.3)?;
    Some(format!("{}{}", row.0.trim_end_matches('x'), if name == row.3 { "=" } else { "" }))
}
