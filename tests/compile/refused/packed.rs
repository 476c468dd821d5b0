use gpu_runtime::prelude::*;

#[device]
#[derive(Clone, Copy)]
#[repr(C, packed)]
pub struct Record(u8, u32);

fn main() {}
