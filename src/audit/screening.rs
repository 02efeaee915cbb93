//! Finds the chains that are not plainly sound, with their rows' codes and encoding tested in bulk.

use super::Auditor;
use super::auditor::is_utf8;
use crate::model::{Chain, Coder, Fields, Version};
use crate::sort::Group;

/// Rows are copied to be tested in bulk, so a chain with more than this many is tested by itself.
const LONG_CHAIN: usize = 1024;

/// Keys that wait for the tests that are faster in bulk.
struct Screening<'t, 's, 'a> {
    auditor: &'t Auditor<'t>,
    waiting: Vec<Waiting<'s, 'a>>,
    coder: Coder<'t>,
    /// For each of the coder's rows: its group in `waiting`, its text, and its stored code.
    coded: Vec<(usize, &'a [u8], &'a [u8])>,
    /// The waiting rows as lines.
    text: Vec<u8>,
    // Kept from key to key for their memory.
    chain: Chain<'a>,
    fields: Vec<Fields<'a>>,
}

struct Waiting<'s, 'a> {
    group: Group<'s, 'a>,
    is_suspect: bool,
}

impl Auditor<'_> {
    /// Hands `visit` the key and the chain of each group that may have a problem, in order.
    pub(super) fn each_suspect<'s, 'a: 's>(
        &self,
        groups: impl Iterator<Item = Group<'s, 'a>>,
        mut visit: impl FnMut(&[u8], &Chain<'a>),
    ) {
        let (waiting, coded, text, chain, fields) = Default::default();
        let mut screening =
            Screening { auditor: self, waiting, coder: Coder::new(self.schema), coded, text, chain, fields };
        for group in groups {
            if group.rows.len() > LONG_CHAIN {
                screening.finish(&mut visit);
                self.table.read_chain(group.rows.iter().copied(), &mut screening.chain);
                if !self.is_plainly_sound(&screening.chain) {
                    visit(group.key, &screening.chain);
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

impl<'s, 'a> Screening<'_, 's, 'a> {
    #[inline]
    fn push(&mut self, group: Group<'s, 'a>) {
        let Self { auditor, waiting, coder, coded, text, chain, fields } = self;
        let (table, schema, rows) = (auditor.table, auditor.schema, group.rows);
        if fields.len() < rows.len() {
            fields.resize_with(rows.len(), Fields::default);
        }
        let mut next = 0;
        chain.fill(rows.iter().copied(), |row| {
            let fields = &mut fields[next];
            next += 1;
            schema.dialect.split_into(row.text, fields);
            text.extend_from_slice(row.text);
            text.push(b'\n');
            if let Some(at) = schema.verifiable_code_at() {
                coder.push(fields);
                coded.push((waiting.len(), row.text, fields.get(at).unwrap_or_default()));
            }
            Version::read(schema, row, fields, table.partition_at(row.place))
        });
        let fields_of = |version: &Version<'a>| &fields[rows.partition_point(|row| row.place < version.row.place)];
        let is_linked = auditor.is_plainly_linked(chain, |a, b| auditor.are_equal(fields_of(a), fields_of(b)));
        waiting.push(Waiting { group, is_suspect: !is_linked });
    }

    fn finish(&mut self, visit: &mut impl FnMut(&[u8], &Chain<'a>)) {
        let Self { auditor: Auditor { table, schema, .. }, waiting, coder, coded, text, chain, .. } = self;
        let mut coded = coded.drain(..);
        coder.finish(|code| {
            // A code that is not the usual one may still be that of another spelling.
            if let Some((group, row, _)) = coded.next().filter(|(_, _, stored)| *stored != code.as_bytes()) {
                waiting[group].is_suspect |= schema.code_verifies(&schema.split(row)) == Some(false);
            }
        });
        let are_all_utf8 = is_utf8(text);
        text.clear();
        for Waiting { group, is_suspect } in waiting.drain(..) {
            if is_suspect || !are_all_utf8 && !group.rows.iter().all(|row| is_utf8(row.text)) {
                table.read_chain(group.rows.iter().copied(), chain);
                visit(group.key, chain);
            }
        }
    }
}
