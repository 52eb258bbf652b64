"""Each cdk-nag finding that stands, and why. Resources are named one by one, never by pattern."""

from typing import NamedTuple


class Waiver(NamedTuple):
    rule: str  # or, for a wildcard grant, a glob for the resource that it grants
    resources: tuple[str, ...]
    reason: str


SENDERS = ("Email/Sender", "Sms/Sender", "Push/Sender", "Voice/Sender")
TICKS = ("Ticks/Scheduler", "Ticks/Redrive", "Ticks/Upkeep", "Drop/Function")
ANSWERING = (
    *("Operations/Read", "Operations/Desk", "Operations/DeskAct", "Operations/Act"),
    *("Api/Read", "Api/Act", "Hooks/Function", "Hooks/Fhir", "Hooks/Hl7"),
    "Staff/Function",
)
EVENTS = ("Events/Function",)
PUBLISHER = ("Publisher/Function",)
FETCHER = ("FetchReplies/Function",)
POSTER = ("Poster/Function",)
FUNCTIONS = SENDERS + TICKS + FETCHER + ANSWERING + EVENTS + PUBLISHER + POSTER
TWILIO = ("Hooks/Api/POST--hooks--twilio", "Hooks/Api/POST--hooks--twilio-voice")
LINKS = tuple(
    f"Hooks/Api/{verb}--hooks--{path}"
    for verb in ("GET", "POST")
    for path in ("unsubscribe--{token}", "confirm--{id}--{claim}")
)
FEEDS = (
    "Hooks/Api/POST--hooks--hl7",
    "Hooks/Api/POST--hooks--fhir--Patient",
    "Hooks/Api/DELETE--hooks--fhir--Appointment--{id}",
    "Hooks/Api/DELETE--hooks--fhir--Patient--{id}",
    "Hooks/Api/POST--hooks--fhir",
    "Hooks/Api/POST--hooks--fhir--Appointment",
    "Hooks/Api/PUT--hooks--fhir--Appointment--{id}",
    "Hooks/Api/PUT--hooks--fhir--Patient--{id}",
)
DROP, BUCKET = "Drop/FunctionRole/DefaultPolicy", ("Drop/Bucket",)
OPERATOR, INTEGRATOR = "Policies/Operator", "Policies/Integrator"

_NO_ROTATION = "It is no credential but a hash key: a new value loses every recipient and opt-out."
_NO_ACCESS_LOG = (
    "An access log would copy file names, which can be personal, to a second bucket that erasure "
    "does not reach. CloudTrail data events serve those who want one."
)


def _policies(*functions: str) -> tuple[str, ...]:
    return tuple(f"{function}Role/DefaultPolicy" for function in functions)


def _wildcard(resource: str) -> str:
    return f"AwsSolutions-IAM5[[]Resource::{resource}]"


