$T $not($T a) { return !a; }
