//! What changed between two renders.
