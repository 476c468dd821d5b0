//! Adds the prelude's functions to a program as they are used. See `prelude/README.md`.

use super::c_types::{scalar_name, unsigned_name};
use super::writer::Writer;
use crate::library::{Source, Use, Written};
use crate::operations::Primitive;
use crate::{ScalarType, Target};

/// A function's name and its text.
type Definition = (&'static str, &'static [Part]);

#[derive(PartialEq)]
enum Part {
    C(&'static str),
    Fill(Placeholder),
    /// The name of a definition, for the same use.
    Function(&'static str),
}

/// Named as in the files.
#[derive(Clone, Copy, PartialEq)]
#[allow(non_camel_case_types, clippy::upper_case_acronyms)]
enum Placeholder {
    T,
    U,
    W,
    BITS,
    SPACE,
    OP,
    INLINE,
    LOCAL_ADDRESS,
}

// One list of definitions for each file.
include!(concat!(env!("OUT_DIR"), "/prelude.rs"));

fn find(file: &[Definition], name: &str) -> Option<&'static [Part]> {
    file.iter().find(|(known, _)| *known == name).map(|(_, parts)| *parts)
}

impl Writer<'_> {
    /// The name of a function that has no type, such as those of a thread's fault.
    pub fn common(&mut self, name: &str) -> String {
        self.prelude(name, Use::ANY)
    }

    /// The name of a primitive's function.
    pub fn primitive(&mut self, primitive: Primitive, ty: ScalarType) -> String {
        self.prelude(primitive.name(), ty.into())
    }

    /// Whether the library must round `/` and `sqrt`, since the driver may get them wrong.
    pub fn corrects_rounding(&self, ty: ScalarType) -> bool {
        ty == ScalarType::F32 && !self.target.rounds_division_correctly
    }

    /// Whether the prelude hides float operands, from a CPU driver's vectoriser or from a compiler
    /// that folds them.
    pub fn hides_operands(&self, ty: ScalarType) -> bool {
        let Target { is_gpu, folds_floats, .. } = self.target;
        ty.is_float() && (!is_gpu || folds_floats) && !self.kernel.options.fast_math
    }

    /// Whether the prelude keeps arithmetic on this type in 32 bits.
    pub fn hides_width(&self, ty: ScalarType) -> bool {
        self.target.has_warps && ty.is_int() && ty.size() == 2
    }

    /// The definition for a type, unless the name has none or the library's is to be used.
    fn typed_definition(&self, name: &str, ty: ScalarType) -> Option<&'static [Part]> {
        let (is_f32, is_gpu) = (ty == ScalarType::F32, self.target.is_gpu);
        let is_fast = is_f32 && self.kernel.options.fast_math;
        match name {
            "div" | "sqrt" if self.corrects_rounding(ty) && !is_fast => return None,
            // Intel's runtime gets some `x % x` wrong with AVX-512.
            "rem" if is_f32 && !is_gpu => return None,
            _ => {}
        }
        let files = [
            (FAST_MATH, is_fast),
            (EMULATED_FMA, is_f32 && self.target.emulates_fma && !is_fast),
            (HIDDEN_FLOAT, self.hides_operands(ty)),
            (if is_gpu { GPU_FLOAT } else { CPU_FLOAT }, ty.is_float()),
            (CPU, !is_gpu),
            (FLOAT, ty.is_float()),
            (BOOL, ty == ScalarType::Bool),
            (SHORTS, self.hides_width(ty)),
            (INT, ty.is_int()),
            (SCALAR, true),
            (WARP_GROUPS, self.target.has_warp_groups),
            (MATRICES, true),
            (BINS, true),
            (ASYNC_COPIES, self.target.has_matrix_units),
            (COPIES, true),
        ];
        files.into_iter().filter(|(_, applies)| *applies).find_map(|(file, _)| find(file, name))
    }

    /// The name of a function of the prelude or else of the library, which is then part of the program.
    pub fn prelude(&mut self, name: &str, wanted: Use) -> String {
        let typed = self.typed_definition(name, wanted.ty);
        let particular = find(if self.target.has_warps { WARPS } else { LATER_C }, name);
        self.prefers_later_c |= particular.is_some() && !self.target.has_warps;
        let Some(parts) = typed.or_else(|| find(COMMON, name)).or(particular) else {
            return match Written::find(name, wanted).filter(Written::has_body) {
                Some(written) => self.routine(&Source::Written(written)),
                None => self.lacking.insert(format!("`{name}` on `{}`", wanted.ty.name())).clone(),
            };
        };
        let has = |placeholder| parts.contains(&Part::Fill(placeholder));
        let suffixes = [
            wanted
                .operation
                .filter(|_| has(Placeholder::OP) || has(Placeholder::SPACE))
                .map(Primitive::name),
            typed.map(|_| wanted.ty.name()),
            wanted.space.filter(|_| has(Placeholder::SPACE)).map(|space| self.space_name(space)),
        ];
        let c_name = suffixes
            .into_iter()
            .flatten()
            .fold(format!("rs_{name}"), |name, it| format!("{name}_{it}"));
        self.define(c_name, |this| {
            let text = parts.iter().map(|part| match *part {
                Part::C(text) => text.to_owned(),
                Part::Fill(placeholder) => this.placeholder(placeholder, wanted),
                Part::Function(name) => this.prelude(name, wanted),
            });
            text.collect()
        })
    }

    fn placeholder(&mut self, placeholder: Placeholder, wanted: Use) -> String {
        let ty = wanted.ty;
        match placeholder {
            Placeholder::T => scalar_name(ty).to_owned(),
            Placeholder::U => unsigned_name(ty).to_owned(),
            Placeholder::W => if ty.size() == 8 { "ulong" } else { "uint" }.to_owned(),
            Placeholder::BITS => ty.bits().to_string(),
            Placeholder::SPACE => {
                format!("__{}", self.space_name(wanted.space.expect("an access has a space")))
            }
            Placeholder::INLINE => self.target.dialect.always_inline().to_owned(),
            Placeholder::LOCAL_ADDRESS => self.target.dialect.local_address().to_owned(),
            Placeholder::OP => {
                self.primitive(wanted.operation.expect("an update has an operation"), ty)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Kernel;
    use crate::emit::c::tables::Tables;
    use crate::ir::{Function, Program};

    #[test]
    fn every_primitive_is_defined_for_each_of_its_types_and_a_missing_one_is_noticed() {
        let program = Program { functions: vec![Function::default()], ..Program::default() };
        let kernel = Kernel::of_program(program, Default::default()).unwrap();
        for is_gpu in [false, true] {
            let mut writer = Writer::new(
                &kernel,
                Target { is_gpu, ..Target::FULL_GPU },
                false,
                Tables::default(),
            );
            for (primitive, ty) in
                Primitive::ALL.iter().flat_map(|it| ScalarType::ALL.map(|ty| (*it, ty)))
            {
                if primitive.family() & ty.family() != 0 && writer.operator(primitive, ty).is_none()
                {
                    writer.primitive(primitive, ty);
                }
            }
            assert_eq!(writer.lacking, None);
            writer.primitive(Primitive::sqrt, ScalarType::U8);
            assert_eq!(writer.lacking.as_deref(), Some("`sqrt` on `u8`"));
        }
    }
}
