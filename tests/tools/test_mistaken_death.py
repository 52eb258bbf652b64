"""The steps that the changelog gives for a patient who was marked dead by mistake."""

from pathlib import Path

from typer.testing import CliRunner

from duebell_tools.cli.command import Cli, app
from tests.support.office import DAY, PHONE
from tests.support.talk import text

STOPPED, REFUSED = "+12025550144", "+12025550145"
EXPORT = f"""appointment,recipient,start,phone,sms_consent,Date of Death
a,p,2027-03-04 11:30,{PHONE},yes,DIED
b,q,2027-03-04 11:30,{STOPPED},yes,DIED
c,r,2027-03-04 11:30,{REFUSED},no,DIED
"""


def test_undoing_a_death_keeps_every_refusal(open_office, tmp_path, monkeypatch):
    def run(line):
        return CliRunner().invoke(app, line.split(), catch_exceptions=False).stdout

    office = open_office()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Cli, "call", property(lambda _: office.dispatch))
    office.send_file(EXPORT)
    text(office, "STOP", STOPPED)
    office.send_file(corrected := EXPORT.replace("DIED", "1899-12-30"))
    assert run("not-reached --day 2027-03-04 --csv").count("deceased") == 3

    Path("opt-outs.csv").write_text(run("export-opt-outs"))
    for patient in "pqr":
        run(f"opt-in {patient}")
    run("import-opt-outs opt-outs.csv")
    office.send_file(corrected)
    assert office.texts(after=3 * DAY) == [f"{PHONE} 03-04 11:30"]
