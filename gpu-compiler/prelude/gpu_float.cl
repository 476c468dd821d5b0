// The shift gives a zero that the compiler cannot see. NVIDIA's otherwise takes a value that is 0
// or 1 to stay so when its bits change type.
$U $to_bits($T a) { return as_$U(a) ^ (get_work_dim() >> 2); }

// The zero is there for the same reason as in `to_bits`.
$T $from_bits($U a) { return as_$T(a ^ (get_work_dim() >> 2)); }

// A word comes straight from memory, so there is nothing to hide.
$T $from_word(ulong a) { return as_$T(($U)a); }

// Mesa before 26.2 turns `x * 0.0` into 0 and `x + 0.0` into `x`, wherever the zero has come from.
$T $hidden($T a) { return $from_bits(as_$U(a)); }
