"""The staff app: one function behind an HTTP API of its own, which a browser sees as one origin."""

from aws_cdk import aws_apigatewayv2 as http
from aws_cdk.aws_apigatewayv2_integrations import HttpLambdaIntegration
from constructs import Construct

from duebell.domain.staff import StaffMember
from duebell_stacks.api import add_stage
from duebell_stacks.drop import Drop
from duebell_stacks.function import Function, Shared
from duebell_stacks.store import INDEXES
from duebell_stacks.user_pool import UserPool

RATE = 50  # This is in requests a second, for all staff together.


class Staff(Construct):
    def __init__(
        self,
        scope: Construct,
        id: str,
        *,
        shared: Shared,
        scheduler: Function,
        act: Function,
        drop: Drop,
    ) -> None:
        super().__init__(scope, id)
        config = shared.config
        # Anybody can send it a request, so it cannot scan, and can delete nothing but staff.
        self.function = function = Function(self, "Function", shared, "staff")
        shared.store.allow(function, "PutItem", query=INDEXES)
        shared.store.allow_deleting(function, StaffMember)
        drop.allow_staff_uploads(function)
        shared.hash_key.allow(function)
        function.allow_invoking(scheduler)

        self.http = http.HttpApi(
            self,
            "Api",
            api_name=config.function_name("staff"),
            create_default_stage=False,
            default_integration=HttpLambdaIntegration("Function", function),
        )
        add_stage(self, self.http, shared, name="staff", rate=RATE)
        self.url = self.http.api_endpoint

        self.users: UserPool | None = None
        if config.staff.secret:
            function.allow_secret(config.staff.secret)
        else:
            self.users = UserPool(self, "Users", config=config, app_url=self.url)
            self.users.allow_signing_in(function)
            for inviter in (act, function):
                self.users.allow_inviting(inviter)
        self.announce(self.url)

    def announce(self, url: str) -> None:
        """Browsers come back to this origin after signing in, and only its forms are accepted."""
        self.function.add_environment("DUEBELL_STAFF_URL", url)
        if self.users:
            self.users.announce(url)
