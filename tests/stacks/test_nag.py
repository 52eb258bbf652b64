from fnmatch import fnmatchcase

from cdk_nag import AwsSolutionsChecks, HIPAASecurityChecks

from tests.stacks.everything import THE_REST
from tests.stacks.synthesized import Synthesized
from tests.stacks.waivers import WAIVERS


def findings(stack):
    for pack in (AwsSolutionsChecks(), HIPAASecurityChecks()):
        for violation in pack.validate_scope(stack.stack).violations:
            for resource in violation.violating_resources:
                path = resource.construct_path.partition("/")[2].removeprefix("Duebell/")
                yield violation.rule_name, path.removesuffix("/Resource")


def test_every_finding_has_a_waiver_and_every_waiver_a_finding(everything, tmp_path):
    found = {*findings(everything), *findings(Synthesized(THE_REST, tmp_path))}
    waived = {
        (waiver.rule, path): {f for f in found if f[1] == path and fnmatchcase(f[0], waiver.rule)}
        for waiver in WAIVERS
        for path in waiver.resources
    }
    assert found.difference(*waived.values()) == set()
    assert [waiver for waiver, covered in waived.items() if not covered] == []
