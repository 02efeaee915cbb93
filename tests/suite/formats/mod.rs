//! Extracts as people save them, and tables as other tools write them.
