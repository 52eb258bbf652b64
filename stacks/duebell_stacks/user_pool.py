"""Where staff sign in, unless the clinic has an identity provider of its own."""

from typing import cast

from aws_cdk import Duration, Fn, RemovalPolicy, Stack
from aws_cdk import aws_cognito as cognito
from aws_cdk import aws_iam as iam
from constructs import Construct

from duebell.config.model import Config
from duebell.domain.record import short_hash
from duebell_stacks.function import Function

INVITATION_DAYS = 7


class UserPool(Construct):
    def __init__(self, scope: Construct, id: str, *, config: Config, app_url: str) -> None:
        super().__init__(scope, id)
        self.pool = cognito.UserPool(
            self,
            "Pool",
            # Only managed login obeys `prompt=login`, and this is the least plan that has it.
            feature_plan=cognito.FeaturePlan.ESSENTIALS,
            self_sign_up_enabled=False,
            # Never edit these three: Cognito cannot change them in a pool that exists.
            sign_in_aliases=cognito.SignInAliases(email=True),
            sign_in_case_sensitive=False,
            standard_attributes=cognito.StandardAttributes(
                email=cognito.StandardAttribute(required=True, mutable=False)
            ),
            mfa=cognito.Mfa.REQUIRED,
            mfa_second_factor=cognito.MfaSecondFactor(otp=True, sms=False),
            account_recovery=cognito.AccountRecovery.EMAIL_ONLY,
            password_policy=cognito.PasswordPolicy(
                min_length=12,
                require_lowercase=True,
                require_uppercase=True,
                require_digits=True,
                require_symbols=True,
                temp_password_validity=Duration.days(INVITATION_DAYS),
            ),
            removal_policy=RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE,
        )
        # It has no secret to keep: PKCE ties each code to the function that asked for it.
        self.client = self.pool.add_client(
            "Client",
            auth_flows=cognito.AuthFlow(user_srp=True),
            o_auth=cognito.OAuthSettings(
                flows=cognito.OAuthFlows(authorization_code_grant=True),
                scopes=[cognito.OAuthScope.OPENID, cognito.OAuthScope.EMAIL],
            ),
            supported_identity_providers=[cognito.UserPoolClientIdentityProvider.COGNITO],
            prevent_user_existence_errors=True,
            # The app reads the ID token once and keeps none, so these are the least there can be.
            id_token_validity=Duration.minutes(5),
            access_token_validity=Duration.minutes(5),
            refresh_token_validity=Duration.hours(1),
            # A first sign-in includes setting up an authenticator app.
            auth_session_validity=Duration.minutes(10),
        )
        self.pool.add_domain(
            "Domain",
            cognito_domain=cognito.CognitoDomainOptions(domain_prefix=self._prefix(config)),
            managed_login_version=cognito.ManagedLoginVersion.NEWER_MANAGED_LOGIN,
        )
        # Managed login shows no page to a client that has no style.
        cognito.CfnManagedLoginBranding(
            self,
            "Branding",
            user_pool_id=self.pool.user_pool_id,
            client_id=self.client.user_pool_client_id,
            use_cognito_provided_values=True,
        )
        self.announce(app_url)

    def announce(self, app_url: str) -> None:
        client = cast(cognito.CfnUserPoolClient, self.client.node.default_child)
        client.callback_ur_ls = [f"{app_url}/callback"]
        client.logout_ur_ls = [f"{app_url}/signed-out"]
        pool = cast(cognito.CfnUserPool, self.pool.node.default_child)
        pool.add_property_override(
            "AdminCreateUserConfig.InviteMessageTemplate",
            {
                "EmailSubject": "Your account for patient reminders",
                "EmailMessage": _letter(app_url),
            },
        )

    def allow_signing_in(self, app: Function) -> None:
        """This takes no right in IAM, since the app uses only the pool's public endpoints."""
        app.add_environment("DUEBELL_STAFF_ISSUER", f"https://{self.pool.user_pool_provider_name}")
        app.add_environment("DUEBELL_STAFF_CLIENT", self.client.user_pool_client_id)

    def allow_inviting(self, function: Function) -> None:
        function.add_environment("DUEBELL_USER_POOL", self.pool.user_pool_id)
        iam.Grant.add_to_principal(
            grantee=function,
            actions=[f"cognito-idp:Admin{verb}User" for verb in ("Create", "Delete", "Get")],
            resource_arns=[self.pool.user_pool_arn],
        )

    def _prefix(self, config: Config) -> str:
        """It must be unique in the region. The name is hashed, since Cognito bans some words."""
        stack_uuid = Fn.select(2, Fn.split("/", Stack.of(self).stack_id))
        return f"duebell-{short_hash(config.name)}-{stack_uuid}"


def _letter(app_url: str) -> str:
    """Cognito fills in the braces. Nothing follows the password, or it would be copied with it."""
    return (
        "<p>You have been invited to duebell, your clinic's app for patient reminders.</p>"
        f'<p>Sign in at <a href="{app_url}">{app_url}</a> within {INVITATION_DAYS} days. You will '
        "choose a password, and set up an authenticator app on your phone.</p>"
        "<p>Email address: {username}</p>"
        "<p>Temporary password: {####}</p>"
    )
