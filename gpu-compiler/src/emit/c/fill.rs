//! Fills in the pieces of a template, now that the types are known.

use super::c_types::literal;
use super::writer::{Scope, Writer};
use crate::ir::{CopyStep, DeviceValue, GroupOperation, Id, Site, SiteId, Ty};
use crate::library::Use;
use crate::operations::Primitive;
use crate::template::{AccessKind, Piece, Space, Text};
use crate::{ScalarType, Type};

/// An element that is read or written.
pub struct FilledAccess {
    pub space: Space,
    pub element: Type,
    /// The positions on the way to a field of the element.
    pub fields: Vec<usize>,
    pub result: Type,
    pub pointer: String,
    pub len: String,
    pub index: String,
    /// The number of its check, if it has one.
    pub site: Option<u32>,
}

impl<'a> Scope<'a, '_> {
    fn scalar(&self, ty: Ty) -> ScalarType {
        self.type_of(ty).scalar().expect("rustc has checked that it is a scalar")
    }

    /// `None` if the profile or the type does not have this check of the macro's.
    pub fn site(&self, site: SiteId) -> Option<&'a Site> {
        let site = self.numbering.map_or(Some(site), |it| it.sites[site])?;
        Some(&self.functions.program.sites[site])
    }

    fn space(&self, space: Space) -> Space {
        match space {
            Space::OfParam(id) => self.spaces[id],
            space => space,
        }
    }
}

