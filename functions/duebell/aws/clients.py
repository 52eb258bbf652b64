"""boto3 settings. Its defaults wait a minute for a reply, which no function here can afford."""

from pathlib import Path

from botocore.config import Config
from botocore.session import Session

THREADS = 48
TABLE_TRIES = 7
BATCH_KEYS = 100  # the most that DynamoDB reads in one call

QUICK = Config(
    connect_timeout=2,
    read_timeout=5,
    retries={"mode": "standard", "total_max_attempts": 4},
    max_pool_connections=THREADS,
    user_agent="duebell",  # boto3 builds its own twice a call, which is a tenth of the CPU
    parameter_validation=False,  # the service checks, and a local failure would quote the value
)

# A sender has seconds in which to record an outcome. For DynamoDB, legacy mode backs off from
# 50 ms, where standard mode starts at up to a second.
TABLE = QUICK.merge(
    Config(
        connect_timeout=1,
        read_timeout=2,
        retries={"mode": "legacy", "total_max_attempts": TABLE_TRIES},
    )
)


def botocore_session() -> Session:
    """Its DynamoDB clients send and receive an item as the plain JSON that it already is.

    Otherwise botocore checks each value against its model, which is most of the CPU of a read. The
    file under `models` amends that model. duebell stores no binary value, which would need it.
    """
    session = Session()
    session.set_config_variable("data_path", str(Path(__file__).with_name("models")))
    return session
