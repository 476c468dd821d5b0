//! The scalar types.

/// One of the primitives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum ScalarType {
    Bool,
    I8,
    I16,
    I32,
    I64,
    Isize,
    U8,
    U16,
    U32,
    U64,
    Usize,
    F32,
    F64,
}

impl ScalarType {
    /// All of them, in order.
    pub const ALL: [Self; 13] = [
        Self::Bool,
        Self::I8,
        Self::I16,
        Self::I32,
        Self::I64,
        Self::Isize,
        Self::U8,
        Self::U16,
        Self::U32,
        Self::U64,
        Self::Usize,
        Self::F32,
        Self::F64,
    ];

    /// The primitive that Rust calls `name`.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|ty| ty.name() == name)
    }

    /// Its name in Rust.
    pub fn name(self) -> &'static str {
        [
            "bool", "i8", "i16", "i32", "i64", "isize", "u8", "u16", "u32", "u64", "usize", "f32",
            "f64",
        ][self as usize]
    }

    /// Its size in bytes.
    pub const fn size(self) -> usize {
        match self {
            Self::Bool | Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
            Self::Isize | Self::Usize => size_of::<usize>(),
        }
    }

    /// Its size in bits.
    pub const fn bits(self) -> u32 {
        self.size() as u32 * 8
    }

    /// Whether it is `f32` or `f64`.
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// Whether it is a signed integer.
    pub const fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64 | Self::Isize)
    }

    /// Whether it is an integer.
    pub const fn is_int(self) -> bool {
        !self.is_float() && !matches!(self, Self::Bool)
    }

    /// The least and greatest value of an integer or `bool`.
    pub fn limits(self) -> (i128, i128) {
        match self {
            Self::Bool => (0, 1),
            _ if self.is_signed() => (-1 << (self.bits() - 1), (1 << (self.bits() - 1)) - 1),
            _ => (0, (1 << self.bits()) - 1),
        }
    }

    /// The value of an integer or `bool`, from the low bits of a word.
    pub fn integer(self, word: u64) -> i128 {
        let unused = 64 - self.bits();
        if self.is_signed() {
            i128::from((word << unused) as i64 >> unused)
        } else {
            i128::from(word << unused >> unused)
        }
    }

    /// The integer of the same width with the other sign, or the one that holds a float's bits.
    pub fn other_sign(self) -> Self {
        let is_wanted = |it: &Self| match self {
            Self::Isize | Self::Usize => matches!(it, Self::Isize | Self::Usize) && *it != self,
            _ => it.size() == self.size() && it.is_signed() == (self.is_int() && !self.is_signed()),
        };
        Self::ALL
            .into_iter()
            .filter(|it| it.is_int())
            .find(is_wanted)
            .expect("each width has both signs")
    }

    /// The value as `{:?}` shows it.
    pub fn show(self, word: u64) -> String {
        match self {
            Self::Bool => (self.integer(word) != 0).to_string(),
            Self::F32 => format!("{:?}", f32::from_bits(word as u32)),
            Self::F64 => format!("{:?}", f64::from_bits(word)),
            _ => self.integer(word).to_string(),
        }
    }

    /// Reads the scalar at the start of `bytes`.
    #[inline]
    pub fn read(self, bytes: &[u8]) -> u64 {
        let mut word = [0; 8];
        word[self.low_bytes()].copy_from_slice(&bytes[..self.size()]);
        u64::from_ne_bytes(word)
    }

    /// Writes a scalar at the start of `bytes`.
    #[inline]
    pub fn write(self, word: u64, bytes: &mut [u8]) {
        bytes[..self.size()].copy_from_slice(&word.to_ne_bytes()[self.low_bytes()]);
    }

    #[inline]
    fn low_bytes(self) -> std::ops::Range<usize> {
        if cfg!(target_endian = "little") { 0..self.size() } else { 8 - self.size()..8 }
    }
}
