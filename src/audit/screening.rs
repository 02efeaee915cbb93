//! Finds the chains that are not plainly sound, with their rows' codes and encoding tested in bulk.

use super::Auditor;
use super::auditor::is_utf8;
use crate::model::{Chain, Coder};
use crate::sort::Group;
use crate::store::SplitChain;

/// Rows are copied to be tested in bulk, so a chain with more than this many is tested by itself.
const LONG_CHAIN: usize = 1024;

/// Keys that wait for the tests that are faster in bulk.
struct Screening<'t, 'a> {
    auditor: &'t Auditor<'t>,
    waiting: Vec<Waiting<'a>>,
    coder: Coder<'t>,
    /// For each of the coder's rows: its group in `waiting`, its text, and its stored code.
    coded: Vec<(usize, &'a [u8], &'a [u8])>,
    /// The waiting rows as lines.
    text: Vec<u8>,
    chain: SplitChain<'a>,
}

struct Waiting<'a> {
    group: Group<'a, 'a>,
    is_suspect: bool,
}

impl Auditor<'_> {
    /// Hands `visit` the chain of each group that may have a problem, in order.
    pub(super) fn each_suspect<'a>(
        &self,
        groups: impl Iterator<Item = Group<'a, 'a>>,
        mut visit: impl FnMut(&Chain<'a>),
    ) {
        let (waiting, coded, text, chain) = Default::default();
        let mut screening = Screening { auditor: self, waiting, coder: Coder::new(self.schema), coded, text, chain };
        for group in groups {
            if group.rows.len() > LONG_CHAIN {
                screening.finish(&mut visit);
                screening.chain.read(self.table, group.rows);
                if !self.is_plainly_sound(&screening.chain) {
                    visit(&screening.chain);
                }
                continue;
            }
            screening.push(group);
            if screening.waiting.len() == Coder::BATCH {
                screening.finish(&mut visit);
            }
        }
        screening.finish(&mut visit);
    }
}

impl<'a> Screening<'_, 'a> {
    #[inline]
    fn push(&mut self, group: Group<'a, 'a>) {
        let Self { auditor, waiting, coder, coded, text, chain } = self;
        chain.read(auditor.table, group.rows);
        for fields in chain.fields() {
            text.extend_from_slice(fields.line());
            text.push(b'\n');
            if let Some(at) = auditor.schema.verifiable_code_at() {
                coder.push(fields);
                coded.push((waiting.len(), fields.line(), fields.get(at).unwrap_or_default()));
            }
        }
        let is_linked =
            auditor.is_plainly_linked(chain, |a, b| auditor.are_equal(chain.fields_of(a), chain.fields_of(b)));
        waiting.push(Waiting { group, is_suspect: !is_linked });
    }

    fn finish(&mut self, visit: &mut impl FnMut(&Chain<'a>)) {
        let Self { auditor: Auditor { table, schema, .. }, waiting, coder, coded, text, chain, .. } = self;
        let mut coded = coded.drain(..);
        coder.finish(|code| {
            // A code that is not the usual one may still be that of another spelling.
            if let Some((group, row, _)) = coded.next().filter(|(_, _, stored)| *stored != code.as_bytes()) {
                waiting[group].is_suspect |= !schema.code_fits_respelled(&schema.split(row));
            }
        });
        let are_all_utf8 = is_utf8(text);
        text.clear();
        for Waiting { group, is_suspect } in waiting.drain(..) {
            if is_suspect || !are_all_utf8 && !group.rows.iter().all(|row| is_utf8(row.text)) {
                chain.read(table, group.rows);
                visit(chain);
            }
        }
    }
}