WAIVERS = [
    Waiver("AwsSolutions-SMG4", ("HashKey",), _NO_ROTATION),
    Waiver("HIPAA.Security-SecretsManagerRotationEnabled", ("HashKey",), _NO_ROTATION),
    Waiver("AwsSolutions-S1", BUCKET, _NO_ACCESS_LOG),
    Waiver("HIPAA.Security-S3BucketLoggingEnabled", BUCKET, _NO_ACCESS_LOG),
    Waiver(
        "HIPAA.Security-S3BucketReplicationEnabled",
        BUCKET,
        "Its files are kept for a week, and the clinic's own system can export them again.",
    ),
    Waiver(
        "HIPAA.Security-DynamoDBInBackupPlan",
        ("Store/Table",),
        "Point-in-time recovery covers up to 35 days. A backup plan is billed on top of that, and "
        "its copies would keep erased patients for longer.",
    ),
    Waiver(
        "AwsSolutions-L1",
        FUNCTIONS,
        "The bundle's wheels and bytecode are for Python 3.13, which Lambda supports until 2029.",
    ),
    Waiver("AwsSolutions-APIG4", TWILIO, "The function checks Twilio's signature."),
    Waiver("AwsSolutions-APIG4", LINKS, "Patients have no login: the link holds a token."),
    Waiver("AwsSolutions-APIG4", FEEDS, "A feed cannot sign: the function checks a bearer."),
    Waiver(
        "AwsSolutions-APIG4",
        ("Staff/Api/DefaultRoute",),
        "A browser must reach it to sign in. The function checks the session of each request.",
    ),
    Waiver(
        "AwsSolutions-COG8",
        ("Staff/Users/Pool",),
        "Every sign-in needs an authenticator app already, and the Plus plan has no free tier.",
    ),
    Waiver(
        "HIPAA.Security-LambdaDLQ",
        SENDERS + POSTER,
        "A function's DLQ serves only asynchronous calls. Its queue has the DLQ.",
    ),
    Waiver("HIPAA.Security-LambdaDLQ", PUBLISHER, "The stream keeps a change, and tries it again."),
    Waiver(_wildcard("[*]"), _policies(*PUBLISHER), "ListStreams takes no resource."),
    Waiver(
        "HIPAA.Security-LambdaDLQ",
        TICKS + FETCHER,
        "Its event is empty; the next tick is the retry.",
    ),
    Waiver(
        "HIPAA.Security-LambdaDLQ",
        ANSWERING,
        "It is invoked synchronously, so its caller gets the error.",
    ),
    Waiver(
        "HIPAA.Security-LambdaDLQ",
        EVENTS,
        "Its events hold addresses, which no queue may. An alarm rings if one is dropped.",
    ),
    Waiver(
        "HIPAA.Security-LambdaConcurrency",
        TICKS + FETCHER + ANSWERING + EVENTS + PUBLISHER,
        "A reservation is also a cap, which would delay a tick or turn away an opt-out, and a new "
        "account has none to give. Only senders need a bound.",
    ),
    Waiver("HIPAA.Security-LambdaConcurrency", POSTER, "Its event source runs two at most."),
    Waiver(
        "HIPAA.Security-LambdaInsideVPC",
        TICKS + ANSWERING + EVENTS + PUBLISHER,
        "It calls only AWS's own APIs, over TLS and under IAM. From a VPC, those need a NAT "
        "gateway or endpoints, which are billed by the hour.",
    ),
    Waiver(
        "HIPAA.Security-IAMNoInlinePolicy",
        _policies(*FUNCTIONS, "Ticks/Schedule"),
        "It serves one role. Being inline, it cannot be attached to another, nor fail a destroy.",
    ),
    Waiver(
        _wildcard("[*]"),
        _policies(*SENDERS, *FETCHER, *POSTER),
        "Lambda needs this to make network interfaces in the VPC. The code itself is denied it.",
    ),
    Waiver(
        _wildcard("[*]"),
        ("Policies/Viewer", OPERATOR),
        "Lists, metrics, alarm states and quotas, read account-wide by the console or `doctor`.",
    ),
    Waiver(
        _wildcard("*:identity/[*]"),
        _policies("Email/Sender"),
        "The identity may be any domain above the address. A condition fixes the address.",
    ),
    Waiver(
        _wildcard("*:phone-number/[*]"),
        _policies("Sms/Sender"),
        "A number's ARN cannot be derived from it. Giving its id in `from` narrows this.",
    ),
    Waiver(
        _wildcard("*:protect-configuration/[*]"),
        _policies("Sms/Sender"),
        "The account's default applies to every text, and only a call to AWS would tell its id.",
    ),
    Waiver(_wildcard("*/in/[*]"), (DROP, INTEGRATOR), "The files in one folder."),
    Waiver(_wildcard("*/in/staff-app/*[*]"), _policies("Staff/Function"), "The app's own uploads."),
    Waiver(_wildcard("*/progress/[*]"), (DROP,), "The files in one folder."),
    Waiver(_wildcard("*/reports/[*]"), (DROP, OPERATOR, INTEGRATOR), "The files in one folder."),
    Waiver(_wildcard("*:/aws/lambda/duebell-test-[*]"), (OPERATOR,), "This stack's own logs."),
    Waiver(_wildcard("*/$default/[A-Z]*/[a-z]*/[*]*"), (INTEGRATOR,), "Any id, on one route."),
]
