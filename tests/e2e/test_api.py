"""The HTTP API and the FHIR webhook on the local cloud, where their roles are enforced."""

import pytest
import requests
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from tests.api.test_fhir_webhook import VISIT

START = "2099-03-09T14:30:00-06:00"


@pytest.fixture
def http(example):
    with requests.Session() as session:
        session.trust_env = False
        url = example.env["DUEBELL_API_URL"]
        yield lambda method, path, **more: session.request(method, url + path, **more)


def test_a_visit_from_booking_to_erasure(http):
    visit = {"recipient": "api:1", "start": START, "location": "lakeside", "phone": "2025550150"}
    assert http("PUT", "/appointments/api-1", json=visit).status_code == 201
    assert len(http("GET", "/ledger", params={"recipient": "api:1"}).json()["reminders"]) == 2
    assert http("GET", "/ledger").json()["reminders"]
    assert http("DELETE", "/appointments/api-1").json()["state"] == "cancelled"
    assert "sms" in http("DELETE", "/recipients/api:1").json()["blocked"]
    assert http("POST", "/erasures", json={"recipient": "api:1"}).json()["deleted"]["reminder"] == 2
    assert http("GET", "/appointments/api-1").status_code == 404


def test_an_unknown_route_gets_a_problem(http):
    reply = http("POST", "/nothing")
    assert (reply.status_code, reply.headers["Content-Type"]) == (404, "application/problem+json")


def test_a_signed_request_works_and_a_websites_does_not(example, http):
    signed = AWSRequest("GET", f"{example.env['DUEBELL_API_URL']}/openapi.json")
    SigV4Auth(Credentials("test", "test"), "execute-api", "us-east-1").add_auth(signed)
    assert "/batch" in http("GET", "/openapi.json", headers=dict(signed.headers)).json()["paths"]
    assert http("GET", "/ledger", headers={"Origin": "https://example.com"}).status_code == 403


def test_the_fhir_webhook_takes_a_subscriptions_put(example, http):
    example.client("secretsmanager").create_secret(Name="duebell/fhir", SecretString="the-secret")
    for secret, status in (("a-guess", 401), ("the-secret", 200)):
        headers = {"Authorization": f"Bearer {secret}", "Content-Type": "application/fhir+json"}
        visit = VISIT | {"start": START}
        reply = http("PUT", "/hooks/fhir/Appointment/a-1", json=visit, headers=headers)
        assert reply.status_code == status
    assert example.state("a-1") == "booked"
