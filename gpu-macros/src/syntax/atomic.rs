//! Lowers the methods of atomic elements.

use super::lower::{Form, Lower, bare};
use super::place::chain_root;
use crate::ir::{Atomic, Expr, Role, Stmt};
use quote::quote;

/// Each method with the number of values and of orderings that it takes.
const METHODS: [(&str, usize, usize); 13] = [
    ("load", 0, 1),
    ("store", 1, 1),
    ("swap", 1, 1),
    ("fetch_add", 1, 1),
    ("fetch_sub", 1, 1),
    ("fetch_and", 1, 1),
    ("fetch_nand", 1, 1),
    ("fetch_or", 1, 1),
    ("fetch_xor", 1, 1),
    ("fetch_min", 1, 1),
    ("fetch_max", 1, 1),
    ("compare_exchange", 2, 2),
    ("compare_exchange_weak", 2, 2),
];
const ORDERINGS: [&str; 5] = ["Relaxed", "Acquire", "Release", "AcqRel", "SeqCst"];

impl Lower {
    pub fn is_atomic_element(&mut self, node: &syn::Expr) -> bool {
        let syn::Expr::Index(it) = bare(node) else { return false };
        self.array_param(&it.expr).is_some_and(|id| self.function.arrays[id].role == Role::Atomic)
    }

    pub fn atomic(&mut self, it: &syn::ExprMethodCall) -> Option<Expr> {
        let syn::Expr::Index(target) = bare(&it.receiver) else { return None };
        let Some(&(method, values, orderings)) = METHODS.iter().find(|row| it.method == row.0)
        else {
            let names = METHODS.map(|row| row.0).join(", ");
            let message = format!(
                "`{}` is not supported on a kernel's atomics; use one of {names}",
                it.method
            );
            return self.refuse(&it.method, message);
        };
        if it.args.len() != values + orderings {
            let message =
                format!("`{method}` takes {values} values and then {orderings} orderings");
            return self.refuse(&it.method, message);
        }
        if self.form == Form::Setup {
            return self.refuse(
                it,
                "atomics can only be used inside the `#[parallel]` loops; move this there",
            );
        }
        let mut relaxed = true;
        for ordering in it.args.iter().skip(values) {
            let name = chain_root(ordering).and_then(|it| it.path.segments.last());
            match name.filter(|name| ORDERINGS.iter().any(|known| name.ident == known)) {
                Some(name) if name.ident == "Relaxed" => self.assume_relaxed(ordering),
                Some(_) => relaxed = false,
                None => {
                    return self
                        .refuse(ordering, "write the ordering out, as in `Ordering::Relaxed`");
                }
            }
        }
        let array = self.array(&target.expr)?;
        let mut element = self.element_of(array, target);
        let (index, operands) =
            self.then(*element.index, |this| this.values(it.args.iter().take(values)));
        element.index = Box::new(index);
        for operand in &operands {
            self.unify(element.ty, operand.ty);
        }
        // An exchange gives `(succeeded, earlier value)`, which `Ok` and `Err` patterns match.
        let (method, ty) = match values {
            2 => ("compare_exchange", self.derived(element.ty, quote!(exchange))),
            _ => (method, element.ty),
        };
        let result = self.function.add_variable(None, ty, false);
        self.block.push(Stmt::Atomic(Atomic { result, method, element, operands, relaxed }));
        (method != "store").then(|| self.function.read(result))
    }
}
