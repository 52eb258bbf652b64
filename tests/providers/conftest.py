import ssl
from datetime import UTC, datetime

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization

from tests.providers.rig import Rig, private_key, private_pem
from tests.support.server import Server


@pytest.fixture
def rig(server, monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "test")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "test")
    with Server() as google, Server() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        yield Rig(server, google)
        assert not proxy.requests


@pytest.fixture
def impostor(tmp_path):
    """An https server whose certificate nobody vouches for."""
    name, key = x509.Name.from_rfc4514_string("CN=impostor"), private_key()
    valid = datetime(2020, 1, 1, tzinfo=UTC), datetime(2040, 1, 1, tzinfo=UTC)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, *valid)
    certificate = builder.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)
    (tmp_path / "pem").write_bytes(private_pem() + certificate)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "pem")
    server = Server()
    server.socket = context.wrap_socket(server.socket, server_side=True)
    server.url = server.url.replace("http", "https")
    with server:
        yield server
