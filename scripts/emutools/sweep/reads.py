"""Finds which files of the user's folder a point reads, without slowing the run.

inotify tells what was read on this machine, but not by whom. The point reaches the folder through links of its own, so
a link's time of access tells its reads from those of an editor, where the file system keeps that time.
"""

import contextlib
import ctypes
import os
import struct
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path

from emutools.sweep.contents import digest, stamp

IN_ACCESS, IN_MODIFY, IN_CLOSE_NOWRITE = 0x1, 0x2, 0x10
EVENT = struct.Struct("iIII")
# The folder may be a whole home.
MOST_FOLDERS, MOST_FILES = 1000, 20_000
CONCLUSIONS = ("scaling.png", "times.png", "sizes.csv", "comparison.html")
SWEEP_FILES = ("sweep.json", "points", "results.csv", "spread.csv", *CONCLUSIONS)
CHANGED_MEANWHILE = "changed while the point ran"


def was_followed(link: Path) -> bool:
    with contextlib.suppress(OSError):
        return link.lstat().st_atime_ns != 0
    return True


def forget_accesses(links: Sequence[Path]) -> bool:
    """False if the file system does not note when a link is followed."""
    try:
        for link in links:
            os.utime(link, (0, 0), follow_symlinks=False)
        links[0].exists()
        is_noted = was_followed(links[0])
        os.utime(links[0], (0, 0), follow_symlinks=False)
        return is_noted and not was_followed(links[0])
    except (OSError, IndexError):
        return False


def entries_near(root: Path) -> Iterator[Path]:
    """The nearest first, without the results of sweeps or the history of a repository."""
    folders, seen, files = deque([root]), {root.resolve()}, 0
    while folders and files < MOST_FILES:
        folder = folders.popleft()
        yield folder
        with contextlib.suppress(OSError):
            entries = list(os.scandir(folder))
            skipped = (".git", "learnt", *SWEEP_FILES) if (folder / "sweep.json").exists() else (".git",)
            for path in (Path(entry) for entry in entries if entry.name not in skipped):
                if os.path.isfile(path):
                    files += 1
                    yield path
                elif len(seen) < MOST_FOLDERS and os.path.isdir(path) and path.resolve() not in seen:
                    seen.add(path.resolve())
                    folders.append(path)


class ReadWatch:
    def __init__(self, root: Path, links: Sequence[Path]) -> None:
        libc = ctypes.CDLL(None)
        self.root = root
        self.descriptor: int = libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        self.watched: dict[int, list[Path]] = {}
        self.stamps: dict[Path, list[int]] = {}
        self.first_events: dict[tuple[int, bytes], int] = {}
        self.ended = threading.Event()
        self.listener = threading.Thread(target=self.listen, daemon=True)
        if self.descriptor < 0:
            return
        for path in entries_near(root):
            if is_file := os.path.isfile(path):
                self.stamps[path] = stamp(path)
            if not is_file or path.is_symlink():  # a folder hears nothing of what its links lead to
                events = IN_ACCESS | IN_MODIFY | IN_CLOSE_NOWRITE
                number = libc.inotify_add_watch(self.descriptor, os.fsencode(path), events)
                self.watched.setdefault(number, []).append(path)
        self.links = links if forget_accesses(links) else []
        self.listener.start()

    def take_events(self) -> None:
        with contextlib.suppress(BlockingIOError):
            events, at = os.read(self.descriptor, 1 << 20), 0
            while at < len(events):
                number, kind, _, length = EVENT.unpack_from(events, at)
                at += EVENT.size + length
                self.first_events.setdefault((number, events[at - length : at].rstrip(b"\0")), kind)

    def listen(self) -> None:
        while not self.ended.wait(0.02):
            self.take_events()

    def finish(self) -> dict[str, str] | None:
        """The digest of each file that was read before it was written. None if this machine cannot tell."""
        if self.descriptor < 0:
            return None
        self.ended.set()
        self.listener.join()
        self.take_events()
        os.close(self.descriptor)
        unused = {link.name for link in self.links if not was_followed(link)}
        paths = {
            path / os.fsdecode(name)
            for (number, name), kind in self.first_events.items()
            if number >= 0 and not kind & IN_MODIFY
            for path in self.watched.get(number, [])
        }
        found = {}
        for path in sorted(paths & self.stamps.keys()):
            if path.relative_to(self.root).parts[0] not in unused:
                with contextlib.suppress(PermissionError):
                    content = digest(path)
                    found[str(path)] = content if stamp(path) == self.stamps[path] else CHANGED_MEANWHILE
        return found
