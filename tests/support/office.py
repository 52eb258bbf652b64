"""A simulated clinic that is configured by TOML and fed with files, as a real one is."""

from datetime import datetime
from io import BytesIO
from types import SimpleNamespace

from duebell.config.loading import load_config
from duebell.intake.export import Export
from duebell.intake.formats.read import read_rows
from duebell.intake.importer import Importer
from duebell.intake.snapshot import apply_snapshot
from tests.support.clinic import Clinic

HOUR, DAY = 3600, 86_400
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
        super().__init__(config=vars(self._load(more, plan)), for_days=True, **options)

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
        result = apply_snapshot(importer, force=force) if snapshot else None
        return SimpleNamespace(counts=counts, problems=problems, snapshot=result)

    def shown(self, id):
        return self.call("show", id=id)

    def texts(self, after=0):
        """What has been handed to the providers, as "address text"."""
        self.wait(after)
        calls = sorted((c for v in self.vendors.values() for c in v.calls), key=lambda c: c.left_at)
        return [f"{call.message.to} {call.message.content.text}" for call in calls]
