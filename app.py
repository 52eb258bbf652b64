"""The CDK app. `cdk deploy` reads duebell.toml, or the file given as `-c config=FILE`."""

from duebell_stacks.app import main

main()
