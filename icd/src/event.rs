//! Events.

use crate::entry::call;
use crate::pointer::required;
use crate::prelude::*;

reference_counting!(Event, clRetainEvent, clReleaseEvent);

pub unsafe extern "C" fn clWaitForEvents(count: u32, events: In<Handle<Event>>) -> i32 {
    // SAFETY: the API's contract.
    let wait = || Event::wait(&unsafe { events.objects(count, "event_list") }?);
    match Some(events).filter(|_| count > 0).and_then(In::get) {
        Some(first) => call("clWaitForEvents", first, wait),
        None => call("clWaitForEvents", count, wait),
    }
}

entry_points!(
    #[constructor]
    fn clCreateUserEvent(context: Handle<Context>) -> Result<Arc<Event>> {
        Ok(Event::user(&*context.get()?))
    }

    #[call]
    fn clSetUserEventStatus(event: Handle<Event>, status: i32) -> Result<()> {
        event.share()?.set_status(status)
    }

    #[call]
    fn clSetEventCallback(
        event: Handle<Event>,
        status: i32,
        callback: Option<extern "C" fn(Handle<Event>, i32, UserData)>,
        data: UserData,
    ) -> Result<()> {
        let (object, callback) = (event.share()?, required(callback)?);
        object.on_status(status, move |reached| callback(event, reached, data))
    }

    #[query]
    fn clGetEventInfo(event: Handle<Event>, name: u32) -> Result<Info> {
        event.get()?.info(name)
    }

    #[query]
    fn clGetEventProfilingInfo(event: Handle<Event>, name: u32) -> Result<Info> {
        event.get()?.profiling_info(name)
    }
);
