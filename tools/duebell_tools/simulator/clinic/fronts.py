"""The ways into duebell that the record system uses: its real HTTP apps, and a file's import."""

import json
from collections.abc import Callable
from dataclasses import replace
from http import HTTPStatus
from io import BytesIO
from typing import Any, cast

from aws_lambda_powertools.utilities.typing import LambdaContext

from duebell.api.app import api_app
from duebell.api.fhir import fhir_app
from duebell.api.hl7 import hl7_app
from duebell.formats.export import Export
from duebell.formats.read import read_rows
from duebell.intake.files.importer import Importer
from duebell.intake.files.snapshot import SnapshotRefused, apply_snapshot
from duebell.ports import Dependencies
from duebell_tools.simulator.cloud import Cloud
from duebell_tools.simulator.invocation import Invocation

_APPS = {"api": api_app, "fhir": fhir_app, "hl7": hl7_app}


class _Bearer:
    """The webhooks' secret."""

    def read(self) -> str:
        return "simulated"

    def forget(self) -> None:
        """It is never rotated."""


class Fronts:
    def __init__(self, cloud: Cloud, on_problem: Callable[[str], None]) -> None:
        """`on_problem` gets every error and acknowledgement, none of which may be personal."""
        self._cloud, self._on_problem = cloud, on_problem

    def call_api(self, method: str, path: str, body: object) -> None:
        self._request("api", method, path, json.dumps(body))

    def post_fhir(self, resource: object) -> None:
        self._request("fhir", "POST", "/hooks/fhir", json.dumps(resource))

    def post_hl7(self, message: str) -> None:
        self._request("hl7", "POST", "/hooks/hl7", message)

    def import_rows(self, file: bytes, as_of: float | None) -> Importer:
        cloud = self._cloud
        rows = read_rows(BytesIO(file), cloud.config, cloud.now)
        importer = Importer(
            call=cloud.insist,
            export=Export(rows, cloud.config, cloud.now, as_of),
            on_problem=lambda problem: self._on_problem(str(problem)),
        )
        list(importer.import_rows())
        return importer

    def end_import(self, importer: Importer, is_snapshot: bool, force: bool) -> bool:
        """Deals with the visits that the file lacks. False if duebell refused to."""
        try:
            apply_snapshot(importer, is_whole=True if is_snapshot else "auto", force=force)
        except SnapshotRefused:
            return False
        return True

    def _request(self, job: str, method: str, path: str, body: str) -> None:
        """Again and again, until there is an answer. A refusal is an answer."""
        event = {
            "rawPath": path,
            "headers": {"authorization": f"Bearer {_Bearer().read()}"},
            "requestContext": {"stage": "$default", "http": {"method": method, "path": path}},
            "body": body,
        }

        def serve(deps: Dependencies, _: Invocation) -> dict[str, Any]:
            app = _APPS[job](replace(deps, secret=lambda name: _Bearer()))
            return app.resolve(event, cast(LambdaContext, None))

        while not (response := self._cloud.run_to_end(job, serve)):
            self._cloud.kernel.sleep(1)
        if job != "api" or response["statusCode"] >= HTTPStatus.BAD_REQUEST:
            self._on_problem(response["body"])
