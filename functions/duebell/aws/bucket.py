"""The drop bucket. It keeps versions, so a file that is overwritten is still imported."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, BinaryIO

import boto3

from duebell.aws.clients import QUICK
from duebell.ports import INBOX, REPORTS, Upload

if TYPE_CHECKING:
    from types_boto3_s3 import S3Client


class S3Bucket:
    def __init__(self, name: str, client: "S3Client | None" = None) -> None:
        self._name, self._given = name, client

    @cached_property
    def _client(self) -> "S3Client":
        return self._given or boto3.client("s3", config=QUICK)

    def waiting(self) -> list[Upload]:
        if not (uploads := self._uploads()):
            return []
        pages = self._client.get_paginator("list_objects_v2").paginate(
            Bucket=self._name,
            Prefix=REPORTS,
            StartAfter=REPORTS + min(upload.reference for upload in uploads),
        )
        reported = {each["Key"] for page in pages for each in page.get("Contents", [])}
        return [upload for upload in uploads if _key(REPORTS, upload) not in reported]

    @contextmanager
    def opened(self, upload: Upload) -> Iterator[BinaryIO]:
        """A copy on disk, because the readers look at a file more than once."""
        reply = self._client.get_object(Bucket=self._name, Key=upload.key, VersionId=upload.version)
        with TemporaryFile() as file:
            shutil.copyfileobj(reply["Body"], file)
            file.seek(0)
            yield file

    def read(self, folder: str, upload: Upload) -> bytes | None:
        try:
            reply = self._client.get_object(Bucket=self._name, Key=_key(folder, upload))
        except self._client.exceptions.NoSuchKey:
            return None
        return reply["Body"].read()

    def write(self, folder: str, upload: Upload, json: bytes) -> None:
        key = _key(folder, upload)
        self._client.put_object(
            Bucket=self._name, Key=key, Body=json, ContentType="application/json"
        )

    def put(self, key: str, content: bytes) -> None:
        self._client.put_object(Bucket=self._name, Key=key, Body=content)

    def copy(self, key: str, to: str) -> None:
        self.put(to, self._client.get_object(Bucket=self._name, Key=key)["Body"].read())

    def _uploads(self) -> list[Upload]:
        pages = self._client.get_paginator("list_object_versions").paginate(
            Bucket=self._name, Prefix=INBOX
        )
        uploads = [
            Upload(each["Key"], each["VersionId"], each["LastModified"].timestamp(), each["Size"])
            for page in pages
            for each in page.get("Versions", [])
            if not each["Key"].endswith("/")  # the console's "folder"
        ]
        # S3 lists a name's newest version first, and its times are whole seconds.
        uploads.reverse()
        return sorted(uploads, key=lambda upload: (upload.at, upload.key))


def _key(folder: str, upload: Upload) -> str:
    return f"{folder}{upload.reference}.json"
