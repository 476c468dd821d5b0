//! Lowers calls of functions.

use super::lower::{Form, Lower, bare, is_capitalised};
use super::scope::Binding;
use super::witness::located;
use super::{builtin, refusal};
use crate::ir::{Argument, ArrayRef, Call, CallLanes, Callee, Expr, Role, Stmt};
use gpu_compiler::ScalarType;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;

/// The most parameters that a helper can have.
pub const MOST_PARAMETERS: usize = 24;

/// The traits whose functions are the primitives' own.
const TRAITS: [&str; 6] = ["Scalar", "Int", "Float", "Ord", "From", "Into"];

/// Whether the path looks like `Type::name`.
pub fn is_associated(path: &syn::ExprPath) -> bool {
    let owner = path.path.segments.iter().rev().nth(1).map(|segment| &segment.ident);
    path.qself.is_some()
        || owner
            .is_some_and(|it| is_capitalised(it) || ScalarType::named(&it.to_string()).is_some())
}

impl Lower {
    pub fn call(&mut self, node: &syn::Expr, it: &syn::ExprCall) -> Option<Expr> {
        let by_name =
            "kernels can only call `#[device]` functions by name; write one and call that";
        let syn::Expr::Path(path) = bare(&it.func) else { return self.refuse(&it.func, by_name) };
        let segments = &path.path.segments;
        let name = &segments.last()?.ident;
        if let Some(message) = segments.iter().find_map(|it| refusal::name(&it.ident.to_string())) {
            return self.refuse(path, message);
        }
        match self.root_binding(&it.func) {
            Some(Binding::Refused) => return None,
            Some(_) => return self.refuse(path, by_name),
            None => {}
        }
        if is_capitalised(name) {
            self.refuse(path, refusal::STRUCTS)
        } else if is_associated(path) {
            let before = self.refusals();
            let value = self.associated_call(node, name, it.args.iter().collect());
            if self.refusals() == before {
                self.assume_primitive_owner(path);
            }
            value
        } else if builtin::is_builtin(name) {
            let runtime = &self.runtime;
            self.assume_same_item(quote!(#runtime::ids::#name), path, name.span());
            self.builtin(name, it)
        } else if segments.len() > 1 && ["std", "core"].iter().any(|it| segments[0].ident == it) {
            let message = "this function is not marked `#[device]`; \
                           use the primitives' methods, as in `a.min(b)`, or write a `#[device]` function";
            self.refuse(path, message)
        } else if segments.len() == 1 && *name == self.function.name && self.form != Form::Closure {
            self.refuse(path, "recursion is not supported in kernels; use a `while` loop")
        } else if it.args.len() > MOST_PARAMETERS {
            let message = format!(
                "a `#[device]` function has at most {MOST_PARAMETERS} parameters; pass tuples"
            );
            self.refuse(path, message)
        } else {
            self.helper_call(node, it, &path.path)
        }
    }

    /// In `Owner::name(..)` the name is taken for a primitive's method, so `Owner` must be one.
    fn assume_primitive_owner(&mut self, path: &syn::ExprPath) {
        let mut owner = path.path.clone();
        owner.segments.pop();
        owner.segments.pop_punct();
        let is_known_trait =
            owner.segments.last().is_some_and(|it| TRAITS.iter().any(|known| it.ident == known));
        let owner =
            match &path.qself {
                _ if is_known_trait => return,
                Some(qself) if qself.position == 0 => qself.ty.to_token_stream(),
                Some(_) => return self.errors.add(
                    path,
                    "kernels cannot call the methods of this trait; write a `#[device]` function",
                ),
                None => owner.to_token_stream(),
            };
        let runtime = located(&self.runtime, owner.span());
        self.assume(quote_spanned!(owner.span()=> #runtime::primitive_owner::<#owner>()));
    }

    fn helper_call(
        &mut self,
        node: &syn::Expr,
        it: &syn::ExprCall,
        path: &syn::Path,
    ) -> Option<Expr> {
        let mut values = Vec::new();
        let mut arrays = Vec::new();
        for argument in &it.args {
            let array = self.array_argument(argument);
            if array.is_none() {
                values.push((self.value(argument), self.block.len()));
            }
            arrays.push(array);
        }
        let mut values = self.in_order(values).into_iter();
        let arguments: Option<Vec<Argument>> = (arrays.into_iter())
            .map(|array| array.unwrap_or_else(|| values.next().map(Argument::Value)))
            .collect();

        let (name, mut path) = (path.segments.last()?, path.clone());
        path.segments.last_mut()?.arguments = syn::PathArguments::None;
        let callee = self.tables.callees.len();
        self.edits.call(node, callee);
        self.tables.callees.push(Callee {
            path: path.to_token_stream(),
            scope: self.scope.items().to_vec(),
            arity: it.args.len(),
            span: path.span(),
        });
        self.assume_helper(callee, name);
        let ty = self.witnessed(node);
        let result = self.function.add_variable(None, ty, false);
        self.block.push(Stmt::Call(Call {
            result: Some(result),
            callee,
            arguments: arguments?,
            depends: Vec::new(),
            lanes: CallLanes::Each,
        }));
        Some(self.function.read(result))
    }

    /// `None` if the argument is a value, and `Some(None)` if it is an array that is refused.
    fn array_argument(&mut self, argument: &syn::Expr) -> Option<Option<Argument>> {
        let (node, borrowed_mut) = match bare(argument) {
            syn::Expr::Reference(it) => (&*it.expr, Some(it.mutability.is_some())),
            _ if super::lower::dereferenced(argument).is_none() && self.names_array(argument) => {
                (argument, None)
            }
            _ => return None,
        };
        if let syn::Expr::Index(it) = bare(node) {
            return Some(match bare(&it.index) {
                syn::Expr::Range(_) => self.refuse(
                    argument,
                    "kernels cannot borrow part of an array; pass the whole array and an offset",
                ),
                _ => self.refuse(argument, refusal::REFERENCES),
            });
        }
        let found = self.plain_array(node, borrowed_mut == Some(true));
        Some(found.map(|(array, element)| {
            let is_writable =
                matches!(array, ArrayRef::Param(id) if self.function.arrays[id].role != Role::Read);
            Argument::Array { array, element, mutable: borrowed_mut.unwrap_or(is_writable) }
        }))
    }
}
