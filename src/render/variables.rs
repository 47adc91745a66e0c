//! Every variable of a render.
