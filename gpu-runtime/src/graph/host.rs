//! The host's side of a graph's array, which snapshots and plans share until one changes it.
#![deny(unsafe_code)]

use crate::error::try_with_capacity;
use crate::value::Value;
use crate::{Element, Result};
use std::any::Any;
use std::sync::{Arc, OnceLock};

trait Elements: Any + Send + Sync {
    fn bytes(&self) -> *const [u8];
    fn start(&mut self) -> *mut u8;
    /// A copy with this many elements, of which any new ones are zeros.
    fn resized(&self, len: usize) -> Result<Arc<dyn Elements>>;
}

struct Data<T> {
    elements: Vec<T>,
    zero: T,
}

impl<T: Copy + Send + Sync + 'static> Elements for Data<T> {
    fn bytes(&self) -> *const [u8] {
        std::ptr::slice_from_raw_parts(
            self.elements.as_ptr().cast(),
            size_of_val(&self.elements[..]),
        )
    }

    fn start(&mut self) -> *mut u8 {
        self.elements.as_mut_ptr().cast()
    }

    fn resized(&self, len: usize) -> Result<Arc<dyn Elements>> {
        let mut elements = try_with_capacity(len)?;
        elements.extend_from_slice(&self.elements);
        elements.resize(len, self.zero);
        Ok(Arc::new(Self { elements, zero: self.zero }))
    }
}

fn elements<T: 'static>(data: &dyn Elements) -> &[T] {
    (data as &dyn Any).downcast_ref::<Data<T>>().map_or(&[], |it| &it.elements)
}

#[derive(Clone)]
pub struct HostData {
    /// As kernels hold it. An empty one stands for zeros.
    stored: Arc<dyn Elements>,
    /// If that is empty or holds an enum: the same in the user's type, once they have asked for it.
    shown: OnceLock<Arc<dyn Elements>>,
    /// Converts that back, if they may have changed it.
    store_shown: Option<Conversion>,
}

type Conversion = fn(&dyn Elements) -> Arc<dyn Elements>;

fn in_users_type<T: Element>(elements: Vec<T>) -> Arc<dyn Elements> {
    Arc::new(Data { elements, zero: Value::to_user(&T::Stored::ZEROED) })
}

fn converted<T: Element>(data: &[T]) -> Arc<dyn Elements> {
    Arc::new(Data {
        elements: data.iter().map(Value::from_user).collect(),
        zero: T::Stored::ZEROED,
    })
}

impl HostData {
    pub fn of<T: Element>(data: Vec<T>) -> Self {
        let stored =
            if T::Stored::HAS_USER_LAYOUT { in_users_type(data) } else { converted(&data) };
        Self { stored, shown: OnceLock::new(), store_shown: None }
    }

    pub fn zeros<T: Element>() -> Self {
        Self::of(Vec::<T>::new())
    }

    /// Takes in the user's changes, which [`Self::bytes`] does not see until then.
    pub fn settle(&mut self) {
        if let Some((store, shown)) = self.store_shown.take().zip(self.shown.get()) {
            self.stored = store(&**shown);
        }
    }

    /// Empty for zeros.
    pub fn bytes(&self) -> *const [u8] {
        self.stored.bytes()
    }

    /// The address of all `len` elements, which are then this owner's alone.
    pub fn start_mut(&mut self, len: usize) -> Result<*mut u8> {
        self.settle();
        self.shown.take();
        Ok(own(&mut self.stored, len)?.start())
    }

    pub fn slice<T: Element>(&self, len: usize) -> Result<&[T]> {
        if T::Stored::HAS_USER_LAYOUT && !self.bytes().is_empty() {
            return Ok(elements(&*self.stored));
        } else if let Some(shown) = self.shown.get() {
            return Ok(elements(&**shown));
        }
        let mut shown: Vec<T> = try_with_capacity(len)?;
        shown.extend(elements::<T::Stored>(&*self.stored).iter().map(Value::to_user));
        shown.resize(len, Value::to_user(&T::Stored::ZEROED));
        Ok(elements(&**self.shown.get_or_init(|| in_users_type(shown))))
    }

    pub fn slice_mut<T: Element>(&mut self, len: usize) -> Result<&mut [T]> {
        if T::Stored::HAS_USER_LAYOUT {
            self.shown.take();
        } else {
            self.slice::<T>(len)?;
            self.store_shown = Some(|shown| converted::<T>(elements(shown)));
        }
        let data: &mut dyn Any = own(self.shown.get_mut().unwrap_or(&mut self.stored), len)?;
        Ok(data.downcast_mut::<Data<T>>().map_or(&mut [], |it| &mut it.elements))
    }
}

/// Gives the data all `len` elements, and no other owner.
fn own(data: &mut Arc<dyn Elements>, len: usize) -> Result<&mut dyn Elements> {
    if Arc::strong_count(data) > 1 || (data.bytes().is_empty() && len > 0) {
        *data = data.resized(len)?;
    }
    Ok(Arc::get_mut(data).expect("it has no other owner"))
}
