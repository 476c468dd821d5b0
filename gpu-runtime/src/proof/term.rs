//! Evaluates the expressions of an access table.

use super::evaluate::{Evaluator, Frame};
use super::form::Interval;
use super::knowledge::Knowledge;
use super::value::{Int, Known, Truth};
use crate::kernel::table::{Id, Term};
use crate::value::ScalarType;
use smallvec::SmallVec;

impl Evaluator<'_> {
    /// A term of an integer type, with all that the path says of it.
    pub fn integer(&mut self, frame: &mut Frame, term: &Term, ty: ScalarType) -> Int {
        let value = self.term(frame, term);
        self.tight(&value).unwrap_or_else(|| self.knowledge.wrapped(None, ty))
    }

    fn tight(&self, value: &Known) -> Option<Int> {
        value.int().map(|int| Int { form: int.form.clone(), range: self.knowledge.range(int) })
    }

    pub fn term(&mut self, frame: &mut Frame, term: &Term) -> Known {
        if !self.spend() {
            return Known::Nothing;
        }
        let types = &frame.function.types;
        match term {
            Term::Int(slot, value) => {
                Knowledge::literal(frame.function.scalar(*slot), *value as u64)
            }
            Term::Const(id) => {
                let constant = &frame.function.constants[*id];
                Knowledge::exactly(&constant.ty, &mut &constant.words[..])
            }
            Term::Var(slot, var) => {
                self.or_any(frame.variables[*var].clone(), types[*slot].scalar())
            }
            Term::Id(id, dimension) => Known::Int(self.id(*id, *dimension)),
            Term::Len(source) => Known::Int(Int::constant(frame.array(source).len as i128)),
            Term::Load(element) => {
                self.access(frame, element, false);
                Known::Nothing
            }
            Term::As(slot, from) => {
                let value = self.term(frame, from);
                self.cast(&value, frame.function.scalar(*slot))
            }
            Term::Op { name, on, result, operands, sites } => {
                let operands: SmallVec<[Known; 2]> =
                    operands.iter().map(|it| self.term(frame, it)).collect();
                let value =
                    self.operation(frame, name, [*on, *result], &operands, sites.0..sites.1);
                self.or_any(value, types[*result].scalar())
            }
            Term::ShortCircuit(is_and, sides) => self.short_circuit(frame, *is_and, sides).into(),
            Term::Tuple(fields) => {
                Known::Tuple(fields.iter().map(|it| self.term(frame, it)).collect())
            }
            Term::Field(slot, base, position) => {
                let field = match self.term(frame, base) {
                    Known::Tuple(fields) => fields[*position].clone(),
                    _ => Known::Nothing,
                };
                self.or_any(field, types[*slot].scalar())
            }
            Term::Unknown(parts) => {
                parts.iter().for_each(|part| drop(self.term(frame, part)));
                Known::Nothing
            }
        }
    }

    fn or_any(&mut self, value: Known, ty: Option<ScalarType>) -> Known {
        match value {
            Known::Nothing => self.knowledge.any(ty),
            value => value,
        }
    }

    fn id(&self, id: Id, dimension: usize) -> Int {
        let (size, group) = (self.question.size[dimension], self.question.group[dimension]);
        match id {
            Id::Global => self.ids.global[dimension].clone(),
            Id::Local => self.ids.local[dimension].clone(),
            Id::Group => self.ids.group[dimension].clone(),
            Id::Pass => self.ids.pass.clone(),
            Id::GlobalSize => Int::constant(size as i128),
            Id::LocalSize => Int::constant(group as i128),
            Id::Groups => Int::constant((size / group) as i128),
        }
    }

    fn cast(&mut self, value: &Known, to: ScalarType) -> Known {
        if !to.is_int() {
            return Known::Nothing;
        }
        let exact = match value {
            Known::Truth(truth) => {
                let range = Interval::new(
                    truth.when(false).is_none().into(),
                    truth.when(true).is_some().into(),
                );
                Some(self.knowledge.somewhere_in(Interval::new(0, 1).narrowed(range)))
            }
            _ => self.tight(value),
        };
        Known::Int(self.knowledge.wrapped(exact, to))
    }

    fn operation(
        &mut self,
        frame: &Frame,
        name: &str,
        [on, result]: [usize; 2],
        operands: &[Known],
        sites: std::ops::Range<usize>,
    ) -> Known {
        let function = frame.function;
        let ints: Option<SmallVec<[Int; 2]>> = operands.iter().map(|it| self.tight(it)).collect();
        let (ty, mut may_fault) = (function.scalar(on), false);
        for site in sites {
            let it = &function.definition.sites[site];
            if function.can_fault(it)
                && ints.as_ref().is_none_or(|ints| self.knowledge.may_hold(it.predicate, ty, ints))
            {
                self.doubt(frame, site);
                may_fault = true;
            }
        }
        match (name, ints.as_deref(), operands) {
            _ if may_fault => Known::Nothing,
            (_, Some(ints), _)
                if function.types[result].scalar().is_some_and(ScalarType::is_int) =>
            {
                Known::Int(self.knowledge.apply(name, ty, function.scalar(result), ints))
            }
            (_, Some([a, b]), _) => {
                self.knowledge.compare(name, a, b).map_or(Known::Nothing, Known::from)
            }
            _ if ty != ScalarType::Bool => Known::Nothing,
            ("not", _, [a]) => a.truth().not().into(),
            ("and", _, [a, b]) => a.truth().and(&b.truth()).into(),
            ("or", _, [a, b]) => a.truth().or(&b.truth()).into(),
            _ => Known::Nothing,
        }
    }

    /// The right side is evaluated only where the left has let control through.
    fn short_circuit(&mut self, frame: &mut Frame, is_and: bool, sides: &[Term]) -> Truth {
        let left = self.term(frame, &sides[0]).truth();
        let Some(facts) = left.when(is_and) else { return Truth::constant(!is_and) };
        let path = self.knowledge.path.clone();
        self.knowledge.assume_all(facts);
        let right = self.term(frame, &sides[1]).truth();
        self.knowledge.path = path;
        if is_and { left.and(&right) } else { left.or(&right) }
    }
}
