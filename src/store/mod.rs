//! Tables on disk: reading them in key order, and changing them through one commit path.
//!
//! A [`Table`] is one consistent state. An operation plans a [`Change`] against it, and a [`Writer`]
//! applies that change as a run. `docs/storage.md` has the format and the protocol.

mod alike;
mod block;
mod change;
mod commit;
mod cutter;
mod disk;
mod history;
mod intent;
mod journal;
mod listing;
mod lock;
mod new_file;
mod outside;
mod patch;
mod rewrite;
mod samples;
mod scan;
mod seek;
mod selection;
mod shared;
mod snapshot;
mod sources;
mod splice;
mod split_chain;
mod stage;
mod state;
mod table;
mod undo;
mod windows;

pub use change::{Change, Edits, Sealed, SetAside};
pub use commit::{Committed, Writer};
pub use disk::{Disk, RealDisk, Step};
pub use journal::{Action, Counts, MergedBatch, Run, RunId, SourceStamp};
pub use listing::{FileStamp, Listed, is_hidden, list_data_files};
pub use outside::{OutsideChange, OutsideKind};
pub use rewrite::Rewrite;
pub use scan::Scan;
pub use selection::Selection;
pub use shared::{SharedEdits, Sharer, StagedPart};
pub use snapshot::{Snapshot, StoredFile};
pub use sources::Sources;
pub use split_chain::SplitChain;
pub use state::{FORMAT_VERSION, OWN_DIRECTORY};
pub use table::{DataFile, Location, Table};
pub use undo::{Direction, Reversal};
