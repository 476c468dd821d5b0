//! Where CUDA's syntax differs from OpenCL's. For the rest, its preamble defines OpenCL's names.

use crate::Dialect;

impl Dialect {
    /// What a program starts with.
    pub(super) fn preamble(self, may_contract: bool) -> &'static str {
        match (self, may_contract) {
            (Self::Cuda, _) => include_str!("../../../prelude/opencl_in_cuda.cuh"),
            (_, true) => "#pragma OPENCL FP_CONTRACT ON\n",
            (_, false) => "#pragma OPENCL FP_CONTRACT OFF\n",
        }
    }

    /// What stands ahead of an entry point's name, if it takes groups of this size or of any.
    /// `leaves_room` limits its registers so that two groups fit a compute unit; OpenCL takes that
    /// limit as a build option.
    pub(super) fn entry_point(self, group: Option<[usize; 3]>, leaves_room: bool) -> String {
        match (self, group) {
            (_, None) => "__kernel void".to_owned(),
            (Self::Cuda, Some([x, y, z])) => format!(
                "__kernel void __launch_bounds__({}{})",
                x * y * z,
                if leaves_room { ", 2" } else { "" }
            ),
            // A required size would override that option.
            _ if leaves_room => "__kernel void".to_owned(),
            (_, Some([x, y, z])) => {
                format!("__attribute__((reqd_work_group_size({x}, {y}, {z})))\n__kernel void")
            }
        }
    }

    /// The line that every entry point must start with, if there is one. A launch counts on it.
    pub(super) fn first_line(self) -> Option<&'static str> {
        (self == Self::Cuda).then_some("if (!has_awaited_earlier_kernels()) return;")
    }

    /// The parameter for local memory that a launch sizes, and a pointer to it. It is made of
    /// words, so that the atomics on small elements stay inside it.
    pub(super) fn local_argument(self, name: &str) -> (String, String) {
        match self {
            Self::Cuda => (format!("uint {name}"), format!("(ulong*)(local_arguments + {name})")),
            _ => (format!("__local ulong* {name}"), name.to_owned()),
        }
    }

    pub(super) fn structure(self, name: &str, members: &str) -> String {
        match self {
            Self::Cuda => format!("struct {name} {{{members}}};"),
            _ => format!("typedef struct {{{members}}} {name};"),
        }
    }

    /// A value of a struct, given its braces.
    pub(super) fn value(self, ty: &str, braces: &str) -> String {
        if self == Self::Cuda { format!("({ty}{braces})") } else { format!("(({ty}){braces})") }
    }

    pub(super) fn zeros(self) -> &'static str {
        if self == Self::Cuda { "{}" } else { "{0}" }
    }

    pub(super) fn always_inline(self) -> &'static str {
        if self == Self::Cuda { "__forceinline__" } else { "__attribute__((always_inline))" }
    }

    /// Turns a bracketed pointer into local memory into what PTX takes.
    pub(super) fn local_address(self) -> &'static str {
        if self == Self::Cuda { "(uint)__cvta_generic_to_shared" } else { "(uint)(size_t)" }
    }

    pub(super) fn local_variable(self) -> &'static str {
        if self == Self::Cuda { "__shared__" } else { "__local" }
    }

    /// CUDA's constant memory is slow where a warp's indices differ.
    pub(super) fn table(self) -> &'static str {
        if self == Self::Cuda { "static __device__" } else { "__constant" }
    }
}
