//! The user's own settings: theme, keys and mouse.
