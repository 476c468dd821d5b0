//! Lowers the methods of atomic elements.

use crate::ir::AtomicMethod::{self, CompareExchange, Fetch, Load, Swap};
use crate::ir::{Atomic, Expr, Role, Stmt};
use crate::operations::Primitive;
use crate::syntax::lower::{BodyKind, Lower};
use crate::syntax::tree::{bare, chain_root};
use syn::spanned::Spanned;

const METHODS: [(&str, AtomicMethod); 13] = [
    ("load", Load),
    ("store", Swap),
    ("swap", Swap),
    ("fetch_add", Fetch(Primitive::add)),
    ("fetch_sub", Fetch(Primitive::sub)),
    ("fetch_and", Fetch(Primitive::and)),
    ("fetch_nand", Fetch(Primitive::nand)),
    ("fetch_or", Fetch(Primitive::or)),
    ("fetch_xor", Fetch(Primitive::xor)),
    ("fetch_min", Fetch(Primitive::min)),
    ("fetch_max", Fetch(Primitive::max)),
    ("compare_exchange", CompareExchange),
    ("compare_exchange_weak", CompareExchange),
];
const MEMORY_ORDERINGS: [&str; 5] = ["Relaxed", "Acquire", "Release", "AcqRel", "SeqCst"];

impl Lower {
    pub fn is_atomic_element(&mut self, node: &syn::Expr) -> bool {
        let syn::Expr::Index(it) = bare(node) else { return false };
        self.array_param(&it.expr).is_some_and(|id| self.ir.role(id) == Role::Atomic)
    }

    pub fn atomic(&mut self, it: &syn::ExprMethodCall) -> Option<Expr> {
        let syn::Expr::Index(target) = bare(&it.receiver) else { return None };
        let Some(&(name, method)) = METHODS.iter().find(|row| it.method == row.0) else {
            let names = METHODS.map(|row| row.0).join(", ");
            let message = format!(
                "`{}` is not supported on a kernel's atomics; use one of {names}",
                it.method
            );
            return self.errors.refuse(&it.method, message);
        };
        let (values, orderings) = match method {
            Load => (0, 1),
            CompareExchange => (2, 2),
            _ => (1, 1),
        };
        if it.args.len() != values + orderings {
            let message = format!("`{name}` takes {values} values and then {orderings} orderings");
            return self.errors.refuse(&it.method, message);
        }
        if self.body_kind == BodyKind::Setup {
            return self.errors.refuse(
                it,
                "atomics can only be used inside the `#[parallel]` loops; move this there",
            );
        }
        self.confirm().without_a_check(&it.method);
        let mut relaxed = true;
        for ordering in it.args.iter().skip(values) {
            let name = chain_root(ordering).and_then(|it| it.path.segments.last());
            match name.filter(|name| MEMORY_ORDERINGS.iter().any(|known| name.ident == known)) {
                Some(name) if name.ident == "Relaxed" => self.confirm().relaxed(ordering),
                Some(_) => relaxed = false,
                None => {
                    return self
                        .errors
                        .refuse(ordering, "write the ordering out, as in `Ordering::Relaxed`");
                }
            }
        }
        let (array, index) =
            (self.slice(&target.expr)?, self.typed(&target.index, gpu_compiler::ScalarType::Usize));
        let (arguments, operands) = self.nested(|this| this.values(it.args.iter().take(values)));
        // Rust checks the index before it evaluates the arguments.
        let index = if !arguments.is_empty() || operands.iter().any(Expr::can_fault) {
            let len = self.ir.length(&array);
            let checked = self.ir.checked_index(index, len, target.span());
            self.ir.settle(checked)
        } else {
            index
        };
        self.ir.extend(arguments);
        let element = self.ir.element_at(array.array, array.element, index, target.span());
        for operand in &operands {
            self.ir.unify(element.ty, operand.ty);
        }
        // An exchange gives `(succeeded, earlier value)`, which `Ok` and `Err` patterns match.
        let ty = match method {
            CompareExchange => self.ir.derived(element.ty, "exchange"),
            _ => element.ty,
        };
        let result = self.ir.add_variable(ty);
        self.ir.push(Stmt::Atomic(Atomic { result, method, element, operands, relaxed }));
        (name != "store").then(|| self.ir.read(result))
    }
}
