//! Parallel work whose results are used in order, with only a few of them in memory at once.

use std::sync::mpsc::sync_channel;
use std::sync::{Mutex, PoisonError};
use std::thread;

use crate::error::Result;

/// Runs `work` for `0..count` on all cores, and hands the results to `sink` in that order.
/// The first error in that order ends it, so the same input always gives the same error.
pub fn in_order<T: Send>(
    count: usize,
    work: impl Fn(usize) -> Result<T> + Sync,
    mut sink: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    let workers = rayon::current_num_threads().min(count);
    if workers <= 1 {
        return (0..count).try_for_each(|index| sink(work(index)?));
    }
    // A worker queues the place for a result as it takes the work, so the queue is in order, and bounds what is held.
    let (queue, places) = sync_channel(3 * workers);
    let untaken = Mutex::new(0..count);
    let take = || {
        let mut untaken = untaken.lock().unwrap_or_else(PoisonError::into_inner);
        let (index, (result, place)) = (untaken.next()?, sync_channel(1));
        queue.send(place).ok().map(|()| (index, result))
    };
    thread::scope(|scope| {
        for _ in 0..workers {
            scope.spawn(|| std::iter::from_fn(&take).try_for_each(|(index, result)| result.send(work(index)).ok()));
        }
        // A place stays empty only when its worker panics, and the scope then passes that on.
        places.into_iter().take(count).map_while(|place| place.recv().ok()).try_for_each(|result| sink(result?))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::Error;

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
