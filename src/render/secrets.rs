//! Keeping secret values off the screen.
