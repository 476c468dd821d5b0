//! Types and values in OpenCL C. Arrays and tuples are structs, so they can be copied.

use super::writer::Writer;
use crate::library::Use;
use crate::{Dialect, ScalarType, Type};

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

/// A tuple's members in the order of their addresses: a field's position, or so many bytes that
/// the host leaves unused and C would not.
enum Member {
    Field(usize),
    Padding(usize),
}

fn members(ty: &Type) -> Vec<Member> {
    let Type::Tuple(fields, layout) = ty else { return Vec::new() };
    let mut order: Vec<usize> = (0..fields.len()).collect();
    crate::sorted::sort_by_key(&mut order, |at| layout.offsets[*at]);
    let (mut members, mut end) = (Vec::new(), 0usize);
    for at in order {
        if end.next_multiple_of(fields[at].align()) < layout.offsets[at] {
            members.push(Member::Padding(layout.offsets[at] - end));
        }
        members.push(Member::Field(at));
        end = layout.offsets[at] + fields[at].size();
    }
    if end.next_multiple_of(ty.align()) < layout.size {
        members.push(Member::Padding(layout.size - end));
    }
    members
}

/// The bytes that C adds after a tuple's last member.
fn implied_tail(ty: &Type) -> usize {
    match (ty, members(ty).last()) {
        (Type::Tuple(fields, layout), Some(&Member::Field(at))) => {
            layout.size - layout.offsets[at] - fields[at].size()
        }
        _ => 0,
    }
}

/// The braces that give a tuple these fields, or an array these elements.
fn braced(ty: &Type, parts: &[String]) -> String {
    if let Type::Array(..) = ty {
        return format!("{{{{{}}}}}", parts.join(", "));
    }
    let values = members(ty).into_iter().map(|member| match member {
        Member::Field(at) => &parts[at][..],
        Member::Padding(_) => "{0}",
    });
    format!("{{{}}}", Vec::from_iter(values).join(", "))
}

/// The braces that initialise a value.
pub fn initialiser(ty: &Type, words: &mut &[u64], dialect: Dialect) -> String {
    match ty {
        _ if ty.word_count() == 0 => dialect.zeros().to_owned(),
        Type::Scalar(scalar) => {
            let word = words.split_off_first().copied().unwrap_or(0);
            // `as_float` and `INFINITY` are not constant expressions to every compiler.
            match scalar.show(word).as_str() {
                "NaN" => "(0.0f / 0.0f)".to_owned(),
                "inf" => "(1.0f / 0.0f)".to_owned(),
                "-inf" => "(-1.0f / 0.0f)".to_owned(),
                _ => literal(*scalar, word),
            }
        }
        Type::Array(element, len) => {
            let elements: Vec<String> =
                (0..*len).map(|_| initialiser(element, words, dialect)).collect();
            let rows: Vec<String> = elements.chunks(8).map(|row| row.join(", ")).collect();
            format!("{{{{{}}}}}", rows.join(",\n    "))
        }
        Type::Tuple(fields, _) => {
            braced(ty, &Vec::from_iter(fields.iter().map(|it| initialiser(it, words, dialect))))
        }
    }
}

impl Writer<'_> {
    pub fn type_name(&mut self, ty: &Type) -> String {
        if let Type::Scalar(scalar) = ty {
            return scalar_name(*scalar).to_owned();
        }
        let name = format!("rs_{}", ty.mangled());
        self.define(name.clone(), |this| {
            let mut text = String::new();
            if let Type::Array(element, len) = ty {
                text = this.member(element, &format!("at[{}]", len.max(&1))) + " ";
            }
            for (number, member) in members(ty).into_iter().enumerate() {
                text += &match member {
                    Member::Field(at) => this.member(&ty.fields()[at], &format!("f{at}")) + " ",
                    Member::Padding(bytes) => format!("uchar unused{number}[{bytes}]; "),
                };
            }
            if let tail @ 1.. = implied_tail(ty)
                && this.target.miscopies_structs
            {
                text += &format!("uchar tail[{tail}]; ");
            }
            this.target.dialect.structure(&name, &format!(" {text}"))
        })
    }

    /// Declares a member of a struct.
    pub fn member(&mut self, ty: &Type, name: &str) -> String {
        format!("{}{} {name};", self.member_qualifier(), self.type_name(ty))
    }

    /// `(a, b)`, or `[a, b]`.
    pub fn tuple(&mut self, ty: &Type, fields: &[String]) -> String {
        let dialect = self.target.dialect;
        dialect.value(&self.type_name(ty), &braced(ty, fields))
    }

    pub fn zero(&mut self, ty: &Type) -> String {
        match ty {
            Type::Scalar(scalar) => literal(*scalar, 0),
            _ => self.target.dialect.value(&self.type_name(ty), self.target.dialect.zeros()),
        }
    }

    /// The function for `[element; N]`.
    pub fn repeat(&mut self, ty: &Type) -> String {
        let (name, array) = (format!("rs_repeat_{}", ty.mangled()), self.type_name(ty));
        let Type::Array(element, _) = ty else { unreachable!("only arrays are repeated") };
        let (kept, element) = (self.keep_parameter(element, "element"), self.type_name(element));
        self.define(name.clone(), |_| {
            format!(
                "{array} {name}({element} element) {{\n{kept}    {array} all;\n    \
                 for (int i = 0; i < {}; i++) all.at[i] = element;\n    return all;\n}}",
                ty.array_len()
            )
        })
    }

    /// `value as to`. If it `saturates`, a float may be out of range.
    pub fn cast(
        &mut self,
        from: ScalarType,
        to: ScalarType,
        saturates: bool,
        value: &str,
    ) -> String {
        let (source, target) = (scalar_name(from), scalar_name(to));
        if to == ScalarType::Bool {
            return format!("({value} != 0)");
        }
        if source == target {
            return value.to_owned();
        }
        if to.is_float() && !from.is_float() && !self.target.is_gpu {
            return format!("(({target}){}({value}))", self.prelude("hidden", from.into()));
        }
        if saturates && from.is_float() && to.is_int() {
            return format!(
                "{}({value})",
                self.prelude("saturated", Use { to: Some(to), ..from.into() })
            );
        }
        if self.hides_width(from) && to.is_int() && to.size() > from.size() {
            return format!("(({target}){}({value}))", self.prelude("widened", from.into()));
        }
        if self.hides_width(to) && from.is_int() && from.size() > to.size() {
            return format!("{}((uint){value})", self.prelude("wrapped", to.into()));
        }
        format!("(({target}){value})")
    }
}
