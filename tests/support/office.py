"""A simulated clinic that is configured by TOML and fed with files, as a real one is."""

from dataclasses import fields
from datetime import datetime
from functools import partial
from io import BytesIO
from types import SimpleNamespace

from duebell.config_file.loading import load_config
from duebell.domain.providers.provider import DeliveryStatus, Receipt
from duebell.formats.export import Export
from duebell.formats.read import read_rows
from duebell.intake.files.drop import Drop
from duebell.intake.files.importer import Importer
from duebell.intake.files.snapshot import apply_snapshot
from duebell.operations.dispatcher import Dispatcher
from tests.support.clinic import Clinic

HOUR, DAY = 3600, 86_400
PHONE, NEW_PHONE = "+12025550143", "+12025550177"
TOML = """
name = "test"
region = "us-east-1"
timezone = "America/New_York"
[channels.sms]
provider = "twilio"
from = "+12025550100"
secret = "s"
rate = 10
[channels.email]
provider = "ses"
from = "desk@example.com"
[locations.east]
[locations.west]
timezone = "America/Denver"
[templates.visit]
sms = "{{ start.strftime('%m-%d %H:%M') }}"
email = { subject = "Visit", text = "{{ start.strftime('%m-%d %H:%M') }}" }
[templates.visit.es]
sms = "cita"
"""
PLAN = """
[plans.default]
steps = [{ before = "1d", channels = ["sms", "email"], template = "visit" }]
"""


class Office(Clinic):
    """It is Monday, 1 March 2027, 10:00 in New York."""

    def __init__(self, folder, more="", plan=PLAN, **options):
        self._path = folder / "duebell.toml"
        loaded = self._load(more, plan)
        config = {each.name: getattr(loaded, each.name) for each in fields(loaded)}
        super().__init__(config=config, for_days=True, **options)

    def configure(self, more="", plan=PLAN):
        self.config = self._load(more, plan)

    def _load(self, more, plan):
        self._path.write_text(TOML + plan + more)
        return load_config(self._path)

    def send_file(self, text, *, as_of=None, snapshot=False, force=False, catch_up=True):
        self.wait(2)
        rows = read_rows(BytesIO(text.encode()), self.config, self.now)
        made_at = (
            as_of and datetime.fromisoformat(as_of).replace(tzinfo=self.config.zone).timestamp()
        )
        problems, export = [], Export(rows, self.config, self.now, made_at)
        importer = Importer(
            call=self.dispatch, export=export, on_problem=problems.append, catch_up=catch_up
        )
        list(importer.import_rows())
        self.wait(1)
        counts = {name: count for name, count in importer.progress.counts.items() if count}
        result = apply_snapshot(importer, is_whole=snapshot, force=force) if snapshot else None
        return SimpleNamespace(counts=counts, problems=problems, snapshot=result)

    def run_drop(self):
        """Imports what is in the drop bucket."""

        def run(deps, invocation):
            Drop(deps, self.bucket, partial(Dispatcher, deps, "act"), invocation.ends_at).run()

        self.run_to_end("drop", run)
        self.wait(2)

    def send_receipts(self, undelivered=()):
        """From now on, for every message. `undelivered` has addresses, each with its code."""

        def report(call):
            code = dict(undelivered).get(call.message.to)
            status = DeliveryStatus.UNDELIVERED if code else DeliveryStatus.DELIVERED
            receipt = Receipt(call.id, call.message.claim, status, code or "", code == "landline")
            if call.delivered:
                self.kernel.spawn(lambda: self.tell(receipt), self.now + 1)

        for vendor in self.vendors.values():
            vendor.on_call = report

    def book(self, start="03-02 11:30", **fields):
        visit = {"kind": "appointment", "id": "a", "recipient": "p", "start": f"2027-{start}"}
        self.take([visit | {"location": "east", "phone": PHONE} | fields])
        self.wait(90)

    def calls(self, **asked):
        """The call list, as each visit's reason."""
        lines = self.call("not-reached", **asked)["appointments"]
        return {line["appointment"]: line["reason"] for line in lines}

    def shown(self, id):
        return self.call("show", id=id)

    def texts(self, after=0):
        """What has been handed to the providers, as "address text"."""
        self.wait(after)
        calls = sorted((c for v in self.vendors.values() for c in v.calls), key=lambda c: c.left_at)
        return [f"{call.message.to} {call.message.content.text}" for call in calls]


def plan_with(*steps, more=""):
    """Each step is its `before`, and perhaps more keys after a comma."""
    defaults = {"channels": '["sms", "email"]', "template": '"visit"'}
    tables = []
    for before, _, rest in (step.partition(",") for step in steps):
        keys = [f'before = "{before}"', *filter(None, [rest])]
        keys += [f"{key} = {value}" for key, value in defaults.items() if key not in rest]
        tables.append(f"{{ {', '.join(keys)} }}")
    return f"[plans.default]\n{more}\nsteps = [{', '.join(tables)}]\n"
