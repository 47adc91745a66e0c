//! Subprocesses, their limits, and consent.
