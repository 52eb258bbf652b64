"""duebell's infrastructure, as CDK constructs. `service.Duebell` is the whole of it."""
