// On a CPU driver a group that reduces has one thread.
$T $group_total(__local ulong* scratch, $T value) { return value; }
