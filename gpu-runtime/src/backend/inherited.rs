//! What a driver's device is in a forked child: it refuses everything, and never calls the driver.

use super::{Backend, Block, FaultRoute, Job, Move, Submitted};
use crate::Result;
use crate::kernel::Instance;
use crate::sync::inherited_driver;
use gpu_compiler::ir::SiteId;
use std::ops::Range;

pub struct Inherited;

macro_rules! refused {
    ($($($word:ident)+ ($($parameter:tt)*) -> $result:ty;)*) => {$(
        $($word)+ ($($parameter)*) -> Result<$result> {
            Err(inherited_driver())
        }
    )*};
}

impl Backend for Inherited {
    fn queues_work(&self) -> bool {
        false
    }

    fn has_own_memory(&self) -> bool {
        true
    }

    fn borrows(&self) -> bool {
        false
    }

    /// The memory is the parent's to free.
    unsafe fn free(&self, _: Block) {}

    refused! {
        fn check_usable(&self) -> ();
        fn prepare(&'static self, _: &'static Instance, _: Option<[usize; 3]>, _: &[SiteId]) -> ();
        fn allocate(&self, _: usize, _: bool) -> Block;
        fn finish(&self) -> ();
        unsafe fn borrow(&self, _: *mut u8, _: usize, _: bool) -> Block;
        unsafe fn move_bytes(&self, _: &Block, _: Range<usize>, _: Move) -> ();
        unsafe fn submit(&'static self, _: &Job, _: FaultRoute) -> Submitted;
    }
}
