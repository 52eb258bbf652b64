"""The secret behind the keyed hashes under which recipients, opt-outs and erasures are filed."""

from aws_cdk import RemovalPolicy
from aws_cdk import aws_iam as iam
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_secretsmanager as secretsmanager
from constructs import Construct

from duebell.config import Config
from duebell_stacks.key import Key


class HashKey(Construct):
    def __init__(self, scope: Construct, id: str, *, config: Config, key: Key) -> None:
        super().__init__(scope, id)
        self._key = key
        secret = secretsmanager.CfnSecret(
            self,
            "Resource",
            description=f"{config.stack_name}: never rotate, change or delete this. "
            "Recipients, opt-outs and erasures can be found only with it",
            kms_key_id=key.kms.key_arn,
            # Never edit these: CloudFormation would generate a new value.
            generate_secret_string=secretsmanager.CfnSecret.GenerateSecretStringProperty(
                password_length=64, exclude_punctuation=True
            ),
        )
        secret.apply_removal_policy(RemovalPolicy.RETAIN)
        self._arn = secret.attr_id

    def allow(self, user: lambda_.Function) -> None:
        user.add_environment("DUEBELL_HASH_KEY", self._arn)
        iam.Grant.add_to_principal(
            grantee=user, actions=["secretsmanager:GetSecretValue"], resource_arns=[self._arn]
        )
        self._key.allow(user, "Decrypt", via="secretsmanager")
