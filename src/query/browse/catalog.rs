//! Where every chain's rows lie, in key order: eight bytes a row, and no copy of any.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::error::{Error, Result};
use crate::model::{Chain, FileId, Key, Moment, Place, prefetch};
use crate::parallel;
use crate::progress::Progress;
use crate::store::{Scan, Selection, SplitChain, Table};

/// Chains whose rows are fetched together.
pub(super) const CHAINS_AT_ONCE: usize = 48;

/// It can be read while it loads: a pass waits for each segment that it reaches.
pub struct Catalog {
    table: Table,
    has_unsorted: bool,
    segments: OnceLock<Box<[OnceLock<Result<Segment>>]>>,
    are_lines_counted: AtomicBool,
}

/// Chains sort by these as they do by key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ChainId {
    segment: u32,
    index: u32,
}

/// The first and the last day on which something began or ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Period {
    first: i32,
    last: i32,
}

/// The chains of one range of keys.
#[derive(Default)]
struct Segment {
    places: Vec<Place>,
    /// For each chain, where its places end, and its period.
    chains: Vec<(u32, Period)>,
    period: Period,
}

/// One chain on its way through a pass. Its rows are not touched until it is read.
pub struct Entry<'a> {
    pub id: ChainId,
    pub places: &'a [Place],
    pub period: Period,
}

/// The chains that a pass will read, so that their rows are fetched in time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reading {
    Few,
    All,
    /// Those whose period has this day. No other is visited.
    Around(Moment),
}

impl Default for Period {
    /// The period of nothing.
    fn default() -> Self {
        Self { first: i32::MAX, last: i32::MIN }
    }
}

impl Period {
    pub fn of(moments: impl IntoIterator<Item = Moment>) -> Self {
        let days = moments.into_iter().filter(|moment| !moment.is_open()).map(|moment| moment.day_number() as i32);
        days.fold(Self::default(), |period, day| period.with(Self { first: day, last: day }))
    }

    pub fn with(self, other: Self) -> Self {
        Self { first: self.first.min(other.first), last: self.last.max(other.last) }
    }

    pub fn days(self) -> Option<(Moment, Moment)> {
        let day = |number: i32| Moment::from_day_number(number.into());
        (self.first <= self.last).then(|| (day(self.first), day(self.last)))
    }

    pub fn contains(self, day: Moment) -> bool {
        (i64::from(self.first)..=i64::from(self.last)).contains(&day.day_number())
    }
}

impl Catalog {
    pub fn new(table: Table) -> Self {
        let has_unsorted = !Selection::all(&table).unsorted(&table).is_empty();
        Self { table, has_unsorted, segments: OnceLock::new(), are_lines_counted: AtomicBool::new(false) }
    }

    pub fn table(&self) -> &Table {
        &self.table
    }

    /// Reads the table once. If that fails or is cancelled, every pass that waits on it fails in the same way.
    pub fn load(&self, progress: &Progress) -> Result<()> {
        let loaded = self.scan(progress);
        if let Err(error) = &loaded {
            for slot in self.segments.get_or_init(|| [OnceLock::new()].into()) {
                slot.get_or_init(|| Err(error.clone()));
            }
        }
        loaded
    }

