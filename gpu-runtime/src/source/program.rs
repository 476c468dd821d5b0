//! Gathers a program's definitions, each once and ahead of its first use.

use super::c_types::scalar_name;
use super::holes::Scope;
use super::tables::Tables;
use super::weight::Weights;
use super::{Target, Variant};
use crate::kernel::{Function, Instance, Role};
use crate::value::ScalarType;
use std::collections::{HashMap, HashSet};

pub struct Linked {
    pub text: String,
    pub needs_wide_atomics: bool,
    /// The contents of the buffer of constant tables, if the entries take one.
    pub tables: Option<Vec<u8>>,
}

pub fn link(
    instance: &Instance,
    variants: &[Variant],
    target: Target,
    only_group: Option<[usize; 3]>,
) -> Linked {
    let write = |tables| {
        let mut program = Program { tables, ..Program::new(instance, target) };
        program.launch_types();
        for &variant in variants {
            program.entry(variant, only_group);
        }
        program.fold_entry();
        program
    };
    let mut program = write(Tables::default());
    if !program.tables.fit(target.constant_memory) {
        program = write(Tables::in_a_buffer());
    }
    let pragmas = [
        Some(if instance.kernel.fast_math { "FP_CONTRACT ON" } else { "FP_CONTRACT OFF" }),
        instance.uses(ScalarType::F64).then_some("EXTENSION cl_khr_fp64 : enable"),
        program.needs_wide_atomics.then_some("EXTENSION cl_khr_int64_base_atomics : enable"),
    ];
    let pragmas: String =
        pragmas.into_iter().flatten().map(|it| format!("#pragma OPENCL {it}\n")).collect();
    Linked {
        text: pragmas + &program.text,
        needs_wide_atomics: program.needs_wide_atomics,
        tables: program.tables.buffer,
    }
}

/// How much code one work-item of the plain fast variant is.
pub fn body_weight(instance: &Instance, target: Target) -> usize {
    let mut program = Program::new(instance, target);
    let body = program.function(&Scope::of_entry(instance, Variant::PLAIN));
    program.weights.of(&body)
}

pub struct Program<'a> {
    pub instance: &'a Instance,
    pub target: Target,
    pub tables: Tables,
    pub text: String,
    defined: HashSet<String>,
    /// The name of each function that has been added, by how it was asked for and by its text.
    functions: HashMap<String, String>,
    weights: Weights,
    pub needs_wide_atomics: bool,
}

impl<'a> Program<'a> {
    fn new(instance: &'a Instance, target: Target) -> Self {
        Self {
            instance,
            target,
            tables: Tables::default(),
            text: String::new(),
            defined: HashSet::new(),
            functions: HashMap::new(),
            weights: Weights::default(),
            needs_wide_atomics: false,
        }
    }

    pub fn define(&mut self, name: String, text: impl FnOnce(&mut Self) -> String) -> String {
        if self.defined.insert(name.clone()) {
            let text = text(self);
            self.append(&text);
        }
        name
    }

    pub fn append(&mut self, definition: &str) {
        self.text += "\n";
        self.text += definition;
        self.weights.add(definition);
        self.text += "\n";
    }

    fn number(&self, function: &Function) -> usize {
        self.instance.functions.iter().position(|(it, _)| std::ptr::eq(*it, function)).unwrap_or(0)
    }

    /// The name of a kernel's body or of a helper, in the form that `scope` describes.
    pub fn function(&mut self, scope: &Scope) -> String {
        let (function, definition) = (scope.function, scope.function.definition);
        let number = self.number(function);
        let request = format!("{number} {:?} {} {:?}", scope.variant, scope.fast, scope.spaces);
        if let Some(name) = self.functions.get(&request) {
            return name.clone();
        }
        let is_interleaved = definition.result.is_none()
            && (scope.variant.is_interleaved() || self.runs_whole_groups());
        let template =
            if is_interleaved { definition.interleaved_template } else { definition.template };
        let (parameters, body) = (self.parameters(scope), self.expand(scope, template));
        let result = definition
            .result
            .map_or("void".to_owned(), |slot| self.type_name(&function.types[slot]));
        let rest = format!("(\n    {parameters}\n) {{\n{body}}}");
        let identity = format!("{number}{rest}");
        let name = self.functions.get(&identity).cloned().unwrap_or_else(|| {
            let name = format!("f{}_{}", self.functions.len(), definition.c_name);
            self.append(&format!("{result} {name}{rest}"));
            self.functions.insert(identity, name.clone());
            name
        });
        self.functions.insert(request, name.clone());
        name
    }

    fn parameters(&mut self, scope: &Scope) -> String {
        let (function, mut spaces) = (scope.function, scope.spaces.iter());
        let mut parameters = Vec::new();
        for param in function.definition.params {
            let (name, element) = (param.c_name, scalar_name(function.scalar(param.slot)));
            if let Role::Value(_) = param.role {
                parameters.push(format!("{} {name}", self.type_name(&function.types[param.slot])));
                continue;
            }
            let array = format!(
                "__{} {element}* {name}, ulong len_{name}",
                spaces.next().unwrap_or(&"global")
            );
            parameters.push(match param.role {
                Role::Total(_) => format!("{element}* {name}"),
                Role::Bins(_) => {
                    format!("{array}, __local {element}* local_{name}, bool is_local_{name}")
                }
                Role::Read => format!("const {array}"),
                _ => array,
            });
        }
        parameters.push(
            if function.definition.result.is_none() {
                "Item item, Fault* fault"
            } else {
                "Fault* fault"
            }
            .to_owned(),
        );
        parameters.join(",\n    ")
    }
}
