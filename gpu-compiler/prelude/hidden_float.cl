$T $add($T a, $T b) { return $hidden(a) + $hidden(b); }
$T $sub($T a, $T b) { return $hidden(a) - $hidden(b); }
$T $mul($T a, $T b) { return $hidden(a) * $hidden(b); }
$T $div($T a, $T b) { return $hidden(a) / $hidden(b); }