impl Writer<'_> {
    pub fn fill(&mut self, scope: &mut Scope, text: &Text) -> String {
        text.0.iter().map(|piece| self.piece(scope, piece, false)).collect()
    }

    /// An operand in a place where it needs no brackets.
    pub fn bare(&mut self, scope: &mut Scope, text: &Text) -> String {
        match &text.0[..] {
            [only] => self.piece(scope, only, true),
            _ => self.fill(scope, text),
        }
    }

    pub fn all_bare(&mut self, scope: &mut Scope, texts: &[Text]) -> Vec<String> {
        texts.iter().map(|text| self.bare(scope, text)).collect()
    }

    fn piece(&mut self, scope: &mut Scope, piece: &Piece, is_bare: bool) -> String {
        match piece {
            Piece::C(text) => text.clone(),
            Piece::Comment(line) => {
                if self.has_comments {
                    line.clone()
                } else {
                    String::new()
                }
            }
            Piece::ExitTest(text) if self.target.has_warps => {
                format!("{}({})", self.common("exit_test"), self.bare(scope, text))
            }
            Piece::Bare(text) | Piece::ExitTest(text) => self.bare(scope, text),
            Piece::Type(ty) => self.type_name(&scope.type_of(*ty)),
            Piece::Zero(ty) => self.zero(&scope.type_of(*ty)),
            Piece::Length(ty) => format!("{}UL", scope.type_of(*ty).array_len()),
            Piece::Start(ty, place) => match scope.type_of(*ty) {
                Type::Array(..) => format!("{}.at", self.fill(scope, place)),
                _ => format!("(&{})", self.fill(scope, place)),
            },
            Piece::Tuple(ty, fields) => {
                let fields = self.all_bare(scope, fields);
                self.tuple(&scope.type_of(*ty), &fields)
            }
            Piece::Int(ty, value) => literal(scope.scalar(*ty), *value as u64),
            Piece::Float(ty, single, double) => match scope.scalar(*ty) {
                ScalarType::F32 => literal(ScalarType::F32, (*single).into()),
                ty => literal(ty, *double),
            },
            Piece::Const(id) => {
                self.constant(scope.numbering.map_or(0, |it| it.first_constant) + id)
            }
            Piece::Repeat(ty, element) => {
                format!("{}({})", self.repeat(&scope.type_of(*ty)), self.bare(scope, element))
            }
            Piece::Cast(from, to, value) => {
                let value = self.fill(scope, value);
                self.cast(scope.scalar(*from), scope.scalar(*to), scope.routine.is_none(), &value)
            }
            Piece::Op { primitive, on, sites, operands } => {
                let sites: Vec<&Site> = sites.iter().filter_map(|site| scope.site(*site)).collect();
                self.operation(scope, *primitive, *on, &sites, operands, is_bare)
            }
            Piece::Access { kind, element, fields, result, array, site, index, values } => {
                let values = self.all_bare(scope, values);
                let access = FilledAccess {
                    space: scope.space(array.space),
                    element: scope.type_of(*element),
                    fields: fields.clone(),
                    result: scope.type_of(*result),
                    pointer: self.fill(scope, &array.pointer),
                    len: self.fill(scope, &array.len),
                    index: self.bare(scope, index),
                    site: site.and_then(|site| scope.site(site)).map(Site::number),
                };
                self.access(*kind, &access, &values)
            }
            Piece::Call { callee, values, arrays } => {
                if let Some(routine) = scope.routine {
                    let space = arrays.first().map(|array| scope.space(array.space));
                    let arguments = arrays.iter().map(|array| &array.pointer).chain(values);
                    let arguments = arguments.map(|text| self.bare(scope, text)).collect();
                    return self.call_in_routine(routine.callees[*callee], space, arguments);
                }
                let callee = scope.numbering.map_or(*callee, |it| it.callees[*callee]);
                let spaces = arrays.iter().map(|array| scope.space(array.space)).collect();
                let name = self.function(scope.functions, callee, spaces);
                let arrays = arrays.iter().flat_map(|array| [&array.pointer, &array.len]);
                let arguments: Vec<String> =
                    arrays.chain(values).map(|text| self.bare(scope, text)).collect();
                format!(
                    "{name}({}fault)",
                    arguments.iter().map(|it| format!("{it}, ")).collect::<String>()
                )
            }
            Piece::Fail(site, values) => match scope.site(*site) {
                Some(site) => {
                    let values = self.all_bare(scope, values);
                    match site.text {
                        Some(_) => self.text_of(site, &values),
                        None => {
                            self.fail(&format!("{}u", site.number()), site.ty.scalar(), &values)
                        }
                    }
                }
                None => String::new(),
            },
            Piece::Device(value) => self.device_value(*value),
            Piece::Collective { operation, on, is_in_lanes } => {
                let total = if *is_in_lanes { "total_of_lanes" } else { "total_of_group" };
                let (name, operation) = match *operation {
                    GroupOperation::Total(primitive) => (total, Some(primitive)),
                    GroupOperation::ExclusiveSum => (total, Some(Primitive::add)),
                    GroupOperation::Broadcast => ("broadcast", None),
                    GroupOperation::MatrixProduct => ("matrix_product", None),
                };
                self.prelude(name, Use { operation, ..scope.scalar(*on).into() })
            }
            Piece::Fence(space) if scope.space(*space) == Space::Global => {
                self.needs_device_fences = true;
                format!("{}()", self.common("device_fence"))
            }
            Piece::Fence(_) => "mem_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)".to_owned(),
            Piece::Copy(step, on) => {
                let name = match step {
                    CopyStep::Start => "copy_run",
                    CopyStep::EndBatch => "end_copies",
                    CopyStep::Await => "await_copies",
                };
                self.prelude(name, scope.scalar(*on).into())
            }
            Piece::Fault(step) => self.common(step.function(self.target)),
        }
    }

    pub fn device_value(&mut self, value: DeviceValue) -> String {
        match value {
            DeviceValue::Thread(Id::Pass, _) => unreachable!("the pass is in the header"),
            DeviceValue::Thread(id, dimension) => {
                let asked = format!("((ulong)get_{}({dimension}))", id.name());
                match (id, self.only_group.map(|it| it[dimension])) {
                    (Id::LocalSize, Some(size)) => format!("{size}UL"),
                    (Id::Local, Some(size)) => {
                        format!("({asked} % {}UL)", size.next_power_of_two())
                    }
                    _ => asked,
                }
            }
            DeviceValue::Header(field, dimension) => format!("launch.{}", field.name(dimension)),
            DeviceValue::Address(_) => unreachable!("the template has the array's name"),
            DeviceValue::HeldFrom(array) => format!("launch.held_from{array}"),
            DeviceValue::HeldCount(array) => format!("launch.held_count{array}"),
            DeviceValue::StartedId(dimension) => format!("fault->{}", ["x", "y", "z"][dimension]),
            DeviceValue::Faulted => "(fault->site != 0)".to_owned(),
            DeviceValue::UpstreamFaulted => {
                format!("{}(fault, launch.upstream)", self.common("upstream_failed"))
            }
        }
    }

    fn access(&mut self, kind: AccessKind, access: &FilledAccess, values: &[String]) -> String {
        let FilledAccess { pointer, len, index, site, .. } = access;
        let fields: String = access.fields.iter().map(|at| format!(".f{at}")).collect();
        match (kind, site) {
            (AccessKind::Atomic(method), _) => self.atomic(method, access, values),
            (AccessKind::Load, None) => format!("{pointer}[{index}]{fields}"),
            (AccessKind::Store, None) => format!("{pointer}[{index}]{fields} = {}", values[0]),
            (_, Some(site)) => {
                let function = self.checked_access(values.is_empty(), access, &fields);
                let value: String = values.iter().map(|it| format!("{it}, ")).collect();
                format!("{function}({value}{pointer}, {len}, {index}, fault, {site}u)")
            }
        }
    }

    /// The function that loads or stores if the index is in bounds.
    fn checked_access(&mut self, is_load: bool, access: &FilledAccess, fields: &str) -> String {
        let verb = if is_load { "load" } else { "store" };
        if let Some(wanted) = access.of_scalar() {
            return self.prelude(verb, wanted);
        }
        let (element, result) = (self.type_name(&access.element), self.type_name(&access.result));
        let (space, in_bounds) = (self.space_name(access.space), self.common("in_bounds"));
        let name = format!("{element}{}_{verb}_{space}", fields.replace('.', "_"));
        let parameters =
            format!("__{space} {element}* array, ulong len, ulong index, Fault* fault, uint site");
        let test = format!("if ({in_bounds}(fault, index, len, site))");
        let text = match is_load {
            true => format!(
                "{result} {name}(const {parameters}) {{\n    {test} return array[index]{fields};\n    return {};\n}}",
                self.zero(&access.result)
            ),
            false => format!(
                "void {name}({result} value, {parameters}) {{\n{}    {test} array[index]{fields} = value;\n}}",
                self.keep_parameter(&access.result, "value")
            ),
        };
        self.define(name, |_| text)
    }
}

impl FilledAccess {
    /// What the prelude's functions are wanted for, if the elements are scalars.
    pub fn of_scalar(&self) -> Option<Use> {
        Some(Use { space: Some(self.space), ..self.element.scalar()?.into() })
    }
}
