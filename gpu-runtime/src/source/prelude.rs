//! Adds the prelude's functions to a program as they are used. See `prelude/README.md`.

use super::c_types::{literal, scalar_name, unsigned_name};
use super::program::Program;
use crate::value::{ScalarType, Type};
use std::collections::HashMap;
use std::sync::LazyLock;

type Definitions = HashMap<&'static str, &'static str>;

macro_rules! files {
    ($($name:ident $path:literal),*) => {$(
        static $name: LazyLock<Definitions> = LazyLock::new(|| definitions(include_str!($path)));
    )*};
}

files!(
    COMMON "prelude/common.cl", SCALAR "prelude/scalar.cl", BOOL "prelude/bool.cl", INT "prelude/int.cl",
    SIGNED "prelude/signed.cl", UNSIGNED "prelude/unsigned.cl", FLOAT "prelude/float.cl",
    FAST_MATH "prelude/fast_math.cl", CPU "prelude/cpu.cl", CPU_F32 "prelude/cpu_f32.cl",
    CPU_FLOAT "prelude/cpu_float.cl", GPU_FLOAT "prelude/gpu_float.cl",
    ROUNDED_F32 "prelude/rounded_f32.cl", HALVES "prelude/halves.cl"
);

/// Splits a file into its definitions, each with the comment above it.
fn definitions(file: &'static str) -> Definitions {
    let (mut all, mut start, mut at, mut name) = (Definitions::new(), 0, 0, None);
    for line in file.split_inclusive('\n') {
        at += line.len();
        if name.is_none() && !line.starts_with("//") {
            name = line.split_once('(').and_then(|(head, _)| Some(head.rsplit_once('$')?.1));
        }
        if !line.starts_with(' ') && line.trim_end().ends_with('}') {
            all.extend(name.take().map(|name| (name, file[start..at].trim())));
            start = at;
        }
    }
    all
}

/// What a prelude function is wanted for.
#[derive(Clone, Copy)]
pub struct Use<'a> {
    pub ty: ScalarType,
    pub space: &'a str,
    pub operation: &'a str,
}

impl From<ScalarType> for Use<'_> {
    fn from(ty: ScalarType) -> Self {
        Self { ty, space: "", operation: "" }
    }
}

impl Program<'_> {
    /// The name of a function of `common.cl`.
    pub fn common(&mut self, name: &str) -> String {
        self.prelude(name, ScalarType::U8)
    }

    /// Whether the prelude must round `/` and `sqrt`, since the driver may get them wrong.
    pub fn corrects_rounding(&self, ty: ScalarType) -> bool {
        ty == ScalarType::F32 && !self.target.rounds_division_correctly
    }

    /// The definition for a type, unless the name is one of `common.cl`.
    fn typed_definition(&self, name: &str, ty: ScalarType) -> Option<&'static str> {
        let (is_f32, is_for_gpu) = (ty == ScalarType::F32, self.target.is_gpu);
        let files = [
            (&FAST_MATH, is_f32 && self.instance.kernel.fast_math),
            (&ROUNDED_F32, self.corrects_rounding(ty)),
            (&CPU_F32, is_f32 && !is_for_gpu),
            (if is_for_gpu { &GPU_FLOAT } else { &CPU_FLOAT }, ty.is_float()),
            (&CPU, !is_for_gpu),
            (&FLOAT, ty.is_float()),
            (&BOOL, ty == ScalarType::Bool),
            (if ty.is_signed() { &SIGNED } else { &UNSIGNED }, ty.is_int()),
            (&INT, ty.is_int()),
            (&HALVES, ty.is_int()),
            (&SCALAR, true),
        ];
        files
            .into_iter()
            .filter(|(_, applies)| *applies)
            .find_map(|(file, _)| file.get(name))
            .copied()
    }

    /// The result type and the parameters of a prelude function.
    pub fn prelude_signature(&mut self, name: &str, ty: ScalarType) -> (String, Vec<String>) {
        let text = self.typed_definition(name, ty).unwrap_or_default();
        let (before, after) = text.split_once(&format!(" ${name}(")).unwrap_or_default();
        let result = self.fill(before.lines().last().unwrap_or_default(), ty.into());
        let parameters = self.fill(after.split(')').next().unwrap_or_default(), ty.into());
        (result, parameters.split(", ").map(str::to_owned).collect())
    }

    /// The name of a prelude function, which is then part of the program.
    pub fn prelude<'a>(&mut self, name: &str, wanted: impl Into<Use<'a>>) -> String {
        let wanted = wanted.into();
        let typed = self.typed_definition(name, wanted.ty);
        let mut c_name = format!("rs_{name}");
        // A name that no file has is left undefined, and the driver's log then shows it.
        let Some(text) = typed.or(COMMON.get(name).copied()) else { return c_name };
        let suffixes = [
            (text.contains("$OP") || text.contains("$NEUTRAL")).then_some(wanted.operation),
            typed.map(|_| wanted.ty.name()),
            text.contains("$SPACE").then_some(wanted.space),
        ];
        for suffix in suffixes.into_iter().flatten() {
            c_name = format!("{c_name}_{suffix}");
        }
        self.define(c_name, |this| this.fill(text, wanted))
    }

    fn fill(&mut self, text: &str, wanted: Use) -> String {
        let mut pieces = text.split('$');
        let mut filled = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let end = piece.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
            let (word, rest) = piece.split_at(end.unwrap_or(piece.len()));
            filled += &self.placeholder(word, wanted);
            filled += rest;
        }
        filled
    }

    fn placeholder(&mut self, word: &str, wanted: Use) -> String {
        let ty = wanted.ty;
        let float = |single: f32, double: f64| {
            literal(
                ty,
                if ty == ScalarType::F32 { single.to_bits().into() } else { double.to_bits() },
            )
        };
        match word {
            "T" => scalar_name(ty).to_owned(),
            "U" => unsigned_name(ty).to_owned(),
            "TWIN" if ty.is_signed() => unsigned_name(ty).to_owned(),
            "TWIN" => unsigned_name(ty)[1..].to_owned(),
            "W" => if ty.size() == 8 { "ulong" } else { "uint" }.to_owned(),
            "BITS" => ty.bits().to_string(),
            "MAX" if ty.is_float() => float(f32::MAX, f64::MAX),
            "MIN" => literal(ty, ty.limits().0 as u64),
            "MAX" => literal(ty, ty.limits().1 as u64),
            "MIN_POSITIVE" => float(f32::MIN_POSITIVE, f64::MIN_POSITIVE),
            "DEGREES" => float(1f32.to_degrees(), 1f64.to_degrees()),
            "RADIANS" => float(1f32.to_radians(), 1f64.to_radians()),
            "BYTES" => self.type_name(&Type::Array(ScalarType::U8, ty.size())),
            "SPACE" => format!("__{}", wanted.space),
            "OP" => self.prelude(wanted.operation, ty),
            "NEUTRAL" => literal(ty, ty.neutral(wanted.operation)),
            function => self.prelude(function, wanted),
        }
    }
}
