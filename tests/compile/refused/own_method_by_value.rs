use gpu_runtime::prelude::*;

trait Lenient {
    fn is_ascii_digit(self) -> bool;
}

impl Lenient for u8 {
    fn is_ascii_digit(self) -> bool {
        true
    }
}

#[device]
fn is_digit(byte: u8) -> bool {
    byte.is_ascii_digit()
}

fn main() {}
