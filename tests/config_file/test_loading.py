import pytest

from duebell.config.model import Config, Location
from duebell.config_file.loading import ConfigError, load_config
from tests.support.docs import ROOT

HEAD = 'name = "clinic"\nregion = "us-east-1"\n'
SMS = '[channels.sms]\nprovider = "sandbox"\n'
WEBHOOK = '[channels.sms]\nprovider = "webhook"\n'
HOOKED = WEBHOOK + 'url = "https://example.com"\n'
PRIVATE = "[plans.bh]\nconfidential = true\nsteps = []\n"
BACKUP = "[channels.sms.backup]\nprovider = "
TWILIO = '[channels.sms]\nprovider = "twilio"\nsecret = "s"\n'
STAFF = HEAD + SMS + "[staff]\n"


def load(tmp_path, text):
    (path := tmp_path / "duebell.toml").write_text(text)
    return load_config(path)


def test_the_shipped_config_reaches_nobody():
    config = load_config(ROOT / "duebell.toml")
    assert {channel.provider for channel in config.channels.values()} == {"sandbox"}


def test_a_file_saved_on_windows(tmp_path):
    assert load(tmp_path, "\ufeff" + (HEAD + SMS).replace("\n", "\r\n")).name == "clinic"


def test_staff_are_signed_out_after_a_quarter_of_an_hour_unless_the_file_says_otherwise(tmp_path):
    assert load(tmp_path, HEAD + SMS).staff.idle_s == 900
    assert load(tmp_path, STAFF + 'idle = "12h"').staff.idle_s == 43_200


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SMS, "name: is required"),
        (HEAD, "channels: is required"),
        (HEAD + "nmae = 1\n" + SMS, "nmae: is not a known key"),
        (HEAD + 'timezone = "CST"\n' + SMS, "timezone: must be an IANA"),
        (HEAD + 'quiet_hours = "night"\n' + SMS, "quiet_hours: must be like"),
        (HEAD + SMS.replace("sms", "fax"), "channels.fax: must be"),
        (HEAD + SMS + "rate = 0", "channels.sms.rate: must be from"),
        (HEAD + SMS + "rate = nan", "channels.sms.rate: must be"),
        (HEAD + SMS + 'rate = "20"', "channels.sms.rate: must be a valid number"),
        (HEAD + SMS + "concurrency = 1", "channels.sms.concurrency: must be from 2"),
        (HEAD + SMS + "attempts = 0", "channels.sms.attempts: must be from 1"),
        (HEAD + SMS + 'token = "hunter2"', "channels.sms.token: is not a known key"),
        (HEAD + WEBHOOK, "channels.sms.url: is required"),
        (HEAD + WEBHOOK + 'url = "http://example.com"', "url: must be https"),
        (HEAD + WEBHOOK + 'url = "http://127.0.0.1.example.com"', "url: must be https"),
        (HEAD + WEBHOOK + 'url = "https://me:hunter2@example.com"', "url: must not hold"),
        (HEAD + HOOKED + 'lookup_url = "https://example.com/m"', "lookup_url: must have {id}"),
        (HEAD + HOOKED + 'lookup_url = "https://{id}.example.com"', "lookup_url: must have {id}"),
        (HEAD + HOOKED + 'lookup_url = "http://example.com/{id}"', "lookup_url: must be https"),
        (HEAD + SMS + 'lookup_url = "https://example.com/{id}"', "only for the webhook provider"),
        (HEAD + HOOKED + BACKUP + '"webhook"', "channels.sms.backup.url: is required"),
        (HEAD + HOOKED + HOOKED.replace("sms", "sms.backup"), "channels.sms.backup: is the same"),
        (HEAD + HOOKED + BACKUP + '"ses"', "channels.sms.backup.provider: ses sends email only"),
        (HEAD + HOOKED + BACKUP + '"sandbox"', "backup.provider: a sandbox cannot be paired"),
        (HEAD + SMS + BACKUP + '"sandbox"\nattempts = 2', "backup.attempts: is not a known key"),
        (HEAD + SMS.replace("sandbox", "ses"), "channels.sms.provider: ses sends email only"),
        (HEAD + TWILIO, "channels.sms.from: twilio needs either"),
        (HEAD + TWILIO + "idempotent = true", "channels.sms.idempotent: must be false"),
        (HEAD + SMS + '[templates.t]\nsms = "{{ a"', "templates.t.sms: line 1"),
        (HEAD + SMS + '[templates.t]\nsms = "{{ a | nope }}"', "templates.t.sms: line 1"),
        (HEAD + SMS + '[templates.t]\nemail = "Hi"', "templates.t.email: needs a subject"),
        (HEAD + SMS + '[templates.t]\nfax = "Hi"', "templates.t.fax: is neither"),
        (HEAD + SMS + '[templates.t.es]\nsms = "Hola"', "templates.t.sms: is required, since es"),
        (HEAD + SMS + '[import]\nkey = ["start"]', "import.key: must have"),
        (HEAD + SMS + '[import]\nencoding = "ansi"', "import.encoding: must be the name"),
        (HEAD + SMS + '[import.plans]\nprep = ["EGD"]', "there is no [plans.prep]"),
        (HEAD + SMS + PRIVATE + '[import.plans]\nbh = ["BH"]', 'needs default = ["*"]'),
        (HEAD + SMS + '[locations.a]\nplan = "bh"', "locations.a.plan: there is no [plans.bh]"),
        (
            HEAD + SMS + PRIVATE + '[import.columns]\nphone = ["Cell", "GuarantorPh"]',
            'write guardian_phone = "GuarantorPh"',
        ),
        (
            HEAD + SMS + PRIVATE + '[import.columns]\nemail = "Parent E-mail"',
            'write guardian_email = "Parent E-mail"',
        ),
        (HEAD + SMS + '[hl7.fields]\nphone = ["NK1-5", "PID-13"]', 'guardian_phone = "NK1-5"'),
        (HEAD + SMS + PRIVATE + '[hl7.fields]\nphone = "GT1-6"', 'guardian_phone = "GT1-6"'),
        (HEAD + SMS + '[import.columns]\nstatus = ["A", "B"]', "status: must be one header"),
        (HEAD + SMS + '[locations.a]\n[locations.b]\naliases = ["A"]', "stands for a as well"),
        (
            HEAD + SMS + '[templates.t]\nsms = "{{ name }}"\n[replies.answers]\nconfirm = "t"',
            "t may use only start_date, start_day, start_time",
        ),
        (STAFF + 'issuer = "https://login.example.com"', "staff.secret: is required with"),
        (STAFF + 'secret = "duebell/staff"', "staff.issuer: is required with"),
        (STAFF + 'secret = "s"\nissuer = "http://example.com"', "staff.issuer: must be https"),
        (
            STAFF + 'secret = "s"\nissuer = "https://example.com/.well-known/openid-configuration"',
            "staff.issuer: must be the issuer alone",
        ),
        (STAFF + 'secret = "{hunter2}"\nissuer = "https://example.com"', "staff.secret: must be"),
        (STAFF + 'idle = "59s"', "staff.idle: must be a duration from 1m to 12h"),
        (STAFF + 'idle = "13h"', "staff.idle: must be a duration from 1m to 12h"),
        (STAFF + 'idle = "soon"', "staff.idle: must be a duration from 1m to 12h"),
        (HEAD + "oops", "not valid TOML"),
    ],
)
def test_a_fault_is_refused_by_name(tmp_path, text, message):
    with pytest.raises(ConfigError) as refusal:
        load(tmp_path, text)
    assert message in str(refusal.value)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("ST.MARY'S RIO", "a"),
        ("Winston - Salem", "b"),
        ("WinstonSalem", "b"),
        ("Clinic #11", "c"),
        ("Clinic 1-1", None),
        ("Clinic 1 - 1", None),
        ("Suite 2 \u2013 5th Ave", "g"),
        ("Level -1", None),
        ("Peña", "e"),
        ("Pena.", None),
    ],
)
def test_a_sites_name_may_differ_in_accents_and_punctuation_if_it_fits_one(name, key):
    names = ["St. Mary\u2019s Río", "Winston-Salem", "Clinic 11", "Level 1", "Peña", "Péna"]
    names += ["Suite 2, 5th Ave"]
    sites = {key: Location(name=each) for key, each in zip("abcdefg", names, strict=True)}
    assert Config(name="t", region="r", channels={}, locations=sites).location_key(name) == key
