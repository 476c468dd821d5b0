$T $and($T a, $T b) { return a & b; }
$T $or($T a, $T b) { return a | b; }
$T $xor($T a, $T b) { return a ^ b; }

$T $load(const $SPACE $T* array, ulong len, ulong index, Fault* fault, uint site) {
    return $in_bounds(fault, index, len, site) ? array[index] : ($T)0;
}

void $store($T value, $SPACE $T* array, ulong len, ulong index, Fault* fault, uint site) {
    if ($in_bounds(fault, index, len, site)) array[index] = value;
}
