//! The watcher, which corrects two guesses: that a thread was about to wait, and that a job was small. A stream is
//! given to it once for each burst of such guesses.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Weak};
use std::time::Duration;

use crate::platform::sync::{AtomicBool, Queue, Shift, now};
use crate::{Scheduler, Stream};

/// How long work may wait for the thread that enqueued it, or go on with few threads, when the watcher was asleep.
const GRACE: Duration = Duration::from_micros(100);
/// How often the watcher looks after that. Looking more often would take time from kernels.
const TICK: Duration = Duration::from_millis(1);

#[derive(Default)]
pub(crate) struct Watcher {
    is_running: AtomicBool,
    streams: Queue<Weak<Stream>>,
}

impl Scheduler {
    pub(crate) fn watch(&'static self, stream: &Arc<Stream>) {
        let (crew, layout) = (self.crew(), self.layout());
        crew.watcher.streams.push(Arc::downgrade(stream));
        if crew.watcher.is_running.swap(true, SeqCst) {
            return;
        }
        let cluster = layout.cluster_of(self.home(&self.whole().units()).unwrap_or(0));
        if crew.pools.spawn(cluster, &|| self.is_leased(), false, &crew.watcher, Watcher::run).is_err() {
            crew.watcher.give_up();
        }
    }
}

impl Watcher {
    fn run(&self, shift: &Shift) {
        let mut nap = GRACE;
        while shift.nap(std::mem::replace(&mut nap, TICK)) {
            let time = now().saturating_sub(GRACE.as_nanos() as u64);
            for weak in std::iter::from_fn(|| self.streams.pop()).take(self.streams.len()) {
                if weak.upgrade().is_some_and(|stream| stream.review(Some(time))) {
                    self.streams.push(weak);
                }
            }
            if self.streams.is_empty() {
                self.is_running.store(false, SeqCst);
                // A stream may have come from a thread that saw the watcher running.
                if self.streams.is_empty() || self.is_running.swap(true, SeqCst) {
                    return;
                }
            }
        }
        self.give_up();
    }

    /// With no thread to spare for watching, nothing is put off.
    fn give_up(&self) {
        self.is_running.store(false, SeqCst);
        for stream in std::iter::from_fn(|| self.streams.pop()).filter_map(|stream| stream.upgrade()) {
            stream.review(None);
        }
    }
}
