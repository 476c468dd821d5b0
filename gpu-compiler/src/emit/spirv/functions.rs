//! Writes helpers and the library's routines, once for each kind of arrays that they are given.

use super::Writer;
use super::body::{Body, Callee, Held, Scalar};
use super::memory::{Bound, Location, Space};
use super::module::Word;
use super::quirks::Origin;
use crate::ScalarType::{U32, U64};
use crate::Type;
use crate::ir::*;
use crate::library::{Routine, Source, Use, Written};
use spirv::{Op, StorageClass};

/// What a function knows of an array before it is called. It takes the rest as values.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Binding {
    /// It takes the address.
    Memory(Space, bool),
    /// A variable, and the way to a part of it. It takes the steps that are not constants.
    Variable(Word, Vec<Option<Word>>, bool),
}

#[derive(PartialEq, Eq, Hash)]
pub enum Key {
    /// The number of an entry point, and of a function in its program.
    Helper(usize, usize, Vec<Binding>),
    Routine(String, Vec<Binding>),
}

/// How each variable is held.
fn holding(function: &Function) -> Vec<(Held, Word)> {
    let held = |it: &Variable| {
        if it.copies.is_some() || it.ty.scalar().is_none() { Held::InFunction } else { Held::Value }
    };
    let mut all = Vec::from_iter(function.variables.iter().map(|it| (held(it), 0)));
    let mut note = |var: Option<VarId>, held| {
        if let Some(var) = var.filter(|var| all[*var].0 != Held::InModule) {
            all[var].0 = held;
        }
    };
    each_stmt(&function.body, &mut |stmt| {
        let held = if matches!(stmt, Stmt::Call(_)) { Held::InModule } else { Held::InFunction };
        stmt.arrays().into_iter().for_each(|(array, _)| note(array.variable(), held));
        note(stmt.target().and_then(|it| it.array.variable()), Held::InFunction);
        match stmt {
            Stmt::Assign(place, _) => note(place.root.variable(), Held::InFunction),
            Stmt::For(steps, _) => note(Some(steps.var), Held::InFunction),
            _ => {}
        }
        stmt.each_expr(&mut |expr| {
            if let ExprKind::Load(Element { array, .. }) = &expr.kind {
                note(array.variable(), Held::InFunction);
            }
        });
    });
    all
}

impl<'a, 'w> Body<'a, 'w> {
    pub fn of(writer: &'w mut Writer<'a>, program: &'w Program, number: usize) -> Self {
        let (mut body, function) =
            (Self::empty(writer, program, number), &program.functions[number]);
        (body.variables, body.arrays) = (holding(function), vec![None; function.arrays.len()]);
        body.origins = vec![Origin::Wide; function.variables.len()];
        body
    }

