//! What the explorer browses.
