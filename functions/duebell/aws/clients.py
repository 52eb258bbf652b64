"""boto3 settings. Its defaults wait a minute for a reply, which no function here can afford."""

from botocore.config import Config

THREADS = 48
TRIES = 6

QUICK = Config(
    connect_timeout=2,
    read_timeout=5,
    retries={"mode": "standard", "total_max_attempts": TRIES},
    max_pool_connections=THREADS,
    parameter_validation=False,  # the service checks, and a local failure would quote the value
)
