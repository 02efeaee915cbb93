//! `merge --engine spark` and `check --engine spark`.
