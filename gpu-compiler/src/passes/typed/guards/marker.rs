//! Writes the functions that leave and empty [marks](super::marks).

use super::marks::{Marks, TAG};
use crate::abi::touch::{CHANGED, COLLISION, FLAG_BITS, READ, SHARED, STORED};
use crate::ir::exprs::{size, small};
use crate::ir::*;
use crate::operations::Primitive;
use crate::{Kernel, ScalarType, Type};

/// Tells a value's 16 bits from an empty word.
const FILLED: usize = 1 << 16;

/// What a function knows of the marks and of the work-item that runs it.
#[derive(Clone)]
pub(super) struct Scope {
    pub marks: ArrayId,
    /// The number of the group if there are barriers, or else of the item, as a `u64`.
    pub owner: Expr,
    /// The item's number in its group, the group's size and the present tag, as `u32`s.
    pub member: Expr,
    pub members: Expr,
    pub tag: Expr,
    /// For each watched array, values of its [types](super::marks::Watched::value_types).
    pub arrays: Vec<Vec<Expr>>,
}

impl Scope {
    fn values(&mut self) -> impl Iterator<Item = &mut Expr> {
        let Self { owner, member, members, tag, arrays, .. } = self;
        [owner, member, members, tag].into_iter().chain(arrays.iter_mut().flatten())
    }

    /// Gives a function last parameters for all this.
    pub fn passed_to(&self, callee: &mut Function) -> Self {
        let marks = callee.add_array("marks".to_owned(), Ty::U32, Role::Atomic);
        let mut own = Self { marks, ..self.clone() };
        own.values().for_each(|value| *value = parameter(callee, "", value.ty));
        own
    }

    /// Gives a call the arguments for those.
    pub fn pass(&self, call: &mut Call) {
        let array = ArrayRef::Param(self.marks);
        call.arguments.push(Argument::Array { array, element: Ty::U32, mutable: true });
        call.arguments.extend(self.clone().values().map(|it| Argument::Value(it.clone())));
        call.depends.resize(call.arguments.len(), Depends::DATA);
    }
}

fn parameter(function: &mut Function, name: &str, ty: Ty) -> Expr {
    let var = function.add_value_param((!name.is_empty()).then(|| name.to_owned()), ty);
    function.read(var)
}

fn or(one: Expr, other: Expr) -> Expr {
    one.binary(Primitive::or, other)
}

fn has_all(state: Expr, flags: u8) -> Expr {
    state.binary(Primitive::and, small(flags.into())).equals(small(flags.into()))
}

fn shifted_down(value: Expr, bits: usize) -> Expr {
    value.binary(Primitive::shr, small(bits)).cast(Ty::U32)
}

/// A function on the marks that is being written.
pub(super) struct Marker<'a> {
    program: &'a mut Program,
    marks: &'a Marks,
    function: Function,
    scope: Scope,
}

