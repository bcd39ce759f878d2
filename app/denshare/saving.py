"""Writing a file whole or not at all."""

import errno
import os
import secrets
import tempfile
from pathlib import Path

FilePath = str | os.PathLike[str]


def check_writable(path: FilePath) -> None:
    """Raises the `OSError` that `save` would, as far as that can be known beforehand."""
    file = Path(path)
    try:
        if file.is_dir():
            raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
        if file.exists() and not os.access(file, os.W_OK):
            raise OSError(errno.EACCES, os.strerror(errno.EACCES))
        if not _is_stream(file):
            tempfile.TemporaryFile(dir=file.resolve().parent).close()
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(file)) from None


def save(path: FilePath, content: bytes, *, private: bool = False) -> None:
    """If this fails, whatever was at `path` is still there. A `private` file is for its owner's eyes only."""
    check_writable(path)
    if _is_stream(Path(path)):
        with Path(path).open("ab") as stream:
            stream.write(content)
        return
    file = Path(path).resolve()  # so that a link stays a link
    mode = 0o600 if private else file.stat().st_mode & 0o777 if file.exists() else 0o666
    draft = file.with_name(f".denshare-{secrets.token_hex(8)}")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


def _is_stream(file: Path) -> bool:
    """A pipe or a device, which is written to and must never be replaced. /dev/stdout may lead to a plain file."""
    return file.exists() and (not file.is_file() or file.absolute().parent in (Path("/dev"), Path("/dev/fd")))
