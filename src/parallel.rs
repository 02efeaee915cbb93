//! Parallel work whose results are used in order, with only a few of them in memory at once.

use std::iter::from_fn;
use std::sync::Mutex;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread;

use crate::error::Result;

/// Runs `work` for `0..count` on all cores, and hands the results to `sink` in that order.
/// The first error in that order ends it, so the same input always gives the same error.
pub fn in_order<T: Send>(
    count: usize,
    work: impl Fn(usize) -> Result<T> + Sync,
    sink: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    each_in_order(0..count, rayon::current_num_threads().min(count), work, sink)
}

/// As [`in_order`], for items that the workers take turns to make. They have the calling thread's name.
pub fn each_in_order<I, T: Send>(
    mut items: impl Iterator<Item = I> + Send,
    workers: usize,
    work: impl Fn(I) -> Result<T> + Sync,
    mut sink: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    if workers <= 1 {
        return items.try_for_each(|item| sink(work(item)?));
    }
    // A worker queues the place for a result as it takes the work, so the queue is in order, and bounds what is held.
    let (queue, places) = sync_channel(3 * workers);
    let untaken = Mutex::new(items.fuse());
    let take = |queue: &SyncSender<_>| {
        let mut untaken = untaken.lock().ok()?;
        let (item, (result, place)) = (untaken.next()?, sync_channel(1));
        queue.send(place).ok().map(|()| (item, result))
    };
    let (take, work, name) = (&take, &work, thread::current().name().unwrap_or_default().to_owned());
    thread::scope(|scope| {
        for queue in vec![queue; workers] {
            let run = move || from_fn(|| take(&queue)).try_for_each(|(item, result)| result.send(work(item)).ok());
            thread::Builder::new().name(name.clone()).spawn_scoped(scope, run)?;
        }
        // A place stays empty only when its worker panics, and the scope then passes that on.
        places.into_iter().map_while(|place| place.recv().ok()).try_for_each(|result| sink(result?))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::Error;

    #[test]
    fn a_panic_in_making_an_item_or_in_the_work_is_passed_on() {
        for (making, working) in [(7, 99), (99, 7)] {
            let items = (0..50).inspect(move |&item| assert_ne!(item, making));
            let work = |item| if item == working { panic!("in the work") } else { Ok(()) };
            assert!(std::panic::catch_unwind(|| each_in_order(items, 3, work, Ok)).is_err());
        }
    }

    #[test]
    fn results_come_in_order_up_to_the_first_error() {
        for failing in [0, 1, 57, 500] {
            let mut seen = Vec::new();
            let work = |index| if index >= failing { Err(Error::new(index)) } else { Ok(index) };
            let ended = in_order(500, work, |index| {
                seen.push(index);
                Ok(())
            });
            assert_eq!(seen, Vec::from_iter(0..failing));
            assert_eq!(ended.err().map(|error| error.to_string()), (failing < 500).then(|| failing.to_string()));
        }
    }
}
