//! Expressions. A check that fails returns from the body at once.

use super::{Checks, Width, Writer, array, constant_getter, primitive, variable};
use crate::ir::{
    ArrayRef, CallLine, Depends, Element, Expr, ExprKind, FIRST_MEMBER, Id, LENGTH, Op, Place,
    Root, SiteId, Ty,
};
use crate::operations::Kind;
use proc_macro2::TokenStream;
use quote::{format_ident, quote};

/// An expression for a `Site`. Lowering gives every element one.
pub fn site(site: Option<SiteId>) -> TokenStream {
    quote!(__rt::Site(&__DEFINITION, #site))
}

impl Writer<'_> {
    /// Whether only fast variants run the code, so that the race checker never observes it.
    pub fn is_fast(&self) -> bool {
        self.checks == Checks::OfData || self.width == Width::Simd
    }

    /// A raw pointer, since the fields and elements of a generic type cannot be named.
    pub fn pointer(&self, place: &Place) -> TokenStream {
        let root = match place.root {
            Root::Var(var) | Root::Lane(var, _) => {
                let var = self.variable(var);
                quote!(&raw mut #var)
            }
            Root::Const(id) => {
                let getter = constant_getter(id);
                quote!(Self::#getter(__cx))
            }
        };
        self.pointer_into(root, place)
    }

    /// The same, given a pointer to the place's variable.
    pub fn pointer_into(&self, root: TokenStream, place: &Place) -> TokenStream {
        place.fields.iter().fold(root, |base, (position, ty)| {
            let (ty, position) = (self.ty(*ty), self.position(*position));
            quote!(__rt::field::<_, #ty>(#base, #position))
        })
    }

    fn position(&self, position: usize) -> TokenStream {
        match position.checked_sub(FIRST_MEMBER).filter(|_| position != LENGTH) {
            Some(member) => super::member(&self.tables.members[member], self.slots),
            None => quote!(#position),
        }
    }

    /// How many bytes into its element the access is.
    pub fn offset(&self, element: &Element) -> TokenStream {
        let steps = element.fields.iter().map(|&(position, of)| {
            let (of, position) = (self.value(of), self.position(position));
            quote!(#of::FIELD_OFFSETS[#position])
        });
        quote!(0 #(+ #steps)*)
    }

    pub fn fail(&self, site: SiteId, values: &[TokenStream]) -> TokenStream {
        let values = if values.is_empty() { &[quote!(()), quote!(())] } else { values };
        let shown = &values[values.len().saturating_sub(2)..];
        let (first, second) = (&shown[0], &shown[shown.len() - 1]);
        let (site, item) = (self::site(Some(site)), self.item());
        quote!(return __cx.fail(#site, #first, #second, #item);)
    }

    /// What a fault here adds to the ids of the work-item that had it.
    pub fn item(&self) -> TokenStream {
        match self.width {
            Width::Call => quote!([0; 3]),
            Width::Simd if self.function.result.is_some() => quote!([__lane, __row, 0]),
            Width::Item | Width::Simd => quote!([__id0, __id1, __id2]),
            Width::Group => quote!(__group.item([__local0, __local1, __local2])),
        }
    }

    /// The value of a call whose outcome is in `__result`.
    pub fn returned(&self, CallLine(line): CallLine) -> TokenStream {
        let (item, line) = (self.item(), line.map_or(0, |it| it + 1));
        quote!(__cx.returned(__result, #item, #line)?)
    }

    /// The statement that faults if `fails`, unless this body leaves the site out.
    pub fn check(&self, site: SiteId, fails: TokenStream, values: &[TokenStream]) -> TokenStream {
        let (it, fail) = (&self.tables.sites[site], self.fail(site, values));
        let (profile, params) =
            (it.debug_only.then(|| quote!(#[cfg(debug_assertions)])), it.depends.0);
        match (self.checks, it.depends.is_data()) {
            (Checks::OfData, _) if self.unit.implied_sites.contains(&site) => quote!(),
            (Checks::AsCalled, _) if self.unit.implied_sites.contains(&site) => {
                quote!(if __data & __rt::CHECK_ALL != 0 && #fails { #fail })
            }
            (Checks::OfData, false) => quote!(),
            (Checks::AsCalled, false) => {
                quote!(#profile if __data & (#params | __rt::CHECK_ALL) != 0 && #fails { #fail })
            }
            _ => quote!(#profile if #fails { #fail }),
        }
    }

    pub fn expr(&self, expr: &Expr) -> TokenStream {
        if let Some((_, code)) = self.replaced.iter().find(|(it, _)| std::ptr::eq(*it, expr)) {
            return code.clone();
        }
        let (ty, value) = (self.ty(expr.ty), self.value(expr.ty));
        let operands = expr.operands().iter().map(|operand| self.expr(operand));
        match &expr.kind {
            ExprKind::Int(number) => {
                let bits = *number as u64;
                quote!(#value::of_u64(#bits))
            }
            ExprKind::Float(single, double) => {
                quote!(__rt::float::<#ty>(#single, #double))
            }
            ExprKind::Zero => quote!(#value::ZEROED),
            ExprKind::Const(id) => {
                if let Some(computed) = &self.tables.constants[*id].computed {
                    return super::computed(computed, self.slots, &ty);
                }
                // A table's getter gives its address. Other constants may be generic, and have none.
                let (getter, star) =
                    (constant_getter(*id), self.tables.constants[*id].is_table.then(|| quote!(*)));
                quote!((#star Self::#getter(__cx)))
            }
            ExprKind::Var(var) => self.variable(*var),
            ExprKind::Id(id, dimension) => self.id(*id, *dimension),
            ExprKind::Len(ArrayRef::Param(id)) => {
                let name = array(*id);
                quote!(#name.len)
            }
            ExprKind::Len(ArrayRef::Place(place)) => {
                let whole = self.value(place.ty);
                quote!(#whole::ELEMENTS)
            }
            ExprKind::Load(element) => self.load(element, &ty),
            ExprKind::Op(op) if self.is_probing => self.probed_op(op, expr.ty),
            ExprKind::Op(op) => self.op(op, &ty),
            ExprKind::Cast(from) if expr.ty == Ty::USIZE && self.slots.looks_float(from.ty) => {
                quote!(__rt::to_index(#(#operands)*))
            }
            ExprKind::Cast(_) => quote!(__rt::Value::convert::<#ty>(#(#operands)*)),
            ExprKind::ShortCircuit(true, _) => quote!((#(#operands)&&*)),
            ExprKind::ShortCircuit(false, _) => quote!((#(#operands)||*)),
            ExprKind::Tuple(_) => quote!(__rt::retyped::<_, #ty>((#(#operands,)*))),
            ExprKind::Array(parts) if parts.is_empty() => quote!(#value::ZEROED),
            ExprKind::Array(_) => quote!(__rt::retyped::<_, #ty>([#(#operands),*])),
            ExprKind::Record(positions, values) => {
                let (base, values) = (self.expr(&values[0]), operands.skip(1));
                let positions = positions.iter().map(|it| self.position(*it));
                quote!(({ let mut __record = #base; #(__rt::write_field(&mut __record, #positions, #values);)* __record }))
            }
            ExprKind::Field(_, position) => {
                let position = self.position(*position);
                quote!(__rt::read_field::<_, #ty>(&#(#operands)*, #position))
            }
            ExprKind::Repeat(_) => quote!(#value::repeat(#(#operands)*)),
            // A lane that runs a loop on its own has only its own mask to go by.
            ExprKind::AllLanes(var, wanted) if self.is_in_lane || !self.carried.contains(var) => {
                let own = self.variable(*var);
                quote!((#own == #wanted))
            }
            ExprKind::AllLanes(var, wanted) => {
                let name = variable(*var);
                quote!(__rt::all_are(&#name, #wanted))
            }
            ExprKind::InLane(var, _) => self.in_lane(*var, quote!(0), quote!(#(#operands)*)),
            ExprKind::Device(_) | ExprKind::Select(_) => {
                unreachable!("only the passes for a device make these")
            }
        }
    }

    fn id(&self, id: Id, dimension: usize) -> TokenStream {
        let (global, local) =
            (format_ident!("__id{dimension}"), format_ident!("__local{dimension}"));
        match id {
            Id::Global if self.width == Width::Group => {
                quote!((__group.start[#dimension] + #local))
            }
            Id::Global => quote!(#global),
            Id::GlobalSize => quote!(__size[#dimension]),
            Id::Local => quote!(#local),
            Id::LocalSize => quote!(__frame.group[#dimension]),
            Id::Group => quote!(__group.id[#dimension]),
            Id::Groups => quote!(__group.count[#dimension]),
            Id::Pass => quote!(__pass),
        }
    }

    /// Where an operation may be a marked type's, each operand has a slot of its own. This gives one
    /// the name that the primitive has for its type.
    pub fn as_operand(&self, op: &Op, position: usize, operand: TokenStream) -> TokenStream {
        let ty = match op.primitive.definition().params[position] {
            Kind::Same if op.overload.is_some() && position > 0 => self.ty(op.on),
            Kind::Fixed(scalar) if op.overload.is_some() => self.ty(Ty::Scalar(scalar)),
            _ => return operand,
        };
        quote!(__rt::retyped::<_, #ty>(#operand))
    }

    /// Applies the primitive to operands that have their primitive's types.
    pub fn applied(&self, op: &Op, operands: &[TokenStream], result: &TokenStream) -> TokenStream {
        let (on, name) = (self.value(op.on), primitive(op.primitive));
        match op.primitive.definition().result {
            Kind::Same | Kind::Fixed(_) if op.overload.is_none() => {
                quote!(#on::#name(#(#operands),*))
            }
            Kind::Same | Kind::Fixed(_) => {
                quote!(__rt::retyped::<_, #result>(#on::#name(#(#operands),*)))
            }
            // A result of another, related type is a generic parameter of the primitive.
            _ => quote!(#on::#name::<#result>(#(#operands),*)),
        }
    }

    fn op(&self, op: &Op, result: &TokenStream) -> TokenStream {
        let (on, operands) =
            (self.value(op.on), Vec::from_iter(op.operands.iter().map(|it| self.expr(it))));
        let names: Vec<_> =
            (0..operands.len()).map(|position| format_ident!("__operand{position}")).collect();
        let typed: Vec<_> = names
            .iter()
            .enumerate()
            .map(|(at, name)| self.as_operand(op, at, quote!(#name)))
            .collect();
        let checks: TokenStream = (op.sites.iter().copied())
            .filter_map(|site| {
                let predicate = primitive(self.tables.sites[site].predicate?);
                Some(self.check(site, quote!(#on::#predicate(#(#typed),*)), &typed))
            })
            .collect();
        let applied = self.applied(op, &typed, result);
        let work = match op.overload {
            None if checks.is_empty() => return self.applied(op, &operands, result),
            None => quote!(#checks #applied),
            Some(callee) => {
                let (helper, is_builtin, returned) = (
                    super::callee_parameter(callee),
                    super::flag(callee, "is_builtin"),
                    self.returned(op.line),
                );
                let data = self.data(&vec![Depends::DATA; names.len()]);
                quote!(if #is_builtin { #checks #applied } else {
                    let __result = __rt::call::<#helper, _, (#result, ())>(__cx, #data, (#(#names,)*));
                    #returned.0
                })
            }
        };
        quote!(({ let (#(#names,)*) = (#(#operands,)*); #work }))
    }
}
