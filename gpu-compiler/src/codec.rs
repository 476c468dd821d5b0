//! Turns a unit into bytes and back. The two sides are always built from the same version, so the
//! format is free to change. A serialisation crate would double a user's cold build.
//! Encoding is `#[inline]`, so that it is compiled only into the macros.

use crate::ir::*;
use crate::operations::Primitive;
use crate::template::{AccessKind, ArrayPiece, Parameter, Piece, Space, Template, Text};
use crate::{Options, Reduction, ScalarType, Unit};

pub trait Codec: Sized {
    fn encode(&self, bytes: &mut Vec<u8>);
    fn decode(bytes: &mut &[u8]) -> Option<Self>;
}

/// Seven bits in each byte, the low ones first.
impl Codec for u128 {
    #[inline]
    fn encode(&self, bytes: &mut Vec<u8>) {
        let mut rest = *self;
        while rest >= 0x80 {
            bytes.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        bytes.push(rest as u8);
    }

    fn decode(bytes: &mut &[u8]) -> Option<Self> {
        let number = bytes.split_off(..=bytes.iter().position(|byte| *byte < 0x80)?)?;
        Some(number.iter().rev().fold(0, |high, byte| high << 7 | Self::from(byte & 0x7F)))
    }
}

/// Types that are written as one number.
macro_rules! numbers {
    ($($ty:ty: |$number:ident| $decoded:expr;)*) => {$(
        impl Codec for $ty {
            #[inline]
            fn encode(&self, bytes: &mut Vec<u8>) {
                (*self as u128).encode(bytes);
            }

            fn decode(bytes: &mut &[u8]) -> Option<Self> {
                let $number = u128::decode(bytes)?;
                $decoded
            }
        }
    )*};
}

numbers! {
    bool: |number| Some(number != 0);
    u32: |number| number.try_into().ok();
    u64: |number| number.try_into().ok();
    usize: |number| number.try_into().ok();
    i128: |number| Some(number as i128);
    ScalarType: |number| Self::ALL.get(number as usize).copied();
    Reduction: |number| Self::ALL.get(number as usize).copied();
    Primitive: |number| Self::ALL.get(number as usize).copied();
}

impl Codec for String {
    #[inline]
    fn encode(&self, bytes: &mut Vec<u8>) {
        self.len().encode(bytes);
        bytes.extend(self.bytes());
    }

    fn decode(bytes: &mut &[u8]) -> Option<Self> {
        let len = usize::decode(bytes)?;
        Self::from_utf8(bytes.split_off(..len)?.to_vec()).ok()
    }
}

impl<T: Codec> Codec for Vec<T> {
    #[inline]
    fn encode(&self, bytes: &mut Vec<u8>) {
        self.len().encode(bytes);
        self.iter().for_each(|element| element.encode(bytes));
    }

    fn decode(bytes: &mut &[u8]) -> Option<Self> {
        (0..usize::decode(bytes)?).map(|_| T::decode(bytes)).collect()
    }
}

impl<T: Codec> Codec for Option<T> {
    #[inline]
    fn encode(&self, bytes: &mut Vec<u8>) {
        self.is_some().encode(bytes);
        self.iter().for_each(|value| value.encode(bytes));
    }

    fn decode(bytes: &mut &[u8]) -> Option<Self> {
        if bool::decode(bytes)? { T::decode(bytes).map(Some) } else { Some(None) }
    }
}

impl<T: Codec> Codec for Box<T> {
    #[inline]
    fn encode(&self, bytes: &mut Vec<u8>) {
        T::encode(self, bytes);
    }

    fn decode(bytes: &mut &[u8]) -> Option<Self> {
        T::decode(bytes).map(Self::new)
    }
}

impl<T: Codec, const N: usize> Codec for [T; N] {
    #[inline]
    fn encode(&self, bytes: &mut Vec<u8>) {
        self.iter().for_each(|element| element.encode(bytes));
    }

    fn decode(bytes: &mut &[u8]) -> Option<Self> {
        let mut elements = Vec::new();
        for _ in 0..N {
            elements.push(T::decode(bytes)?);
        }
        elements.try_into().ok()
    }
}

impl<A: Codec, B: Codec> Codec for (A, B) {
    #[inline]
    fn encode(&self, bytes: &mut Vec<u8>) {
        self.0.encode(bytes);
        self.1.encode(bytes);
    }

    fn decode(bytes: &mut &[u8]) -> Option<Self> {
        Some((A::decode(bytes)?, B::decode(bytes)?))
    }
}

impl Codec for Formatter {
    #[inline]
    fn encode(&self, bytes: &mut Vec<u8>) {
        let Self::Callee(callee) = self else { unreachable!("only a program has those") };
        callee.encode(bytes);
    }

