//! Output files that are written atomically, and never replace an input or a file of another kind.

mod kind;

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;
pub use kind::FileKind;
use same_file::Handle;
use sand_remedy::{Message, remedy};

use crate::JobError;

/// An unbuffered output of a job. Dropping it without [`commit`](Self::commit) leaves its path unchanged.
pub struct OutputFile {
    /// The path, or "standard output", for error messages.
    name: String,
    sink: Sink,
}

enum Sink {
    Atomic(AtomicWriteFile),
    /// Standard output, a pipe or a device, which cannot be replaced by a rename.
    Stream(Box<dyn Write + Send>),
}

impl OutputFile {
    /// Opens an output of `kind` at `path`, or standard output for `-`.
    ///
    /// # Errors
    /// If `path` is one of `inputs` under any name, holds a non-empty file of another kind, or is not writable.
    pub fn create(path: &Path, kind: FileKind, inputs: &[&Path]) -> Result<Self, JobError> {
        if is_standard_stream(path) {
            return Ok(Self { name: "standard output".to_owned(), sink: Sink::Stream(Box::new(io::stdout())) });
        }
        check_not_input(path, inputs)?;
        check_kind(path, kind)?;
        Self::open_unchecked(path)
    }

    /// Writes a whole output with `write`, and commits it.
    ///
    /// # Errors
    /// As [`create`](Self::create), or if `write` fails.
    pub fn write_with(
        path: &Path,
        kind: FileKind,
        inputs: &[&Path],
        write: impl FnOnce(&mut Self) -> io::Result<()>,
    ) -> Result<(), JobError> {
        let mut output = Self::create(path, kind, inputs)?;
        write(&mut output).map_err(output.error_mapper())?;
        output.commit()
    }

    /// Atomically replaces whatever is at `path` with `bytes`. Only for a path whose content the caller has verified.
    ///
    /// # Errors
    /// If `path` is not writable.
    pub fn overwrite(path: &Path, bytes: &[u8]) -> Result<(), JobError> {
        let mut output = Self::open_unchecked(path)?;
        output.write_all(bytes).map_err(output.error_mapper())?;
        output.commit()
    }

    /// Opens `path` regardless of its current content.
    pub(crate) fn open_unchecked(path: &Path) -> Result<Self, JobError> {
        let sink = if path.exists() && !path.is_file() {
            File::options().write(true).open(path).map(|file| Sink::Stream(Box::new(file)))
        } else {
            // Canonicalising replaces the target of a symbolic link, and preserves the link.
            AtomicWriteFile::open(fs::canonicalize(path).unwrap_or_else(|_| path.to_owned())).map(Sink::Atomic)
        };
        let name = path.display().to_string();
        match sink {
            Ok(sink) => Ok(Self { name, sink }),
            Err(source) => Err(JobError::Write { name, source }),
        }
    }

    /// Returns a function that converts an I/O error into an error naming this output. It does not borrow `self`.
    pub(crate) fn error_mapper(&self) -> impl Fn(io::Error) -> JobError + use<> {
        let name = self.name.clone();
        move |source| JobError::Write { name: name.clone(), source }
    }

    /// Renames the finished file to its path, or flushes a stream.
    ///
    /// # Errors
    /// If the data cannot be synchronised or the rename fails.
    pub fn commit(self) -> Result<(), JobError> {
        let to_job_error = self.error_mapper();
        match self.sink {
            Sink::Atomic(file) => file.commit().map_err(to_job_error),
            Sink::Stream(mut stream) => stream.flush().map_err(to_job_error),
        }
    }

    fn writer(&mut self) -> &mut dyn Write {
        match &mut self.sink {
            Sink::Atomic(file) => file,
            Sink::Stream(stream) => stream,
        }
    }
}

impl Write for OutputFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer().flush()
    }
}

/// Returns the canonical form of `path`, which need not exist. Returns `None` if its directory does not exist.
pub(crate) fn resolve_path(path: &Path) -> Option<PathBuf> {
    let directory = std::path::absolute(path).ok()?.parent()?.canonicalize().ok()?;
    Some(path.canonicalize().unwrap_or(directory.join(path.file_name()?)))
}

/// Fails if two `outputs` resolve to one regular file. A device such as `/dev/null` may be named several times.
pub(crate) fn check_distinct(outputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<(), JobError> {
    let mut seen = Vec::new();
    for path in outputs {
        let resolved = resolve_path(path.as_ref()).filter(|resolved| resolved.is_file() || !resolved.exists());
        let Some(resolved) = resolved else { continue };
        if seen.contains(&resolved) {
            let path = path.as_ref().display();
            let message = Message::new(format!("{path} is named for two outputs"));
            return Err(JobError::Usage(message.with_remedy(remedy!("give each its own file"))));
        }
        seen.push(resolved);
    }
    Ok(())
}

/// Fails if `path` is one of `inputs` under any name.
pub(crate) fn check_not_input(path: &Path, inputs: &[&Path]) -> Result<(), JobError> {
    if path.is_file() && inputs.iter().any(|input| is_same_file(input, path)) {
        return Err(JobError::OverwritesInput(path.to_owned()));
    }
    Ok(())
}

/// Fails if `path` is a non-empty regular file whose kind is not `expected`.
pub(crate) fn check_kind(path: &Path, expected: FileKind) -> Result<(), JobError> {
    if !path.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.len() > 0) {
        return Ok(());
    }
    match FileKind::detect(path) {
        Ok(actual) if actual == Some(expected) => Ok(()),
        Ok(actual) => Err(JobError::OverwritesOtherKind { path: path.to_owned(), expected, actual }),
        Err(source) => Err(JobError::Write { name: path.display().to_string(), source }),
    }
}

fn is_standard_stream(path: &Path) -> bool {
    path == Path::new("-")
}

fn is_same_file(input: &Path, output: &Path) -> bool {
    if is_standard_stream(input) {
        return matches!((Handle::stdin(), Handle::from_path(output)), (Ok(input), Ok(output)) if input == output);
    }
    // Opening a named pipe to compare it would block until it has a writer.
    input.is_file() && same_file::is_same_file(input, output).unwrap_or(false)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_write_leaves_the_old_file_and_no_temporary_file() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("out.csv");
        OutputFile::overwrite(&path, b"old").unwrap();
        let fail = |output: &mut OutputFile| output.write_all(b"new").and(Err(io::ErrorKind::StorageFull.into()));
        assert!(matches!(OutputFile::write_with(&path, FileKind::Table, &[], fail), Err(JobError::Write { .. })));
        assert_eq!(fs::read(&path).unwrap(), b"old");
        assert_eq!(fs::read_dir(&directory).unwrap().count(), 1);
    }

    #[test]
    fn an_input_is_not_overwritten_through_a_hard_link() {
        let directory = tempfile::tempdir().unwrap();
        let input = directory.path().join("in");
        let link = directory.path().join("link");
        fs::write(&input, "data").unwrap();
        fs::hard_link(&input, &link).unwrap();
        assert!(matches!(OutputFile::create(&link, FileKind::Table, &[&input]), Err(JobError::OverwritesInput(_))));
    }
}