impl<'a> Marker<'a> {
    /// The function that marks an access and says whether it collides. It takes the array, the index,
    /// any value that is to be stored, and the scope.
    pub fn toucher(
        program: &'a mut Program,
        marks: &'a Marks,
        scope: &Scope,
        kernel: &Kernel,
        watched: usize,
        (access, writes): (&Element, bool),
    ) -> Function {
        let name = if writes { "mark_store" } else { "mark_load" }.to_owned();
        let mut function = Function { name, result: Some(Ty::BOOL), ..Function::default() };
        let array = function.add_array("array".to_owned(), access.whole(), Role::Write);
        let index = parameter(&mut function, "index", Ty::USIZE);
        let value = writes.then(|| parameter(&mut function, "value", access.ty));
        let scope = scope.passed_to(&mut function);
        let (mut this, mut body) = (Self { program, marks, function, scope }, Block::new());
        let first = this.first_word(watched, index.clone(), &mut body);
        let (watched, path) = (&marks.watched[watched], access.fields.iter().map(|it| it.0));
        let (usage, path) = (kernel.usage(watched.array), Vec::from_iter(path));
        let old = (writes && usage.is_read()).then(|| {
            let (array, index) = (ArrayRef::Param(array), Box::new(index));
            let old = Element { array, index, site: None, ..access.clone() };
            this.function.declare(&mut body, "old", old.load())
        });
        let collides = this.function.declare_mut(&mut body, "collides", Expr::bool(false));
        for state in &watched.states {
            let Some(way) = usage.parts[state.part].fields.strip_prefix(&path[..]) else {
                continue;
            };
            let [value, old] = [&value, &old].map(|it| Some(this.field_of(it.clone()?, way)));
            let word = this.function.declare(&mut body, "word", first.clone() + state.words.start);
            let mut marking = Block::new();
            let seen = this.mark(word.clone(), state.is_tagged, value, old, &mut marking);
            if kernel.is_oblivious() {
                let mut note = Block::new();
                this.atomic(Primitive::or, size(0), small(1), &mut note);
                marking.push(Stmt::when(has_all(seen.clone(), SHARED | STORED), note));
            }
            let now = or(this.function.read(collides), has_all(seen, COLLISION));
            marking.push(this.function.assign(collides, now));
            if writes || kernel.is_grouped {
                body.extend(marking);
            } else {
                // Flags are never cleared, so an element that many read needs no more atomics.
                let known = this.function.element(this.scope.marks, word).load();
                body.push(Stmt::when(!has_all(known, READ | SHARED), marking));
            }
        }
        body.push(Stmt::Return(Some(this.function.read(collides))));
        Function { body, ..this.function }
    }

    /// The function with which each item of a group empties some of the group's tagged words, so that
    /// the tags can start again. It takes the scope.
    pub fn forgetter(program: &'a mut Program, marks: &'a Marks, scope: &Scope) -> Function {
        let name = "forget_marks".to_owned();
        let mut function = Function { name, result: Some(Ty::BOOL), ..Function::default() };
        let scope = scope.passed_to(&mut function);
        let (mut this, mut body) = (Self { program, marks, function, scope }, Block::new());
        for (watched, values) in marks.watched.iter().zip(this.scope.arrays.clone()) {
            let (place, mut iteration) =
                (this.function.add_named("place", Ty::USIZE), Block::new());
            let first = values[0].clone() + this.function.read(place) * watched.words;
            for (at, state) in watched.states.iter().enumerate().filter(|it| it.1.is_tagged) {
                let (word, mut emptying) =
                    (this.function.add_named("word", Ty::USIZE), Block::new());
                this.atomic(Primitive::and, this.function.read(word), small(0), &mut emptying);
                let [start, end] =
                    [state.words.start, state.words.end].map(|it| first.clone() + it);
                let is_own = match watched.is_local {
                    true => Expr::bool(true),
                    false => {
                        let outer = first.clone() + watched.states[at - 1].words.start;
                        let seen = this.atomic(Primitive::or, outer, small(0), &mut iteration);
                        this.is_own(seen, false)
                    }
                };
                let emptying = Stmt::For(Steps::range(word, start, end), emptying);
                iteration.push(Stmt::when(is_own, vec![emptying]));
            }
            let count = values[1].clone() + values.get(5).cloned().unwrap_or(size(0));
            let [start, step] =
                [&this.scope.member, &this.scope.members].map(|it| it.clone().cast(Ty::USIZE));
            body.push(Stmt::For(
                Steps { step: Some(step), ..Steps::range(place, start, count) },
                iteration,
            ));
        }
        body.push(Stmt::Return(Some(Expr::bool(false))));
        Function { body, ..this.function }
    }

