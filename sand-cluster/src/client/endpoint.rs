//! The client's shared state, and the routing of transport events to the dispatcher of each open job.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;

use sand_driver::BoardOptions;
use sand_pool::{Job, Threads};

use super::context::ClientContext;
use super::dispatcher::JobDispatcher;
use crate::transport::{Endpoint, MessageSender, TransportEvent, lock};
use crate::wire::{Address, Message, WireError};

pub(crate) struct Client(Mutex<ClientState>);

pub(super) struct ClientState {
    pub context: ClientContext,
    /// The open jobs, by job number.
    pub dispatchers: BTreeMap<u64, JobDispatcher>,
    pub opened_job_count: u64,
}

impl Client {
    pub fn new(sender: MessageSender, name: String, threads: Threads, board: &BoardOptions) -> Arc<Self> {
        let board = board.into();
        let context =
            ClientContext { sender, name, board, threads, statistics: Default::default(), history: Default::default() };
        Arc::new(Self(Mutex::new(ClientState { context, dispatchers: BTreeMap::new(), opened_job_count: 0 })))
    }

    pub(super) fn lock_state(&self) -> MutexGuard<'_, ClientState> {
        lock(&self.0)
    }

    /// Calls `action` under the lock. Returns `None` if `job_number` is not open.
    pub(super) fn with_dispatcher<T>(
        &self,
        job_number: u64,
        action: impl FnOnce(&mut JobDispatcher, &mut ClientContext) -> T,
    ) -> Option<T> {
        let ClientState { dispatchers, context, .. } = &mut *self.lock_state();
        dispatchers.get_mut(&job_number).map(|dispatcher| action(dispatcher, context))
    }

    /// Encodes the setup of `job` on a new thread, because a large table takes seconds.
    fn spawn_setup_encoder(self: Arc<Self>, job_number: u64, job: Arc<dyn Job>) -> std::io::Result<()> {
        let encode = move || {
            let encoded = job.encode_setup().map_err(|error| error.to_string());
            self.with_dispatcher(job_number, |dispatcher, context| dispatcher.finish_setup(context, encoded));
        };
        thread::Builder::new().name("sand setup".into()).spawn(encode).map(drop)
    }

    fn route_message(self: &Arc<Self>, worker: Address, message: Message) {
        use Message::{ChunkRequest, Reject, TaskRequest, TaskResult};
        let (ChunkRequest { job, .. } | TaskRequest { job, .. } | TaskResult { job, .. } | Reject { job, .. }) =
            message
        else {
            return;
        };
        self.with_dispatcher(job, |dispatcher, context| {
            context.history.has_received_from_worker = true;
            let ChunkRequest { offset, .. } = message else {
                return dispatcher.handle_message(context, worker, message);
            };
            if dispatcher.handle_chunk_request(context, worker, offset)
                && let Err(error) = self.clone().spawn_setup_encoder(job, dispatcher.job.clone())
            {
                dispatcher.finish_setup(context, Err(error.to_string()));
            }
        });
    }
}

impl Endpoint for Client {
    fn handle_event(self: Arc<Self>, event: TransportEvent) {
        let add_note = |note: String| self.lock_state().context.statistics.add_note(note);
        match event {
            TransportEvent::Message { sender, message } => self.route_message(sender, message),
            TransportEvent::InvalidFrame(WireError::VersionMismatch { version, .. }) => {
                add_note(version.describe_incompatible_worker());
            }
            TransportEvent::InvalidFrame(error) => self.lock_state().context.statistics.record_invalid_frame(error),
            TransportEvent::Status(status) => add_note(status),
            TransportEvent::Tick => {
                let ClientState { dispatchers, context, .. } = &mut *self.lock_state();
                dispatchers.values_mut().for_each(|dispatcher| dispatcher.handle_tick(context));
            }
        }
    }
}
