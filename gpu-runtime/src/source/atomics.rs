//! Atomic parameters, and the elements of `#[reduce]` arrays.

use super::c_types::{literal, scalar_name};
use super::holes::{Access, call};
use super::prelude::Use;
use super::program::Program;
use crate::value::{ScalarType, Type};

impl Program<'_> {
    /// The function that applies an operation atomically and returns the earlier value.
    fn atomic_function(&mut self, wanted: Use) -> String {
        let Use { ty, operation, .. } = wanted;
        let is_wide = ty.size() == 8;
        self.needs_wide_atomics |= is_wide;
        match operation {
            "add" | "sub" | "xchg" | "cmpxchg" if is_wide && ty.is_int() => {
                format!("atom_{operation}")
            }
            _ if is_wide => self.prelude("update_wide", wanted),
            _ if ty.is_int() && ty.size() == 4 && !matches!(operation, "mul" | "nand") => {
                format!("atomic_{operation}")
            }
            _ => self.prelude("update", wanted),
        }
    }

    /// The function that updates a bin. Nothing reads one meanwhile, so that may take two steps.
    fn bin_function(&mut self, wanted: Use) -> String {
        let Use { ty, operation, .. } = wanted;
        let is_too_wide = ty.size() == 8 && !self.target.has_64_bit_atomics;
        if is_too_wide && ty.is_int() && matches!(operation, "add" | "and" | "or" | "xor") {
            return self.prelude(&format!("{operation}_in_halves"), wanted);
        }
        self.atomic_function(wanted)
    }

    /// Wraps `work` in a function that first checks the index, if the access has a check.
    fn guarded(
        &mut self,
        name: String,
        [result, parameters, work, otherwise]: [String; 4],
        access: &Access,
        mut arguments: Vec<String>,
    ) -> String {
        arguments.push(access.index.to_owned());
        let (name, head, body) = match &access.check {
            None => (name, String::new(), work),
            Some(check) => {
                arguments.extend([access.len.to_owned(), check.clone()]);
                let test = format!(
                    "if (!{}(index, len, fault, site)) return{otherwise};",
                    self.common("in_bounds")
                );
                (
                    name + "_checked",
                    ", ulong len, Fault* fault, uint site".to_owned(),
                    format!("{test}\n    {work}"),
                )
            }
        };
        let text = format!("{result} {name}({parameters}, ulong index{head}) {{\n    {body}\n}}");
        call(&self.define(name, |_| text), &arguments)
    }

    pub fn atomic(&mut self, method: &str, access: &Access, values: &[String]) -> String {
        let (ty, zero) = (access.wanted.ty, [literal(access.wanted.ty, 0)]);
        let (operation, values) = match method {
            "load" => ("add", &zero[..]),
            "store" | "swap" => ("xchg", values),
            "compare_exchange" => ("cmpxchg", values),
            _ => (method.trim_start_matches("fetch_"), values),
        };
        let (function, element) =
            (self.atomic_function(Use { operation, ..access.wanted }), scalar_name(ty));
        let (result, operands, work) = if operation == "cmpxchg" {
            let result = Type::Tuple(vec![Type::Scalar(ScalarType::Bool), Type::Scalar(ty)]);
            let work = format!(
                "{element} earlier = {function}(array + index, expected, value);\n    \
                 return ({}){{earlier == expected, earlier}};",
                self.type_name(&result)
            );
            (result, format!("{element} expected, {element} value"), work)
        } else {
            (
                Type::Scalar(ty),
                format!("{element} value"),
                format!("return {function}(array + index, value);"),
            )
        };
        let parameters = format!("__global {element}* array, {operands}");
        let parts = [self.type_name(&result), parameters, work, format!(" {}", self.zero(&result))];
        let arguments = [&[access.array.to_owned()], values].concat();
        self.guarded(format!("rs_atomic_{operation}_{}", ty.name()), parts, access, arguments)
    }

    /// Updates the group's own bins where they fit in local memory, and else the argument.
    pub fn bin(&mut self, operation: &str, access: &Access, value: &str) -> String {
        let (ty, array) = (access.wanted.ty, access.array);
        let [global, local] =
            ["global", "local"].map(|space| self.bin_function(Use { ty, space, operation }));
        let element = scalar_name(ty);
        let parameters = format!(
            "{element} value, __global {element}* bins, __local {element}* own, bool is_local"
        );
        let work = format!(
            "if (is_local) {local}(own + index, value);\n    else {global}(bins + index, value);"
        );
        let arguments = vec![
            value.to_owned(),
            array.to_owned(),
            format!("local_{array}"),
            format!("is_local_{array}"),
        ];
        let parts = ["void".to_owned(), parameters, work, String::new()];
        self.guarded(format!("rs_bin_{operation}_{}", ty.name()), parts, access, arguments)
    }

    /// The function that adds a group's own bins to the argument.
    pub fn merge_bins(&mut self, operation: &str, ty: ScalarType) -> String {
        let (name, element) = (format!("rs_merge_bins_{operation}_{}", ty.name()), scalar_name(ty));
        self.define(name.clone(), |this| {
            let (rank, items, bits) = (this.common("rank"), this.common("group_items"), this.prelude("to_bits", ty));
            let update = this.bin_function(Use { ty, space: "global", operation });
            let neutral = literal(ty, ty.neutral(operation));
            format!(
                "void {name}(__global {element}* bins, __local {element}* own, ulong len) {{\n    \
                 for (ulong at = {rank}(); at < len; at += {items}()) {{\n        \
                 if ({bits}(own[at]) != {bits}({neutral})) {update}(bins + at, own[at]);\n    }}\n}}"
            )
        })
    }
}
