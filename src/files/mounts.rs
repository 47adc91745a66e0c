//! Trees mounted into one another.
