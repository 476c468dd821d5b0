//! Closures: bound by `let`, passed to helpers, and made by `device_fn!`.
