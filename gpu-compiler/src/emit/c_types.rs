//! Types and values in OpenCL C. Arrays and tuples are structs, so they can be copied.

use super::writer::Writer;
use crate::operations::Primitive;
use crate::{ScalarType, Type};

pub fn unsigned_name(ty: ScalarType) -> &'static str {
    match ty.size() {
        1 => "uchar",
        2 => "ushort",
        4 => "uint",
        _ => "ulong",
    }
}

/// A primitive's name in OpenCL C.
pub fn scalar_name(ty: ScalarType) -> &'static str {
    match ty {
        ScalarType::F32 => "float",
        ScalarType::F64 => "double",
        _ if ty.is_signed() => &unsigned_name(ty)[1..],
        _ => unsigned_name(ty),
    }
}

/// A literal of exactly this type.
pub fn literal(ty: ScalarType, word: u64) -> String {
    let (name, shown) = (scalar_name(ty), ty.show(word));
    let text = match (name, shown.as_str()) {
        (_, "false" | "true") => return ty.integer(word).to_string(),
        (_, "NaN" | "inf" | "-inf") => {
            let suffix = if ty.size() == 8 { "UL" } else { "u" };
            return format!(
                "as_{name}({:#x}{suffix})",
                word << (64 - ty.bits()) >> (64 - ty.bits())
            );
        }
        // The magnitude of the least value does not fit the type.
        ("int", "-2147483648") => "-2147483647 - 1".to_owned(),
        ("long", "-9223372036854775808") => "-9223372036854775807L - 1L".to_owned(),
        ("float", _) => shown + "f",
        ("uint", _) => shown + "u",
        ("long", _) => shown + "L",
        ("ulong", _) => shown + "UL",
        ("int" | "double", _) => shown,
        _ => return format!("(({name}){shown})"),
    };
    if text.starts_with('-') { format!("({text})") } else { text }
}

/// The braces that initialise a value.
pub fn initialiser(ty: &Type, words: &mut &[u64]) -> String {
    let mut scalars = |scalar: ScalarType| {
        let words = words.split_off(..ty.word_count()).unwrap_or_default();
        // `as_float` and `INFINITY` are not constant expressions to every compiler.
        let constant = |word: &u64| match scalar.show(*word).as_str() {
            "NaN" => "(0.0f / 0.0f)".to_owned(),
            "inf" => "(1.0f / 0.0f)".to_owned(),
            "-inf" => "(-1.0f / 0.0f)".to_owned(),
            _ => literal(scalar, *word),
        };
        words.iter().map(constant).collect::<Vec<_>>()
    };
    match ty {
        _ if ty.word_count() == 0 => "{0}".to_owned(),
        Type::Scalar(scalar) => scalars(*scalar).concat(),
        Type::Array(scalar, _) => {
            let rows: Vec<String> = scalars(*scalar).chunks(8).map(|row| row.join(", ")).collect();
            format!("{{{{{}}}}}", rows.join(",\n    "))
        }
        Type::Tuple(fields) => {
            let fields: Vec<String> =
                fields.iter().map(|field| initialiser(field, words)).collect();
            format!("{{{}}}", fields.join(", "))
        }
    }
}

/// A name for the type that no other type has.
fn mangled(ty: &Type) -> String {
    match ty {
        Type::Scalar(scalar) => scalar.name().to_owned(),
        Type::Array(scalar, len) => format!("array_{}_{len}", scalar.name()),
        Type::Tuple(fields) => fields
            .iter()
            .fold(format!("tuple{}", fields.len()), |name, it| format!("{name}_{}", mangled(it))),
    }
}