    fn decode(bytes: &mut &[u8]) -> Option<Self> {
        usize::decode(bytes).map(Self::Callee)
    }
}

/// Each is its fields in order. Rustc refuses a list that leaves one out.
macro_rules! structs {
    ($($name:ident { $($field:tt)* })*) => {$(
        impl Codec for $name {
            #[inline]
            fn encode(&self, bytes: &mut Vec<u8>) {
                $(self.$field.encode(bytes);)*
            }

            fn decode(bytes: &mut &[u8]) -> Option<Self> {
                Some(Self { $($field: Codec::decode(bytes)?),* })
            }
        }
    )*};
}

/// Each is its variant's position, and then that variant's fields.
macro_rules! enums {
    ($($name:ident { $($variant:ident $(($($at:ident)*))? $({$($field:ident)*})?),* })*) => {$(
        const _: () = {
            enum Position { $($variant),* }

            impl Codec for $name {
                #[inline]
                fn encode(&self, bytes: &mut Vec<u8>) {
                    match self {$(
                        Self::$variant $(($($at),*))? $({$($field),*})? => {
                            (Position::$variant as usize).encode(bytes);
                            $($($at.encode(bytes);)*)?
                            $($($field.encode(bytes);)*)?
                        }
                    )*}
                }

                fn decode(bytes: &mut &[u8]) -> Option<Self> {
                    let position = usize::decode(bytes)?;
                    $(if position == Position::$variant as usize {
                        $($(let $at = Codec::decode(bytes)?;)*)?
                        $($(let $field = Codec::decode(bytes)?;)*)?
                        return Some(Self::$variant $(($($at),*))? $({$($field),*})?);
                    })*
                    None
                }
            }
        };
    )*};
}

structs! {
    Unit { function sites constants template options }
    Options { fast_math reorder allow_races is_debug dimensions }
    Function { name variables arrays params result setup body call_lines repeated_calls plain_reductions }
    Variable { name ty mutable copies }
    Array { name element role }
    Constant { name ty words }
    Site { file line message ty predicate debug_only depends origin call text }
    SiteText { formatter stream }
    CallLine { 0 }
    SourceLine { file line }
    Depends { 0 }
    Setup { body idle exports dimensions sized }
    Collective { result operation operands barrier overflow }
    Expr { ty kind }
    Op { primitive on operands sites overload line }
    Place { root fields ty }
    Element { array ty fields index site overload }
    Indexer { get set line }
    Steps { var start end inclusive step order stops_at_fault unroll }
    Atomic { result method element operands relaxed }
    Call { result callee arguments depends lanes line kind }
    Template { parameters result body }
    Text { 0 }
    ArrayPiece { space pointer len }
}

enums! {
    Stream { Out, Error }
    Ty { Scalar(a), Slot(a), Aggregate(a) }
    Param { Value(a), Array(a) }
    Role { Read, Write, Atomic, Total(a), Bins(a), Local(a), Partials, Meeting(a), Scratch, OwnBins(a) }
    ExprKind {
        Int(a), Float(a b), Zero, Const(a), Var(a), Id(a b), Len(a), Load(a), Op(a), Cast(a),
        ShortCircuit(a b), Select(a), Tuple(a), Field(a b), Record(a b), Array(a), Repeat(a), AllLanes(a b), InLane(a b),
        Device(a)
    }
    Id { Global, GlobalSize, Local, LocalSize, Group, Groups, Pass }
    DeviceValue { Thread(a b), Header(a b), HeldFrom(a), HeldCount(a), Address(a), StartedId(a), Faulted, UpstreamFaulted }
    HeaderField { Start, End, Size, Tiles, Share, Partials, Pass, IsAfresh, LocalBins }
    Root { Var(a), Lane(a b), Const(a) }
    ArrayRef { Param(a), Place(a) }
    Stmt {
        Comment(a), Let(a b), Assign(a b), Store(a b), Accumulate(a b c), Bin(a b c), Atomic(a),
        Call(a), If(a b c), While(a b), For(a b), Break, Return(a), Fail(a b), Barrier(a), Collective(a), Extent(a b), Lanes(a), Fault(a b), Copy(a b)
    }
    Barrier { Written(a), Local }
    GroupOperation { Total(a), ExclusiveSum, Broadcast, MatrixProduct }
    FaultStep { Start, Enter, Abandon, Resume, Report, Vote, Iteration }
    CopyStep { Start, EndBatch, Await }
    Order { Up, Down, DownToStart }
    Unroll { Free, Fully, By(a) }
    AtomicMethod { Load, Swap, CompareExchange, Fetch(a), AddTogether, Combine(a) }
    CallKind { Function, Method, Closure, Loan }
    CallLanes { Each, Together, TogetherUnlessLight, AgainIfLight(a) }
    Argument { Value(a), Array { array element mutable } }
    Parameter { Value(a b), Array { name element is_read_only } }
    Space { Global, Own, Local, Private, Constant, OfParam(a) }
    AccessKind { Load, Store, Atomic(a) }
    Piece {
        C(a), Comment(a), Bare(a), ExitTest(a), Type(a), Zero(a), Length(a), Start(a b), Tuple(a b), Int(a b), Float(a b c), Const(a),
        Repeat(a b), Cast(a b c), Op { primitive on sites operands },
        Access { kind element fields result array site index values }, Call { callee values arrays },
        Fail(a b), Device(a), Fault(a), Copy(a b), Fence(a),
        Collective { operation on is_in_lanes }
    }
}

impl Unit {
    /// The bytes that generated code holds it as. Rustc takes those much faster than a constant
    /// of nested structs.
    #[inline]
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.encode(&mut bytes);
        bytes
    }

    /// # Panics
    /// Unless [`Unit::to_bytes`] of this same version gave the bytes.
    pub fn from_bytes(mut bytes: &[u8]) -> Self {
        Self::decode(&mut bytes).expect("the macros and the runtime have one version")
    }
}
