use super::Problem;
use crate::error::Result;
use crate::progress::Progress;
use crate::store::Table;

pub(super) fn problems(_: &Table, _: &Progress) -> Result<Vec<Problem>> {
    Ok(Vec::new())
}
