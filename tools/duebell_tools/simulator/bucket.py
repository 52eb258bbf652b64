"""The drop bucket, in memory."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import BinaryIO

from duebell.ports import REPORTS, Upload
from duebell_tools.simulator.usage import Usage


class MemoryBucket:
    def __init__(self, usage: Usage, now: Callable[[], float] = time.time) -> None:
        self._usage, self._now = usage, now
        self._files: dict[Upload, bytes] = {}
        self._written: dict[tuple[str, Upload], bytes] = {}

    def upload(self, key: str, content: bytes, now: float) -> Upload:
        upload = Upload(key, str(len(self._files)), now, len(content))
        self._files[upload] = content
        return upload

    def put(self, key: str, content: bytes) -> None:
        self.upload(key, content, self._now())

    def copy(self, key: str, to: str) -> None:
        self.put(to, next(self._files[each] for each in self._files if each.key == key))

    def waiting(self) -> list[Upload]:
        self._usage.s3_requests += 1 + bool(self._files)  # the files, and then their reports
        return [each for each in self._files if (REPORTS, each) not in self._written]

    @contextmanager
    def opened(self, upload: Upload) -> Iterator[BinaryIO]:
        yield BytesIO(self._files[upload])

    def read(self, folder: str, upload: Upload) -> bytes | None:
        return self._written.get((folder, upload))

    def write(self, folder: str, upload: Upload, json: bytes) -> None:
        self._usage.s3_requests += 1
        self._written[folder, upload] = json
