from tests.services.conftest import open_clinic

__all__ = ["open_clinic"]