impl Writer<'_> {
    pub fn type_name(&mut self, ty: &Type) -> String {
        let name = format!("rs_{}", mangled(ty));
        let members = |this: &mut Self| match ty {
            Type::Array(scalar, len) => format!("{} at[{}]; ", scalar_name(*scalar), len.max(&1)),
            Type::Tuple(fields) if !fields.is_empty() => (fields.iter().enumerate())
                .map(|(at, field)| format!("{} f{at}; ", this.type_name(field)))
                .collect(),
            _ => "char unused; ".to_owned(),
        };
        match ty {
            Type::Scalar(scalar) => scalar_name(*scalar).to_owned(),
            _ => self.define(name.clone(), |this| {
                format!("typedef struct {{ {}}} {name};", members(this))
            }),
        }
    }

    pub fn zero(&mut self, ty: &Type) -> String {
        match ty {
            Type::Scalar(scalar) => literal(*scalar, 0),
            _ => format!("(({}){{0}})", self.type_name(ty)),
        }
    }

    /// The function for `[element; N]`.
    pub fn repeat(&mut self, ty: &Type) -> String {
        let (name, array) = (format!("rs_repeat_{}", mangled(ty)), self.type_name(ty));
        let Type::Array(element, _) = ty else { unreachable!("only arrays are repeated") };
        let element = scalar_name(*element);
        self.define(name.clone(), |_| {
            format!(
                "{array} {name}({element} element) {{\n    {array} all;\n    \
                 for (int i = 0; i < {}; i++) all.at[i] = element;\n    return all;\n}}",
                ty.array_len()
            )
        })
    }

    /// The function that compares two values in Rust's order: the first parts that differ decide.
    pub fn comparison(&mut self, operation: Primitive, ty: &Type) -> String {
        if let Type::Scalar(scalar) = ty {
            return self.primitive(operation, *scalar);
        }
        let (name, c_type) =
            (format!("rs_{}_{}", operation.name(), mangled(ty)), self.type_name(ty));
        self.define(name.clone(), |this| {
            let mut decide = |ty: &Type, part: &str| {
                let (differ, decides) =
                    (this.comparison(Primitive::ne, ty), this.comparison(operation, ty));
                format!("if ({differ}(a.{part}, b.{part})) return {decides}(a.{part}, b.{part});")
            };
            let tests: Vec<String> = match ty {
                Type::Array(scalar, len) => {
                    vec![format!(
                        "for (int i = 0; i < {len}; i++) {}",
                        decide(&Type::Scalar(*scalar), "at[i]")
                    )]
                }
                Type::Tuple(fields) => fields
                    .iter()
                    .enumerate()
                    .map(|(at, it)| decide(it, &format!("f{at}")))
                    .collect(),
                Type::Scalar(_) => Vec::new(),
            };
            let when_equal =
                u8::from(matches!(operation, Primitive::eq | Primitive::le | Primitive::ge));
            format!(
                "uchar {name}({c_type} a, {c_type} b) {{\n    {}\n    return {when_equal};\n}}",
                tests.join("\n    ")
            )
        })
    }

    /// `value as to`. Drivers' saturating conversions get NaN wrong, so they are not used.
    pub fn cast(&mut self, from: ScalarType, to: ScalarType, value: &str) -> String {
        let (source, target) = (scalar_name(from), scalar_name(to));
        if to == ScalarType::Bool {
            return format!("({value} != 0)");
        }
        if source == target {
            return value.to_owned();
        }
        if !(from.is_float() && to.is_int()) {
            return format!("(({target}){value})");
        }
        let (least, greatest) = to.limits();
        let float = |value: i128| match from {
            ScalarType::F32 => literal(from, (value as f32).to_bits().into()),
            _ => literal(from, (value as f64).to_bits()),
        };
        let name = format!("rs_{}_as_{}", from.name(), to.name());
        let (low, high) = (literal(to, least as u64), literal(to, greatest as u64));
        let text = format!(
            "{target} {name}({source} a) {{\n    return a >= {} ? {high} : a > {} ? ({target})a : a != a ? 0 : {low};\n}}",
            float(greatest + 1),
            float(least)
        );
        format!("{}({value})", self.define(name, |_| text))
    }
}
