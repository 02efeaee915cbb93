//! The explorer, on a test backend and in a pseudo-terminal.
