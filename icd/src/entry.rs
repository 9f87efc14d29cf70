//! What every entry point does around its own work: it stops panics, reports failures and delivers results.

use crate::allocator;
use crate::handle::Subject;
use crate::prelude::*;

/// Defines C entry points. An attribute gives the kind, which adds the parameters that all of that kind end with.
///
/// | Kind | Adds | The body gives |
/// |---|---|---|
/// | `call` | | `()` |
/// | `constructor` | `errcode_ret` | the new object |
/// | `query` | the answer's size, place and size returned | the answer |
/// | `command` | the wait list and `event` | the event |
/// | `mapping` | those and `errcode_ret` | the address and the event |
///
/// The last two kinds start with the queue and an `Order`, which is made from the parameters that they add.
macro_rules! entry_points {
    ($(#[$kind:ident] $(#[$more:meta])* fn $name:ident $parameters:tt -> $result:ty $body:block)*) => {
        $(entry_point! { $kind [$(#[$more])*] $name $parameters $result $body })*
    };
}

macro_rules! entry_point {
    (
        call [$($more:tt)*] $name:ident ($first:ident: $own:ty $(, $rest:ident: $type:ty)* $(,)?)
        $result:ty $body:block
    ) => {
        $($more)*
        pub unsafe extern "C" fn $name($first: $own, $($rest: $type),*) -> i32 {
            $crate::entry::call(stringify!($name), $first, || -> $result { $body })
        }
    };
    (constructor [] $name:ident ($first:ident: $own:ty $(, $rest:ident: $type:ty)* $(,)?) $result:ty $body:block) => {
        pub unsafe extern "C" fn $name($first: $own, $($rest: $type,)* status: Out<i32>) -> usize {
            let make = || -> $result { $body };
            $crate::entry::create(stringify!($name), $first, status, || Ok(Handle::new(make()?).address()))
        }
    };
    (query [$($more:tt)*] $name:ident ($($parameter:ident: $type:ty),* $(,)?) $result:ty $body:block) => {
        entry_point! {
            call [$($more)*] $name ($($parameter: $type,)* room: usize, value: Out<u8>, size: Out<usize>) Result<()> {
                let answer: $result = $body;
                // SAFETY: the API's contract.
                unsafe { $crate::entry::answer(answer?.bytes(), room, value, size) }
            }
        }
    };
    (
        command [] $name:ident ($queue:ident: $_q:ty, $order:ident: $_o:ty $(, $rest:ident: $type:ty)* $(,)?)
        $result:ty $body:block
    ) => {
        entry_point! {
            call [] $name (
                handle: Handle<Queue>, $($rest: $type,)* count: u32, list: In<Handle<Event>>, event: Out<Handle<Event>>
            ) Result<()> {
                let work = |$queue: &Arc<Queue>, $order: Order| -> $result { $body };
                let work = |queue: &Arc<Queue>, order: Order| Ok(((), work(queue, order)?));
                // SAFETY: the API's contract.
                unsafe { $crate::entry::enqueue(handle, count, list, event, work) }
            }
        }
    };
    (
        mapping [] $name:ident ($queue:ident: $_q:ty, $order:ident: $_o:ty $(, $rest:ident: $type:ty)* $(,)?)
        $result:ty $body:block
    ) => {
        pub unsafe extern "C" fn $name(
            handle: Handle<Queue>,
            $($rest: $type,)*
            count: u32,
            list: In<Handle<Event>>,
            event: Out<Handle<Event>>,
            status: Out<i32>,
        ) -> usize {
            let work = |$queue: &Arc<Queue>, $order: Order| -> $result { $body };
            // SAFETY: the API's contract.
            let map = || unsafe { $crate::entry::enqueue(handle, count, list, event, work) };
            $crate::entry::create(stringify!($name), handle, status, map)
        }
    };
}

/// Defines an entry point that records what its body gives in a command buffer: a command, or `None` for a barrier.
macro_rules! recorded {
    ($name:ident($queue:ident $(, $rest:ident: $type:ty)* $(,)?) $body:block) => {
        entry_point! {
            call [] $name (
                buffer: Handle<CommandBuffer>,
                queue: Handle<Queue>,
                properties: Properties,
                $($rest: $type,)*
                count: u32,
                list: In<u32>,
                point: Out<u32>,
                handle: Out<Handle<Dispatch>>,
            ) Result<()> {
                let buffer = buffer.get()?;
                // SAFETY: the API's contract.
                let placement = unsafe { $crate::command_buffer::placement(queue, &properties, count, &list) }?;
                ensure!(handle.is_null(), CL_INVALID_VALUE, "mutable_handle is not null");
                buffer.record(placement, |$queue| $body).map(|made| point.set(made))
            }
        }
    };
}

/// Defines the two entry points of a command that can be enqueued or recorded. The body gives the command.
macro_rules! recordable {
    ($(fn $enqueue:ident / $record:ident($queue:ident $(, $rest:ident: $type:ty)* $(,)?) $body:block)*) => {$(
        entry_point! {
            command [] $enqueue (queue: &Arc<Queue>, order: Order $(, $rest: $type)*) Enqueued {
                let make = |$queue: &Queue| -> Result<Command> { $body };
                queue.enqueue(make(queue)?, order)
            }
        }
        recorded!($record($queue $(, $rest: $type)*) { Ok(Some({ $body }?)) });
    )*};
}

/// Defines the two entry points that count an object's references.
macro_rules! reference_counting {
    ($type:ty, $retain:ident, $release:ident) => {
        entry_point! { call [] $retain (handle: Handle<$type>) Result<()> { handle.retain() } }
        entry_point! { call [] $release (handle: Handle<$type>) Result<()> { handle.release() } }
    };
}

/// Gives the status. A failure is reported to the context of `subject`.
pub fn call(name: &str, subject: impl Subject, work: impl FnOnce() -> Result<()>) -> i32 {
    // What the lost threads held stays held, so any call might wait for ever. The system is about to release all.
    if davit_system::os::has_lost_threads() {
        return if name.starts_with("clRelease") { CL_SUCCESS } else { CL_OUT_OF_RESOURCES };
    }
    // Even a report may use the thread's variables.
    if let Err(error) = allocator::admit_thread() {
        return error.code();
    }
    let Err(error) = Error::catch(work) else { return CL_SUCCESS };
    let _ = Error::catch(|| {
        report(name, &error, subject.context().as_ref());
        Ok(())
    });
    error.code()
}

/// Gives the address that `work` makes, or else null.
pub fn create(name: &str, subject: impl Subject, status: Out<i32>, work: impl FnOnce() -> Result<usize>) -> usize {
    let mut address = 0;
    let code = call(name, subject, || {
        allocator::check_memory()?;
        address = work()?;
        Ok(())
    });
    status.set(code);
    address
}

/// # Safety
/// `value` is null or has `room` bytes.
pub unsafe fn answer(bytes: &[u8], room: usize, value: Out<u8>, size: Out<usize>) -> Result<()> {
    let needed = bytes.len();
    ensure!(value.is_null() || needed <= room, CL_INVALID_VALUE, "param_value_size is {room}, but {needed} is needed");
    // SAFETY: there is room for them.
    unsafe { value.fill(bytes.iter().copied()) };
    size.set(needed);
    Ok(())
}

/// # Safety
/// `list` is null or has `count` elements.
pub unsafe fn enqueue<T>(
    queue: Handle<Queue>,
    count: u32,
    list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
    work: impl FnOnce(&Arc<Queue>, Order) -> Result<(T, Option<Arc<Event>>)>,
) -> Result<T> {
    let queue = queue.get()?;
    if event.is_null() { allocator::check_reserve() } else { allocator::check_memory() }?;
    // SAFETY: as the caller promises.
    let after = unsafe { list.objects(count, "event_wait_list") };
    let after = after.map_err(|error| error!(CL_INVALID_EVENT_WAIT_LIST, "{error}"))?;
    let (value, made) = work(&queue, Order { after: &after, is_blocking: false, wants_event: !event.is_null() })?;
    if let Some(made) = made.filter(|_| !event.is_null()) {
        event.set(Handle::new(made));
    }
    Ok(value)
}

/// The order with a `cl_bool`'s choice of whether to block.
pub fn blocking_if(flag: u32, order: Order) -> Order {
    Order { is_blocking: flag != CL_FALSE, ..order }
}
