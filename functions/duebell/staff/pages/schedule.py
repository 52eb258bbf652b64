"""The pages on which a manager sees how the schedule arrives, and uploads a file."""

from duebell.operation import Refusal
from duebell.operations.imports import (
    MAX_UPLOAD_BYTES,
    TOO_LARGE,
    ImportUpload,
    ShowHealth,
    ShowImport,
    UploadFile,
)
from duebell.staff.html import sentence
from duebell.staff.request import Redirect, Request, View


def health(request: Request) -> View:
    limit = {"max_bytes": MAX_UPLOAD_BYTES, "too_large": sentence(TOO_LARGE)}
    return View("schedule", {"health": request.call(ShowHealth()), **limit})


def upload(request: Request) -> View | Redirect:
    try:
        return Redirect(f"/schedule/{request.call(UploadFile(content=request.file))}")
    except Refusal as refusal:
        return health(request).refused(refusal)


def file(request: Request) -> View:
    return View("file", {"report": request.call(ShowImport(file=request.key))})


def import_file(request: Request) -> View | Redirect:
    order = ImportUpload(file=request.key, catch_up=not request.given("already_sent"))
    try:
        return Redirect(f"/schedule/{request.call(order)}")
    except Refusal as refusal:
        return file(request).refused(refusal)
