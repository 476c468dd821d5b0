//! Gathers a program's definitions, each once and ahead of its first use.

use super::tables::Tables;
use crate::ir::{Program, Ty};
use crate::kernel::Numbering;
use crate::library::Routine;
use crate::template::print::ascii;
use crate::template::{Parameter, Space, Template};
use crate::{Kernel, Target};
use std::collections::{HashMap, HashSet};

/// A driver that inlined a larger helper at each of its calls could take exponential time.
const MOST_INLINED_WEIGHT: usize = 20_000;

pub struct Writer<'a> {
    pub kernel: &'a Kernel,
    pub target: Target,
    pub has_comments: bool,
    /// The one size of group of the entry point that is being printed, if it has one.
    pub only_group: Option<[usize; 3]>,
    pub tables: Tables,
    pub text: String,
    pub needs_wide_atomics: bool,
    pub needs_device_fences: bool,
    /// Whether it has a function of `later_c.cl`.
    pub prefers_later_c: bool,
    /// A primitive that the prelude lacks for a type, if the program has asked for one.
    pub lacking: Option<String>,
    defined: HashSet<String>,
    /// The name of each function that has been added, by its text.
    functions: HashMap<String, String>,
}

/// The functions of one variant.
pub struct Functions<'a> {
    pub program: &'a Program,
    /// Whether they are the macro's C, where there is that.
    is_as_written: bool,
    weights: Vec<usize>,
    /// The name of each that has been added, by its number and its arrays' address spaces.
    names: HashMap<(usize, Vec<Space>), String>,
}

/// One function whose pieces are being filled.
pub struct Scope<'a, 'b> {
    pub functions: &'b mut Functions<'a>,
    /// What the macro's numbers stand for, if it printed the function.
    pub numbering: Option<&'b Numbering>,
    /// The address space of each array parameter.
    pub spaces: &'b [Space],
    /// Set if it is a function of the library.
    pub routine: Option<&'b Routine>,
}

impl<'a> Functions<'a> {
    pub fn new(program: &'a Program, is_as_written: bool) -> Self {
        let weights = crate::analysis::with_callees(program, crate::analysis::weight);
        Self { program, is_as_written, weights, names: HashMap::new() }
    }

    /// A routine's program has no callees.
    pub fn of_routine(program: &'a Program) -> Self {
        Self { program, is_as_written: false, weights: Vec::new(), names: HashMap::new() }
    }
}

impl Scope<'_, '_> {
    pub fn type_of(&self, ty: Ty) -> crate::Type {
        self.functions.program.type_of(self.numbering.map_or(ty, |it| it.type_of(ty)))
    }
}

impl<'a> Writer<'a> {
    pub fn new(kernel: &'a Kernel, target: Target, has_comments: bool, tables: Tables) -> Self {
        Self {
            kernel,
            target,
            has_comments,
            only_group: None,
            tables,
            text: String::new(),
            needs_wide_atomics: false,
            needs_device_fences: false,
            prefers_later_c: false,
            lacking: None,
            defined: HashSet::new(),
            functions: HashMap::new(),
        }
    }

    /// Adds a definition unless its name has one.
    pub fn define(&mut self, name: String, text: impl FnOnce(&mut Self) -> String) -> String {
        if self.defined.insert(name.clone()) {
            let text = text(self);
            self.append(&text);
        }
        name
    }

    pub fn has_defined(&self, name: &str) -> bool {
        self.defined.contains(name)
    }

    pub fn append(&mut self, definition: &str) {
        self.text.extend(["\n", definition, "\n"]);
    }

    /// The name of a kernel's body or of a helper, for arrays in these address spaces. It takes
    /// the arrays, then the values, then the thread's fault.
    pub fn function(
        &mut self,
        functions: &mut Functions,
        number: usize,
        spaces: Vec<Space>,
    ) -> String {
        let key = (number, spaces);
        if let Some(name) = functions.names.get(&key) {
            return name.clone();
        }
        let (function, kernel) = (&functions.program.functions[number], self.kernel);
        let printed;
        let (template, numbering) = match kernel.templates.get(number) {
            Some(Some((template, numbering))) if functions.is_as_written => {
                (template, Some(numbering))
            }
            _ => {
                printed = Template::of(function);
                (&printed, None)
            }
        };
        let is_large = function.result.is_some() && functions.weights[number] > MOST_INLINED_WEIGHT;
        let scope = &mut Scope { functions, numbering, spaces: &key.1, routine: None };
        let (mut parameters, kept) = self.parameter_list(scope, template);
        parameters.push("Fault* fault".to_owned());
        let parameters = parameters.join(",\n    ");
        let result = self.result_name(scope, template);
        let rest =
            format!("(\n    {parameters}\n) {{\n{kept}{}}}", self.fill(scope, &template.body));
        let identity = format!("{number} {result}{rest}");
        let name = self.functions.get(&identity).cloned().unwrap_or_else(|| {
            let name = format!("f{}_{}", self.functions.len(), ascii(&function.name));
            let attribute = if is_large { "__attribute__((noinline)) " } else { "" };
            self.append(&format!("{attribute}{result} {name}{rest}"));
            self.functions.insert(identity, name.clone());
            name
        });
        functions.names.insert(key, name.clone());
        name
    }

    /// Declares a function's arrays and then its values, and gives the lines that its body must start
    /// with. A routine's arrays have no lengths.
    pub fn parameter_list(&mut self, scope: &Scope, template: &Template) -> (Vec<String>, String) {
        let (mut arrays, mut values, mut kept) = (Vec::new(), Vec::new(), String::new());
        for parameter in &template.parameters {
            match parameter {
                Parameter::Value(name, ty) => {
                    let ty = scope.type_of(*ty);
                    kept += &self.keep_parameter(&ty, name);
                    values.push(format!("{} {name}", self.type_name(&ty)))
                }
                Parameter::Array { name, element, is_read_only } => {
                    let space = self.space_name(scope.spaces[arrays.len()]);
                    let element = self.type_name(&scope.type_of(*element));
                    let constness = if *is_read_only { "const " } else { "" };
                    let pointer = format!("{constness}__{space} {element}* {name}");
                    arrays.push(match scope.routine {
                        Some(_) => pointer,
                        None => format!("{pointer}, ulong len_{name}"),
                    });
                }
            }
        }
        ([arrays, values].concat(), kept)
    }

    pub fn result_name(&mut self, scope: &Scope, template: &Template) -> String {
        template.result.map_or("void".to_owned(), |ty| self.type_name(&scope.type_of(ty)))
    }

    pub fn space_name(&self, space: Space) -> &'static str {
        match space {
            Space::Constant if self.tables.buffer.is_none() => "constant",
            Space::Global | Space::Own | Space::Constant => "global",
            Space::Local => "local",
            Space::Private => "private",
            Space::OfParam(_) => unreachable!("a parameter's space is looked up first"),
        }
    }
}
