from dataclasses import replace

import pytest

from tests.support.office import plan_with
from tests.support.receptionist import Receptionist

NAMES = '[import.columns]\nname = "Patient"\n'
SECRET_PLAN = """
[plans.secret]
confidential = true
steps = [{ before = "2d", channels = ["sms"], template = "visit" }]
"""


@pytest.fixture
def office(open_office):
    office = open_office(NAMES + SECRET_PLAN, plan=plan_with("2d", '3h, unless = "confirmed"'))
    office.send_receipts()
    return office


@pytest.fixture
def sam(office):
    """Works at the east site only. A test's long waits must not end the session."""
    office.config = replace(office.config, staff=replace(office.config.staff, idle="12h"))
    return Receptionist(office, "east")


@pytest.fixture
def maria(office, sam):
    """Manages every site."""
    return Receptionist(office, role="manager", email="maria@clinic.example")