    /// Where an element's marks start. The function returns if it is not in doubt, or if the thread
    /// has had a fault and goes on with zeros.
    fn first_word(&mut self, watched: usize, index: Expr, block: &mut Block) -> Expr {
        let (values, mut found) = (self.scope.arrays[watched].clone(), Vec::new());
        for numbers in values[1..].chunks(4) {
            // As in `Progression::place`.
            let place = match numbers {
                [_, first, inverse, shift] => {
                    let distance = (index.clone() - first.clone()).cast(Ty::U64);
                    (distance * inverse.clone()).binary(Primitive::rotate_right, shift.clone())
                }
                _ => index.clone().cast(Ty::U64),
            };
            let place = self.function.declare(block, "place", place);
            found.push((
                place.clone().below(numbers[0].clone().cast(Ty::U64)),
                place.cast(Ty::USIZE),
            ));
        }
        let (is_in_doubt, place) = (found.into_iter())
            .reduce(|(is_first, first), (is_second, second)| {
                (
                    or(is_first.clone(), is_second),
                    is_first.select(first, values[1].clone() + second),
                )
            })
            .expect("an array has a progression");
        let is_idle = or(!is_in_doubt, Expr::device(DeviceValue::Faulted));
        block.push(Stmt::when(is_idle, vec![Stmt::Return(Some(Expr::bool(false)))]));
        let first = values[0].clone() + place * self.marks.watched[watched].words;
        self.function.declare(block, "first", first)
    }

    /// Marks a load, or the store of `value` over `old`, and gives the state.
    fn mark(
        &mut self,
        word: Expr,
        is_tagged: bool,
        value: Option<Expr>,
        old: Option<Expr>,
        block: &mut Block,
    ) -> Expr {
        let own = if value.is_some() { STORED } else { READ };
        let flags = self.function.declare_mut(block, "flags", small(own.into()));
        if let Some((value, old)) = value.clone().zip(old) {
            self.each_scalar(vec![value, old], block, &mut |this, pair, block| {
                let [value, old] = [0, 1].map(|it| pair[it].clone().unary(Primitive::to_word));
                let change = this.function.assign(flags, small((STORED | CHANGED).into()));
                block.push(Stmt::when(!value.equals(old), vec![change]));
            });
        }
        let flags = self.function.read(flags);
        let mine = or(self.identity(is_tagged), flags.clone());
        let state = self.claim(word.clone(), is_tagged, mine, block);
        let state = self.function.declare_mut(block, "state", state);
        let mut is_own = self.is_own(self.function.read(state), is_tagged);
        let mut next = word.clone() + 1;
        if self.marks.has_many_owners && !is_tagged {
            let high = shifted_down(self.scope.owner.clone(), 32 - FLAG_BITS as usize) + 1;
            is_own = is_own.and(self.claim(next.clone(), false, high.clone(), block).equals(high));
            next = next + 1;
        }
        self.raise(word.clone(), state, or(flags, small(SHARED.into()).only_if(!is_own)), block);
        if let Some(value) = value {
            let mut comparing = Block::new();
            let agrees = self.agrees(next, is_tagged, value, &mut comparing);
            self.raise(
                word,
                state,
                small((READ | CHANGED).into()).only_if(!agrees),
                &mut comparing,
            );
            block.push(Stmt::when(!has_all(self.function.read(state), READ), comparing));
        }
        self.function.read(state)
    }

    /// Whether the words from `first` on hold this value, which they do if they were empty.
    fn agrees(&mut self, first: Expr, is_tagged: bool, value: Expr, block: &mut Block) -> Expr {
        let word = self.function.declare_mut(block, "next", first);
        let agrees = self.function.declare_mut(block, "agrees", Expr::bool(true));
        self.each_scalar(vec![value], block, &mut |this, scalar, block| {
            let bits = scalar[0].ty.scalar().map_or(0, ScalarType::bits) as usize;
            for lowest in (0..bits).step_by(16) {
                let piece = shifted_down(scalar[0].clone().unary(Primitive::to_word), lowest);
                let piece = or(piece.binary(Primitive::and, small(FILLED - 1)), small(FILLED));
                let piece = this.function.declare(block, "piece", or(piece, this.tag(is_tagged)));
                let held = this.claim(this.function.read(word), is_tagged, piece.clone(), block);
                // Another tag is another group's, which the untagged state sees.
                let (function, other) = (&this.function, held.binary(Primitive::xor, piece));
                let is_foreign =
                    if is_tagged { small(TAG - 1).below(other.clone()) } else { Expr::bool(false) };
                let is_same = or(other.equals(small(0)), is_foreign);
                block.push(function.assign(agrees, function.read(agrees).and(is_same)));
                block.push(function.assign(word, function.read(word) + 1));
            }
        });
        self.function.read(agrees)
    }

