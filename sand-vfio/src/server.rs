//! The Unix socket at which a hypervisor finds the board.

use std::fs::{self, Permissions};
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::{io, thread};

use socket2::{Domain, SockAddr, Socket, Type};
use vfio_bindings::bindings::vfio::*;
use vfio_user::ServerRegion;

use crate::device::get_region_size;
use crate::interrupts::Interrupts;
use crate::{Monitor, SharedDevice};

/// Why a server cannot start, or why a connection ended.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum ServerError {
    #[error("cannot listen at {}: {source}", path.display())]
    Bind { path: PathBuf, source: io::Error },
    #[error("cannot accept a connection: {0}")]
    Accept(io::Error),
    /// The server can serve the next guest after this.
    #[error("the connection to the hypervisor failed: {0}")]
    Connection(String),
}

/// A listening socket that only its owner can connect to.
pub struct Server(vfio_user::Server);

impl Server {
    /// Listens at `path`, replacing a socket at which nothing listens. The caller removes `path` when it is done.
    ///
    /// # Errors
    ///
    /// If `path` is another kind of file, is in use, or cannot be created.
    pub fn bind(path: &Path) -> Result<Self, ServerError> {
        let socket = listen_privately(path).map_err(|source| ServerError::Bind { path: path.to_owned(), source })?;
        let regions = (0..VFIO_PCI_NUM_REGIONS).map(describe_region).collect();
        Ok(Self(vfio_user::Server::from_owned_fd(socket.into(), true, Interrupts::describe(), regions)))
    }

    /// Waits for a hypervisor to connect, and serves `device` to it until it disconnects.
    ///
    /// # Errors
    ///
    /// If no connection can be accepted, or the peer breaks the connection or the protocol.
    pub fn serve_guest<M: Monitor>(&self, device: &SharedDevice<M>) -> Result<(), ServerError> {
        let result = thread::scope(|scope| {
            scope.spawn(|| device.run_clock());
            // The protocol library panics on some malformed messages, which must end only their connection.
            let result = scope.spawn(|| self.0.run(&mut &*device)).join();
            device.stop_clock();
            result
        });
        match result {
            Ok(Ok(())) => Ok(()),
            Ok(Err(vfio_user::Error::SocketAccept(error))) => Err(ServerError::Accept(error)),
            Ok(Err(error)) => Err(ServerError::Connection(error.to_string())),
            Err(_) => Err(ServerError::Connection("a message was malformed".to_owned())),
        }
    }
}

fn listen_privately(path: &Path) -> io::Result<Socket> {
    if let Ok(metadata) = path.symlink_metadata() {
        if !metadata.file_type().is_socket() {
            return Err(io::Error::other("a file that is not a socket exists there"));
        }
        match UnixStream::connect(path) {
            Err(error) if error.kind() == io::ErrorKind::ConnectionRefused => fs::remove_file(path)?,
            Err(error) => return Err(error),
            Ok(_) => return Err(io::Error::other("another server listens there")),
        }
    }
    let socket = Socket::new(Domain::UNIX, Type::STREAM, None)?;
    socket.bind(&SockAddr::unix(path)?)?;
    // Connections are refused until `listen`, so none can precede the change of mode.
    fs::set_permissions(path, Permissions::from_mode(0o600))?;
    socket.listen(16)?;
    Ok(socket)
}

fn describe_region(index: u32) -> ServerRegion {
    let size = get_region_size(index);
    let flags = if size > 0 { VFIO_REGION_INFO_FLAG_READ | VFIO_REGION_INFO_FLAG_WRITE } else { 0 };
    let argsz = size_of::<vfio_region_info>() as u32;
    let region_info = vfio_region_info { argsz, flags, index, size, ..Default::default() };
    ServerRegion { region_info, sparse_areas: Vec::new(), mmap_fd: None }
}
