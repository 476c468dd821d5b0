//! Lowers ids, sizes, barriers and `#[local]` arrays.

use super::lower::{Form, Lower, bare};
use super::scope::Binding;
use crate::ir::{Array, ArrayRef, Expr, ExprKind, Id, Param, Role, Steps, Stmt, Unroll, each_stmt};
use crate::operations::Primitive;
use gpu_compiler::ScalarType;
use quote::quote;
use syn::spanned::Spanned;

const IDS: [(&str, Id); 7] = [
    ("global_id", Id::Global),
    ("global_size", Id::GlobalSize),
    ("local_id", Id::Local),
    ("local_size", Id::LocalSize),
    ("group_id", Id::Group),
    ("num_groups", Id::Groups),
    ("pass_id", Id::Pass),
];

pub fn is_builtin(name: &syn::Ident) -> bool {
    name == "barrier" || IDS.iter().any(|(known, _)| name == known)
}

impl Lower {
    pub fn builtin(&mut self, name: &syn::Ident, call: &syn::ExprCall) -> Option<Expr> {
        let id = IDS.iter().find(|(known, _)| name == known).map(|found| found.1);
        let of_group = id.is_none_or(Id::is_of_group);
        let instead = match self.form {
            Form::Helper if id.is_none() => {
                Some("belongs to the kernel's body; call it there, between two helpers")
            }
            Form::Helper => Some("belongs to the kernel's body; pass its value as an argument"),
            Form::Closure if of_group => {
                Some("needs work-groups, which closures do not have; write a `#[kernel]`")
            }
            Form::Setup | Form::Nest(_) if id != Some(Id::Pass) => Some(
                "belongs to work-item kernels; use the loop's variable and bounds, or remove the `#[parallel]` loop",
            ),
            _ => None,
        };
        if let Some(instead) = instead {
            return self.refuse(name, format!("`{name}` {instead}"));
        }
        match id {
            None => {
                let barrier = self.barrier(name.span());
                self.block.push(barrier);
                None
            }
            Some(Id::Pass) => Some(self.id(Id::Pass, 0)),
            Some(id) => match call.args.first().and_then(dimension) {
                Some(dimension) => Some(self.id(id, dimension)),
                None => self.refuse(
                    call.args.first().map_or_else(|| quote!(#call), |first| quote!(#first)),
                    format!("the dimension must be a literal 0, 1 or 2, as in `{name}(0)`"),
                ),
            },
        }
    }

    pub fn id(&mut self, id: Id, dimension: usize) -> Expr {
        Expr::new(self.known(ScalarType::Usize), ExprKind::Id(id, dimension))
    }

    /// Declares an array for the whole group, which its items fill together at the start.
    pub fn local_array(&mut self, local: &syn::Local, name: &syn::Ident) -> Option<()> {
        let usage = "a `#[local]` array needs a constant value, as in `#[local] let mut tile = [0.0f32; 256];`";
        let Some(init) = &local.init else { return self.refuse(local, usage) };
        let before = self.refusals();
        let (mut start, value) = self.nested(|this| this.expr(&init.expr));
        let value = value.filter(|_| self.refusals() == before)?;
        let mut effects = false;
        each_stmt(&start, &mut |stmt| {
            effects |= !matches!(stmt, Stmt::Comment(_) | Stmt::Let(..) | Stmt::Call(_))
        });
        let own = crate::ir::variables_declared(&start);
        let is_constant = |part: &Expr| match part.kind {
            ExprKind::Var(var) => own.contains(&var),
            ExprKind::Id(..) | ExprKind::Len(_) | ExprKind::Load(_) => false,
            _ => true,
        };
        crate::ir::each_expr(&start, &mut |part| effects |= !is_constant(part));
        each_stmt(&start, &mut |stmt| effects |= !stmt.arrays().is_empty());
        let is_array =
            matches!(value.kind, ExprKind::Repeat(_) | ExprKind::Array(_) | ExprKind::Const(_));
        if effects || !is_array || !value.all(&is_constant) {
            return self.refuse(&init.expr, usage);
        }
        let element = self.derived(value.ty, "element");
        let array = self.function.arrays.len();
        let role = Role::Local(value.ty);
        self.function.arrays.push(Array { name: name.to_string(), element, role });
        self.function.params.push(Param::Array(array));
        start.extend(self.nested(|this| this.fill(array, value, local.span())).0);
        self.group_start.extend(start);
        self.scope.bind(name, Binding::Array(array));
        Some(())
    }

    fn fill(&mut self, array: usize, value: Expr, span: proc_macro2::Span) {
        let (element, usize) = (self.function.arrays[array].element, self.known(ScalarType::Usize));
        let var = self.function.add_variable(None, usize, false);
        let index = self.function.read(var);
        let value = match value.kind {
            ExprKind::Repeat(each) => *each,
            _ => {
                let whole = ArrayRef::Place(self.temporary(value.ty, Some(value)));
                Expr::new(
                    element,
                    ExprKind::Load(self.element_at(whole, element, index.clone(), span)),
                )
            }
        };
        self.unify(element, value.ty);
        let (mut rank, mut items) = (self.id(Id::Local, 2), self.id(Id::LocalSize, 2));
        for dimension in [1, 0] {
            let (id, size) = (self.id(Id::Local, dimension), self.id(Id::LocalSize, dimension));
            rank = self.primitive(Primitive::mul, usize, vec![rank, size.clone()]);
            rank = self.primitive(Primitive::add, usize, vec![rank, id]);
            items = self.primitive(Primitive::mul, usize, vec![items, size]);
        }
        let (start, end) =
            (self.settle(rank), Expr::new(usize, ExprKind::Len(ArrayRef::Param(array))));
        let steps = Steps { step: Some(self.settle(items)), ..Steps::range(var, start, end) };
        let target = self.element_at(ArrayRef::Param(array), element, index, span);
        self.block.push(Stmt::For(steps.unrolled(Unroll::By(1)), vec![Stmt::Store(target, value)]));
    }
}

fn dimension(node: &syn::Expr) -> Option<usize> {
    match bare(node) {
        syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Int(it), .. }) => {
            it.base10_parse().ok().filter(|dimension| *dimension < 3)
        }
        _ => None,
    }
}
