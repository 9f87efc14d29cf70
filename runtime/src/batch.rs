//! Work that a running command starts and waits for: a command buffer's commands, or a kernel's children.

use std::sync::{Arc, OnceLock};

use davit_scheduler::{Caller, Node, Ordering, Partition, Stream};

use crate::work::{self, Submission, Work, scheduler};
use crate::{Error, Result};

pub(crate) struct Batch {
    partition: Partition,
    stream: Option<(Arc<Stream>, Arc<OnceLock<Error>>)>,
}

pub(crate) enum Receipt {
    /// When it began and ended.
    Done([u64; 2]),
    Started(Arc<Node>),
}

impl Receipt {
    /// Is for after [`Batch::wait`].
    pub fn times(&self) -> [u64; 2] {
        match self {
            Self::Done(times) => *times,
            Self::Started(node) => [node.times()[1], node.times()[2]],
        }
    }
}

impl Batch {
    pub fn new(partition: Partition) -> Self {
        Self { partition, stream: None }
    }

    /// The work may overlap whatever else is added before the next wait.
    pub fn add(&mut self, work: impl Work) -> Result<Receipt> {
        let blocker = work.blocker().filter(|blocker| !blocker.is_finished()).cloned();
        if blocker.is_none() && work.cost().is_small() {
            return work::run_here(&work).map(Receipt::Done);
        }
        let (stream, failure) = self.stream.get_or_insert_with(|| (scheduler().stream(self.partition), Arc::default()));
        let ordering = Ordering { follows_all: false, is_barrier: false };
        let task = Submission::of_part(work, failure);
        Ok(Receipt::Started(stream.submit((ordering, Caller::Expected), Some(task), &blocker)))
    }

    pub fn wait(&self) -> Result<()> {
        let Some((stream, failure)) = &self.stream else { return Ok(()) };
        stream.finish();
        failure.get().cloned().map_or(Ok(()), Err)
    }
}

impl Drop for Batch {
    /// The command's memory must outlast its parts, even if one has failed.
    fn drop(&mut self) {
        let _ = self.wait();
    }
}