    fn tag(&self, is_tagged: bool) -> Expr {
        if is_tagged { self.scope.tag.clone() } else { small(0) }
    }

    /// A state of the item's or the group's own, with no flags.
    fn identity(&self, is_tagged: bool) -> Expr {
        let number = if is_tagged { &self.scope.member } else { &self.scope.owner };
        number.clone().cast(Ty::U32) * (1 << FLAG_BITS) + self.tag(is_tagged)
    }

    fn is_own(&self, state: Expr, is_tagged: bool) -> Expr {
        state.binary(Primitive::xor, self.identity(is_tagged)).below(small(1 << FLAG_BITS))
    }

    /// Fills a word if it is empty, and gives what it then holds.
    fn claim(&mut self, word: Expr, is_tagged: bool, value: Expr, block: &mut Block) -> Expr {
        if is_tagged {
            self.atomic(Primitive::max, word.clone(), self.tag(true), block);
        }
        let outcome = Type::tuple([ScalarType::Bool, ScalarType::U32].map(Type::Scalar).into());
        let result = self.function.add_variable(None, self.program.intern(&outcome), false);
        block.push(Stmt::Atomic(Atomic {
            result,
            method: AtomicMethod::CompareExchange,
            element: self.function.element(self.scope.marks, word),
            operands: vec![self.tag(is_tagged), value.clone()],
            relaxed: true,
        }));
        let outcome = self.function.read(result);
        outcome.clone().field(0, Ty::BOOL).select(value, outcome.field(1, Ty::U32))
    }

    /// Sets flags in a state and in its word, unless it has them.
    fn raise(&mut self, word: Expr, state: VarId, flags: Expr, block: &mut Block) {
        let (flags, mut raising) = (self.function.declare(block, "raised", flags), Block::new());
        let earlier = self.atomic(Primitive::or, word, flags.clone(), &mut raising);
        raising.push(self.function.assign(state, or(earlier, flags.clone())));
        let state = self.function.read(state);
        block.push(Stmt::when(!or(state.clone(), flags).equals(state), raising));
    }

    fn atomic(&mut self, operation: Primitive, word: Expr, value: Expr, block: &mut Block) -> Expr {
        let element = self.function.element(self.scope.marks, word);
        Atomic::relaxed(&mut self.function, AtomicMethod::Fetch(operation), element, value)
            .add_to(block)
    }

    fn field_of(&mut self, whole: Expr, way: &[usize]) -> Expr {
        way.iter().fold(whole, |whole, &at| {
            let ty = self.program.type_of(whole.ty).fields()[at].clone();
            whole.field(at, self.program.intern(&ty))
        })
    }

    /// Writes code for the scalars at each place of some values of one type.
    fn each_scalar(
        &mut self,
        values: Vec<Expr>,
        block: &mut Block,
        write: &mut dyn FnMut(&mut Self, &[Expr], &mut Block),
    ) {
        match self.program.type_of(values[0].ty) {
            Type::Scalar(_) => write(self, &values, block),
            Type::Tuple(fields, _) => {
                for at in 0..fields.len() {
                    let fields = values.iter().map(|it| self.field_of(it.clone(), &[at])).collect();
                    self.each_scalar(fields, block, write);
                }
            }
            Type::Array(element, len) => {
                let (ty, at) =
                    (self.program.intern(&element), self.function.add_named("at", Ty::USIZE));
                let elements = values.into_iter().map(|value| {
                    let array = self.function.declare_mut(block, "all", value);
                    let array = ArrayRef::Place(self.function.place(array));
                    Element::unchecked(array, ty, self.function.read(at)).load()
                });
                let (elements, mut iteration) = (elements.collect(), Block::new());
                self.each_scalar(elements, &mut iteration, write);
                block.push(Stmt::For(Steps::counting(at, size(len)), iteration));
            }
        }
    }
}
