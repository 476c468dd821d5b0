//! Entry points, which take their arguments from the uniform buffer and ready the thread's state.

use super::Writer;
use super::arguments::{array_offsets, given_arrays, held_offset, value_offsets};
use super::body::{Body, Scalar};
use super::memory::{Bound, Location, Space};
use crate::ScalarType::{U32, U64};
use crate::abi::UNIFORM_HEAD_BYTES;
use crate::analysis::aggregate_bytes;
use crate::emit::EntryPoint;
use crate::ir::{ArrayId, Id, Param, Role};
use crate::library::Use;
use crate::schedule::{Lowered, Variant};
use spirv::Op;

/// Each array in local memory starts at a multiple of this.
const LOCAL_ALIGNMENT: usize = 16;

/// An entry point that is being written.
struct Entry<'a, 'w> {
    body: Body<'a, 'w>,
    point: EntryPoint,
    /// Where the arguments after the `Launch` struct start.
    arguments: usize,
}

impl Writer<'_> {
    pub fn entry_point(
        &mut self,
        lowered: &Lowered,
        only_group: Option<[usize; 3]>,
        takes_held: bool,
    ) -> EntryPoint {
        let (kernel, program) = (self.kernel, &lowered.program);
        let mut point =
            EntryPoint::of(kernel, self.target, lowered, only_group, !self.tables.is_empty());
        let variables = program.live_functions().flat_map(|it| &it.variables);
        point.private_bytes = aggregate_bytes(program, variables.map(|it| it.ty));
        let end = held_offset(kernel, if takes_held { given_arrays(kernel) } else { 0 });
        let body = Body::of(self, program, program.functions.len() - 1);
        let mut entry = Entry { body, point, arguments: end.next_multiple_of(8) };
        entry.take_arguments(lowered);
        let Entry { body, point, .. } = entry;
        let function = body.complete();
        self.module.add_entry_point(function.id, &point.name);
        self.entry_points += 1;
        point
    }

    pub fn self_test(&mut self, point: &EntryPoint) {
        let mut body = Body::of(self, &self.kernel.written, 0);
        let arrays = [0, 8]
            .map(|at| Location::at(Space::Global, body.uniform(UNIFORM_HEAD_BYTES + at, U64)));
        body.library("self_test_with_rounding", Use::ANY, &arrays, &[]);
        let function = body.complete();
        self.module.add_entry_point(function.id, &point.name);
    }
}

impl Entry<'_, '_> {
    fn address(&mut self, position: usize) -> Scalar {
        self.body.uniform(self.arguments + 8 * (position - 1), U64)
    }

    /// The start of some local memory that the launch sizes.
    fn local_argument(&mut self, position: usize) -> Scalar {
        let offset = self.body.uniform(self.arguments + 8 * (position - 1), U32);
        self.body.with(offset, Op::IAdd, self.point.shared_bytes)
    }

    /// The start of new local memory of a fixed size.
    fn fixed_local(&mut self, bytes: usize) -> Scalar {
        let start = self.point.shared_bytes;
        self.point.shared_bytes += bytes.next_multiple_of(LOCAL_ALIGNMENT);
        self.body.literal(U32, start)
    }

    fn take_arguments(&mut self, lowered: &Lowered) {
        let (kernel, function) = (self.body.writer.kernel, lowered.program.main());
        // The fixed local memory comes first, so it must all be known before any other.
        for (id, array) in function.arrays.iter().enumerate() {
            if let (Role::Local(whole), None, Some(_)) =
                (array.role, self.point.arrays[id], lowered.variant)
            {
                let len = lowered.program.array_len(whole);
                let start =
                    self.fixed_local(len.max(1) * lowered.program.type_of(array.element).size());
                let len = self.body.literal(U64, len).id;
                self.body.arrays[id] =
                    Some(Bound { first: Location::at(Space::Local, start), is_single: false, len });
            }
        }
        let vote = self.point.votes.then(|| self.fixed_local(4));

        let (offsets, mut values) = (value_offsets(kernel).0, 0);
        for param in &function.params {
            match *param {
                Param::Value(var) => {
                    let value = self.body.uniform_value(offsets[values], &kernel.values[values].1);
                    self.body.declare(var, value);
                    values += 1;
                }
                Param::Array(id) => self.take_array(id, offsets.get(values).copied()),
            }
        }
        self.begin(lowered.variant.is_some_and(Variant::is_masked), vote);
    }

    /// The length of a `#[local]` array is the value that follows it.
    fn take_array(&mut self, id: ArrayId, next_value: Option<usize>) {
        let Some(position) = self.point.arrays[id] else { return };
        let unlimited = self.body.literal(U64, usize::MAX);
        let (space, start, len) = match self.body.function().arrays[id].role {
            Role::Local(_) => {
                let len = self.body.uniform(next_value.expect("the setup exports its length"), U64);
                (Space::Local, self.local_argument(position), len)
            }
            Role::Scratch => (Space::Local, self.local_argument(position), unlimited),
            Role::Meeting(words) => {
                (Space::Global, self.address(position), self.body.literal(U64, words))
            }
            Role::Partials => (Space::Global, self.address(position), unlimited),
            Role::OwnBins(_) => unreachable!("the target is a GPU"),
            role => {
                let (block, [len, offset]) = (
                    self.address(position),
                    array_offsets(id).map(|it| self.body.uniform(it, U64)),
                );
                let space = if role == Role::Read { Space::ReadOnly } else { Space::Global };
                (space, self.body.sum(block, offset), len)
            }
        };
        self.body.arrays[id] =
            Some(Bound { first: Location::at(space, start), is_single: false, len: len.id });
    }

    fn begin(&mut self, is_masked: bool, vote: Option<Scalar>) {
        let checks = if is_masked {
            self.body.header("checks", U64)
        } else {
            self.body.literal(U64, usize::MAX)
        };
        self.body.set_state("checks", checks);
        for name in ["record", "task"] {
            let value = self.body.header(name, U32);
            self.body.set_state(name, value);
        }
        let EntryPoint { records, log, tables, exchange, .. } = self.point;
        for (name, position) in [("records", records), ("log", log), ("tables", tables)] {
            if let Some(address) = position.map(|it| self.address(it)) {
                self.body.set_state(name, address);
            }
        }
        let [ids, sizes] =
            [Id::Local, Id::LocalSize].map(|id| [0, 1, 2].map(|it| self.body.thread(id, it).id));
        if let Some(start) = exchange.map(|it| self.local_argument(it)) {
            self.body.set_state("exchange", start);
            self.body.library("join_group", Use::ANY, &[], &[ids, sizes].concat());
        }
        if let Some(start) = vote {
            self.body.set_state("vote", start);
            self.body.library("open_vote", Use::ANY, &[], &ids);
        }
    }
}