    fn scan(&self, progress: &Progress) -> Result<()> {
        let scan = Scan::new(&self.table, &Selection::all(&self.table), progress)?;
        let mut slots =
            self.segments.get_or_init(|| (0..scan.ranges().count()).map(|_| OnceLock::new()).collect()).iter();
        let add = |segment: &mut Segment, _: &[u8], chain: &SplitChain<'_>| {
            segment.places.extend(places_of(chain));
            let period = Period::of(chain.versions.iter().flat_map(|version| [version.start, version.end]));
            segment.chains.push((segment.places.len() as u32, period));
            segment.period = segment.period.with(period);
            Ok(())
        };
        scan.each_chain("reading", progress, Segment::default, add, |mut segment| {
            segment.places.shrink_to_fit();
            segment.chains.shrink_to_fit();
            if let Some(slot) = slots.next() {
                slot.get_or_init(|| Ok(segment));
            }
            Ok(())
        })
    }

    fn is_huge(&self, file: FileId) -> bool {
        self.table.files()[file].stored.stamp.size > 2 * self.table.sizes().file as u64
    }

    /// The first `file:line` in a file counts all its lines, which in a huge one takes many frames.
    pub fn count_lines(&self, progress: &Progress) -> Result<()> {
        for file in (0..self.table.files().len()).filter(|&file| self.is_huge(file)) {
            progress.check()?;
            self.table.locate(Place::new(file, 0));
        }
        self.are_lines_counted.store(true, Ordering::Release);
        Ok(())
    }

    /// A row's `file:line`, without waiting: the line is left out until [`Catalog::count_lines`] has it.
    pub fn whereabouts(&self, place: Place) -> String {
        if self.is_huge(place.file()) && !self.are_lines_counted.load(Ordering::Acquire) {
            return format!("{}:…", self.table.files()[place.file()].stored.path);
        }
        self.table.locate(place).to_string()
    }

    fn loaded(&self) -> impl Iterator<Item = &Segment> {
        self.segments.get().into_iter().flatten().map_while(|slot| slot.get()?.as_ref().ok())
    }

    /// Why the load ended early, if it did.
    pub fn failure(&self) -> Option<&Error> {
        self.segments.get()?.last()?.get()?.as_ref().err()
    }

    pub fn is_loaded(&self) -> bool {
        self.segments.get().is_some_and(|slots| self.loaded().count() == slots.len())
    }

    /// How many keys are loaded so far.
    pub fn keys(&self) -> usize {
        self.loaded().map(|segment| segment.chains.len()).sum()
    }

    /// The period of the keys that are loaded so far.
    pub fn period(&self) -> Period {
        self.loaded().fold(Period::default(), |period, segment| period.with(segment.period))
    }

    /// The rows of a chain that a pass gave.
    #[inline]
    pub fn places(&self, id: ChainId) -> &[Place] {
        let segment = self.segments.get().and_then(|slots| slots[id.segment as usize].get()?.as_ref().ok());
        segment.map_or(&[], |segment| segment.places(id.index as usize))
    }

    /// Rows of unsorted files lie all over memory. Asked for in one tight loop, their misses overlap.
    #[inline(never)]
    pub(super) fn fetch<'p>(&self, chains: impl Iterator<Item = &'p [Place]>) {
        // A row's length is not kept, and the processor follows a longer one by itself.
        const USUAL_ROW: usize = 112;
        if !self.has_unsorted {
            return;
        }
        chains.flatten().for_each(|place| {
            if let Ok(text) = self.table.text(place.file()) {
                prefetch(&text[place.offset()..text.len().min(place.offset() + USUAL_ROW)]);
            }
        });
    }

    /// Makes `chain` the chain of these rows.
    #[inline]
    pub fn read<'a>(&'a self, places: &[Place], chain: &mut Chain<'a>) {
        self.table.read_chain(places.iter().map(|&place| self.table.row_at(place)), chain);
    }

    pub fn chain(&self, places: &[Place]) -> Chain<'_> {
        let mut chain = Chain::default();
        self.read(places, &mut chain);
        chain
    }

    pub fn key_at(&self, place: Place) -> Key {
        self.table.schema().key_of(self.table.row_at(place).text)
    }

    /// A key's chain, if it is loaded.
    pub fn find(&self, key: &Key) -> Option<ChainId> {
        let segments: Vec<_> = self.loaded().enumerate().filter(|(_, segment)| !segment.chains.is_empty()).collect();
        let after = segments.partition_point(|(_, segment)| self.key_at(segment.places[0]) <= *key);
        let (number, segment) = segments[after.checked_sub(1)?];
        let last_row = |&(end, _): &(u32, Period)| self.key_at(segment.places[end as usize - 1]);
        let index = segment.chains.binary_search_by_key(key, last_row).ok()?;
        Some(ChainId { segment: number as u32, index: index as u32 })
    }

    /// Folds each segment's chains into a `T` in parallel, and hands those to `sink` in key order.
    /// `visit` is also lent a chain to read into.
    pub fn pass<'a, T: Send>(
        &'a self,
        stage: &'static str,
        reading: Reading,
        progress: &Progress,
        start: impl Fn() -> T + Sync,
        visit: impl Fn(&mut T, Entry<'a>, &mut Chain<'a>) + Sync,
        mut sink: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let slots = self.segments.wait();
        let is_visited = |period: Period| !matches!(reading, Reading::Around(day) if !period.contains(day));
        let fold = |number: usize| {
            let segment = slots[number].wait().as_ref().map_err(Clone::clone)?;
            progress.check()?;
            let (mut folded, mut chain) = (start(), Chain::default());
            let count = if is_visited(segment.period) { segment.chains.len() } else { 0 };
            for first in (0..count).step_by(CHAINS_AT_ONCE) {
                let visited =
                    (first..count.min(first + CHAINS_AT_ONCE)).filter(|&index| is_visited(segment.chains[index].1));
                if reading != Reading::Few {
                    self.fetch(visited.clone().map(|index| segment.places(index)));
                }
                for index in visited {
                    let id = ChainId { segment: number as u32, index: index as u32 };
                    let entry = Entry { id, places: segment.places(index), period: segment.chains[index].1 };
                    visit(&mut folded, entry, &mut chain);
                }
            }
            Ok(folded)
        };
        progress.begin(stage, slots.len());
        parallel::in_order(slots.len(), fold, |folded| progress.step().and_then(|()| sink(folded)))
    }
}

impl Segment {
    #[inline]
    fn places(&self, index: usize) -> &[Place] {
        let start = index.checked_sub(1).map_or(0, |before| self.chains[before].0);
        &self.places[start as usize..self.chains[index].0 as usize]
    }
}

/// In the order in which the catalog keeps them.
pub(super) fn places_of(chain: &Chain<'_>) -> impl Iterator<Item = Place> {
    let malformed = chain.malformed.iter().map(|malformed| malformed.row.place);
    chain.versions.iter().map(|version| version.row.place).chain(malformed)
}