    pub fn function(&self) -> &'w Function {
        &self.program.functions[self.number]
    }

    /// Gives a variable its first value.
    pub fn declare(&mut self, var: VarId, value: Word) {
        if self.variables[var].0 == Held::Value {
            return self.variables[var].1 = value;
        }
        let location = self.room_for(var);
        self.store(&location, &self.program.type_of(self.function().variables[var].ty), value);
    }

    /// `let`. With no value a variable starts as zero, since a fault may skip the branch that assigns it.
    pub fn declare_as(&mut self, var: VarId, value: Option<&Expr>) {
        let Variable { ty, copies, .. } = self.function().variables[var];
        let zero = &Expr::new(ty, ExprKind::Zero);
        if self.variables[var].0 == Held::Value {
            self.origins[var] = self.origin(value.unwrap_or(zero));
            return self.variables[var].1 = self.expr(value.unwrap_or(zero));
        }
        let location = self.room_for(var);
        if copies.is_none() {
            self.assign(&location, value.unwrap_or(zero));
        }
    }

    /// The place of a variable that is not held as a value, with all its copies.
    fn room_for(&mut self, var: VarId) -> Location {
        let Variable { ty, copies, .. } = self.function().variables[var];
        let ty = self.program.type_of(ty);
        let whole = copies.map_or(ty.clone(), |copies| Type::Array(Box::new(ty), copies));
        self.variables[var].1 = match self.variables[var] {
            (Held::InModule, 0) => {
                let whole = self.module().ty(&whole);
                self.module().global(StorageClass::Private, whole, None)
            }
            (_, 0) => self.own_variable(&whole),
            (_, known) => known,
        };
        self.variable(var)
    }

    /// Takes the arrays, then the values and then the ids. A routine's arrays have no lengths.
    fn take_parameters(&mut self, bindings: &[Binding]) {
        let function = self.function();
        let ids = function
            .params
            .iter()
            .filter_map(|it| if let Param::Array(id) = it { Some(*id) } else { None });
        let [word, long] = [U32, U64].map(|it| self.module().scalar(it));
        for (id, binding) in ids.zip(bindings) {
            let (first, is_single) = match binding {
                &Binding::Memory(space, is_single) => {
                    let start = self.parameter(if space == Space::Local { word } else { long });
                    (Location::at(space, Scalar { id: start, ty: space.address() }), is_single)
                }
                Binding::Variable(id, steps, is_single) => {
                    let path =
                        steps.iter().map(|it| it.unwrap_or_else(|| self.parameter(word))).collect();
                    (Location::Variable { class: StorageClass::Private, id: *id, path }, *is_single)
                }
            };
            let len = if self.routine.is_some() { 0 } else { self.parameter(long) };
            self.arrays[id] = Some(Bound { first, is_single, len });
        }
        for var in function.value_params() {
            let ty = self.type_id(function.variables[var].ty);
            let value = self.parameter(ty);
            self.declare(var, value);
        }
        self.ids = function.ids().into_iter().map(|it| (it, self.parameter(long))).collect();
    }

    /// Writes the statements, and adds the function to the module.
    pub fn complete(mut self) -> Callee {
        let function = self.function();
        self.block(&function.body);
        self.leave(None);
        self.finish(function.result)
    }

    /// Adds what a callee takes of an array to its arguments. If it is one lane's copy, its first step is no constant.
    fn lend(&mut self, array: &Bound, is_of_lane: bool, arguments: &mut Vec<Word>) -> Binding {
        match &array.first {
            Location::Variable { id, path, .. } => {
                arguments.extend(path.first().filter(|_| is_of_lane));
                let steps = path
                    .iter()
                    .enumerate()
                    .map(|(at, step)| (at > 0 || !is_of_lane).then_some(*step));
                Binding::Variable(*id, steps.collect(), array.is_single)
            }
            first @ &Location::Memory { space, .. } => {
                arguments.push(self.address(first).id);
                Binding::Memory(space, array.is_single)
            }
        }
    }

    /// Calls a function, which is written if it is new.
    fn call_of(
        &mut self,
        key: Key,
        arguments: &[Word],
        write: &dyn Fn(&mut Writer) -> Callee,
    ) -> Word {
        let Callee { id, result } = self.writer.functions.get(&key).copied().unwrap_or_else(|| {
            let callee = write(self.writer);
            *self.writer.functions.entry(key).or_insert(callee)
        });
        self.compute(Op::FunctionCall, result, &[&[id], arguments].concat())
    }

    pub fn call(&mut self, call: &Call) {
        let (mut arrays, mut values) = (Vec::new(), Vec::new());
        for argument in &call.arguments {
            match argument {
                Argument::Value(value) => values.push(self.expr(value)),
                Argument::Array { array, .. } => arrays.push((array, self.array(array))),
            }
        }
        let result = match self.routine {
            Some(routine) => {
                let (callee, arrays) =
                    (routine.callees[call.callee], arrays.into_iter().map(|it| it.1.first));
                self.library(callee.word, callee.wanted, &Vec::from_iter(arrays), &values)
            }
            None => self.call_helper(call, &arrays, &values),
        };
        call.result.inspect(|var| self.declare(*var, result));
    }

    fn call_helper(&mut self, call: &Call, arrays: &[(&ArrayRef, Bound)], values: &[Word]) -> Word {
        let (program, mut arguments, mut bindings) = (self.program, Vec::new(), Vec::new());
        for (array, bound) in arrays {
            let is_of_lane = match (array, &bound.first) {
                (ArrayRef::Place(place), _) => matches!(place.root, Root::Lane(..)),
                (_, Location::Variable { path, .. }) => {
                    self.parameters.iter().any(|it| Some(&it.1) == path.first())
                }
                _ => false,
            };
            bindings.push(self.lend(bound, is_of_lane, &mut arguments));
            arguments.push(bound.len);
        }
        arguments.extend(values);
        let note_call = |this: &mut Self, bits: u32| {
            if call.line.0.is_some() {
                let number = this.literal(U32, bits as usize);
                this.set_state("call", number);
            }
        };
        note_call(self, call.line.bits());
        let key = Key::Helper(self.writer.entry_points, call.callee, bindings.clone());
        let result = self.call_of(key, &arguments, &|writer| {
            let mut body = Body::of(writer, program, call.callee);
            body.take_parameters(&bindings);
            body.complete()
        });
        note_call(self, 0);
        result
    }

    /// Calls a function by its name in the library. It is an instruction if there is one.
    pub fn library(
        &mut self,
        name: &str,
        wanted: Use,
        arrays: &[Location],
        values: &[Word],
    ) -> Word {
        let instruction = match arrays {
            [] => self.instruction_named(name, wanted.ty, values),
            _ => self.run_instruction(name, wanted.ty, arrays, values),
        };
        if let Some(result) = instruction {
            return result;
        }
        match Written::find(name, wanted).filter(Written::has_body) {
            Some(written) => self.call_routine(&Source::Written(written), arrays, values),
            None => {
                self.writer.lacking = Some(format!("`{name}` on `{}`", wanted.ty.name()));
                self.module().id()
            }
        }
    }

    pub fn call_routine(&mut self, source: &Source, arrays: &[Location], values: &[Word]) -> Word {
        let mut arguments = Vec::new();
        let bound = |first: &Location| Bound { first: first.clone(), is_single: false, len: 0 };
        let bindings =
            Vec::from_iter(arrays.iter().map(|it| self.lend(&bound(it), false, &mut arguments)));
        arguments.extend(values);
        let key = Key::Routine(source.name(), bindings.clone());
        self.call_of(key, &arguments, &|writer| {
            writer.routine(&source.routine(writer.kernel.more_words), &bindings)
        })
    }
}

impl Writer<'_> {
    fn routine(&mut self, routine: &Routine, bindings: &[Binding]) -> Callee {
        let mut body = Body::of(self, &routine.program, 0);
        body.routine = Some(routine);
        body.take_parameters(bindings);
        for &(var, name) in &routine.members {
            let ty = routine.program.type_of(routine.program.main().variables[var].ty);
            if let Location::Variable { id, .. } = body.state(name, &ty) {
                body.variables[var] = (Held::InModule, id);
            }
        }
        for &(id, memory) in &routine.memories {
            body.arrays[id] = Some(Bound { first: body.memory(memory), is_single: false, len: 0 });
        }
        body.complete()
    }
}
