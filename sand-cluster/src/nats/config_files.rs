//! Reads and writes the small files in the user's configuration directory.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use sand_remedy::{Message, remedy};

use crate::error::ClusterError;

const MAX_FILE_BYTES: u64 = 1 << 20;

/// Returns `$XDG_CONFIG_HOME/sand`, or else `~/.config/sand`.
pub(super) fn get_config_directory() -> Result<PathBuf, ClusterError> {
    let configured = std::env::var_os("XDG_CONFIG_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let base = configured.or_else(|| Some(std::env::home_dir()?.join(".config")));
    Ok(base.ok_or_else(|| ClusterError::System("there is no home directory; set XDG_CONFIG_HOME".into()))?.join("sand"))
}

/// Resolves a `path` that is written in `file`: `~` is the home directory, and a relative path starts beside `file`.
pub(super) fn resolve_path(file: &Path, path: &Path) -> PathBuf {
    match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(suffix), Some(home)) => home.join(suffix),
        _ => file.with_file_name("").join(path),
    }
}

/// Returns the text of the file at `path` without a byte order mark, or `None` if the file does not exist.
pub(super) fn read_text(path: &Path) -> Result<Option<String>, ClusterError> {
    let mut text = String::new();
    match File::open(path).and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_string(&mut text)) {
        Ok(byte_count) if byte_count as u64 > MAX_FILE_BYTES => {
            let problem = "is larger than 1 MiB, the limit for a configuration file".into();
            Err(ClusterError::InvalidFile { path: path.to_owned(), problem })
        }
        Ok(_) => Ok(Some(text.trim_start_matches('\u{feff}').to_owned())),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(ClusterError::from_file_error(path)(error)),
    }
}

/// Fails unless `path` exists and only its owner has any permission on it.
pub(super) fn require_private(path: &Path) -> Result<(), ClusterError> {
    if fs::metadata(path).map_err(ClusterError::from_file_error(path))?.permissions().mode() & 0o077 == 0 {
        return Ok(());
    }
    let problem =
        Message::new("holds a secret, and other users may open it").with_remedy(remedy!("protect it with chmod 600"));
    Err(ClusterError::InvalidFile { path: path.to_owned(), problem })
}

/// Returns the line number, from 1, of `error` in `text`. Displaying `error` would quote that line and any secret in it.
pub(super) fn find_error_line(text: &str, error: &toml::de::Error) -> usize {
    text.bytes().take(error.span().map_or(0, |span| span.start)).filter(|&byte| byte == b'\n').count() + 1
}

/// Atomically writes `text` to `path`. No other user can read the file at any time.
pub(super) fn write_private(path: &Path, text: &str) -> Result<(), ClusterError> {
    let write = || -> io::Result<()> {
        let directory = path.parent().unwrap_or(Path::new("."));
        DirBuilder::new().recursive(true).mode(0o700).create(directory)?;
        let mut file = tempfile::NamedTempFile::new_in(directory)?;
        file.write_all(text.as_bytes())?;
        file.as_file().sync_all()?;
        file.persist(path).map(drop).map_err(io::Error::from)
    };
    write().map_err(ClusterError::from_file_error(path))
}
