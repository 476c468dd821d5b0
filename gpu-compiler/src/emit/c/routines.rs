//! Prints the library's functions.

use super::c_types::scalar_name;
use super::writer::{Functions, Scope, Writer};
use crate::library::{Memory, Source, Use, Written};
use crate::template::{Space, Template};

impl Writer<'_> {
    /// The name of a routine, which is then part of the program. It takes the thread's fault if it
    /// needs that, then its arrays with no lengths, and then its values.
    pub fn routine(&mut self, source: &Source) -> String {
        let space = if let Source::Written(it) = source { it.wanted.space } else { None };
        let suffix = space.map_or(String::new(), |it| format!("_{}", self.space_name(it)));
        let name = format!("rs_{}{suffix}", source.name());
        self.define(name.clone(), |this| this.definition(&name, source, space))
    }

    fn definition(&mut self, name: &str, source: &Source, space: Option<Space>) -> String {
        let routine = &source.routine(self.kernel.more_words);
        let (program, function) = (&routine.program, routine.program.main());
        let mut spaces = vec![space.unwrap_or(Space::Global); function.arrays.len()];
        let members = routine.members.iter().map(|(var, name)| (*var, format!("fault->{name}")));
        let memories = routine.memories.iter().map(|&(id, memory)| {
            let element = function.arrays[id].element.scalar().expect("a memory holds scalars");
            let (space, element) = (self.space_name(memory.space()), scalar_name(element));
            spaces[id] = memory.space();
            match memory {
                Memory::More => (id, "fault->more".to_owned()),
                _ => (id, format!("((__{space} {element}*)fault->{})", memory.name())),
            }
        });
        let template = Template::naming(function, members.collect(), memories.collect());

        let functions = &mut Functions::of_routine(program);
        let scope =
            &mut Scope { functions, numbering: None, spaces: &spaces, routine: Some(routine) };
        let fault = Vec::from_iter(routine.takes_fault.then(|| "Fault* fault".to_owned()));
        let (parameters, kept) = self.parameter_list(scope, &template);
        let result = self.result_name(scope, &template);
        let body = self.fill(scope, &template.body);
        format!("{result} {name}({}) {{\n{kept}{body}}}", [fault, parameters].concat().join(", "))
    }

    /// A routine's call of another. Its arrays are in one space, and come first among the arguments.
    pub fn call_in_routine(
        &mut self,
        callee: Written,
        space: Option<Space>,
        arguments: Vec<String>,
    ) -> String {
        let fault = Vec::from_iter(callee.takes_fault().then(|| "fault".to_owned()));
        let name = self.prelude(callee.word, Use { space, ..callee.wanted });
        format!("{name}({})", [fault, arguments].concat().join(", "))
    }
}
