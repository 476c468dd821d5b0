//! The parameters of a hand-written kernel, as far as its driver tells them.
#![deny(unsafe_code)]

use crate::backend::raw::RawArgument;
use crate::{Error, Result};
use gpu_compiler::emit::scalar_name;

pub struct Signature {
    /// `None` if not even their number is known.
    pub parameters: Option<Vec<Parameter>>,
    pub required_group: Option<[usize; 3]>,
    /// Whether local memory can be an argument.
    pub takes_local: bool,
}

pub enum Parameter {
    Unknown,
    /// With the name of its type in OpenCL C.
    Declared(Space, String),
    #[cfg(feature = "cuda")]
    Bytes(usize),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Space {
    Private,
    Local,
    /// Global or constant.
    Buffer,
}

fn describe(argument: RawArgument) -> String {
    match argument {
        RawArgument::Value(ty, _) => format!("a `{}`", ty.name()),
        RawArgument::Memory(ty, _) => format!("a buffer of `{}`", ty.name()),
        RawArgument::Local(ty, _) => format!("local memory of `{}`", ty.name()),
    }
}

impl Parameter {
    /// What it is, if the argument does not suit it.
    fn objection(&self, argument: RawArgument) -> Option<String> {
        let (ty, given) = match argument {
            RawArgument::Value(ty, _) => (ty, Space::Private),
            RawArgument::Local(ty, _) => (ty, Space::Local),
            RawArgument::Memory(ty, _) => (ty, Space::Buffer),
        };
        match self {
            Self::Unknown => None,
            // A type that is no built-in scalar or vector is the user's own, and may be anything.
            Self::Declared(space, declared) => {
                let name = declared.trim_end_matches(['*', ' ']).replace("unsigned ", "u");
                let element = name.trim_end_matches(|c: char| c.is_ascii_digit());
                let built_in = ["char", "short", "int", "long", "float", "double"]
                    .contains(&element.trim_start_matches('u'));
                let compared = if given == Space::Private { &name } else { element };
                let suits = *space == given && (!built_in || compared == scalar_name(ty));
                (!suits).then(|| format!("is declared `{declared}`"))
            }
            #[cfg(feature = "cuda")]
            Self::Bytes(bytes) => {
                let size = if given == Space::Private { ty.size() } else { size_of::<usize>() };
                (size != *bytes).then(|| format!("takes {bytes} bytes"))
            }
        }
    }
}

impl Signature {
    pub fn check(&self, arguments: &[RawArgument]) -> Result<()> {
        if !self.takes_local && arguments.iter().any(|it| matches!(it, RawArgument::Local(..))) {
            return Err(Error::refused(
                "in CUDA local memory is no argument; use `.shared_memory(bytes)`",
            ));
        }
        let Some(parameters) = &self.parameters else { return Ok(()) };
        let (wanted, given) = (parameters.len(), arguments.len());
        if wanted != given {
            return Err(Error::refused(format_args!(
                "the kernel takes {wanted} arguments, and was given {given}"
            )));
        }
        for (at, (argument, parameter)) in arguments.iter().zip(parameters).enumerate() {
            if let Some(objection) = parameter.objection(*argument) {
                let given = describe(*argument);
                return Err(Error::refused(format_args!(
                    "argument {at} {objection}, and was given {given}"
                )));
            }
        }
        Ok(())
    }
}
