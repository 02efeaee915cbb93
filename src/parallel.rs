//! Parallel work whose results are used in order, with only a few of them in memory at once.

use std::sync::mpsc::sync_channel;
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
    thread::scope(|scope| {
        let work = &work;
        let lanes: Vec<_> = (0..workers)
            .map(|lane| {
                let (sender, receiver) = sync_channel(2);
                scope.spawn(move || (lane..count).step_by(workers).try_for_each(|i| sender.send(work(i)).ok()));
                receiver
            })
            .collect();
        // A lane closes early only when its worker panics, and the scope then passes that on.
        (0..count).map_while(|index| lanes[index % workers].recv().ok()).try_for_each(|result| sink(result?))
    })
}
