//! What linking the guest library needs of the C API.
