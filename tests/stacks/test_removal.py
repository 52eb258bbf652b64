"""What a destroy, a failed first deploy and an upgrade leave behind."""

KEPT = (
    *("DynamoDB::Table", "KMS::Key", "SecretsManager::Secret", "S3::Bucket"),
    *("IAM::ManagedPolicy", "Cognito::UserPool"),
)


def kept(stack):
    return {id: properties for kind in KEPT for id, properties in stack.all(kind).items()}


def test_data_keys_and_policies_outlive_a_destroy_but_nothing_a_failed_first_deploy(everything):
    retained = {
        id: (resource["DeletionPolicy"], resource["UpdateReplacePolicy"])
        for id, resource in everything.resources.items()
        if resource.get("DeletionPolicy", "Delete") != "Delete"
    }
    assert retained == dict.fromkeys(kept(everything), ("RetainExceptOnCreate", "Retain"))


def test_nothing_that_is_left_has_a_name_that_the_next_deploy_needs(everything):
    names = [key for each in kept(everything).values() for key in each if key.endswith("Name")]
    assert names == []


def test_a_late_log_line_cannot_bring_a_deleted_log_group_back(everything):
    for job in everything.jobs_with("DUEBELL_TABLE"):
        assert "logs:CreateLogGroup" not in dict(everything.grants(job))
        assert "ManagedPolicyArns" not in everything.follow(everything.function(job)["Role"])


def test_the_managed_policies_are_those_of_the_first_release(everything):
    """A new id, name, path or description replaces one, and its holders stay on the old one."""
    fixed = {
        id: {key: value for key, value in policy.items() if key != "PolicyDocument"}
        for id, policy in everything.all("IAM::ManagedPolicy").items()
    }
    assert fixed == {
        f"DuebellPolicies{id}": {"Description": f"duebell-test: may {may}", "Path": "/"}
        for id, may in {
            "Viewer333950BF": "see how the channels are doing",
            "FrontDesk0B126401": "look up who was told, and their replies",
            "Operator9D4045D9": "do everything that duebell's commands do",
            "Integrator2BF86921": "use the API and the drop bucket",
        }.items()
    }
