//! Lowers `try_from` and `try_into`, with the method that takes their `Result` apart.

use crate::builder::{Location, Operand};
use crate::ir::{Expr, ExprKind, Fact, Ty};
use crate::operations::Primitive;
use crate::syntax::lower::Lower;
use crate::syntax::tree::{bare, called_name, called_path, is_among};
use proc_macro2::Span;
use syn::spanned::Spanned;

const FOLLOWERS: [(&str, usize); 4] = [("unwrap", 0), ("expect", 1), ("unwrap_or", 1), ("ok", 0)];

pub const UNFOLLOWED: &str =
    "kernels have no `Result`; follow this with `unwrap`, `expect`, `unwrap_or` or `ok`";

/// What the expression converts, if it is written as such a call.
pub fn converted(node: &syn::Expr) -> Option<&syn::Expr> {
    match bare(node) {
        syn::Expr::MethodCall(it) if is_among(&[("try_into", 0)], it) => Some(&it.receiver),
        call @ syn::Expr::Call(it) if it.args.len() == 1 && called_name(call)? == "try_from" => {
            called_path(call).filter(|it| super::is_associated(it)).and(it.args.first())
        }
        _ => None,
    }
}

pub fn is_conversion(call: &syn::ExprMethodCall) -> bool {
    is_among(&FOLLOWERS, call) && converted(&call.receiver).is_some()
}

impl Lower {
    pub fn fallible_conversion(
        &mut self,
        node: &syn::Expr,
        it: &syn::ExprMethodCall,
    ) -> Option<Operand> {
        let (call, source, span) = (bare(&it.receiver), converted(&it.receiver)?, it.span());
        self.confirm().fallible_conversion(call, &it.method);
        let whole = self.witnessed(node);
        let ty = if it.method == "ok" { self.ir.derived(whole, "field1") } else { whole };
        let source = self.location(source).map(|it| self.ir.pointee(it))?;
        let is_slice = matches!(source, Location::Slice(_))
            || source.ty().is_some_and(|ty| self.ir.has(ty, Fact::Array));
        self.witness
            .require(call, if is_slice { "tried_for_an_array" } else { "tried_for_an_integer" });
        let (fits, value) = if is_slice {
            self.slice_as_array(source, ty, span)?
        } else {
            self.narrowed_integer(source, ty, span)?
        };
        let error = if is_slice { ": TryFromSliceError(())" } else { ": TryFromIntError(())" };
        match it.method.to_string().as_str() {
            "ok" => Some(Operand::maybe(fits, Operand::Value(value))),
            "unwrap_or" => {
                let other = self.operand(&it.args[0]).map(|it| self.ir.settled(it));
                self.select(fits, [Some(Operand::Value(value)), other], span)
            }
            _ => {
                self.fail_unless(fits, it, "called `Result::unwrap()` on an `Err` value", error)?;
                Some(Operand::Value(value))
            }
        }
    }

    /// Whether the integer fits the type, and its value there.
    fn narrowed_integer(&mut self, source: Location, ty: Ty, span: Span) -> Option<(Expr, Expr)> {
        let old = self.load(source, span).map(|it| self.ir.settle(it))?;
        self.witness.require_of_type(old.ty, "integer_operand", span);
        [old.ty, ty].into_iter().for_each(|ty| self.ir.note(ty, Fact::Scalar));
        let new = self.ir.settle(self.ir.cast_to(old.clone(), ty));
        let signs = [&old, &new].map(|it| {
            self.ir.compute(Primitive::lt, [it.clone(), Expr::new(it.ty, ExprKind::Zero)])
        });
        let is_same = self.ir.compute(Primitive::eq, [self.ir.cast_to(new.clone(), old.ty), old]);
        let signs_agree = self.ir.compute(Primitive::eq, signs);
        let fits = self.ir.compute(Primitive::and, [is_same, signs_agree]);
        Some((self.ir.settle(fits), new))
    }

    fn slice_as_array(&mut self, source: Location, ty: Ty, span: Span) -> Option<(Expr, Expr)> {
        let slice = self.as_slice(source, span)?;
        self.check_plain(&slice, &syn::Ident::new("_", span))?;
        let array = self.ir.temporary_of(Expr::new(ty, ExprKind::Zero));
        self.ir.note(ty, Fact::Array);
        self.ir.note(ty, Fact::Owned);
        let target = self.ir.place_as_elements(array.clone());
        let lengths = [self.ir.length(&slice), self.ir.length(&target)];
        let fits = self.ir.compute(Primitive::eq, lengths);
        let fits = self.ir.settle(fits);
        self.when(fits.clone(), |this| this.copy_elements(&slice, &target, span));
        Some((fits, self.ir.place_value(&array)))
    }
}
