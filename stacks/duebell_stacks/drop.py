"""The bucket that a clinic's export is put in, and the function that imports it."""

from aws_cdk import Duration, RemovalPolicy
from aws_cdk import aws_events as events
from aws_cdk import aws_events_targets as targets
from aws_cdk import aws_iam as iam
from aws_cdk import aws_s3 as s3
from constructs import Construct

from duebell.domain.limits import DROP_EVERY_S
from duebell.ports import APP_PREVIEWS, APP_UPLOADS, INBOX, PROGRESS, REPORTS
from duebell_stacks.function import Function, Shared
from duebell_stacks.store import IMPORTING, INDEXES
from duebell_stacks.ticks import Ticks

FILE_DAYS = 7
REPORT_DAYS = 30  # must outlast its file, which would otherwise be imported again
_DAYS_BY_FOLDER = {INBOX: FILE_DAYS, PROGRESS: FILE_DAYS, REPORTS: REPORT_DAYS}


class Drop(Construct):
    def __init__(self, scope: Construct, id: str, *, shared: Shared, ticks: Ticks) -> None:
        super().__init__(scope, id)
        self._key = shared.key
        day = Duration.days(1)
        self.bucket = s3.Bucket(
            self,
            "Bucket",
            encryption_key=shared.key.kms,
            bucket_key_enabled=True,
            block_public_access=s3.BlockPublicAccess.BLOCK_ALL,
            object_ownership=s3.ObjectOwnership.BUCKET_OWNER_ENFORCED,
            enforce_ssl=True,
            versioned=True,
            lifecycle_rules=[
                s3.LifecycleRule(
                    prefix=folder,
                    expiration=Duration.days(days),
                    noncurrent_version_expiration=day,
                    abort_incomplete_multipart_upload_after=day,
                )
                for folder, days in _DAYS_BY_FOLDER.items()
            ],
            # A bucket with files in it would fail a destroy.
            removal_policy=RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE,
        )
        self._refuse_other_folders()
        self.function = Function(self, "Function", shared, "drop")
        self.function.add_environment("DUEBELL_DROP_BUCKET", self.bucket.bucket_name)
        self._allow("ListBucket", "ListBucketVersions", on=self.bucket.bucket_arn)
        self._allow("GetObjectVersion", on=self.bucket.arn_for_objects(f"{INBOX}*"))
        self._allow("GetObject", "PutObject", on=self.bucket.arn_for_objects(f"{PROGRESS}*"))
        self._allow("PutObject", on=self.bucket.arn_for_objects(f"{REPORTS}*"))
        shared.key.allow(self.function, "Decrypt", "GenerateDataKey", via="s3")
        shared.store.allow(self.function, *IMPORTING, query=INDEXES)
        shared.hash_key.allow(self.function)
        self.function.allow_invoking(ticks.scheduler)

        ticks.run_every(DROP_EVERY_S, self.function, "DropSchedule")
        self._wake_on_upload()

    def _refuse_other_folders(self) -> None:
        """Nothing would expire there: S3 can refuse a catch-all rule, as overlapping the others."""
        self.bucket.add_to_resource_policy(
            iam.PolicyStatement(
                effect=iam.Effect.DENY,
                principals=[iam.AnyPrincipal()],
                actions=["s3:PutObject"],
                not_resources=[self.bucket.arn_for_objects(f"{each}*") for each in _DAYS_BY_FOLDER],
            )
        )

    def _allow(self, *actions: str, on: str) -> None:
        iam.Grant.add_to_principal(
            grantee=self.function, actions=[f"s3:{name}" for name in actions], resource_arns=[on]
        )

    def _wake_on_upload(self) -> None:
        # CDK's own switch for this adds a custom resource that may reconfigure any bucket.
        resource = self.bucket.node.default_child
        assert isinstance(resource, s3.CfnBucket)
        resource.add_property_override(
            "NotificationConfiguration.EventBridgeConfiguration.EventBridgeEnabled", True
        )
        uploads = events.EventPattern(
            source=["aws.s3"],
            detail_type=["Object Created"],
            detail={
                "bucket": {"name": [self.bucket.bucket_name]},
                "object": {"key": [{"prefix": INBOX}]},
            },
        )
        nameless = events.RuleTargetInput.from_object({})
        wake = targets.LambdaFunction(self.function, event=nameless, retry_attempts=0)
        events.Rule(self, "Uploads", event_pattern=uploads).add_target(wake)

    def allow_upload(self, grantee: iam.IGrantable) -> None:
        iam.Grant.add_to_principal(
            grantee=grantee,
            actions=["s3:PutObject", "s3:AbortMultipartUpload"],
            resource_arns=[self.bucket.arn_for_objects(f"{INBOX}*")],
        )
        self._key.allow(grantee, "GenerateDataKey", "Decrypt", via="s3")  # the second for parts

    def allow_staff_uploads(self, app: Function) -> None:
        """It can read back only what it has put there for a preview."""
        app.add_environment("DUEBELL_DROP_BUCKET", self.bucket.bucket_name)
        for action, folder in (("PutObject", APP_UPLOADS), ("GetObject", APP_PREVIEWS)):
            own = self.bucket.arn_for_objects(f"{folder}*")
            iam.Grant.add_to_principal(grantee=app, actions=[f"s3:{action}"], resource_arns=[own])
        self._key.allow(app, "GenerateDataKey", "Decrypt", via="s3")
