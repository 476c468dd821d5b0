//! Lowers the functions of `work_group`.

use crate::ir::GroupOperation::{self, Broadcast, ExclusiveSum, Total};
use crate::ir::{Expr, Fact};
use crate::operations::{METHODS, Primitive};
use crate::syntax::lower::Lower;
use gpu_compiler::ScalarType;
use quote::quote;
use syn::spanned::Spanned;

const FUNCTIONS: [(&str, GroupOperation); 9] = [
    ("sum", Total(Primitive::add)),
    ("min", Total(Primitive::min)),
    ("max", Total(Primitive::max)),
    ("any", Total(Primitive::or)),
    ("all", Total(Primitive::and)),
    ("exclusive_sum", ExclusiveSum),
    ("wrapping_sum", Total(Primitive::add)),
    ("wrapping_exclusive_sum", ExclusiveSum),
    ("broadcast", Broadcast),
];
const NO_SOURCE: &str = "`broadcast` is from work-item \u{1}, and the group has \u{2}";

/// What a call does, if it is written as one of [`FUNCTIONS`].
pub fn operation(path: &syn::Path, arguments: usize) -> Option<GroupOperation> {
    let mut names = path.segments.iter().rev().map(|it| &it.ident);
    let name = names.next().filter(|_| names.next().is_some_and(|it| it == "work_group"))?;
    let (_, operation) = FUNCTIONS.iter().find(|row| name == row.0)?;
    (arguments == 1 + usize::from(*operation == Broadcast)).then_some(*operation)
}

impl Lower {
    pub fn collective(
        &mut self,
        operation: GroupOperation,
        path: &syn::Path,
        call: &syn::ExprCall,
    ) -> Option<Expr> {
        let name = &path.segments.last()?.ident;
        self.check_available(name, None)?;

        let is_of_flags = matches!(operation, Total(Primitive::or | Primitive::and));
        let generics = (!is_of_flags).then(|| quote!(::<::core::primitive::u8>));
        self.confirm().runtime_item(quote!(work_group::#name #generics), path);

        let mut operands = self.values(&call.args);
        let ty = operands[0].ty;
        self.ir.note(ty, Fact::Scalar);
        match operation {
            Total(Primitive::add) | ExclusiveSum => self.ir.note(ty, Fact::Arithmetic),
            _ if is_of_flags => self.ir.expect(ty, ScalarType::Bool),
            Broadcast => {
                operands = operands.into_iter().map(|it| self.ir.settle(it)).collect();
                operands[1] = self.source_in_group(operands[1].clone(), call.args[1].span());
            }
            _ => {}
        }
        let is_checked = name == "sum" || name == "exclusive_sum";
        let overflow = is_checked.then(|| self.ir.sites_of(&METHODS["+"], ty, name.span())[0]);
        Some(self.ir.collective(operation, operands, overflow, name.span()))
    }

    /// Faults if there is no such item. A device goes on after that, with the last one.
    fn source_in_group(&mut self, source: Expr, span: proc_macro2::Span) -> Expr {
        self.ir.expect(source.ty, ScalarType::Usize);
        let ([_, items], one) = (self.ir.rank_and_items(), self.ir.size(1));
        self.ir.fail_if(Primitive::ge, [&source, &items], NO_SOURCE, span);
        let last = self.ir.compute(Primitive::sub, [items, one]);
        self.ir.compute(Primitive::min, [source, last])
    }
}
