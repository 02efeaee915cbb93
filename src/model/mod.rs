//! What a zipper table is made of. Nothing here touches a file.

mod chain;
mod code;
mod definition;
mod dialect;
mod ends;
mod fields;
mod hasher;
mod key;
mod lanes;
mod layout;
mod moment;
mod order;
mod row;
mod schema;
mod stamp;
mod value;

pub use chain::{Chain, Draft, Flaw, Malformed, Version};
pub use code::{ChangeCode, Coder};
pub use definition::{Column, Definition, DeleteMarker, Ends, FileFormat, Lifecycle, Mode};
pub use dialect::{Dialect, Value};
pub use ends::is_timestamp;
pub use fields::Fields;
#[doc(hidden)]
pub use hasher::COMPRESS_EACH;
pub use key::{Key, key_order, key_position};
pub use lanes::{
    append_short, append_start, common_prefix, contains, find_any, prefetch, prefetch_beyond, prefetch_room, word_at,
};
pub use layout::{Layout, NULL_PARTITION, Partition, partition_pair, partition_pairs};
pub use moment::{DateStyle, Moment, Spelled};
pub use order::Rank;
pub use row::{FileId, Place, Row, first_line, line_start, lines, next_line_start};
pub use schema::Schema;
pub use stamp::{Stamper, Stamps};
pub use value::ColumnType;
